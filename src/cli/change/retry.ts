import { randomUUID } from 'node:crypto';
import { type Machine, machineKind } from '../../api/machine.js';
import { annotations } from '../../api/names.js';
import { isFault } from '../../api/reasons.js';
import { conditionOf, holds } from '../../api/resource.js';
import { isFailing, jujuName, type Unit, unitKind } from '../../api/unit.js';
import { inParallel, tellEach } from '../cluster/in-parallel.js';
import { causeOf, observed } from '../cluster/observe.js';
import { type ModelFlags, openModel } from '../cluster/open-model.js';
import { getMachines, getUnits, listAll, machineTitle } from '../cluster/read.js';
import { annotate } from '../cluster/write.js';
import { say } from '../terminal/output.js';

export interface RetryFlags extends ModelFlags {
  all?: boolean;
}

export async function resolved(names: string[], flags: RetryFlags & { retry: boolean }): Promise<void> {
  requireChoice(names, flags, 'units');
  const model = await openModel(flags);
  const units = flags.all ? (await listAll(model, unitKind)).filter(isFailing) : await getUnits(model, names);
  const sound = units.find((unit) => !isFailing(unit));
  if (sound)
    throw new Error(
      `unit ${jujuName(sound)} has no failed hook (${causeOf(sound)}); see billet why ${jujuName(sound)}`,
    );
  if (units.length === 0) return say('no unit has a failed hook');

  const request = randomUUID();
  const [annotation, echo] = flags.retry
    ? ([annotations.retry, 'handledRetry'] as const)
    : ([annotations.skipHook, 'handledSkipHook'] as const);
  const asked = await inParallel(units, (unit) => annotate(model, unitKind, unit, { [annotation]: request }));
  await tellEach(asked, async (unit) => {
    const until = ({ status }: Unit): boolean => status[echo] === request;
    await observed(model, unitKind, unit, {
      until,
      onTimeout: () => unanswered(`unit ${jujuName(unit)}`, jujuName(unit)),
    });
    return `unit ${jujuName(unit)}: ${flags.retry ? 'running the failed hook again' : 'the failed hook counts as done'}`;
  });
}

export async function retryProvisioning(names: string[], flags: RetryFlags): Promise<void> {
  requireChoice(names, flags, 'machines');
  const model = await openModel(flags);
  const hasFailed = (machine: Machine): boolean => isFault(conditionOf(machine, 'Ready')?.reason ?? '');
  const machines = flags.all
    ? (await listAll(model, machineKind)).filter(hasFailed)
    : [...new Set(await getMachines(model, names))];
  if (machines.length === 0) return say('no machine has failed');
  for (const machine of machines.filter((each) => holds(each, 'Ready')))
    say(`${machineTitle(machine)} is running, so there is nothing to retry`);

  const request = randomUUID();
  const unready = machines.filter((machine) => !holds(machine, 'Ready'));
  const asked = await inParallel(unready, (machine) =>
    annotate(model, machineKind, machine, { [annotations.retry]: request }),
  );
  await tellEach(asked, async (machine) => {
    const until = ({ status }: Machine): boolean => status.handledRetry === request;
    await observed(model, machineKind, machine, {
      until,
      onTimeout: () => unanswered(machineTitle(machine), machine.metadata.name),
    });
    return `${machineTitle(machine)}: trying again`;
  });
}

function requireChoice(names: string[], { all = false }: RetryFlags, what: string): void {
  if (all === names.length > 0) throw new Error(`name the ${what}, or give --all${all ? ', but not both' : ''}`);
}

function unanswered(title: string, name: string): Error {
  return new Error(
    `the request is stored, but ${title} has not taken it up; check that the operator runs, and see billet why ${name}`,
  );
}
