import { applicationKind } from '../api/application.js';
import { charmKind } from '../api/charm.js';
import { cloudKind } from '../api/cloud.js';
import { machineKind } from '../api/machine.js';
import { relationKind } from '../api/relation.js';
import { taskKind } from '../api/task.js';
import { unitKind } from '../api/unit.js';
import type { EntityKind, Objects } from './entities.js';

type Source<T> = Pick<typeof cloudKind, 'apiVersion' | 'kind' | 'plural' | 'shortName'> & { parse(raw: unknown): T };

/** The Kubernetes kind behind each kind of entity. To watch a model is to list and watch all of them. */
export const sourceKinds: { [Kind in EntityKind]: Source<Objects[Kind]> } = {
  cloud: cloudKind,
  charm: charmKind,
  machine: machineKind,
  application: applicationKind,
  unit: unitKind,
  relation: relationKind,
  task: taskKind,
};
