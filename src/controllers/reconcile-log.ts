import { AsyncLocalStorage } from 'node:async_hooks';
import type { Logger } from 'pino';
import { randomId } from './fingerprint.js';

const PROCESS_ID = randomId(6);
let count = 0;
const traces = new AsyncLocalStorage<Logger>();

/** Unique among replicas and restarts, and cheap enough for every pass. */
export function nextReconcileId(): string {
  return `${PROCESS_ID}-${++count}`;
}

/** Logs `pass` and every call that it makes, each with `context`. Following a pass slows every promise down. */
export function traced<T>(log: Logger, context: object, pass: () => Promise<T>): Promise<T> {
  const [trace, began] = [log.child(context), performance.now()];
  return traces
    .run(trace, pass)
    .finally(() => trace.trace({ ms: Math.round(performance.now() - began) }, 'reconciled'));
}

export function traceCall(message: string, fields: object): void {
  traces.getStore()?.trace(fields, message);
}
