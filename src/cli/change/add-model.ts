import * as z from 'zod';
import { type Cloud, cloudKind, type CloudSpec } from '../../api/cloud.js';
import type { ConnectionOptions } from '../../kube/connection.js';
import { ignoring } from '../../kube/errors.js';
import { isDeleting, namespaceKind, type Secret, secretKind } from '../../kube/objects.js';
import { observed } from '../cluster/observe.js';
import { type OpenModel, openModel } from '../cluster/open-model.js';
import { find, listAll } from '../cluster/read.js';
import { say } from '../terminal/output.js';

export interface AddModelFlags extends ConnectionOptions {
  from?: string;
  credential?: string;
}

interface Template {
  title: string;
  spec: CloudSpec;
  credentials: Secret | undefined;
}

const ModelName = z
  .string()
  .max(63)
  .regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/);

export function modelName(name: string): string {
  if (ModelName.safeParse(name).success) return name;
  throw new Error(`"${name}" cannot name a model; use up to 63 lower-case letters, digits and inner hyphens`);
}

/** Everything is read and written with the caller's own rights, so nobody gains a credential that they could not read. */
export async function addModel(name: string, cloudName: string | undefined, flags: AddModelFlags): Promise<void> {
  const model = await openModel({ ...flags, namespace: modelName(name) });
  const { client } = model;
  const template = await readTemplate(model, cloudName, flags);
  const namespace = await client.create(namespaceKind, { metadata: { name } }).catch(ignoring(409));
  if (!namespace)
    throw new Error(
      `the namespace ${name} already exists; give another name, or apply a Cloud there to make it a model`,
    );
  const cloud = await fill(model, template).catch(async (error: unknown) => {
    // Half a model would stand in the way of the next try.
    await client.delete(namespaceKind, namespace).catch(ignoring(403, 404));
    throw error;
  });
  await observed(model, cloudKind, cloud);
  say(`Added the model ${name}, with a copy of the Cloud ${template.title}`);
  say(`Use it with -m ${name}, or switch to it: kubectl config set-context --current --namespace ${name}`);
}

async function fill({ client, namespace }: OpenModel, { spec, credentials }: Template): Promise<Cloud> {
  if (credentials)
    await client.create(secretKind, {
      metadata: { namespace, name: credentials.metadata.name },
      data: credentials.data,
    });
  return client.create(cloudKind, { metadata: { namespace, name: 'default' }, spec });
}

async function readTemplate(model: OpenModel, cloudName: string | undefined, flags: AddModelFlags): Promise<Template> {
  const cloud = await findCloud(model, cloudName, flags.from);
  const { namespace, name } = cloud.metadata;
  const title = `${name} of ${namespace}`;
  if (!cloud.spec) throw new Error(`cannot read the Cloud ${title} (${cloud.invalid}); correct it with kubectl edit`);
  const secret = flags.credential ?? cloud.spec.credentialsRef?.name;
  if (secret === undefined) return { title, spec: cloud.spec, credentials: undefined };
  const credentials = await find({ ...model, namespace }, secretKind, secret);
  if (!credentials)
    throw new Error(`the Secret "${secret}" is not in ${namespace}; create it, or name another with --credential`);
  return { title, spec: { ...cloud.spec, credentialsRef: { name: secret } }, credentials };
}

async function findCloud(model: OpenModel, name: string | undefined, from: string | undefined): Promise<Cloud> {
  if (name?.includes('/'))
    throw new Error("a Cloud's region is part of its spec; give the Cloud's name alone, and its namespace with --from");
  const namespaces = from === undefined ? [...new Set([model.connection.namespace, 'default'])] : [from];
  for (const namespace of namespaces) {
    const clouds = (await listAll({ ...model, namespace }, cloudKind)).filter((cloud) => !isDeleting(cloud));
    const named = clouds.find(({ metadata }) => metadata.name === (name ?? 'default'));
    const cloud = named ?? (name === undefined && clouds.length === 1 ? clouds[0] : undefined);
    if (cloud) return cloud;
    if (name === undefined && clouds.length > 1)
      throw new Error(
        `${namespace} has no default Cloud; name one of ${clouds.map(({ metadata }) => metadata.name).join(', ')} after the model`,
      );
  }
  throw new Error(
    `there is no Cloud ${name === undefined ? '' : `"${name}" `}to copy in ${namespaces.join(' or ')}; apply one there, or name its namespace with --from`,
  );
}
