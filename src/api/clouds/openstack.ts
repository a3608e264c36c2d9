import { reserved } from '../fields.js';

export const openstackField = reserved('OpenStack Nova.');
