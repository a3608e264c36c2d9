import type { Config } from '../../charm/config.js';
import type { WorkloadReport } from '../../protocol/report.js';
import type { Level } from '../journal.js';

/** What the tools of one hook may read and change. */
export interface ToolContext {
  /** Fixed for the whole hook. */
  config: Config;
  workload(): WorkloadReport;
  setWorkload(workload: WorkloadReport): void;
  setVersion(version: string): void;
  log(level: Level, message: string): void;
}
