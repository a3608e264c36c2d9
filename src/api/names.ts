export const GROUP = 'billet.dev';
export const VERSION = 'v1alpha1';
export const API_VERSION = `${GROUP}/${VERSION}`;

export const FINALIZER = 'billet.dev/teardown';

/** The key of a record's JSON in its Secret. A Task's, which `status.resultRef` names, has its `result` there. */
export const RECORD_KEY = 'record.json';

export const annotations = {
  retry: 'billet.dev/retry',
  skipHook: 'billet.dev/skip-hook',
  forceDelete: 'billet.dev/force-delete',
  keepInstance: 'billet.dev/keep-instance',
  paused: 'billet.dev/paused',
  /** On a Unit that may have run a hook. The value is the key of the instance that it ran on. */
  ranOn: 'billet.dev/ran-on',
  /** Set with the finalizer, to `namespace/name/uid`. With another UID, the object was restored, and has had a record. */
  claimed: 'billet.dev/claimed',
  /** On a made Machine: identifies what it last took over from its Application's spec. */
  inherited: 'billet.dev/inherited',
  /** On an Application: the units that must go, whatever else scaling would pick. See removals.ts. */
  removeUnits: 'billet.dev/remove-units',
  /** On a Charm that `billet deploy` made: it goes unless an Application takes it up. `now` skips the grace period. */
  discard: 'billet.dev/discard',
} as const;

export const labels = {
  application: 'billet.dev/application',
  incarnation: 'billet.dev/incarnation',
  machine: 'billet.dev/machine',
  /** On a Machine that the operator made: the Unit that it was made for. */
  madeFor: 'billet.dev/made-for',
  /** On a record Secret: the kind of its owner. */
  record: 'billet.dev/record',
  /** On a Charm that `billet deploy` made, and that goes when no Application uses it. */
  deployed: 'billet.dev/deployed',
  /** On a ConfigMap that holds a part of an uploaded charm: the start of the archive's SHA-256. */
  upload: 'billet.dev/upload',
} as const;

interface Annotated {
  metadata: { annotations: Record<string, string> };
}

export function isSet(object: Annotated | undefined, flag: 'forceDelete' | 'keepInstance' | 'paused'): boolean {
  return object?.metadata.annotations[annotations[flag]]?.toLowerCase() === 'true';
}

/** Where the operator keeps its own state, unless it is told otherwise; and the name of its Lease there. */
export const SYSTEM_NAMESPACE = 'billet-system';
export const LEASE_NAME = 'billet-operator';

/** They keep an agent small. It mostly waits; the compilers would take 7 MB, and the start-up snapshot 4. */
export const AGENT_NODE_FLAGS = [
  '--max-semi-space-size=1',
  '--optimize-for-size',
  '--no-opt',
  '--no-maglev',
  '--no-sparkplug',
  '--no-node-snapshot',
  '--v8-pool-size=1',
];
