import { median, type Row } from './rig.js';

export const LARGEST = 10_000;
/** The size of each run. The largest takes minutes, and has one. */
export const RUN_SIZES = [10, 100, 1000].flatMap((size) => [size, size, size]).concat(LARGEST);

export interface Run {
  size: number;
  ms: number;
}

/** A row for each size but the first, against the one before it. */
export function tenfold(runs: Run[], describe: (size: string) => string): Row[] {
  const timeOf = (size: number): number => median(runs.filter((run) => run.size === size).map(({ ms }) => ms));
  return [...new Set(RUN_SIZES)].slice(1).map((size) => ({
    work: describe(size.toLocaleString('en')),
    measured: timeOf(size),
    baseline: { name: 'a tenth of them', measured: timeOf(size / 10) },
    target: 12,
  }));
}
