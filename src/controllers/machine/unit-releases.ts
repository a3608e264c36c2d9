import { applicationOf } from '../../api/unit.js';
import { keyOf } from '../../kube/objects.js';
import type { AgentId } from '../../links/links.js';
import type { Resolution } from '../application/releases.js';
import { type Situation, situationOf } from '../situation.js';
import { waiting } from '../verdict.js';
import type { World } from '../world.js';

/** What the units of the Application `name` should run on this Machine. */
export function resolutionFor(
  { resources, releases }: World,
  { namespace, homeCloudKey }: Situation,
  name: string,
): Resolution {
  const application = resources.applications.get(keyOf({ namespace, name }));
  if (!application) return { problem: waiting('ApplicationNotFound', `Application "${name}" not found`) };
  return releases.on(application, resources.clouds.get(homeCloudKey));
}

/** The file of a charm archive or resource, if the agent's goal names it. */
export function archiveFor(world: World, { machine }: AgentId, sha256: string): string | undefined {
  const situation = situationOf(world, machine);
  const applications = new Set(world.resources.unitsOnMachine.get(machine).map(applicationOf));
  const releases = [...applications].flatMap((name) => resolutionFor(world, situation, name).release ?? []);
  const isNamed = releases.some(
    ({ archiveSha256, resources }) =>
      archiveSha256 === sha256 || Object.values(resources).some((file) => file.sha256 === sha256),
  );
  return isNamed ? world.charms.store.path(situation.namespace, sha256) : undefined;
}
