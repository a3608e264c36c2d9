import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { hostId, type SshHost } from '../../api/clouds/ssh.js';
import { ProviderError } from '../error.js';
import type { Connection } from './connection.js';
import { parseReport, type Report, REPORT_SCRIPT } from './scripts.js';

const REPORT_TIMEOUT_MS = 25_000;
const CHANGE_TIMEOUT_MS = 50_000;
/** How long a question to many hosts waits for one, before it makes do with that host's last answer. */
const PATIENCE_MS = 2000;

/** What a host said, or why it said nothing. */
export type Answer = Report | ProviderError;

/** One listed host. Its scripts take turns, so its last answer is never older than a change that was made here. */
export class Host {
  readonly id: string;
  readonly #turns = pLimit(1);
  #last: { answer: Answer; at: number } | undefined;
  #asking: { answer: Promise<Answer>; overdue: Promise<unknown> } | undefined;

  constructor(
    readonly entry: SshHost,
    private readonly connection: Connection,
  ) {
    this.id = hostId(entry);
  }

  /** Runs a script that changes the host, and ends with a report. */
  change(script: string, signal: AbortSignal): Promise<Answer> {
    return this.#turns(() =>
      signal.aborted
        ? new ProviderError('unavailable', `${this.id}: it was busy for too long`)
        : this.#run(script, CHANGE_TIMEOUT_MS),
    );
  }

  /** An answer from after this call. */
  ask(): Promise<Answer> {
    return this.#turns(() => this.#run(REPORT_SCRIPT, REPORT_TIMEOUT_MS));
  }

  /** A recent answer, soon. Callers share a question, and none waits for a host that was down when last asked. */
  async glance(maxAgeMs: number): Promise<Answer> {
    const last = this.#last;
    if (last && performance.now() - last.at < maxAgeMs) return last.answer;
    const asking = (this.#asking ??= {
      answer: this.ask().finally(() => (this.#asking = undefined)),
      overdue: sleep(PATIENCE_MS, undefined, { ref: false }),
    });
    if (!last) return asking.answer;
    if (!(last.answer instanceof ProviderError)) await Promise.race([asking.answer, asking.overdue]);
    return (this.#last ?? last).answer;
  }

  async #run(script: string, timeoutMs: number): Promise<Answer> {
    const answer = await this.#report(script, timeoutMs).catch((error: Error) =>
      error instanceof ProviderError ? error : new ProviderError('unavailable', `${this.id}: ${error.message}`),
    );
    this.#last = { answer, at: performance.now() };
    return answer;
  }

  async #report(script: string, timeoutMs: number): Promise<Report> {
    const { code, stdout, stderr, address } = await this.connection.run(script, timeoutMs);
    const said = stderr.trim().slice(-2000);
    if (code !== 0 && /^sudo: (a password|.*not found)|sudo: (command )?not found|sudoers/m.test(said))
      throw new ProviderError('auth', `${this.id}: the user ${this.entry.user} needs sudo with no password: ${said}`);
    if (code !== 0) throw new ProviderError('unavailable', `${this.id}: ${said || `a script ended with code ${code}`}`);
    const report = parseReport(this.id, stdout);
    return { ...report, addresses: [...new Set([address, ...report.addresses])] };
  }
}
