import { reserved } from '../fields.js';

export const lxdField = reserved('LXD or Incus.');
