import type { Reply } from './http.js';

/** A token is given up this long before it ends, or at half its life if that is sooner. */
const MARGIN_MS = 300_000;

export interface Grant {
  token: string;
  lifetimeMs: number;
}

/** Holds a cloud's bearer token, and gets another when it is about to end or has been refused. */
export class TokenKeeper<G extends Grant> {
  #held: { grant: Promise<G>; until: number } | undefined;

  constructor(
    private readonly logIn: (signal: AbortSignal) => Promise<G>,
    private readonly now = (): number => performance.now(),
  ) {}

  /** Callers that overlap share a login, and a failure is not kept. */
  grant(signal: AbortSignal): Promise<G> {
    if (this.#held && this.now() < this.#held.until) return this.#held.grant;
    const held = (this.#held = { grant: this.logIn(signal), until: Infinity });
    held.grant.then(
      ({ lifetimeMs }) => (held.until = this.now() + Math.max(lifetimeMs - MARGIN_MS, lifetimeMs / 2)),
      () => (held.until = -Infinity),
    );
    return held.grant;
  }

  /** A 401 has had no effect, so the call is made once more with a new token. No reply quotes the token. */
  async send(call: (grant: G) => Promise<Reply>, signal: AbortSignal): Promise<Reply> {
    const attempt = async (grant: G): Promise<Reply> => {
      const reply = await call(grant);
      return { ...reply, text: reply.text.replaceAll(grant.token, '[redacted]') };
    };
    const used = this.grant(signal);
    const reply = await attempt(await used);
    if (reply.status !== 401) return reply;
    if (this.#held?.grant === used) this.#held = undefined;
    return attempt(await this.grant(signal));
  }
}
