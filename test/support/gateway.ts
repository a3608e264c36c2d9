import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import https from 'node:https';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished } from 'vitest';
import { parse, stringify } from 'yaml';
import type { Model } from './model.js';

export interface Endpoint {
  endpoint: string;
  uuid: string;
  cacert: string;
}

export async function endpointOf(model: Model): Promise<Endpoint> {
  const result = await model.billet(['endpoint', '--format', 'json']);
  expect(result).toMatchObject({ code: 0, stderr: '' });
  return JSON.parse(result.stdout);
}

export function adminToken({ cluster }: Pick<Model, 'cluster'>): string {
  return parse(readFileSync(cluster.kubeconfig, 'utf8')).users[0].user.token;
}

/** A kubeconfig for the test's cluster, with other credentials. */
export function kubeconfigFor(model: Model, name: string, user: object) {
  const config = parse(readFileSync(model.cluster.kubeconfig, 'utf8'));
  config.users[0].user = user;
  writeFileSync(model.path(`${name}.kubeconfig`), stringify(config));
  return model.path(`${name}.kubeconfig`);
}

/** Binds a ClusterRole in the model, under the RoleBinding `name`. */
export async function grant(model: Model, name: string, role: string, subject: string) {
  const result = await model.kubectl(['create', 'rolebinding', name, `--clusterrole=${role}`, subject]);
  expect(result).toMatchObject({ code: 0 });
}

/** A ServiceAccount that has `roles` in the model, each bound as `<name>-<role>`, and no other rights. */
export async function newUser(model: Model, name: string, ...roles: string[]) {
  await model.kubectl(['create', 'serviceaccount', name]);
  for (const role of roles) await grant(model, `${name}-${role}`, role, `--serviceaccount=${model.namespace}:${name}`);
  const token = (await model.kubectl(['create', 'token', name])).stdout.trim();
  return { token, kubeconfig: kubeconfigFor(model, name, { token }) };
}

export type Credentials = { token?: string } & Pick<https.RequestOptions, 'cert' | 'key' | 'method'>;

/** The response is left unread. */
export async function request(
  { endpoint, cacert }: Omit<Endpoint, 'uuid'>,
  path: string,
  { token, ...rest }: Credentials,
) {
  const headers = token === undefined ? {} : { authorization: `Bearer ${token}` };
  const sent = https.request(`https://${endpoint}${path}`, { ca: cacert, headers, agent: false, ...rest }).end();
  const [response] = (await once(sent, 'response')) as [IncomingMessage];
  sent.on('error', () => {});
  return response.on('error', () => {});
}

export async function answerTo(...call: Parameters<typeof request>) {
  const response = await request(...call);
  return { code: response.statusCode, body: await text(response) };
}

/** Collects a stream's JSON lines until the test ends. */
export function collect(response: IncomingMessage) {
  // eslint-disable-next-line @typescript-eslint/no-explicit-any
  const stream = { lines: [] as any[], closed: false };
  onTestFinished(() => void response.destroy());
  response.on('close', () => (stream.closed = true));
  createInterface({ input: response })
    .on('line', (line) => stream.lines.push(JSON.parse(line)))
    .on('error', () => {});
  return stream;
}
