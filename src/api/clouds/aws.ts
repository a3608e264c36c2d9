import { reserved } from '../fields.js';

export const awsField = reserved('Amazon EC2.');
