import { reserved } from '../fields.js';

export const sshField = reserved('Existing hosts, reached over SSH.');
