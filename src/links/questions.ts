import type { WebSocket } from 'ws';
import {
  type AnswerMessage,
  type Page,
  PAGE_BYTES,
  type Question,
  type QuestionMessage,
  WAIT_MS,
} from '../protocol/history.js';
import type { Timers } from './links.js';

const ANSWER_MS = 15_000;
/** With the size of a page, this bounds what can queue up on a link ahead of a report. */
const MAX_OPEN_QUESTIONS = 64;
const MAX_ANSWER_BYTES = 2 * PAGE_BYTES;

/** The message says why, of "its agent". */
export class Unanswered extends Error {}

/** The questions that one connection to an agent has yet to answer. */
export class Questions {
  readonly #open = new Map<number, (outcome: Page | Error) => void>();
  #nextId = 0;

  constructor(
    private readonly socket: Pick<WebSocket, 'send'>,
    private readonly timers: Timers,
  ) {}

  async ask(question: Question, signal: AbortSignal): Promise<Page> {
    signal.throwIfAborted();
    if (this.#open.size >= MAX_OPEN_QUESTIONS) throw new Unanswered('its agent has too many readers');
    const id = this.#nextId++;
    return new Promise((resolve, reject) => {
      const settle = (outcome: Page | Error): void => {
        this.#open.delete(id);
        cancelDeadline();
        signal.removeEventListener('abort', giveUp);
        if (outcome instanceof Error) reject(outcome);
        else resolve(outcome);
      };
      const giveUp = (): void => settle(new Unanswered('its agent did not answer in time'));
      const cancelDeadline = this.timers.after(ANSWER_MS + (question.ask === 'wait' ? WAIT_MS : 0), giveUp);
      signal.addEventListener('abort', giveUp);
      this.#open.set(id, settle);
      this.socket.send(JSON.stringify({ type: 'question', id, question } satisfies QuestionMessage));
    });
  }

  take({ id, answer }: AnswerMessage, bytes: number): void {
    const settle = this.#open.get(id);
    if (bytes > MAX_ANSWER_BYTES) settle?.(new Unanswered('its agent sent too large an answer'));
    else settle?.('error' in answer ? new Unanswered(`its agent cannot read its journal: ${answer.error}`) : answer);
  }

  close(): void {
    for (const settle of this.#open.values()) settle(new Unanswered('its agent is not connected'));
  }
}
