import { reserved } from '../fields.js';

export const maasField = reserved('MAAS.');
