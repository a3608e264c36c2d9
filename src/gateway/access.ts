import { createHash } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { TLSSocket } from 'node:tls';
import pLimit from 'p-limit';
import * as z from 'zod';
import { GROUP } from '../api/names.js';
import type { Client } from '../kube/client.js';
import { type Clock, pause } from '../kube/clock.js';
import { sourceKinds } from '../model/entity-kinds.js';
import { OpenCounts } from './open-counts.js';
import { Refusal } from './server.js';

/** A yes is remembered this long, so that a crowd of watchers costs one review. A no never is. */
const REMEMBER_MS = 5000;
export const RECHECK_MS = 30_000;
const REVIEWS_AT_ONCE = 8;
const MAX_WAITING_REVIEWS = 4096;
const MAX_STREAMS_PER_USER = 256;

const User = z.object({
  username: z.string(),
  uid: z.string().optional(),
  groups: z.array(z.string()).optional(),
  extra: z.record(z.string(), z.array(z.string())).optional(),
});
export type User = z.infer<typeof User>;

const TokenReview = z.object({ status: z.object({ authenticated: z.boolean().optional(), user: User.partial() }) });
const AccessReview = z.object({ status: z.object({ allowed: z.boolean() }) });

export type Credential = { token: string } | { user: User; expiresAt: number };

export interface Right {
  verb: string;
  resource: string;
  subresource?: string;
  name?: string;
}

/** A stream with a kind left out would not be the model, so it takes them all. */
export const WATCH_RIGHTS: Right[] = Object.values(sourceKinds).map(({ plural }) => ({
  verb: 'watch',
  resource: plural,
}));

/** As with the API server, a certificate that the cluster trusts comes before a token. */
export function credentialOf({ socket, headers }: IncomingMessage): Credential {
  if (headers['impersonate-user'] !== undefined)
    throw new Refusal(400, 'the gateway does not impersonate; call it with the credentials of that user');
  const tls = socket as TLSSocket;
  const { subject, valid_to: validTo } = tls.authorized ? tls.getPeerCertificate() : {};
  if (typeof subject?.CN === 'string' && subject.CN !== '' && validTo !== undefined) {
    const groups = [subject.O ?? [], 'system:authenticated'].flat();
    return { user: { username: subject.CN, groups }, expiresAt: Date.parse(validTo) };
  }
  const token = /^Bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1];
  if (token === undefined) throw new Refusal(401, 'give a Kubernetes bearer token or client certificate');
  return { token };
}

/** Asks the cluster who a caller is and what they may see. Each method throws a `Refusal` for a no. */
export class Access {
  /** The oldest first. */
  readonly #remembered = new Map<string, { at: number; outcome: Promise<unknown> }>();
  readonly #limit = pLimit(REVIEWS_AT_ONCE);
  readonly #streams = new OpenCounts(MAX_STREAMS_PER_USER);

  constructor(
    private readonly client: Client,
    private readonly clock: Clock,
  ) {}

  async identify(credential: Credential): Promise<User> {
    if ('user' in credential) {
      if (credential.expiresAt < +this.clock.now()) throw new Refusal(401, 'the client certificate has expired');
      return credential.user;
    }
    return this.#review('authentication.k8s.io/v1', 'TokenReview', credential, (reply) => {
      const { authenticated, user } = TokenReview.parse(reply).status;
      if (!authenticated) throw new Refusal(401, 'the cluster does not accept this token; get a new one');
      return User.parse(user);
    });
  }

  /** The answer is the same whether or not the model exists. */
  async allow(credential: Credential, namespace: string, rights: Right[]): Promise<User> {
    const user = await this.identify(credential);
    const { username, ...rest } = user;
    for (const right of rights) {
      const spec = { user: username, ...rest, resourceAttributes: { group: GROUP, namespace, ...right } };
      await this.#review('authorization.k8s.io/v1', 'SubjectAccessReview', spec, (reply) => {
        if (AccessReview.parse(reply).status.allowed) return;
        const what = `${right.verb} ${right.resource}${right.subresource ? `/${right.subresource}` : ''}`;
        throw new Refusal(403, `${username} may not ${what} in the model ${namespace}; ask for a role that allows it`);
      });
    }
    return user;
  }

  /** Counts a stream against its user until `ended`, and runs `recheck` now and then. `onDoubt` gets what that throws. */
  supervise(
    { username }: User,
    ended: AbortSignal,
    recheck: () => Promise<unknown>,
    onDoubt: (error: unknown) => void,
  ): void {
    const close = this.#streams.open(username);
    if (!close) throw new Refusal(429, `${username} has ${MAX_STREAMS_PER_USER} streams open; close some`);
    const run = async (): Promise<void> => {
      while (!ended.aborted) {
        await pause(this.clock, RECHECK_MS, ended);
        if (!ended.aborted) await recheck().catch(onDoubt);
      }
    };
    void run().finally(close);
  }

  #review<T>(apiVersion: string, kind: string, spec: object, judge: (reply: unknown) => T): Promise<T> {
    const now = this.clock.elapsed();
    for (const [key, { at }] of this.#remembered) {
      if (now - at < REMEMBER_MS) break;
      this.#remembered.delete(key);
    }
    const key = createHash('sha256').update(JSON.stringify(spec)).digest('base64');
    const known = this.#remembered.get(key);
    if (known) return known.outcome as Promise<T>;
    if (this.#limit.pendingCount >= MAX_WAITING_REVIEWS) throw new Refusal(429, 'too many callers; try again');
    const call = {
      method: 'POST',
      path: `/apis/${apiVersion}/${kind.toLowerCase()}s`,
      body: { apiVersion, kind, spec },
    };
    const outcome = this.#limit(() => this.client.call(call)).then(judge);
    this.#remembered.set(key, { at: now, outcome });
    outcome.catch(() => this.#remembered.delete(key));
    return outcome;
  }
}
