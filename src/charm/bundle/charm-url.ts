import { CharmError } from '../error.js';

export interface CharmUrl {
  name: string;
  revision?: number | undefined;
  series?: string | undefined;
  /** Tells of what the old charm store knew it by, and Charmhub does not. */
  notes: string[];
}

const CHARM_URL =
  /^(?:(?<store>cs|ch):)?(?:~(?<owner>[\w.+-]+)\/)?(?:(?:amd64|arm64|ppc64el|s390x|riscv64)\/)?(?:(?<series>[a-z]+\d?)\/)?(?<name>[a-z][a-z0-9-]*?)(?:-(?<revision>\d{1,9}))?$/;

/** Reads `name`, `ch:[arch/][series/]name[-revision]` and `cs:[~owner/][series/]name[-revision]`. */
export function parseCharmUrl(text: string): CharmUrl {
  const { store, owner, series, name, revision } = CHARM_URL.exec(text)?.groups ?? {};
  if (name === undefined || (store === undefined && text.includes('/')))
    throw new CharmError(`"${text}" names no charm; give a name on Charmhub, or a path that begins with ./`);
  if (store !== 'cs' && owner === undefined)
    return { name, series, revision: revision === undefined ? undefined : Number(revision), notes: [] };
  const dropped = [owner && `owner ${owner}`, revision && `revision ${revision}`].filter(Boolean).join(' and ');
  const note = `${text} becomes ${name} on Charmhub, without the old store's ${dropped}; check that it is the same charm`;
  return { name, series, notes: dropped ? [note] : [] };
}

export function isPath(text: string): boolean {
  return /^[./]/.test(text);
}
