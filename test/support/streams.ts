import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { expect, onTestFinished } from 'vitest';
import type { Delta, ModelEvent } from '../../src/index.js';
import type { Model } from './model.js';
import { CLI } from './operators.js';

/** A program that runs until the test ends, with the lines that it has printed. */
export function background(program: string, args: string[], env: NodeJS.ProcessEnv = {}) {
  const child = spawn(program, args, { env: { ...process.env, ...env } });
  const [stdout, stderr]: [string[], string[]] = [[], []];
  createInterface({ input: child.stdout }).on('line', (line) => stdout.push(line));
  createInterface({ input: child.stderr }).on('line', (line) => stderr.push(line));
  const exited = once(child, 'close').then(([code]) => code as number | null);
  onTestFinished(async () => void (child.kill('SIGKILL'), await exited));
  return { child, stdout, stderr, exited, events: () => stdout.map((line) => JSON.parse(line) as ModelEvent) };
}

/** The Lease is looked for in the model's own namespace, so another test's operator is never taken for this one's. */
export function billetInBackground(model: Model, args: string[], kubeconfig = model.cluster.kubeconfig) {
  const where = ['--kubeconfig', kubeconfig, '-m', model.namespace, '--system-namespace', model.namespace];
  return background(process.execPath, [CLI, ...args, ...where]);
}

export function isDelta(event: ModelEvent): event is Delta {
  return 'entity' in event;
}

/** What a consumer holds after `events`, by `kind/name`. It fails on a stream that skips or invents a removal. */
export function replay(events: ModelEvent[]) {
  const held: Record<string, Delta['entity']> = {};
  for (const { type, kind, name, entity } of events.filter(isDelta)) {
    const key = `${kind}/${name}`;
    if (type === 'remove' || key in held) expect(held[key]?.uid, `the uid of ${key}`).toBe(entity.uid);
    if (type === 'remove') delete held[key];
    else held[key] = entity;
  }
  return held;
}

/** The events that are no deltas: `synced`, or the source of a `stale`. */
export function marks(events: ModelEvent[]) {
  return events.flatMap((event) => (isDelta(event) ? [] : [event.type === 'stale' ? event.source : event.type]));
}
