import { createHash } from 'node:crypto';
import * as z from 'zod';
import { ProviderError } from '../error.js';
import type { InstanceRef } from '../provider.js';
import { cached } from '../shared/cache.js';
import { isOwned, type Scope, TAGS } from '../shared/ownership.js';
import { type MaasApi, MaasError } from './api.js';
import { Machine, pathOf } from './machine.js';

/** Beyond this, one list of all the user's machines is better than a long URL. */
const MAX_IDS_IN_QUERY = 100;

const User = z.object({ username: z.string() });
const Machines = z.array(Machine);

/** `hidden`: MAAS will not show it to this user. Another may have it now, or the user may have lost a right. */
export type Finding = Machine | 'gone' | 'hidden';

/**
 * Finds a Cloud's machines. An id names hardware, which passes from owner to owner. Allocating sets `agent_name` in
 * the same step, but no reply shows it; annotations are shown, and last through a release, but take a second call.
 */
export class Fleet {
  readonly #user = cached((signal) => this.api.get(User, 'users/', { op: 'whoami' }, signal), { ttlMs: Infinity });

  constructor(
    private readonly api: MaasApi,
    private readonly scope: Scope,
  ) {}

  async username(signal: AbortSignal, { fresh = false } = {}): Promise<string> {
    if (fresh) this.#user.forget();
    return (await this.#user(signal)).username;
  }

  agentName(key: string): string {
    const { namespace, cloud } = this.scope.owner;
    return `billet-${createHash('sha256').update(`${namespace}/${cloud}`).digest('hex').slice(0, 16)}-${key}`;
  }

  withKey(key: string, signal: AbortSignal): Promise<Machine[]> {
    return this.api.get(Machines, 'machines/', { agent_name: this.agentName(key) }, signal);
  }

  async all(signal: AbortSignal): Promise<Machine[]> {
    const machines = await this.api.get(Machines, 'machines/', { owner: await this.username(signal) }, signal);
    return machines.filter((machine) => this.#isMarked(machine, undefined));
  }

  /** Those of `refs` that one list shows. */
  async listed(refs: InstanceRef[], signal: AbortSignal): Promise<Machine[]> {
    const keys = new Map(refs.map(({ id, key }) => [id, key]));
    const query = refs.length > MAX_IDS_IN_QUERY ? { owner: await this.username(signal) } : { id: [...keys.keys()] };
    const machines = await this.api.get(Machines, 'machines/', query, signal);
    return machines.filter((each) => keys.has(each.system_id) && this.#isMarked(each, keys.get(each.system_id)));
  }

  /** Asks about that very machine. */
  async find({ id, key }: InstanceRef, signal: AbortSignal): Promise<Finding> {
    const machine = await this.api
      .get(Machine, pathOf({ system_id: id }), {}, signal)
      .catch((error: ProviderError) => error);
    if (machine instanceof ProviderError) return findingAfter(machine);
    if (this.#isMarked(machine, key)) return machine;
    if (TAGS.key in machine.workload_annotations || machine.owner !== (await this.username(signal))) return 'gone';
    return (await this.withKey(key, signal)).find(({ system_id }) => system_id === id) ?? 'gone';
  }

  #isMarked({ owner, workload_annotations: annotations }: Machine, key: string | undefined): boolean {
    return owner !== null && isOwned(this.scope, annotations, key);
  }
}

/** A 404 counts only in MAAS's own words: a proxy that has lost its way gives one too. */
function findingAfter(error: ProviderError): Finding {
  if (!(error instanceof MaasError)) throw error;
  if (error.status === 404 && /^No \w+ matches the given query/.test(error.message)) return 'gone';
  if (error.status === 403) return 'hidden';
  throw error;
}
