import type { WebSocket } from 'ws';
import type { BoardEntry } from '../protocol/board.js';
import type { Upgrade } from '../protocol/build.js';
import type { Goal } from '../protocol/goal.js';
import { type Contact, MAX_MESSAGE_BYTES } from '../protocol/link.js';
import type { ReplyMessage, RequestMessage } from '../protocol/requests.js';
import type { Board, Reader } from './board.js';

const MAX_OPEN_REQUESTS = 256;

/** A goal, and how to load each topic that it names. */
export interface Briefing {
  goal: Goal;
  topics: Map<string, () => Map<string, BoardEntry>>;
}

/** What one connection has told its agent. */
export class Downlink implements Reader {
  /** Of the last goal or board update sent. */
  serial = 0;
  /** The id of the last upgrade offered. */
  offered = '';
  #sentGoal = '';
  #topics = new Set<string>();
  #openRequests = 0;

  constructor(
    private readonly socket: WebSocket,
    private readonly board: Board,
    private readonly term: AbortSignal,
  ) {}

  announce(contact: Contact): void {
    this.#send(JSON.stringify({ type: 'contact', contact }));
  }

  /** Sends the goal, after the topics that are new in it, unless this very goal has been sent. */
  brief({ goal, topics }: Briefing): void {
    const json = JSON.stringify(goal);
    if (json === this.#sentGoal) return;
    this.#sentGoal = json;
    for (const [name, load] of topics) if (!this.#topics.has(name)) this.board.subscribe(this, name, load);
    this.#send(`{"type":"goal","serial":${++this.serial},"goal":${json}}`);
    this.#keepTopics(new Set(topics.keys()));
  }

  offer(upgrade: Upgrade): void {
    this.offered = upgrade.id;
    this.#send(JSON.stringify({ type: 'upgrade', upgrade }));
  }

  post(update: string): void {
    this.#send(`{"type":"board","serial":${++this.serial},"update":${update}}`);
  }

  async reply({ id }: RequestMessage, answer: () => Promise<unknown>): Promise<void> {
    const message: ReplyMessage = { type: 'reply', id };
    try {
      if (++this.#openRequests > MAX_OPEN_REQUESTS) throw new Error('too many requests at once');
      message.reply = await answer();
    } catch (error) {
      message.error = (error as Error).message;
    }
    this.#openRequests--;
    this.#send(JSON.stringify(message));
  }

  close(): void {
    this.#keepTopics(new Set());
  }

  #keepTopics(kept: Set<string>): void {
    for (const name of this.#topics) if (!kept.has(name)) this.board.unsubscribe(this, name);
    this.#topics = kept;
  }

  #send(message: string): void {
    if (this.term.aborted) return;
    // An agent that does not read must not make messages pile up here. It gets the latest when it dials again.
    if (this.socket.bufferedAmount > 2 * MAX_MESSAGE_BYTES) this.socket.terminate();
    else this.socket.send(message);
  }
}
