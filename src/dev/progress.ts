import { applicationKind } from '../api/application.js';
import type { Client } from '../kube/client.js';
import { verdictOf } from '../kube/conditions.js';
import { keyOf } from '../kube/objects.js';
import { Store } from '../kube/store.js';

const PATIENCE_MS = 30_000;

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
