import { setMaxListeners } from 'node:events';

export interface Scope {
  signal: AbortSignal;
  end: () => void;
}

/**
 * A signal that aborts with `parent`, on `end`, or when it is consulted and `isOver` says so. A timer alone would not
 * do for that: a process that was frozen handles its waiting messages before its overdue timers.
 */
export function scopeOf(parent: AbortSignal, isOver: () => boolean = () => false): Scope {
  const controller = new AbortController();
  const { signal } = controller;
  let hasEnded = false;
  const end = (): void => {
    hasEnded = true;
    parent.removeEventListener('abort', end);
    controller.abort();
  };
  const check = (): boolean => {
    if (!hasEnded && (parent.aborted || isOver())) end();
    return hasEnded;
  };
  Object.defineProperties(signal, {
    aborted: { get: check },
    throwIfAborted: { value: (): unknown => check() && AbortSignal.prototype.throwIfAborted.call(signal) },
  });
  setMaxListeners(0, signal);
  parent.addEventListener('abort', end);
  check();
  return { signal, end };
}

export function whenAborted(signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => (signal.aborted ? resolve() : signal.addEventListener('abort', () => resolve())));
}
