import { NO_EFFECT } from '../../api/expose.js';
import type { Unit } from '../../api/unit.js';
import type { Verdict } from '../../kube/conditions.js';
import { splitKey } from '../../kube/objects.js';
import { unitId } from '../../model/goal.js';
import type { Ingress } from '../records/schemas.js';
import { applicationKeyOf, machineKeyOf } from '../resources.js';
import { type Situation, situationOf } from '../situation.js';
import { ready, waiting } from '../verdict.js';
import type { World } from '../world.js';
import type { Rule } from './rules.js';
import { isSettled, SSH, wantedByCloud, wantedByUnit } from './wanted.js';

/** What the firewall has to add to a status: why it is not Ready, or a remark to go with Ready. */
export interface FirewallNews {
  obstacle?: Verdict | undefined;
  remark?: string | undefined;
}

export function unitFirewall(world: World, unit: Unit): FirewallNews | undefined {
  const { applications, machineRecords } = world.resources;
  const key = machineKeyOf(unit);
  const ingress = machineRecords.get(key)?.attempt?.ingress;
  if (!ingress && !applications.get(applicationKeyOf(unit))?.spec?.expose) return undefined;
  const situation = situationOf(world, key);
  return newsOf(situation, ingress, unitId(unit), wantedByUnit(world, situation, unit), 'expose');
}

export function machineFirewall(world: World, situation: Situation): FirewallNews | undefined {
  const ingress = situation.record?.attempt?.ingress;
  if (ingress?.failure) return { obstacle: waiting('FirewallFailed', ingress.failure) };
  return newsOf(situation, ingress, SSH, wantedByCloud(world, situation), 'sshCidrs');
}

/** Only what would be Ready waits for the firewall. */
export function withFirewall(verdict: Verdict, news: FirewallNews | undefined): Verdict {
  if (verdict.state !== 'Ready' || !news) return verdict;
  if (news.obstacle) return news.obstacle;
  // After a restart, a Unit's verdict is the one from its status.
  return !news.remark || verdict.message.endsWith(news.remark) ? verdict : ready(`${verdict.message}; ${news.remark}`);
}

function newsOf(
  { machine, cloudKey }: Situation,
  ingress: Ingress | undefined,
  asker: string,
  wanted: Rule[] = ingress?.rules[asker] ?? [],
  field: string,
): FirewallNews | undefined {
  if (!isSettled(ingress, asker, wanted)) {
    const obstacle = ingress?.failure
      ? waiting('FirewallFailed', ingress.failure)
      : waiting('SettingFirewall', "waiting for the cloud's firewall to change");
    return { obstacle };
  }
  if (!ingress?.unenforced || wanted.length === 0) return undefined;
  const why = machine?.spec?.hostRef
    ? 'billet sets no firewall for a container'
    : `Cloud ${splitKey(cloudKey).name} has no firewall`;
  return { remark: `${field} ${NO_EFFECT}, as ${why}` };
}
