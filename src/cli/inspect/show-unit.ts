import { applicationKind } from '../../api/application.js';
import { charmKind } from '../../api/charm.js';
import { machineKind } from '../../api/machine.js';
import { relationKind } from '../../api/relation.js';
import { applicationOf, type Unit } from '../../api/unit.js';
import type { EntityKind, Objects, UnitEntity } from '../../model/entities.js';
import { charmUrl, lifeOf } from '../../model/juju-status.js';
import { type Side, Topology } from '../../model/topology.js';
import { type Delta, entitiesOf, ModelView } from '../../model/view.js';
import { type ModelFlags, type OpenModel, openModel } from '../cluster/open-model.js';
import { findAll, getUnits, listAll, unitsOf } from '../cluster/read.js';
import { resolveLeader } from '../cluster/leader.js';
import { printData } from '../terminal/output.js';
import { type Bags, readBags } from './bags.js';

export interface ShowUnitFlags extends ModelFlags {
  format: 'yaml' | 'json';
  endpoint?: string;
  relatedUnit?: string;
  app?: boolean;
}

export async function showUnit(names: string[], flags: ShowUnitFlags): Promise<void> {
  const model = await openModel(flags);
  const wanted = await getUnits(model, await Promise.all(names.map((name) => resolveLeader(model, name))));
  const { snapshot, bags } = await readAround(model, wanted);
  const [units, topology] = [entitiesOf(snapshot, 'unit'), new Topology(snapshot)];
  const uids = wanted.map(({ metadata }) => metadata.uid);
  const documents = uids
    .flatMap((uid) => units.find((unit) => unit.uid === uid) ?? [])
    .map((unit) => {
      const application = entitiesOf(snapshot, 'application').find((each) => each.name === unit.application);
      const relations = topology
        .sidesOf(unit.application)
        .filter(([endpoint]) => [undefined, endpoint].includes(flags.endpoint))
        .flatMap(([endpoint, sides]) =>
          sides.flatMap((side) => relationInfo(unit, endpoint, side, { units, bags }, flags)),
        );
      const document = {
        'workload-version': unit.version,
        machine: unit.machineId,
        'opened-ports': unit.ports ?? [],
        'public-address': unit.address,
        charm: application ? charmUrl(application) : '',
        leader: unit.leader,
        life: lifeOf(unit),
        'relation-info': relations.length > 0 ? relations : undefined,
      };
      return [unit.jujuName, document] as const;
    });
  await printData(Object.fromEntries(documents), flags.format);
}

/** The part of the model that tells of `wanted`: their applications and machines, and all that they are related to. */
async function readAround(model: OpenModel, wanted: Unit[]): Promise<{ snapshot: Delta[]; bags: Bags }> {
  const view = new ModelView();
  const add = <Kind extends EntityKind>(kind: Kind, objects: Iterable<Objects[Kind]>): void => {
    for (const after of objects) view.apply(kind, { after });
  };
  const own = [...new Set(wanted.map(applicationOf))];
  const [applications, machines, relations] = await Promise.all([
    findAll(model, applicationKind, own),
    findAll(
      model,
      machineKind,
      wanted.flatMap(({ spec }) => spec?.machineRef.name ?? []),
    ),
    listAll(model, relationKind),
  ]);
  add('application', applications.values());
  add('machine', machines.values());
  add('relation', relations);
  const topology = new Topology(view.snapshot());
  const sides = own.flatMap((name) => topology.sidesOf(name)).flatMap(([, each]) => each);
  const related = [...new Set(sides.map((side) => side.related))];
  const [charms, others] = await Promise.all([
    findAll(
      model,
      charmKind,
      [...applications.values()].flatMap(({ spec }) => spec?.charmRef.name ?? []),
    ),
    unitsOf(model, ...related),
  ]);
  const units = [...others, ...wanted];
  add('charm', charms.values());
  add('unit', units);
  return { snapshot: view.snapshot(), bags: await readBags(model, related, related.length > 0 ? units : []) };
}

function relationInfo(
  unit: UnitEntity,
  endpoint: string,
  { relation: { id, ends, scope }, related }: Side,
  { units, bags }: { units: UnitEntity[]; bags: Bags },
  flags: ShowUnitFlags,
): object[] {
  const containerOf = ({ principal, jujuName }: UnitEntity): string => principal ?? jujuName;
  const others = units
    .filter((each) => each !== unit && each.application === related)
    .filter((each) => scope === 'global' || containerOf(each) === containerOf(unit));
  if (scope === 'container' && others.length === 0) return [];
  const entryOf = ({ name }: UnitEntity): object => {
    const data = bags.ofUnit(name, id);
    return { 'in-scope': data !== undefined, data: data ?? {} };
  };
  const shown = others.filter(({ jujuName }) => [undefined, jujuName].includes(flags.relatedUnit));
  const unitData = {
    'local-unit': entryOf(unit),
    'related-units': Object.fromEntries(shown.map((each) => [each.jujuName, entryOf(each)])),
  };
  return [
    {
      'relation-id': id,
      endpoint,
      'related-endpoint': ends.find(({ application }) => application === related)?.endpoint,
      'application-data': bags.ofApplication(related, id) ?? {},
      ...(flags.app ? {} : unitData),
    },
  ];
}
