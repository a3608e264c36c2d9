import { isIP } from 'node:net';
import { cloudKind } from '../../api/cloud.js';
import { hostId } from '../../api/clouds/ssh.js';
import type { Machine } from '../../api/machine.js';
import { ignoring } from '../../kube/errors.js';
import type { OpenModel } from '../cluster/open-model.js';
import { find, getMachines, getUnits, machineTitle } from '../cluster/read.js';
import { resolveLeader } from '../cluster/leader.js';
import { parsePublicKey, type PublicKey } from './public-key.js';

/** How to reach one machine's sshd. A machine reports part of this, so each part is checked before it is used. */
export interface Route {
  /** The Machine's name. */
  machine: string;
  address: string;
  /** Unless it is the usual one. */
  port: number | undefined;
  hostKeys: PublicKey[];
  /** The host of a container. */
  through: Route | undefined;
}

export function isUnit(target: string): boolean {
  return /^[a-z][a-z0-9-]*\/(\d+|leader)$/.test(target);
}

export async function routeTo(model: OpenModel, target: string, needsKeys: boolean): Promise<Route> {
  const [unit] = isUnit(target) ? await getUnits(model, [await resolveLeader(model, target)]) : [];
  const [machine] = (await getMachines(model, [unit?.spec?.machineRef.name ?? target])) as [Machine];
  const { metadata, spec, status } = machine;
  const advice = `see billet why ${metadata.name} -m ${model.namespace}`;
  const address = status.instance?.addresses?.find((each) => isIP(each) && !each.includes('%'));
  if (address === undefined) throw new Error(`${machineTitle(machine)} has no address yet; ${advice}`);

  const cloud =
    spec && !spec.hostRef ? await find(model, cloudKind, spec.cloudRef.name).catch(ignoring(403)) : undefined;
  if (cloud?.spec?.local)
    throw new Error(`${machineTitle(machine)} is a local process, and has no sshd; use billet exec`);
  const hostKeys = (status.sshHostKeys ?? []).map(parsePublicKey).filter((key) => key !== undefined);
  if (needsKeys && hostKeys.length === 0)
    throw new Error(
      `${machineTitle(machine)} has reported no host key; wait for its agent, or give --no-host-key-checks to trust any`,
    );
  const port = cloud?.spec?.ssh?.hosts.find((host) => hostId(host) === status.instance?.id)?.port;
  const through = spec?.hostRef && (await routeTo(model, spec.hostRef.name, needsKeys));
  return { machine: metadata.name, address, port, hostKeys, through };
}
