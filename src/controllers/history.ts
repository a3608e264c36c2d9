import { isFault } from '../api/reasons.js';
import { verdictOf } from '../kube/conditions.js';
import type { Condition, Kind, KubeObject } from '../kube/objects.js';
import type { World } from './world.js';

interface Status {
  conditions: Condition[];
}

/** Records an Event if a status that was just written has turned Ready, or has a new fault that `isOwn`. */
export function recordTurn(
  { events }: World,
  kind: Kind<KubeObject>,
  object: KubeObject & { status: Status },
  written: Status,
  isOwn: (reason: string) => boolean = () => true,
): void {
  const [before, after] = [verdictOf(object.status.conditions), verdictOf(written.conditions)];
  if (!after || (before?.reason === after.reason && before.state === after.state)) return;
  if (after.state === 'Ready') events.record(kind, object, 'Normal', after);
  else if (isFault(after.reason) && isOwn(after.reason)) events.record(kind, object, 'Warning', after);
}
