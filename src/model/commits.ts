import type { Commit, SharedData } from '../protocol/data.js';
import { unitNameIn } from './goal.js';

interface Committed {
  unitId: string;
  commit: Commit;
}

interface Leadership {
  /** The id of the unit that leads in this term. */
  leader?: string | undefined;
  term: number;
  /** What earlier leaders wrote. */
  shared: SharedData;
  leaderHasWritten?: boolean | undefined;
}

export type RecordOfUnit = (name: string) => Committed | undefined;

/** The last commit of the unit with this id. A record that an earlier unit of its name left counts for nothing. */
export function commitIn(record: Committed | undefined, id: string): Commit | undefined {
  return record?.unitId === id ? record.commit : undefined;
}

/**
 * What the leader has written. It stays in the leader's own commit, so that a hook's writes are stored in one write,
 * and moves to the Application's record when the term ends. A late commit then has an old term, and counts for nothing.
 * While a commit that was there is missing, as in a restore, nothing is known.
 */
export function sharedIn(record: Leadership | undefined, recordOfUnit: RecordOfUnit): SharedData | undefined {
  return record && (writtenInTerm(record, recordOfUnit) ?? (record.leaderHasWritten ? undefined : record.shared));
}

/** What units other than the leader's neighbours are told. Bags travel by topic, and only a leader may read the status. */
export function toldToFollowers(shared: SharedData): SharedData {
  return { ...shared, bags: {}, status: undefined };
}

export function writtenInTerm({ leader, term }: Leadership, recordOfUnit: RecordOfUnit): SharedData | undefined {
  const written = leader === undefined ? undefined : commitIn(recordOfUnit(unitNameIn(leader)), leader)?.shared;
  return written?.term === term ? written.data : undefined;
}
