import { type Delta, entitiesOf } from './view.js';

/**
 * Keeps the applications, units and machines that match a pattern, in which `*` stands for any text. A unit is also
 * kept if its application or machine matches, and brings both along, with its principal and its subordinates.
 * A host that matches brings its containers, and a container that is kept brings its host.
 */
export function filterSnapshot(snapshot: Delta[], patterns: string[]): Delta[] {
  if (patterns.length === 0) return snapshot;
  const globs = patterns.map((pattern) => pattern.split('*'));
  const matches = (...names: (string | undefined)[]): boolean =>
    names.some((name) => name !== undefined && globs.some((parts) => fits(name, parts)));
  const everyMachine = entitiesOf(snapshot, 'machine');
  const asked = new Set(everyMachine.flatMap(({ name, id }) => (matches(name, id) ? [name] : [])));
  for (const { name, host } of everyMachine) if (host !== undefined && asked.has(host)) asked.add(name);
  const everyUnit = entitiesOf(snapshot, 'unit');
  const matching = everyUnit.filter(
    (unit) => matches(unit.name, unit.jujuName, unit.application, unit.machine) || asked.has(unit.machine ?? ''),
  );
  const [named, principals] = [
    new Set(matching.map(({ jujuName }) => jujuName)),
    new Set(matching.map(({ principal }) => principal)),
  ];
  const units = new Set(
    everyUnit.filter(
      ({ jujuName, principal = '' }) => named.has(jujuName) || named.has(principal) || principals.has(jujuName),
    ),
  );
  const applications = new Set([...units].map(({ application }) => application));
  const machines = new Set([...asked, ...[...units].map(({ machine }) => machine)]);
  for (const { name, host } of everyMachine) if (machines.has(name)) machines.add(host);
  const isKept = (application: string): boolean => applications.has(application) || matches(application);
  return snapshot.filter((each) => {
    if (each.kind === 'unit') return units.has(each.entity);
    if (each.kind === 'machine') return machines.has(each.name);
    if (each.kind === 'relation') return each.entity.wantedEndpoints.some(({ application }) => isKept(application));
    return each.kind !== 'application' || isKept(each.name);
  });
}

/** Whether `name` is `parts` in order, with any text between them. */
function fits(name: string, [first = '', ...rest]: string[]): boolean {
  const last = rest.pop();
  if (last === undefined) return name === first;
  let position = first.length;
  for (const part of rest) {
    const found = name.indexOf(part, position);
    if (found < 0) return false;
    position = found + part.length;
  }
  return name.startsWith(first) && name.slice(position).endsWith(last);
}
