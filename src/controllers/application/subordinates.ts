import type { Application } from '../../api/application.js';
import { applicationOf, ranOn, type Unit } from '../../api/unit.js';
import type { Verdict } from '../../kube/conditions.js';
import { isDeleting, keyOf } from '../../kube/objects.js';
import { isUnitWanted } from '../machine/unit-standing.js';
import { relationsOf } from '../relation/formed.js';
import { isMember } from '../relation/topics.js';
import { sibling } from '../resources.js';
import { waiting } from '../verdict.js';
import type { World } from '../world.js';
import { createUnits, removeUnits } from './units.js';

/** The applications that a subordinate serves, by a container-scoped relation that is not breaking. */
function servedBy({ resources }: World, application: Application): string[] {
  const relations = relationsOf(resources, keyOf(application.metadata)) ?? [];
  const serving = relations.filter(({ scope, dying, far }) => scope === 'container' && !dying && !far.subordinate);
  return [...new Set(serving.map(({ far }) => far.application))];
}

/** The units that should each have one of the subordinate's beside them. */
export function principalsOf(world: World, application: Application): Unit[] {
  return servedBy(world, application)
    .flatMap((name) => world.resources.unitsOfApplication.get(sibling(application, name)))
    .filter((unit) => isUnitWanted(world, unit) && isMember(world, unit));
}

/** Makes a unit beside each principal, and removes those whose relation has ended. Their Machine sees to the rest. */
export async function followPrincipals(world: World, application: Application): Promise<Verdict | undefined> {
  const { resources } = world;
  const key = keyOf(application.metadata);
  const served = new Set(servedBy(world, application));
  const principalOf = (unit: Unit): Unit | undefined =>
    resources.units.get(sibling(unit, unit.spec?.principalRef?.name ?? ''));
  const isUnrelated = (unit: Unit): boolean => {
    const principal = principalOf(unit);
    // A principal that is merely missing costs only a unit that never ran, such as one made just as it went.
    return principal ? !served.has(applicationOf(principal)) : ranOn(unit) === undefined;
  };
  const units = resources.unitsOfApplication.get(key);
  await removeUnits(
    world,
    application,
    units.filter((unit) => !isDeleting(unit) && isUnrelated(unit)),
  );

  // One that is still leaving counts, so that two never stand beside one principal.
  const taken = new Set(units.map(({ spec }) => spec?.principalRef?.name));
  const bare = principalsOf(world, application).filter(({ metadata }) => !taken.has(metadata.name));
  await createUnits(
    world,
    application,
    bare.map(({ metadata, spec }) => ({ machine: spec?.machineRef.name, principal: metadata.name })),
  );
  const unformed = resources.relationsNaming
    .get(key)
    .find((each) => !isDeleting(each) && !resources.relationRecords.get(keyOf(each.metadata)));
  return served.size === 0 && unformed
    ? waiting('WaitingForPrincipal', `waiting for Relation ${unformed.metadata.name} to form`)
    : undefined;
}
