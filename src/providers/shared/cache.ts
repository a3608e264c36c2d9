const DEFAULT_TTL_MS = 240_000;

export interface Cached<T> {
  (signal: AbortSignal, key?: string): Promise<T>;
  forget(): void;
}

/**
 * Remembers what `load` gives for each key, so that a thousand plans cost one call. Callers that overlap share a call,
 * and a failure is not kept. The default time is shorter than the core's wait after `invalid`, so that sees news.
 */
export function cached<T>(
  load: (signal: AbortSignal, key: string) => Promise<T>,
  { ttlMs = DEFAULT_TTL_MS, now = () => performance.now() }: { ttlMs?: number; now?: () => number } = {},
): Cached<T> {
  const entries = new Map<string, { value: Promise<T>; until: number }>();
  function get(signal: AbortSignal, key = ''): Promise<T> {
    for (const [each, { until }] of entries) if (until <= now()) entries.delete(each);
    const known = entries.get(key);
    if (known) return known.value;
    const entry = { value: load(signal, key), until: Infinity };
    entries.set(key, entry);
    entry.value.then(
      () => (entry.until = now() + ttlMs),
      () => (entry.until = -Infinity),
    );
    return entry.value;
  }
  return Object.assign(get, { forget: () => entries.clear() });
}
