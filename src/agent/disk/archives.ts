import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { CHARMS_PATH } from '../../protocol/link.js';
import type { GatewayClient } from '../gateway-client.js';
import { PARTIAL, saveChecked } from './save-checked.js';

const RETRY_MS = 2000;

/** Charm archives, downloaded once for all the units on this machine, and resources until a unit has its own copy. */
export class Archives {
  readonly #present: Set<string>;
  readonly #downloading = new Set<string>();
  readonly #transfers = new Map<string, Promise<void>>();
  readonly #errors = new Map<string, string>();

  constructor(
    private readonly folder: string,
    private readonly gateway: GatewayClient,
  ) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    this.#present = new Set(readdirSync(folder));
  }

  path(sha256: string): string | undefined {
    return this.#present.has(sha256) ? join(this.folder, sha256) : undefined;
  }

  error(sha256: string): string | undefined {
    return this.#errors.get(sha256);
  }

  /** Starts a download unless one is under way. `onChange` is called when it has ended, and when it may be retried. */
  fetch(sha256: string, onChange: () => void): void {
    if (this.#present.has(sha256) || this.#downloading.has(sha256)) return;
    this.#downloading.add(sha256);
    const finish = (): void => {
      this.#downloading.delete(sha256);
      onChange();
    };
    this.get(sha256).then(finish, (error: Error) => {
      this.#errors.set(sha256, error.message);
      onChange();
      setTimeout(finish, RETRY_MS);
    });
  }

  /** Its path, once it is here. */
  async get(sha256: string): Promise<string> {
    if (!this.#present.has(sha256) && !this.#transfers.has(sha256))
      this.#transfers.set(
        sha256,
        this.#download(sha256).finally(() => this.#transfers.delete(sha256)),
      );
    await this.#transfers.get(sha256);
    return join(this.folder, sha256);
  }

  keepOnly(wanted: Set<string>): void {
    for (const name of [...this.#present, ...this.#errors.keys()].filter((each) => !wanted.has(each))) {
      this.#present.delete(name);
      this.#errors.delete(name);
      rmSync(join(this.folder, name), { force: true });
    }
  }

  async #download(sha256: string): Promise<void> {
    // One left by a crash is listed as present, and must not be cleared away under this download.
    this.#present.delete(sha256 + PARTIAL);
    const response = await this.gateway.open(CHARMS_PATH + sha256);
    await saveChecked(response, { file: join(this.folder, sha256), sha256, what: 'archive' });
    this.#present.add(sha256);
    this.#errors.delete(sha256);
  }
}
