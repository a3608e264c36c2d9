import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parse, parseAllDocuments, stringify } from 'yaml';
import { ControlPlane } from '../../src/dev/control-plane.js';
import { findPrograms } from '../../src/dev/programs.js';
import { packagePath } from '../../src/operator/package-files.js';

export interface Cluster {
  kubectl: string;
  /** An administrator's. */
  kubeconfig: string;
  /** That of the ServiceAccount in deploy/install.yaml. */
  operatorKubeconfig: string;
}

/** What an install allows and refuses. The guard on deleting CRDs and billet-system is left out: tests do that. */
function rights() {
  return parseAllDocuments(readFileSync(packagePath('deploy/install.yaml'), 'utf8'))
    .map((document) => document.toJS())
    .filter(
      ({ kind, metadata }) => /^(Namespace|ServiceAccount)$|Role/.test(kind) || metadata.name === 'billet-no-orphan',
    );
}

/** A real control plane in a temporary folder, with billet's CRDs and RBAC. */
export async function startCluster(extraControllers: string[] = []) {
  const folder = mkdtempSync(join(tmpdir(), 'billet-cluster-'));
  const programs = await findPrograms({ say: console.log });
  const plane = await ControlPlane.start({ folder, programs, extraControllers });
  const kubectl = (...args: string[]) =>
    execFileSync(programs.kubectl, ['--kubeconfig', plane.kubeconfig, '--cache-dir', join(folder, 'cache'), ...args], {
      encoding: 'utf8',
    });
  writeFileSync(join(folder, 'rights.json'), JSON.stringify({ apiVersion: 'v1', kind: 'List', items: rights() }));
  kubectl('apply', '--server-side', '-f', join(folder, 'rights.json'));
  const config = parse(readFileSync(plane.kubeconfig, 'utf8'));
  config.users[0].user.token = kubectl('-n', 'billet-system', 'create', 'token', 'billet', '--duration=24h').trim();
  const operatorKubeconfig = join(folder, 'operator.kubeconfig');
  writeFileSync(operatorKubeconfig, stringify(config), { mode: 0o600 });

  const cluster: Cluster = { kubectl: programs.kubectl, kubeconfig: plane.kubeconfig, operatorKubeconfig };
  const stop = async () => {
    await plane.stop();
    rmSync(folder, { recursive: true, force: true });
  };
  return { cluster, plane, stop };
}
