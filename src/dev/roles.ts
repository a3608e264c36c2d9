import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import * as z from 'zod';
import type { Client } from '../kube/client.js';
import { builtInKind, MetadataOnly } from '../kube/objects.js';
import { packagePath } from '../operator/package-files.js';

const clusterRoleKind = builtInKind('rbac.authorization.k8s.io/v1', 'ClusterRole', 'clusterroles', MetadataOnly);
const RoleFile = z.looseObject({ metadata: z.looseObject({ name: z.string() }) });

/** Applies the ClusterRoles that an install has for people, so that a token can be given rights as in a cluster. */
export async function installUserRoles(client: Client): Promise<void> {
  // Picked as text, since parsing the CRDs in that file would slow each start.
  const roles = readFileSync(packagePath('deploy/install.yaml'), 'utf8')
    .split(/^---$/m)
    .filter((text) => text.includes('templates/user-rbac.yaml') && /^kind: ClusterRole$/m.test(text));
  await Promise.all(roles.map((text) => client.apply(clusterRoleKind, RoleFile.parse(parse(text)))));
}
