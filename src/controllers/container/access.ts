import type { Cloud, CloudSpec } from '../../api/cloud.js';
import { LxdRecipe } from '../../api/clouds/lxd.js';
import type { Machine } from '../../api/machine.js';
import { type Verdict, verdictOf } from '../../kube/conditions.js';
import { splitKey } from '../../kube/objects.js';
import type { AgentId } from '../../links/links.js';
import { ProviderError } from '../../providers/error.js';
import type { Transport } from '../../providers/lxd/api.js';
import type { Access, CloudAccessOptions, OpenCloud } from '../cloud/access.js';
import { CloudSession } from '../cloud/session.js';
import { fingerprint } from '../fingerprint.js';
import { joinedAttempt } from '../records/schemas.js';
import { sibling } from '../resources.js';
import { stalled, via, waiting } from '../verdict.js';
import type { World } from '../world.js';
import { cloudKeyOf } from './host.js';

/** Turns a host Machine into a session with its LXD, through its agent, or into the reason why there is none. */
export class HostAccess {
  readonly #open = new Map<string, OpenCloud & { cloudSpec: CloudSpec; instanceKey: string }>();

  constructor(private readonly options: CloudAccessOptions) {}

  get(hostKey: string): Access {
    const { resources, links } = this.options;
    const { name } = splitKey(hostKey);
    const [host, record] = [resources.machines.get(hostKey), resources.machineRecords.get(hostKey)];
    if (!host && !resources.isMachineLeaving(hostKey))
      return { problem: waiting('MachineNotFound', `its host, Machine "${name}", not found`) };
    if (host?.spec?.hostRef)
      return { problem: stalled('InvalidSpec', `its host, Machine "${name}", is itself a container`) };

    const attempt = joinedAttempt(record);
    const agent = attempt && { machine: hostKey, instanceKey: attempt.key };
    if (!agent || links.view(agent).presence !== 'connected')
      return { problem: causeOf(name, verdictOf(host?.status.conditions ?? [])) };
    const cloudKey = cloudKeyOf(hostKey, host, record);
    const cloud = resources.clouds.get(cloudKey);
    if (!cloud) return { problem: waiting('CloudNotFound', `Cloud "${splitKey(cloudKey).name}" not found`) };
    if (!cloud.spec) return { problem: via(`Cloud ${cloud.metadata.name}`, stalled('InvalidSpec', cloud.invalid)) };
    const known = this.#open.get(hostKey);
    if (known?.cloudSpec === cloud.spec && known.instanceKey === agent.instanceKey) return known;
    const opened = { ...this.#connect(agent, cloud, cloud.spec), cloudSpec: cloud.spec, ...agent };
    this.#open.set(hostKey, opened);
    return opened;
  }

  forget(hostKey: string): void {
    this.#open.delete(hostKey);
  }

  #connect(agent: AgentId, { metadata }: Cloud, cloudSpec: CloudSpec): OpenCloud {
    const { resources, installation, clock, metrics, stop } = this.options;
    // The Cloud's default constraints are for its own instances: a container has no instance type, say.
    const spec = { ...cloudSpec, constraints: undefined };
    const current = fingerprint([spec, agent.instanceKey]);
    const known = this.#open.get(agent.machine);
    if (known?.fingerprint === current) return known;
    const options = {
      owner: { namespace: metadata.namespace, cloud: metadata.name },
      installation,
      transport: this.#transport(agent),
      recipe: spec.containers ?? LxdRecipe.parse({}),
    };
    const zone = (): string | undefined => resources.machines.get(agent.machine)?.status.instance?.zone;
    const session = new CloudSession({
      provider: import('../../providers/lxd/on-host.js').then(
        ({ LxdOnHost }) => new LxdOnHost(options, { instanceKey: agent.instanceKey, zone }),
      ),
      credentials: {},
      clock,
      stop,
      onCall: (operation, result) => metrics.cloudCalls.inc({ provider: 'container', operation, result }),
      onRefused: () => {},
    });
    return { session, spec, fingerprint: current, held: true };
  }

  #transport(agent: AgentId): Transport {
    return async (call, signal) => {
      const answer = await this.options.links.callLxd(agent, call, signal);
      if (answer.outcome === 'replied') return answer;
      const kind = answer.outcome === 'absent' ? 'invalid' : 'unavailable';
      throw new ProviderError(kind, `host ${splitKey(agent.machine).name}: ${answer.why}`);
    };
  }
}

/** Why no new container may go on this host, whatever its LXD would say. */
export function misfitOf({ resources }: World, container: Machine, name: string): Verdict | undefined {
  const hostKey = sibling(container, name);
  if (resources.isMachineLeaving(hostKey))
    return waiting('MachineDeleting', `its host, Machine "${name}", is being deleted`);
  const [own, hosts] = [container, resources.machines.get(hostKey)].map((each) => each?.spec?.cloudRef.name);
  // A cloudRef that was left out reads as `default`.
  if (hosts === undefined || own === hosts || own === 'default') return undefined;
  return stalled('InvalidSpec', `a container is in its host's Cloud, "${hosts}", not in "${own}"; remove cloudRef`);
}

/** Nothing for a host that still counts as Ready: its agent is dialling again, or its status is about to change. */
function causeOf(name: string, verdict: Verdict | undefined): Verdict | undefined {
  if (verdict?.state === 'Ready') return undefined;
  return via(`host ${name}`, verdict ?? waiting('Provisioning', 'waiting for the cloud to make an instance'));
}
