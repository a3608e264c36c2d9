// The library: what `import … from 'billet'` gives. docs/watching.md describes it.

export { type Application, ApplicationSpec, ApplicationStatus } from './api/application.js';
export { type Charm, CharmSpec, CharmStatus } from './api/charm.js';
export { type Cloud, CloudSpec, CloudStatus } from './api/cloud.js';
export { type Machine, MachineSpec, MachineStatus } from './api/machine.js';
export { annotations, API_VERSION, GROUP, labels, VERSION } from './api/names.js';
export type { Reason } from './api/reasons.js';
export { type Relation, RelationSpec, RelationStatus } from './api/relation.js';
export { type Task, TaskSpec, TaskStatus } from './api/task.js';
export { type Unit, UnitSpec, UnitStatus } from './api/unit.js';
export type { Condition } from './kube/objects.js';
export type {
  ApplicationEntity,
  CharmEntity,
  CloudEntity,
  Entities,
  EntityKind,
  MachineEntity,
  RelationEntity,
  TaskEntity,
  UnitEntity,
} from './model/entities.js';
export { isReady } from './model/readiness.js';
export type { Delta } from './model/view.js';
export type { ModelEvent, Stale, Synced } from './watch/follower.js';
export { watchModel, type WatchOptions } from './watch/watch-model.js';
