import type { Logger } from 'pino';
import { LEASE_NAME } from '../api/names.js';
import type { Client } from '../kube/client.js';
import { systemClock } from '../kube/clock.js';
import { messageOf } from '../kube/errors.js';
import { EventRecorder } from '../kube/events.js';
import { leaseKind } from '../kube/leader.js';
import { ObjectMeta } from '../kube/objects.js';

/** An Event is kept for an hour. */
const REPEAT_MS = 600_000;

export type Notify = (reason: 'CrdsOutdated' | 'NamespaceHeld', message: string) => void;

/** Tells of what keeps the operator from serving: in its log, and as an Event in its namespace. Call it freely. */
export function notifier(client: Client, systemNamespace: string, log: Logger): Notify {
  const metadata = ObjectMeta.parse({ namespace: systemNamespace, name: LEASE_NAME, uid: '', resourceVersion: '' });
  const onError = (error: unknown): void => log.debug(`cannot record an Event: ${messageOf(error)}`);
  const saidAt = new Map<string, number>();
  return (reason, message) => {
    const now = systemClock.elapsed();
    for (const [said, at] of saidAt) if (now - at > REPEAT_MS) saidAt.delete(said);
    if (saidAt.has(message)) return;
    saidAt.set(message, now);
    log.warn({ reason }, message);
    // A recorder that knew the message would write its repeats ever more rarely.
    new EventRecorder(client, systemClock, onError).record(leaseKind, { metadata }, 'Warning', { reason, message });
  };
}
