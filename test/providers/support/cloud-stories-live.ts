import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect, test, vi } from 'vitest';
import { parseAllDocuments } from 'yaml';
import * as z from 'zod';
import { CloudSpec, type ProviderName, providerOf } from '../../../src/api/cloud.js';
import { conditionOf } from '../../../src/api/resource.js';
import { secretText } from '../../../src/kube/objects.js';
import { application } from '../../support/manifests.js';
import { startModel } from '../../support/model.js';
import { operatorProcess } from '../../support/operators.js';
import { CONTRACT_OWNER, providerContract } from '../../support/provider-contract.js';
import { cloudManifests, connect, servingCharm, signal } from './cloud-stories-rig.js';

/** Metal takes long to deploy, and a real cloud is not to be asked fifty times a second. */
const PATIENCE = { timeout: 1_800_000, interval: 5000 };

const Environment = z.object({
  BILLET_LIVE_MANIFEST: z.string(),
  BILLET_LIVE_GATEWAY: z.string('give the HOST:PORT at which instances reach this machine'),
  BILLET_LIVE_LISTEN: z.string().optional(),
  BILLET_LIVE_STOP: z.string('give a shell command that powers off the instance whose id is "$1"'),
  BILLET_LIVE_NETWORKS: z.string().optional(),
});

type LiveAccount = NonNullable<ReturnType<typeof liveAccount>>;

/** The real account that the environment names for this provider, if any. See docs/providers.md. */
export function liveAccount(name: ProviderName) {
  if (!process.env.BILLET_LIVE_MANIFEST) return undefined;
  const { data: settings, error } = Environment.safeParse(process.env);
  if (error) throw new Error(z.prettifyError(error));
  const documents = parseAllDocuments(readFileSync(settings.BILLET_LIVE_MANIFEST, 'utf8')).map((each) => each.toJS());
  const [cloud, secret] = ['Cloud', 'Secret'].map((kind) => documents.find((each) => each?.kind === kind));
  if (!cloud || !secret) throw new Error(`${settings.BILLET_LIVE_MANIFEST} must hold a Cloud and a Secret`);
  if (providerOf(CloudSpec.parse(cloud.spec)) !== name) return undefined;
  const credentials: Record<string, string> = { ...secretText({ data: {}, ...secret }), ...secret.stringData };
  return {
    settings,
    spec: cloud.spec as object,
    credentials,
    networks: settings.BILLET_LIVE_NETWORKS?.split(',') ?? [],
  };
}

/** The contract and the whole path, with no fake. They make real instances, a few at a time. */
export function liveStories(name: ProviderName, { settings, spec, credentials, networks }: LiveAccount) {
  vi.setConfig({ testTimeout: 4 * PATIENCE.timeout, hookTimeout: PATIENCE.timeout });
  const connectAs = (owner: typeof CONTRACT_OWNER) => connect(spec, credentials, owner, networks);

  providerContract(`live ${name}`, () => ({
    connect: connectAs,
    stop: async ({ id }) => void (await promisify(execFile)('sh', ['-c', settings.BILLET_LIVE_STOP, 'sh', id])),
    terminate: async (ref) => (await connectAs(CONTRACT_OWNER)).destroy(ref, signal),
    patience: PATIENCE,
    async cleanUp(refs) {
      const provider = await connectAs(CONTRACT_OWNER);
      await vi.waitFor(async () => {
        for (const ref of refs) await provider.destroy(ref, signal);
        for (const { state } of await provider.observe(refs, signal)) expect(state).toBe('gone');
        for (const key of [...refs.map((ref) => ref.key), undefined]) await provider.sweep?.(key, signal);
      }, PATIENCE);
    },
  }));

  test(`on live ${name}, a unit gets Ready, and then no instance is left`, async () => {
    const model = await startModel({ cloud: false });
    await model.stopOperator();
    const { namespace, cluster, port, folder, operatorLog: log } = model;
    model.operator = operatorProcess(
      { kubeconfig: cluster.operatorKubeconfig, namespaces: [namespace], port, folder, log },
      [
        '--no-leader-elect',
        `--listen=${settings.BILLET_LIVE_LISTEN ?? settings.BILLET_LIVE_GATEWAY}`,
        `--advertise-address=${settings.BILLET_LIVE_GATEWAY}`,
        ...(networks.length > 0 ? [`--allow-networks=${networks.join(',')}`] : []),
      ],
    );
    await model.operator.serving;
    await model.apply(...cloudManifests(spec, credentials), servingCharm, application('web'));
    try {
      const ready = () => conditionOf(model.get('Application', 'web'), 'Ready');
      await vi.waitFor(() => expect(ready()?.status, ready()?.message).toBe('True'), PATIENCE);
    } finally {
      await model.annotate('Application', 'web', 'force-delete');
      await model.delete('Application', 'web');
      await vi.waitFor(() => expect(model.names('Machine')).toEqual([]), PATIENCE);
      await model.delete('Cloud', 'default');
      await vi.waitFor(() => expect(model.names('Cloud')).toEqual([]), PATIENCE);
    }
    const provider = await connectAs({ namespace, cloud: 'default' });
    await vi.waitFor(async () => expect(await provider.list(undefined, signal)).toEqual([]), PATIENCE);
  });
}
