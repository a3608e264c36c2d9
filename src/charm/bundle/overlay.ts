import type { ApplicationEntry, BundleDocument } from './document.js';

type Fields = Record<string, unknown>;

/** Scalars, lists and `machines` replace; maps merge by key; relations append; a null application goes. */
export function applyOverlay(bundle: BundleDocument, overlay: BundleDocument): BundleDocument {
  const leaving = Object.entries({ ...overlay.saas, ...overlay.applications }).filter(([, entry]) => entry === null);
  const hasLeft = (end: string): boolean => leaving.some(([name]) => name === end.split(':')[0]);
  const relations = [...(bundle.relations ?? []), ...(overlay.relations ?? [])]
    .flatMap(([one, others]) => [others].flat().map((other): [string, string] => [one, other]))
    .filter((ends) => !ends.some(hasLeft));
  return {
    ...bundle,
    ...overlay,
    applications: mergeMap(bundle.applications, overlay.applications, mergeApplication),
    saas: mergeMap(bundle.saas, overlay.saas),
    relations,
  };
}

function mergeApplication(old: ApplicationEntry | null | undefined, overlay: ApplicationEntry): ApplicationEntry {
  const merged = Object.entries(overlay).map(([field, value]): [string, unknown] => {
    const before = old?.[field];
    return [field, isMap(value) ? mergeMap(isMap(before) ? before : {}, value) : value];
  });
  return { ...old, ...Object.fromEntries(merged) };
}

/** A null entry removes its key, and an empty map removes them all. */
function mergeMap<T>(
  old: Record<string, T | null> | null | undefined,
  overlay: Record<string, T | null> | null | undefined,
  mergeEntry: (old: T | null | undefined, overlay: T) => T = (_, value) => value,
): Record<string, T | null> {
  if (overlay === undefined) return old ?? {};
  const entries = Object.entries(overlay ?? {});
  const merged = new Map(entries.length > 0 ? Object.entries(old ?? {}) : []);
  for (const [key, value] of entries) {
    if (value === null) merged.delete(key);
    else merged.set(key, mergeEntry(merged.get(key), value));
  }
  return Object.fromEntries(merged);
}

function isMap(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
