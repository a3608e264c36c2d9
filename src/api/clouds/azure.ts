import { reserved } from '../fields.js';

export const azureField = reserved('Azure virtual machines.');
