import pLimit from 'p-limit';
import type { Machine } from '../api/machine.js';
import { pause } from '../kube/clock.js';
import { keyOf, splitKey } from '../kube/objects.js';
import { Unanswered } from '../links/questions.js';
import type { BookName, Filter, Page, Question } from '../protocol/history.js';
import { jsonLine, type LineStream } from './line-stream.js';
import type { JournalLine } from './paths.js';
import type { Services } from './services.js';

/** With the size of a page, this bounds what one stream holds in memory, however many machines there are. */
const PAGES_AT_ONCE = 8;
/** How often to look for new machines, and to try an agent that is away. */
const LOOK_AGAIN_MS = 500;
/** Lines that come this close together share a page. */
const GATHER_MS = 20;

export interface JournalRequest {
  machines(): Machine[];
  book: BookName;
  filter: Filter;
  /** How many earlier entries to take from each machine; all if absent. */
  last: number | undefined;
  follow: boolean;
}

interface Reader {
  key: string;
  /** Such as `machine-0`. */
  tag: string;
  /** Absent until the agent has said where to begin. A machine that joins later is read from its first byte. */
  position: number | undefined;
  warned?: boolean;
  gone?: boolean;
}

/** Copies agents' journals to a stream. It asks for a page only when the consumer has taken the ones before. */
export class JournalStream {
  /** By instance, since a Machine's next one starts a new journal. */
  readonly #readers = new Map<string, Reader>();
  readonly #limit = pLimit(PAGES_AT_ONCE);

  constructor(
    private readonly services: Services,
    private readonly request: JournalRequest,
    private readonly stream: LineStream,
  ) {}

  async run(): Promise<void> {
    const { stream, request } = this;
    let readers = this.#newReaders(undefined);
    await Promise.all(readers.map((reader) => this.#attempt(reader, () => this.#catchUp(reader))));
    this.#send({ type: 'synced' });
    while (request.follow && !stream.ended.aborted) {
      for (const reader of readers) this.#follow(reader).catch((error: Error) => stream.fail(error.message));
      await this.#pause(LOOK_AGAIN_MS);
      readers = this.#newReaders(0);
    }
    stream.finish();
  }

  #newReaders(position: number | undefined): Reader[] {
    const joined = this.request.machines().filter(({ status }) => status.agent?.version !== undefined);
    const present = new Map(joined.map((each) => [`${each.metadata.uid} ${each.status.instance?.id}`, each]));
    for (const [id, reader] of this.#readers) if (!present.has(id)) reader.gone = this.#readers.delete(id);
    return [...present].flatMap(([id, { metadata, status }]) => {
      if (this.#readers.has(id)) return [];
      const reader = { key: keyOf(metadata), tag: `machine-${status.id?.replaceAll('/', '-')}`, position };
      this.#readers.set(id, reader);
      return [reader];
    });
  }

  async #follow(reader: Reader): Promise<void> {
    const step = async (): Promise<void> => {
      const from = reader.position;
      if (from !== undefined) {
        const { end } = await this.#ask(reader, { ask: 'wait', book: this.request.book, from });
        if (end === from) return;
      }
      await this.#catchUp(reader);
    };
    while (!reader.gone && !this.stream.ended.aborted)
      await this.#pause((await this.#attempt(reader, step)) ? GATHER_MS : LOOK_AGAIN_MS);
  }

  /** Reads up to where the book ended at the first answer, so that a hook that never falls silent cannot hold it. */
  async #catchUp(reader: Reader): Promise<void> {
    const { book, last } = this.request;
    const filter = { ...this.request.filter, machine: reader.tag };
    let until: number | undefined;
    const step = async (): Promise<boolean> => {
      await this.stream.drained();
      const from = reader.position;
      const page = await this.#ask(
        reader,
        from === undefined ? { ask: 'seek', book, filter, last } : { ask: 'read', book, filter, from, until },
      );
      this.#pass(reader, page);
      [reader.position, until] = [page.next, Math.min(until ?? Infinity, page.end)];
      return page.next < until && page.next !== from;
    };
    while (await this.#limit(step));
  }

  #pass({ tag: machine }: Reader, { entries, lostBytes }: Page): void {
    if (lostBytes)
      this.#send({ type: 'warning', message: `${machine}: ${lostBytes} bytes were overwritten before they were read` });
    for (const entry of entries) this.#send({ type: 'entry', machine, entry });
  }

  /** Whether the agent answered. If not, the consumer is told, once for each absence. */
  async #attempt(reader: Reader, work: () => Promise<void>): Promise<boolean> {
    try {
      await work();
      reader.warned = false;
      return true;
    } catch (error) {
      if (this.stream.ended.aborted) return false;
      if (!(error instanceof Unanswered)) throw error;
      if (!reader.warned && !this.#isLeaving(reader))
        this.#send({ type: 'warning', message: `${reader.tag} cannot be read: ${error.message}` });
      reader.warned = true;
      return false;
    }
  }

  /** The end of a machine that is being removed is no news to someone who has read all that it said. */
  #isLeaving({ key, position }: Reader): boolean {
    const { namespace, name } = splitKey(key);
    const machine = this.services.models.machine(namespace, name);
    return position !== undefined && (!machine || machine.metadata.deletionTimestamp !== undefined);
  }

  #ask({ key }: Reader, question: Question): Promise<Page> {
    return this.services.links.ask(key, question, this.stream.ended);
  }

  #send(line: JournalLine): void {
    this.stream.write(jsonLine(line));
  }

  #pause(ms: number): Promise<void> {
    return pause(this.services.clock, ms, this.stream.ended);
  }
}
