import { randomBytes } from 'node:crypto';
import { expect, inject } from 'vitest';
import { CloudSpec } from '../../../src/api/cloud.js';
import { API_VERSION } from '../../../src/api/names.js';
import { LOOPBACK_NETWORKS } from '../../../src/artifacts/network-guard.js';
import { providerFactory } from '../../../src/operator/providers.js';
import type { Candidate, Launch, Needs, Owner } from '../../../src/providers/provider.js';
import { charmFrom, secret } from '../../support/manifests.js';
import { type ModelOptions, startModel } from '../../support/model.js';
import { run } from '../../support/run.js';
import { scratchFolder } from '../../support/scratch.js';
import { eventually } from '../../support/wait.js';
import { type FakeCloud, type FakeOptions, SETTLE_MS } from './fake-cloud.js';

export interface CloudUnderTest {
  /** A new, empty account that lasts until the test ends. It has room for fifteen machines. */
  start(options: FakeOptions): Promise<FakeCloud>;
  /** Two of its zones. */
  zones: [string, string];
  /** What the cloud says, code and message, when an instance fails late, and when credentials are revoked. */
  words: { lateFailure: RegExp; revoked: RegExp };
  /** What it says of a quota. Absent if it has none. */
  quota?: RegExp;
  /** Its fake has `ingress`. */
  hasFirewall: boolean;
}

export const OWNER: Owner = { namespace: 'stories', cloud: 'default' };
export const INSTALLATION = '0123456789abcdef';
export const NO_NEEDS: Needs = { constraints: {}, spaces: [], excludedSpaces: [] };
export const signal = new AbortController().signal;

/** The provider that an operator would make. */
export async function connect(
  spec: object,
  credentials: Record<string, string>,
  owner = OWNER,
  allowNetworks = LOOPBACK_NETWORKS,
  installation = INSTALLATION,
) {
  const provider = await providerFactory({ allowNetworks })({
    owner,
    installation,
    spec: CloudSpec.parse(spec),
    credentials,
  });
  if ('reason' in provider) throw new Error(provider.message);
  return provider;
}

export function launchOf(candidate: Candidate, machine = 'box'): Launch {
  return { key: randomBytes(8).toString('hex'), machine, candidate, agentConfig: '{}', userData: '#!/bin/sh\n' };
}

/** A provider with no operator, on a new fake whose clock moves only when told to. */
export async function startByHand<Cloud extends FakeCloud>(start: (options: FakeOptions) => Promise<Cloud>) {
  let time = 0;
  const cloud = await start({ now: () => time });
  const provider = await connect(cloud.spec(), cloud.credentials());
  const candidate = (await provider.plan(NO_NEEDS, signal))[0]!;
  const settle = () => void (time += SETTLE_MS);
  const create = () => provider.ensure(launchOf(candidate), signal);
  const run = async () => {
    const instance = await create();
    return eventually(async () => {
      settle();
      const [seen] = await provider.observe([instance], signal);
      expect(seen).toMatchObject({ state: 'running' });
      return seen!;
    });
  };
  return { cloud, provider, candidate, settle, create, run };
}

/** The Cloud `default`, and its Secret `login`. */
export function cloudManifests(spec: object, credentials: Record<string, string>) {
  const whole = { ...spec, credentialsRef: { name: 'login' } };
  return [
    secret('login', credentials),
    { apiVersion: API_VERSION, kind: 'Cloud', metadata: { name: 'default' }, spec: whole },
  ];
}

/** It opens a port, and needs no file of the test's host. */
export const servingCharm = charmFrom({
  files: {
    'metadata.yaml': 'name: test\n',
    'hooks/start': '#!/bin/sh\nopen-port 8080/tcp\nstatus-set active serving\n',
  },
});

/** A model whose Cloud is a new fake, on the model's clock. */
export async function startOnFake(
  subject: Pick<CloudUnderTest, 'start'>,
  boots?: FakeOptions['boots'],
  options: ModelOptions = {},
) {
  const model = await startModel({ ...options, cloud: false });
  const cloud = await subject.start({ now: model.clock.elapsed, boots });
  // Skipped time must not use up the time of an agent that is really booting.
  const spec = { ...cloud.spec(), joinTimeoutSeconds: 86_400 };
  await model.apply(...cloudManifests(spec, cloud.credentials()), servingCharm);
  return { model, cloud };
}

/** What the API server makes of `manifests`. Nothing is stored, so no operator dials what they name. */
export function dryRun(manifests: string) {
  const { kubectl, kubeconfig } = inject('cluster');
  const flags = ['--kubeconfig', kubeconfig, '--cache-dir', scratchFolder(), '--dry-run=server'];
  return run(kubectl, ['create', ...flags, '-f', '-'], { input: manifests });
}
