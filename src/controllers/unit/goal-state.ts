import { jujuName, type Unit } from '../../api/unit.js';
import { isDeleting } from '../../kube/objects.js';
import { byNumber } from '../../model/goal.js';
import type { Reply } from '../../protocol/requests.js';
import { containerOf, relationsOfUnit } from '../relation/formed.js';
import { applicationKeyOf, type Resources, sibling } from '../resources.js';

type Planned = Reply<'goal-state'>['units'];

/** What `goal-state` prints: the units that are meant to exist, here and across each relation, started or not. */
export function goalStateOf(resources: Resources, unit: Unit): Reply<'goal-state'> {
  const relations: Record<string, Planned> = {};
  for (const relation of relationsOfUnit(resources, unit) ?? []) {
    const { own, far, dying } = relation;
    if (own.role === 'peer') continue;
    const key = sibling(unit, far.application);
    const units = resources.unitsOfApplication
      .get(key)
      .filter((each) => containerOf(each, relation) === containerOf(unit, relation));
    const status = {
      status: dying ? 'broken' : 'joined',
      since: asJujuTime(resources.applications.get(key)?.metadata.creationTimestamp),
    };
    relations[own.endpoint] = { ...relations[own.endpoint], [far.application]: status, ...planned(units) };
  }
  return { units: planned(resources.unitsOfApplication.get(applicationKeyOf(unit))), relations };
}

function planned(units: Unit[]): Planned {
  return Object.fromEntries(
    units.toSorted(byNumber).map((unit) => {
      const { workload, agent } = unit.status;
      const status = isDeleting(unit)
        ? 'dying'
        : agent?.state === 'Error'
          ? 'error'
          : (workload?.state.toLowerCase() ?? 'waiting');
      return [
        jujuName(unit),
        { status, since: asJujuTime(workload?.lastTransitionTime ?? unit.metadata.creationTimestamp) },
      ];
    }),
  );
}

function asJujuTime(time = '1970-01-01T00:00:00Z'): string {
  return time.replace('T', ' ');
}
