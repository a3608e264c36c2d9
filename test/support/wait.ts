import { vi } from 'vitest';

/** Waits until `check` stops throwing, and gives its result. The deadline only bounds a hang. */
export function eventually<T>(check: () => T | Promise<T>, timeout = 60_000): Promise<T> {
  return vi.waitFor(check, { timeout, interval: 20 });
}
