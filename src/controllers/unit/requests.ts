import { locationOf, providerOf } from '../../api/cloud.js';
import { ranOn, type Unit } from '../../api/unit.js';
import { keyOf, secretText, splitKey } from '../../kube/objects.js';
import type { AgentId } from '../../links/links.js';
import { unitId, unitNameIn } from '../../model/goal.js';
import type { Reply, Request } from '../../protocol/requests.js';
import { grantLease } from '../application/leadership.js';
import { applicationKeyOf, machineKeyOf } from '../resources.js';
import { situationOf } from '../situation.js';
import { storeResult } from '../task/result.js';
import type { World } from '../world.js';
import { storeCommit } from './data.js';
import { goalStateOf } from './goal-state.js';
import { readSecret } from './secrets.js';

/** Answers an agent, which may ask only for the units and tasks of its own machine. */
export async function answerRequest(world: World, agent: AgentId, request: Request): Promise<Reply<Request['ask']>> {
  if (request.ask === 'task-result') return storeResult(world, agent, request.taskId, request.result).then(() => ({}));
  const unit = unitOf(world, agent, request.unitId);
  switch (request.ask) {
    case 'commit':
      return storeCommit(world, unit, request.commit).then(() => ({}));
    case 'lease':
      return { granted: grantLease(world, unit, request.term) };
    case 'secret':
      return readSecret(world, unit, request.id);
    case 'goal-state':
      return goalStateOf(world.resources, unit);
    case 'credential':
      return credentialOf(world, unit);
  }
}

function unitOf({ resources }: World, { machine, instanceKey }: AgentId, id: string): Unit {
  const unit = resources.units.get(keyOf({ namespace: splitKey(machine).namespace, name: unitNameIn(id) }));
  if (unit && unitId(unit) === id && machineKeyOf(unit) === machine && ranOn(unit) === instanceKey) return unit;
  throw new Error('this machine has no such unit');
}

function credentialOf(world: World, unit: Unit): Reply<'credential'> {
  const { resources, clouds } = world;
  if (!resources.applications.get(applicationKeyOf(unit))?.spec?.trust) {
    throw new Error('permission denied: the application is not trusted');
  }
  const { homeCloudKey: cloudKey } = situationOf(world, machineKeyOf(unit));
  const cloud = resources.clouds.get(cloudKey);
  const name = cloud?.spec?.credentialsRef?.name;
  const secret = cloud && clouds.secretOf(cloud)?.secret;
  if (!cloud?.spec || (name !== undefined && !secret)) throw new Error("the Cloud's credentials cannot be read");
  const credential = { 'auth-type': secret ? 'userpass' : 'empty', attrs: secret ? secretText(secret) : {} };
  return { type: providerOf(cloud.spec) ?? '', name: cloud.metadata.name, ...locationOf(cloud.spec), credential };
}
