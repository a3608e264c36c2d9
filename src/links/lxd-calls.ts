import type { WebSocket } from 'ws';
import type { LxdAnswer, LxdAnswerMessage, LxdCall, LxdCallMessage } from '../protocol/lxd.js';

export const NOT_CONNECTED: LxdAnswer = { outcome: 'failed', why: 'its agent is not connected' };

/** The calls to its machine's LXD that one connection to an agent has yet to answer. */
export class LxdCalls {
  readonly #open = new Map<number, (answer: LxdAnswer) => void>();
  #nextId = 0;

  constructor(private readonly socket: Pick<WebSocket, 'send'>) {}

  async send(call: LxdCall, signal: AbortSignal): Promise<LxdAnswer> {
    signal.throwIfAborted();
    const id = this.#nextId++;
    const giveUp = (): void => this.take({ id, answer: { outcome: 'failed', why: 'its LXD did not answer in time' } });
    signal.addEventListener('abort', giveUp);
    const answer = await new Promise<LxdAnswer>((resolve) => {
      this.#open.set(id, resolve);
      this.socket.send(JSON.stringify({ type: 'lxd', id, call } satisfies LxdCallMessage));
    });
    this.#open.delete(id);
    signal.removeEventListener('abort', giveUp);
    return answer;
  }

  take({ id, answer }: Omit<LxdAnswerMessage, 'type'>): void {
    this.#open.get(id)?.(answer);
  }

  close(): void {
    for (const settle of this.#open.values()) settle(NOT_CONNECTED);
  }
}
