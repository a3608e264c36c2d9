import { once, setMaxListeners } from 'node:events';
import type { ServerResponse } from 'node:http';
import type { Clock } from '../kube/clock.js';
import { HEARTBEAT_MS } from './paths.js';

/** How long a consumer gets to read why its stream ends. */
const LAST_WORDS_MS = 5000;

export function jsonLine(value: object): Buffer {
  return Buffer.from(`${JSON.stringify(value)}\n`);
}

const HEARTBEAT = jsonLine({ type: 'heartbeat' });

/** A response of JSON lines, with heartbeats. */
export class LineStream {
  readonly #ended = new AbortController();
  readonly ended: AbortSignal = this.#ended.signal;

  constructor(
    private readonly response: ServerResponse,
    private readonly clock: Clock,
  ) {
    setMaxListeners(0, this.ended);
    response.setMaxListeners(0).on('close', () => this.#ended.abort());
    if (response.destroyed) this.#ended.abort();
  }

  /** What the consumer has yet to take, beyond the kernel's buffers. */
  get backlogBytes(): number {
    return this.response.writableLength;
  }

  open(): void {
    if (this.ended.aborted) return;
    const headers = { 'content-type': 'application/x-ndjson', 'cache-control': 'no-store' };
    this.response.writeHead(200, headers).flushHeaders();
    const beat = (): void => {
      cancel = this.clock.after(HEARTBEAT_MS, beat);
      if (this.backlogBytes === 0) this.write(HEARTBEAT);
    };
    let cancel = this.clock.after(HEARTBEAT_MS, beat);
    this.ended.addEventListener('abort', () => cancel());
  }

  write(lines: Buffer): void {
    if (!this.ended.aborted) this.response.write(lines);
  }

  /** Rejects if the stream ends first. */
  async drained(): Promise<void> {
    if (this.response.writableNeedDrain) await once(this.response, 'drain', { signal: this.ended });
  }

  finish(): void {
    if (!this.ended.aborted) this.response.end();
    this.#ended.abort();
  }

  /** Says why, then breaks off in mid-response, so that even a client that ignores the line sees a failure. */
  fail(message: string): void {
    if (this.ended.aborted) return;
    this.#ended.abort();
    this.response.write(jsonLine({ type: 'error', message }), () => this.response.socket?.end());
    setTimeout(() => this.response.destroy(), LAST_WORDS_MS).unref();
  }

  /** Frees the backlog at once. */
  drop(): void {
    this.#ended.abort();
    this.response.destroy();
  }
}
