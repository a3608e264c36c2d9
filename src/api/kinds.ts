import { applicationKind } from './application.js';
import { charmKind } from './charm.js';
import { cloudKind } from './cloud.js';
import { machineKind } from './machine.js';
import { relationKind } from './relation.js';
import { taskKind } from './task.js';
import { unitKind } from './unit.js';

/** Every kind, each after those that it refers to. */
export const kinds = [cloudKind, charmKind, machineKind, applicationKind, unitKind, relationKind, taskKind] as const;
