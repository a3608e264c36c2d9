import { isDeepStrictEqual } from 'node:util';
import { applicationOf, type Unit } from '../../api/unit.js';
import { unitId } from '../../model/goal.js';
import { agentOf } from '../machine/agent.js';
import { resolutionFor } from '../machine/unit-releases.js';
import type { Ingress } from '../records/schemas.js';
import { applicationKeyOf } from '../resources.js';
import type { Situation } from '../situation.js';
import { entryIn } from '../unit/report.js';
import type { World } from '../world.js';
import { type Rule, sshRules, unitRules } from './rules.js';

/** Rules are kept by who asks for them: a unit's id, or this for the Cloud. */
export const SSH = 'ssh';

/** Nothing, if that cannot be told now. Missing data or a bad edit then leaves the unit's rules as they are. */
export function wantedByUnit(world: World, situation: Situation, unit: Unit): Rule[] | undefined {
  const { applications, clouds } = world.resources;
  const spec = applications.get(applicationKeyOf(unit))?.spec;
  if (!spec?.expose) return spec && [];
  const { report, presence } = agentOf(world, situation);
  const cloud = clouds.get(situation.homeCloudKey)?.spec;
  // A restore drops status, and with it the ports.
  const isUntold = !report && presence === 'expected' && !unit.status.ports;
  if (isUntold || !cloud || resolutionFor(world, situation, applicationOf(unit)).problem) return undefined;
  return unitRules(entryIn(report, unit) ?? unit.status, spec.expose, cloud.spaces ?? []);
}

export function wantedByCloud({ resources }: World, { cloudKey, machine }: Situation): Rule[] | undefined {
  const spec = resources.clouds.get(cloudKey)?.spec;
  return machine?.spec?.hostRef ? [] : spec && sshRules(spec.sshCidrs);
}

/** All that a Machine's firewall should let in. */
export function wantedRules(world: World, situation: Situation): Ingress['rules'] {
  const stored = situation.record?.attempt?.ingress?.rules ?? {};
  const wanted: Ingress['rules'] = {};
  const want = (asker: string, rules = stored[asker]): void => {
    if (rules?.length) wanted[asker] = rules;
  };
  const units = world.resources.unitsOnMachine.get(situation.key);
  want(SSH, wantedByCloud(world, situation));
  for (const unit of units) want(unitId(unit), wantedByUnit(world, situation, unit));
  const present = new Set([SSH, ...units.map(unitId)]);
  for (const id of Object.keys(stored)) if (!present.has(id) && mayComeBack(world, situation, id)) want(id);
  return wanted;
}

/** The unit runs on without its Unit, as in a restore. */
function mayComeBack(world: World, situation: Situation, id: string): boolean {
  if (situation.record?.dropped.includes(id)) return false;
  const { report, presence } = agentOf(world, situation);
  return report ? report.units.some((entry) => entry.id === id && entry.ports.length > 0) : presence === 'expected';
}

/** Those whose rules the cloud is not known to have. */
export function unsettledAskers(ingress: Ingress | undefined, wanted: Ingress['rules']): string[] {
  const askers = new Set([...Object.keys({ ...ingress?.rules, ...wanted }), ...(ingress?.changing ?? [])]);
  return [...askers].filter((asker) => !isSettled(ingress, asker, wanted[asker] ?? [])).sort();
}

export function isSettled(ingress: Ingress | undefined, asker: string, wanted: Rule[]): boolean {
  if (!ingress) return wanted.length === 0;
  return !ingress.changing.includes(asker) && isDeepStrictEqual(ingress.rules[asker] ?? [], wanted);
}
