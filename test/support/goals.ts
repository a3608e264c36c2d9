import type { Surroundings } from '../../src/agent/choice/surroundings.js';
import type { RelationGoal, Release } from '../../src/protocol/goal.js';

// Parts of a goal, for tests of the agent that need no operator.

export const MACHINE = { id: '0', zone: 'a', modelName: 'test', modelUuid: 'model-uuid' };

export const release = (fields: Partial<Release> = {}): Release => ({
  charmDigest: 'charm-0',
  archiveSha256: '0'.repeat(64),
  config: {},
  configHash: 'config-0',
  updateStatusSeconds: 300,
  bindings: { db: [], cluster: [], 'juju-info': [] },
  storage: [],
  resources: {},
  ...fields,
});

/** Of a unit of `web`. `cluster` is its peer endpoint, and `juju-info` is silent. */
export const relationGoal = (id: number, endpoint: string): RelationGoal => ({
  id,
  endpoint,
  remoteApplication: endpoint === 'cluster' ? 'web' : 'pg',
  peer: endpoint === 'cluster',
  silent: endpoint === 'juju-info',
  dying: false,
  membersTopic: `${id}/members`,
  applicationTopic: `${id}/application`,
});

export const surroundings = (fields: Partial<Surroundings> = {}): Surroundings => ({
  bootId: 'boot-0',
  now: Date.UTC(2030, 0, 1),
  addresses: [{ value: '10.0.0.5', cidr: '10.0.0.0/24', interfaceName: 'eth0', mac: '02:00:00:00:00:05' }],
  linked: true,
  storedSequence: 0,
  principalInstalled: false,
  topic: () => undefined,
  ...fields,
});
