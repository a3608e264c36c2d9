import {
  closeSync,
  constants,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
  writeSync,
} from 'node:fs';
import { join } from 'node:path';
import { makeFifos, readFifo } from '../fifo.js';
import type { Layout } from '../layout.js';
import { callTool, type ToolResult } from './call.js';
import type { ToolContext } from './context.js';
import { quote, SLOTS, TOOL_SCRIPT, toShell } from './script.js';
import { tools } from './table.js';

/** The shell reads a FIFO byte by byte, so a longer answer is quicker from a file. */
const MAX_INLINE_ANSWER = 120;
const SWEEP_MS = 5;

/** The agent's end of the hook tools. `script.ts` describes the exchange. */
export class ToolServer {
  readonly #folder: string;
  /** Slots whose caller has its answer, and may not have exited yet. */
  readonly #answered = new Set<number>();
  #sweepTimer: NodeJS.Timeout | undefined;
  #current: { id: string; context: ToolContext } | undefined;

  private constructor(folder: string) {
    this.#folder = folder;
  }

  static async start({ run, tools: toolsFolder }: Layout): Promise<ToolServer> {
    mkdirSync(toolsFolder, { recursive: true });
    for (const name of Object.keys(tools)) writeFileSync(join(toolsFolder, name), TOOL_SCRIPT, { mode: 0o755 });
    const calls = join(run, 'calls');
    await makeFifos([calls, ...Array.from({ length: SLOTS }, (_, slot) => join(run, `${slot}.bell`))]);
    const server = new ToolServer(run);
    // Open for writing too, so that the FIFO does not end each time its last caller leaves.
    readFifo(calls, 'O_RDWR', (line) => server.#serve(Number(line)));
    return server;
  }

  /** Serves the tool calls of one hook while `work` runs. */
  async during<T>(id: string, context: ToolContext, work: () => Promise<T>): Promise<T> {
    this.#current = { id, context };
    try {
      return await work();
    } finally {
      this.#current = undefined;
      // A caller that was killed before it rang would keep its slot for ever.
      for (const file of readdirSync(this.#folder)) if (file.endsWith('.call')) this.#freeIfIdle(parseInt(file));
    }
  }

  #serve(slot: number): void {
    const bell = this.#openBell(slot);
    if (bell === undefined) return this.#freeIfIdle(slot);
    try {
      writeSync(bell, `${this.#answer(slot)}\n`);
    } catch {
      // The caller has gone.
    } finally {
      closeSync(bell);
    }
    this.#sweep();
    this.#answered.add(slot);
    this.#sweepSoon();
  }

  #answer(slot: number): string {
    try {
      const answer = toShell(this.#result(slot));
      if (answer.length <= MAX_INLINE_ANSWER && !answer.includes('\n')) return answer;
      writeFileSync(this.#path(slot, 'answer'), answer);
      return `. ${quote(this.#path(slot, 'answer'))}`;
    } catch (error) {
      return `echo ${quote(`ERROR ${(error as Error).message.replaceAll('\n', ' ')}`)} >&2;exit 1`;
    }
  }

  #result(slot: number): ToolResult {
    const [id, folder = '', tool = '', ...args] = readFileSync(this.#path(slot, 'call'), 'utf8')
      .split('\0')
      .slice(0, -1);
    if (!this.#current || id !== this.#current.id) throw new Error('the hook that this call belongs to has ended');
    return callTool({ tool, args, folder }, this.#current.context);
  }

  #sweep(): void {
    for (const slot of this.#answered) this.#freeIfIdle(slot);
  }

  #sweepSoon(): void {
    if (this.#sweepTimer) return;
    this.#sweepTimer = setTimeout(() => {
      this.#sweepTimer = undefined;
      this.#sweep();
      if (this.#answered.size > 0) this.#sweepSoon();
    }, SWEEP_MS);
  }

  #freeIfIdle(slot: number): void {
    const bell = this.#openBell(slot);
    if (bell !== undefined) return closeSync(bell);
    this.#answered.delete(slot);
    for (const file of ['answer', 'call'] as const) rmSync(this.#path(slot, file), { force: true });
  }

  /** Opening a FIFO for writing fails when nobody reads it, which tells whether the slot's caller still lives. */
  #openBell(slot: number): number | undefined {
    try {
      return openSync(this.#path(slot, 'bell'), constants.O_WRONLY | constants.O_NONBLOCK);
    } catch {
      return undefined;
    }
  }

  #path(slot: number, file: 'call' | 'bell' | 'answer'): string {
    return join(this.#folder, `${slot}.${file}`);
  }
}
