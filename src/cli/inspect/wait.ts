import { pause, systemClock } from '../../kube/clock.js';
import { isDeleting } from '../../kube/objects.js';
import { findNamed, isDeclared, type Obstacle, type Progress, progressOf } from '../../model/readiness.js';
import type { Delta } from '../../model/view.js';
import { Mirror } from '../../watch/mirror.js';
import { requireModel } from '../../watch/read-model.js';
import { watchInBatches } from '../../watch/watch-model.js';
import { type ModelFlags, openModel } from '../cluster/open-model.js';
import { parseTimeout } from '../duration.js';
import { printable } from '../terminal/text.js';

/** A cure, such as a corrected Secret or Charm, takes a moment to reach what was Stalled for want of it. */
const STALLED_GRACE_MS = 1500;
/** Changes that come within this time share one line of progress. */
const PROGRESS_MS = 100;

export interface WaitFlags extends ModelFlags {
  timeout: string;
  quiet?: boolean;
  systemNamespace: string;
}

export async function wait(names: string[], flags: WaitFlags): Promise<void> {
  const timeoutMs = parseTimeout(flags.timeout);
  const { client, connection, namespace } = await openModel(flags);
  const giveUp = new AbortController();
  const { signal } = giveUp;
  const fail = (message: string): void => giveUp.abort(new Error(printable(message)));
  const [say, warn] = [withoutRepeats(flags.quiet), withoutRepeats(false)];
  const mirror = new Mirror();
  let standing = 'the API server has not answered';
  let stall: { subject: string; cancel: () => void } | undefined;
  const cancelTimeout = systemClock.after(timeoutMs, () => fail(`timed out after ${flags.timeout}: ${standing}`));
  try {
    for await (const events of watchInBatches(connection, namespace, { ...flags, signal })) {
      mirror.apply(events);
      warn(mirror.stale && `warning: ${mirror.stale.message}`);
      const progress = mirror.stale?.source === 'api-server' ? undefined : judge(mirror.snapshot(), names, namespace);
      if (progress?.obstacles.length === 0) {
        // With all its objects gone, nothing is left that is not Ready.
        if (isDeleting(await requireModel(client, namespace))) throw new Error(`model "${namespace}" is being deleted`);
        return say(describe(progress));
      }
      standing = [progress && describe(progress), mirror.stale?.message].filter(Boolean).join('; ');
      say(progress && describe(progress));

      const stalled = progress?.obstacles.find((each) => each.stalled);
      if (stalled?.subject !== stall?.subject) {
        stall?.cancel();
        const cancel = stalled && systemClock.after(STALLED_GRACE_MS, () => fail(stalledMessage(stalled, namespace)));
        stall = stalled && cancel && { subject: stalled.subject, cancel };
      }
      await pause(systemClock, PROGRESS_MS, signal);
    }
    signal.throwIfAborted();
  } finally {
    cancelTimeout();
    stall?.cancel();
  }
}

function judge(snapshot: Delta[], names: string[], namespace: string): Progress {
  const targets = names.map((name) => {
    const found = findNamed(snapshot, name);
    if (found) return found;
    throw new Error(
      `no application, unit, machine, relation or task is called "${name}"; see billet status -m ${namespace}`,
    );
  });
  return progressOf(snapshot, names.length > 0 ? targets : snapshot.filter(isDeclared));
}

function describe({ total, obstacles }: Progress): string {
  const [first] = obstacles;
  return `${total - obstacles.length}/${total} Ready${first ? `; ${first.subject}: ${first.cause}` : ''}`;
}

function stalledMessage({ subject, cause }: Obstacle, namespace: string): string {
  return `${subject} is Stalled: ${cause}; see billet why -m ${namespace} ${subject.split(' ')[1]}`;
}

function withoutRepeats(quiet = false): (line: string | undefined) => void {
  let last: string | undefined;
  return (line) => {
    if (!quiet && line !== undefined && line !== last) process.stderr.write(`${printable(line)}\n`);
    last = line;
  };
}
