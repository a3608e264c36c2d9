import { closeSync, fstatSync, openSync, renameSync, writeSync } from 'node:fs';

const MAX_FILE_BYTES = 16 * 1024 * 1024;

export type Level = 'TRACE' | 'DEBUG' | 'INFO' | 'WARNING' | 'ERROR' | 'CRITICAL';

/** What the agent and its hooks said, a JSON line each. One full file is kept beside the current one. */
export class Journal {
  #descriptor: number;
  #bytes: number;

  constructor(private readonly file: string) {
    this.#descriptor = openSync(file, 'a', 0o600);
    this.#bytes = fstatSync(this.#descriptor).size;
  }

  /** `unit` is absent for the agent's own messages. */
  log(level: Level, message: string, unit?: string): void {
    try {
      if (this.#bytes > MAX_FILE_BYTES) this.#rotate();
      const line = JSON.stringify({ time: new Date().toISOString(), level, unit, message });
      this.#bytes += writeSync(this.#descriptor, `${line}\n`);
    } catch {
      // A full disk must not stop the hook that might free it, and there is nowhere left to say so.
    }
  }

  #rotate(): void {
    renameSync(this.file, `${this.file}.1`);
    const next = openSync(this.file, 'a', 0o600);
    closeSync(this.#descriptor);
    [this.#descriptor, this.#bytes] = [next, 0];
  }
}
