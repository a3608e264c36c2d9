import { holds } from '../../api/resource.js';
import { type Unit, unitKind, type UnitStatus } from '../../api/unit.js';
import { isInconclusive } from '../../kube/errors.js';
import { keyOf } from '../../kube/objects.js';
import { sameJson } from '../../kube/store.js';
import { recordTurn } from '../history.js';
import { inParallel } from '../in-parallel.js';
import type { World } from '../world.js';

const UNIT_EVENTS = ['HookFailed', 'WorkloadBlocked', 'CharmFetchFailed', 'StateUnreadable'];

export interface Update {
  unit: Unit;
  status: UnitStatus;
}

/** No reader may see two units of a machine Executing, so each release is stored before the next acquire is sent. */
export async function writeUnits(world: World, key: string, updates: Update[]): Promise<void> {
  const { resources, unsureExecuting } = world;
  const isExecuting = ({ agent }: UnitStatus): boolean => agent?.state === 'Executing';
  const write = async ({ unit, status }: Update): Promise<void> => {
    await resources.units.writeStatus(unit, status);
    // A Unit turns Ready after every change, so that is worth an Event only if it has ever failed.
    if (holds({ status }, 'Ready') && !status.lastFailure) return;
    recordTurn(world, unitKind, unit, status, (reason) => UNIT_EVENTS.includes(reason));
  };
  const mayBeExecuting = ({ unit }: Update): boolean =>
    isExecuting(unit.status) || unsureExecuting.get(key) === unit.metadata.uid;

  const releases = updates.filter((update) => mayBeExecuting(update) && !isExecuting(update.status));
  await inParallel(releases, write);
  const changed = updates.filter(
    (update) => !releases.includes(update) && !sameJson(update.unit.status, update.status),
  );
  const holder = updates.find(({ status }) => isExecuting(status));
  if (holder?.unit.metadata.uid !== unsureExecuting.get(key)) unsureExecuting.delete(key);

  await inParallel(
    changed.toSorted((a, b) => Number(b === holder) - Number(a === holder)),
    async (update) => {
      // One that has changed since has a pass coming, and this write would only be refused.
      if (resources.units.get(keyOf(update.unit.metadata)) !== update.unit) return;
      if (update !== holder) return write(update);
      await write(update).then(
        () => unsureExecuting.delete(key),
        (error: unknown) => {
          if (isInconclusive(error)) unsureExecuting.set(key, update.unit.metadata.uid);
          throw error;
        },
      );
    },
  );
}
