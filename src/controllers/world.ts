import type { Unit } from '../api/unit.js';
import type { AgentPrograms } from '../artifacts/agent-programs.js';
import type { Clock } from '../kube/clock.js';
import type { EventRecorder } from '../kube/events.js';
import type { AddOptions } from '../kube/queue.js';
import type { Links } from '../links/links.js';
import type { Verdict } from '../kube/conditions.js';
import type { Lease } from './application/leadership.js';
import type { Rollout } from './application/rollout.js';
import type { SecretWatches } from './secret-watches.js';
import type { Releases } from './application/releases.js';
import type { CharmLibrary } from './charm/library.js';
import type { CloudAccess } from './cloud/access.js';
import type { ProgressBook } from './instance/progress.js';
import type { AgentRollout } from './machine/upgrade.js';
import type { Metrics } from './metrics.js';
import type { Pacing } from './pacing.js';
import type { MachineIdentity, ModelIds } from './records/model-ids.js';
import type { Resources } from './resources.js';

/**
 * The work queues. Each but `poll` has the keys of the kind that it is named for; `instance` has those of Machines,
 * and `poll` those of Clouds. Those two and `cloud` wait on clouds, so that the others never have to.
 */
export type QueueName = 'cloud' | 'charm' | 'application' | 'machine' | 'relation' | 'task' | 'instance' | 'poll';

export type Wake = (queue: QueueName, key: string, options?: AddOptions) => void;

/** All that a reconciler may use. */
export interface World {
  resources: Resources;
  links: Links;
  clouds: CloudAccess;
  charms: CharmLibrary;
  programs: AgentPrograms;
  releases: Releases;
  modelIds: ModelIds;
  progress: ProgressBook;
  pacing: Pacing;
  witnessed: Witnessed;
  /** The Relations that have lost an Application since they last began to form. A record may have been on its way. */
  bereftRelations: Set<string>;
  /** By Machine: the Unit whose write to `Executing` got no answer, and so may have taken effect. */
  unsureExecuting: Map<string, string>;
  /** By Machine: the id that it was given, while the record that holds it cannot be stored. */
  unusedIds: Map<string, MachineIdentity>;
  /** The Secrets in `secretRefs`, the leader's lease and the rolling upgrade of each Application. */
  grantedSecrets: SecretWatches;
  leases: Map<string, Lease>;
  rollouts: Map<string, Rollout>;
  /** By model. */
  agentRollouts: Map<string, AgentRollout>;
  /** By a Unit's UID: a commit that was acknowledged and not stored, or why its last one could not be. */
  commits: Map<string, { waived?: number; refused?: number; refusal?: Verdict | undefined }>;
  /** An agent that trusts one of `formerCertificates` can still connect. */
  gateway: { address: string; caCertificate: string; formerCertificates: string[] };
  /** When the reconcilers started, as an ISO time. */
  startedAt: string;
  events: EventRecorder;
  metrics: Metrics;
  clock: Clock;
  wake: Wake;
}

/** Deletions that the API server told of, kept until the next pass has made them durable. */
export interface Witnessed {
  machines: Map<string, { uid: string; keepInstance: boolean }>;
  applications: Map<string, { uid: string }>;
  relations: Map<string, { uid: string }>;
  tasks: Map<string, { uid: string }>;
  /** By Machine. */
  units: Map<string, Unit[]>;
}

/** Returns the milliseconds until it wants to run again by itself, if it does. */
export type Reconciler = (world: World, key: string) => Promise<number | undefined | void>;
