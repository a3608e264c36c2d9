import { bootingInstance } from '../controllers/instance/boot-report.js';
import { identifyAgent } from '../controllers/instance/enrolment.js';
import { archiveFor } from '../controllers/machine/unit-releases.js';
import type { World } from '../controllers/world.js';
import { type AgentGate, agentRoutes } from '../gateway/agent-routes.js';
import { type BootGate, bootRoutes } from '../gateway/boot-routes.js';
import { Feeds, type Source } from '../gateway/feeds.js';
import type { Route } from '../gateway/server.js';
import type { Models } from '../gateway/services.js';
import type { Cache, Index } from '../kube/cache.js';
import { keyOf, type KubeObject } from '../kube/objects.js';

export function feedsOf({ resources }: World): Feeds {
  const source = <T extends KubeObject>(cache: Cache<T>, byNamespace: Index<T>): Source<T> => ({
    inModel: (namespace) => byNamespace.get(namespace),
    onChange: (listener) => cache.onChange(listener),
  });
  return new Feeds({
    cloud: source(resources.clouds, resources.cloudsIn),
    charm: source(resources.charms, resources.charmsIn),
    machine: source(resources.machines, resources.machinesIn),
    application: source(resources.applications, resources.applicationsIn),
    unit: source(resources.units, resources.unitsIn),
    relation: source(resources.relations, resources.relationsIn),
    task: source(resources.tasks, resources.tasksIn),
  });
}

export function modelsOf({ resources, modelIds }: World): Models {
  return {
    has: (name) => resources.namespaces.get(keyOf({ namespace: '', name })) !== undefined,
    uuidOf: (namespace) => modelIds.ensureModelUuid(namespace),
    withUuid: (uuid) =>
      resources.namespaces.all().flatMap(({ metadata: { name } }) => (modelIds.modelUuid(name) === uuid ? name : [])),
    machines: (namespace) => resources.machinesIn.get(namespace),
    machine: (namespace, name) => resources.machines.get(keyOf({ namespace, name })),
    unit: (namespace, name) => resources.units.get(keyOf({ namespace, name })),
  };
}

/** What machines call. Each of these requests names its Machine in a header, by which a shard finds its model. */
export function machineRoutesOf(world: World): Route[] {
  const gate: AgentGate & BootGate = {
    booting: (machine, joinToken) => bootingInstance(world, machine, joinToken),
    identify: (machine, key, joinToken) => identifyAgent(world, machine, key, joinToken),
    archiveFor: (agent, sha256) => archiveFor(world, agent, sha256),
  };
  return [...agentRoutes(gate, world.links), ...bootRoutes(gate, world.programs)];
}
