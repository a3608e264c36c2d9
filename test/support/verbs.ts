import { readFileSync, writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import { parse, stringify } from 'yaml';
import { folderWith } from './charm-folder.js';
import { charmFiles } from './manifests.js';
import type { Model } from './model.js';
import { CLI } from './operators.js';
import { type Result, run } from './run.js';

/** The charm of `charmFiles`, as a folder. */
export function charmFolder(
  model: Model,
  hooks: Record<string, string> = {},
  files: Record<string, string | Buffer> = {},
) {
  return folderWith({ ...charmFiles(model.path('hooks.log'), hooks), ...files });
}

/** An environment whose kubeconfig has the model's namespace as its own, and by default an administrator's token. */
export function environmentOf(model: Model, token?: string) {
  const config = parse(readFileSync(model.cluster.kubeconfig, 'utf8'));
  config.contexts[0].context.namespace = model.namespace;
  if (token) config.users[0].user.token = token;
  const file = model.path(token ? 'user.kubeconfig' : 'admin.kubeconfig');
  writeFileSync(file, stringify(config));
  return { ...process.env, KUBECONFIG: file };
}

export function billetIn(env: NodeJS.ProcessEnv, args: string[], input?: string) {
  return run(process.execPath, [CLI, ...args], { env, input });
}

export async function succeeds(running: Promise<Result>) {
  const result = await running;
  expect(result.code, result.stderr || result.stdout).toBe(0);
  return result;
}

/** The command fails, and all that it prints is one line. */
export async function refuses(running: Promise<Result>, message: string | RegExp) {
  const { code, stdout, stderr } = await running;
  expect(stderr).toMatch(message);
  expect({ code, stdout, stderr }).toEqual({ code: 1, stdout: '', stderr: expect.stringMatching(/^error: .+\n$/) });
}
