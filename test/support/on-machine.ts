import { join } from 'node:path';
import { expect } from 'vitest';
import type { Model } from './model.js';
import { run } from './run.js';

export function instanceOf(model: Model, unit: string): string {
  return model.machineOf(unit.replace('/', '-')).status.instance.id;
}

export function dataFolder(model: Model, unit: string) {
  return model.path(`instances/${instanceOf(model, unit)}/juju`);
}

/** Calls a program of the unit's machine as cron would, with no environment. */
export function onMachine(model: Model, unit: string, [program, ...args]: string[], env = {}) {
  return run(join(dataFolder(model, unit), 'tools', program!), args, { env, cwd: '/' });
}

export async function exec(model: Model, unit: string, command: string) {
  const result = await onMachine(model, unit, ['billet/juju-exec', unit, command]);
  expect(result, command).toMatchObject({ code: 0, stderr: '' });
  return result.stdout.trimEnd();
}
