import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse } from 'yaml';
import * as z from 'zod';
import { API_VERSION } from '../api/names.js';
import type { Client } from '../kube/client.js';
import { ignoring } from '../kube/errors.js';
import { builtInKind, MetadataOnly } from '../kube/objects.js';
import { packagePath } from '../operator/package-files.js';

const crdKind = builtInKind(
  'apiextensions.k8s.io/v1',
  'CustomResourceDefinition',
  'customresourcedefinitions',
  MetadataOnly,
);
const CrdFile = z.looseObject({
  metadata: z.looseObject({ name: z.string() }),
  spec: z.looseObject({ names: z.looseObject({ plural: z.string() }) }),
});
const Discovery = z.object({ resources: z.array(z.object({ name: z.string() })) });

/** Applies the package's `crds/`, and waits until the API server serves them. */
export async function installCrds(client: Client): Promise<void> {
  const folder = packagePath('crds');
  const crds = readdirSync(folder).map((name) => CrdFile.parse(parse(readFileSync(join(folder, name), 'utf8'))));
  await Promise.all(crds.map((crd) => client.apply(crdKind, crd)));
  for (;;) {
    const reply = await client.call({ method: 'GET', path: `/apis/${API_VERSION}` }).catch(ignoring(404, 503));
    const served = Discovery.safeParse(reply).data?.resources.map(({ name }) => name) ?? [];
    if (crds.every(({ spec }) => served.includes(spec.names.plural))) return;
    await sleep(50);
  }
}
