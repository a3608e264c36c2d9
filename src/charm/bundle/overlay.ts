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
    machines: overlay.machines ?? bundle.machines,
    relations,
  };
}

/** What an overlay's nulls do. A null is also what is left of a map or a list whose entries are commented out. */
export function removalsBy({ applications }: BundleDocument, overlay: BundleDocument): string[] {
  return Object.entries(overlay.applications ?? {}).flatMap(([name, entry]) => {
    const old = applications?.[name];
    const effect = old ? 'which removes that application' : 'and the bundle has no such application to remove';
    if (entry === null) return [`nothing under "${name}:", ${effect}`];
    return Object.entries(old ?? {})
      .filter(([field, was]) => entry[field] === null && typeof was === 'object' && Object.keys(was ?? {}).length > 0)
      .map(([field]) => `nothing under "${field}:" of ${name}, which removes all that was there`);
  });
}

function mergeApplication(old: ApplicationEntry | null | undefined, overlay: ApplicationEntry): ApplicationEntry {
  const merged = Object.entries(overlay).map(([field, value]): [string, unknown] => {
    const before = old?.[field];
    // Here an empty map removes every key, which among applications it does not.
    const merges = isMap(value) && Object.keys(value).length > 0;
    return [field, merges ? mergeMap(isMap(before) ? before : {}, value) : value];
  });
  return { ...old, ...Object.fromEntries(merged) };
}

/** A null entry removes its key. */
function mergeMap<T>(
  old: Record<string, T | null> | null | undefined,
  overlay: Record<string, T | null> | null | undefined,
  mergeEntry: (old: T | null | undefined, overlay: T) => T = (_, value) => value,
): Record<string, T | null> {
  const merged = new Map(Object.entries(old ?? {}));
  for (const [key, value] of Object.entries(overlay ?? {})) {
    if (value === null) merged.delete(key);
    else merged.set(key, mergeEntry(merged.get(key), value));
  }
  return Object.fromEntries(merged);
}

function isMap(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
