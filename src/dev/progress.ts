import { applicationKind } from '../api/application.js';
import { agentOf } from '../controllers/machine/agent.js';
import { situationOf } from '../controllers/situation.js';
import type { World } from '../controllers/world.js';
import type { Client } from '../kube/client.js';
import { pause } from '../kube/clock.js';
import { verdictOf } from '../kube/conditions.js';
import { keyOf } from '../kube/objects.js';
import { Store } from '../kube/store.js';

const PATIENCE_MS = 30_000;
const LOOK_AGAIN_MS = 50;

/** Stored status is from before the restart. This waits, for a while, until each unit has run `start` again. */
export async function awaitResumedUnits(world: World, signal: AbortSignal): Promise<void> {
  const { resources, clock } = world;
  const resumed = resources.machines.all().filter(({ status }) => status.agent?.state === 'Started');
  const isResuming = (key: string): boolean => {
    const { presence, caughtUp, report } = agentOf(world, situationOf(world, key));
    if (presence !== 'connected') return presence === 'expected';
    return !caughtUp || (report?.units ?? []).some(({ phase, failure }) => phase === 'busy' && !failure);
  };
  const deadline = clock.elapsed() + PATIENCE_MS;
  while (!signal.aborted && clock.elapsed() < deadline && resumed.some(({ metadata }) => isResuming(keyOf(metadata))))
    await pause(clock, LOOK_AGAIN_MS, signal);
}

/**
 * Says how each Application gets on, until `signal` aborts. Resolves once all are Ready or need a person, or after
 * a while in any case.
 */
export async function followApplications(
  client: Client,
  say: (line: string) => void,
  signal: AbortSignal,
): Promise<void> {
  const applications = new Store(client, applicationKind);
  const said = new Map<string, string>();
  let onChange = (): void => {};
  applications.onChange(({ after, object: { metadata } }) => {
    const verdict = after && verdictOf(after.status.conditions);
    const state =
      verdict?.state === 'Ready' ? 'is Ready' : verdict?.state === 'Stalled' ? 'is Stalled' : 'is not Ready';
    const line = after ? verdict && `${state}: ${verdict.message}` : 'is deleted';
    const name = metadata.namespace === 'default' ? metadata.name : keyOf(metadata);
    if (line !== undefined && said.get(name) !== line) say(`Application ${name} ${line}`);
    if (after && line !== undefined) said.set(name, line);
    else said.delete(name);
    onChange();
  });
  await applications.follow({}, signal, () => {});

  const hasSettled = (): boolean =>
    applications.all().every(({ metadata, status }) => {
      const verdict = verdictOf(status.conditions);
      const isOver = verdict?.state !== 'Reconciling' || ['HookFailed', 'WorkloadBlocked'].includes(verdict.reason);
      return status.observedGeneration === metadata.generation && isOver;
    });
  await new Promise<void>((resolve) => {
    onChange = () => (hasSettled() || signal.aborted) && resolve();
    signal.addEventListener('abort', onChange);
    setTimeout(resolve, PATIENCE_MS).unref();
    onChange();
  });
}
