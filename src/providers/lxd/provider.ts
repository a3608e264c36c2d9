import pMap from 'p-map';
import * as z from 'zod';
import type { LxdRecipe } from '../../api/clouds/lxd.js';
import { afterCreate, invalid, ProviderError } from '../error.js';
import type { Candidate, Instance, InstanceRef, Launch, Needs, Provider } from '../provider.js';
import { FEW, gone, observeInBatch, unknownIfUntagged } from '../shared/batch.js';
import { cached } from '../shared/cache.js';
import { isOwned, isStillOwned, keyedName, launchTags, type Scope, TAGS } from '../shared/ownership.js';
import { Api, FailedOperation, Operation, path, Refusal, type Transport, unless, unlessDuplicate } from './api.js';
import { asConfig, describe, hasNeverRun, isOutOfReach, ORIGIN, START_ERROR, STOPPED, tagsOf } from './describe.js';
import { type Blueprint, plan } from './plan.js';
import { listOf, LxdInstance, Server } from './schemas.js';

/** A list costs LXD a process or two for each instance of the project, so a poll of a smaller share asks one by one. */
const LISTED_SHARE = 1 / 4;
const LOOKS_IN_FLIGHT = 8;
const MAX_ERROR_LENGTH = 2000;

export interface LxdOptions extends Scope {
  transport: Transport;
  project: string;
  recipe: LxdRecipe;
}

/** Instances in one project of an LXD or Incus. A subclass says whose that is. */
export abstract class LxdProvider implements Provider {
  readonly timing = { eagerPollMs: 1000, steadyPollMs: 30_000, lagMs: 0 };
  /** The most instances whose list the transport can carry. */
  protected readonly maxListed: number = Infinity;
  protected readonly server = cached(async (signal) => (await this.api(signal).get(Server, '')).environment);
  /** By name, until they are destroyed. A create that fails leaves nothing in LXD to tell of it. */
  readonly #failedCreates = new Map<string, FailedOperation>();

  constructor(protected readonly options: LxdOptions) {}

  abstract account(signal: AbortSignal): Promise<string>;

  async plan(needs: Needs, signal: AbortSignal): Promise<Candidate[]> {
    return plan(this.api(signal), await this.server(signal), this.options.recipe, needs);
  }

  async ensure(launch: Launch, signal: AbortSignal): Promise<Instance> {
    const api = this.api(signal);
    const ref = { id: keyedName(launch.key), key: launch.key };
    if (!(await settled(api, ref.id))) await this.#create(api, ref.id, launch);
    const made = await settled(api, ref.id).catch(afterCreate);
    if (!made && this.#failedCreates.has(ref.id)) return this.#look(ref, signal).catch(afterCreate);
    if (!made) throw new ProviderError('unavailable', `${ref.id} was deleted as soon as it was made`);
    if (!this.#owns(made, ref.key)) throw invalid(`${ref.id} belongs to another Cloud`);
    if (hasNeverRun(made) && !made.config[START_ERROR]) await startFirst(api, ref.id).catch(afterCreate);
    return this.#look(ref, signal).catch(afterCreate);
  }

  async observe(refs: InstanceRef[], signal: AbortSignal): Promise<Instance[]> {
    const one = (ref: InstanceRef): Promise<Instance> => this.#look(ref, signal).catch(unknownIfUntagged(ref));
    if (!(await this.#isWorthListing(refs.length, signal))) return pMap(refs, one, { concurrency: LOOKS_IN_FLIGHT });
    return observeInBatch(refs, { many: () => this.#listed(refs, signal), one });
  }

  async list(key: string | undefined, signal: AbortSignal): Promise<Instance[]> {
    if (key !== undefined) {
      const instance = await this.#look({ id: keyedName(key), key }, signal);
      return instance.state === 'gone' ? [] : [instance];
    }
    return pMap((await this.survey(signal)).owned, (each) =>
      this.#describe(each, tagsOf(each)[TAGS.key] ?? '', signal),
    );
  }

  async restart({ id, key }: InstanceRef, signal: AbortSignal): Promise<void> {
    const api = this.api(signal);
    const found = await find(api, id);
    if (!found || !this.#owns(found, key)) throw invalid(`${id} no longer exists`);
    await setState(api, id, found.status_code === STOPPED ? 'start' : 'restart');
  }

  async destroy({ id, key }: InstanceRef, signal: AbortSignal): Promise<void> {
    const api = this.api(signal);
    const found = await find(api, id);
    this.#failedCreates.delete(id);
    if (!found || isOutOfReach(found) || !isStillOwned(this.options, tagsOf(found), { id, key })) return;
    try {
      if (found.status_code !== STOPPED) await setState(api, id, 'stop').catch(unlessAlready);
      await api.change('DELETE', path`/instances/${id}`);
    } catch (error) {
      if (await find(api, id)) throw error;
    }
  }

  protected api(signal: AbortSignal): Api {
    return new Api(this.options.transport, this.options.project, signal);
  }

  /** An instance that is out of reach shows only its name, so one that billet named may be any Cloud's. */
  protected async survey(signal: AbortSignal): Promise<{ owned: LxdInstance[]; maybeOwned: LxdInstance[] }> {
    const all = await this.api(signal).get(listOf(LxdInstance), '/instances?recursion=1');
    return {
      owned: all.filter((each) => this.#owns(each, undefined)),
      maybeOwned: all.filter((each) => isOutOfReach(each) && each.name.startsWith(keyedName(''))),
    };
  }

  protected async requireProject(signal: AbortSignal): Promise<void> {
    const { project } = this.options;
    const found = await this.api(signal)
      .get(z.unknown(), path`/projects/${project}`)
      .catch(unless(404));
    if (!found) throw invalid(`project "${project}" not found, or this client may not see it`);
  }

  protected async zoneOf({ location }: LxdInstance, signal: AbortSignal): Promise<string | undefined> {
    const { server_clustered, server_name } = await this.server(signal);
    return server_clustered ? location : server_name;
  }

  async #create(api: Api, name: string, launch: Launch): Promise<void> {
    const { blueprint = '{}', target, origin } = launch.candidate.settings;
    const { config, ...rest } = JSON.parse(blueprint) as Blueprint;
    const marks = { ...asConfig(launchTags(this.options, launch)), ...(origin && { [ORIGIN]: origin }) };
    const body = {
      ...rest,
      name,
      description: `Machine ${launch.machine} of the billet model ${this.options.owner.namespace}`,
      config: { ...config, ...marks, 'cloud-init.user-data': launch.userData },
    };
    try {
      await api.change('POST', target ? path`/instances?target=${target}` : '/instances', body).catch(unlessDuplicate);
    } catch (error) {
      // As a refusal it would be tried without end. What can never work is better told at once.
      if (!(error instanceof FailedOperation) || error.kind === 'invalid') throw error;
      this.#failedCreates.set(name, error);
    }
  }

  async #isWorthListing(wanted: number, signal: AbortSignal): Promise<boolean> {
    if (wanted <= FEW) return false;
    const { length } = await this.api(signal).get(listOf(z.string()), '/instances');
    return length <= this.maxListed && wanted >= LISTED_SHARE * length;
  }

  async #listed(refs: InstanceRef[], signal: AbortSignal): Promise<Instance[]> {
    const api = this.api(signal);
    const keys = new Map(refs.map(({ id, key }) => [id, key]));
    const { server_clustered } = await this.server(signal);
    const wanted = (await api.get(listOf(LxdInstance), '/instances?recursion=2')).flatMap((found) => {
      const key = keys.get(found.name);
      // A list shows an instance that it failed to read just as one that is out of reach.
      const isTold = key !== undefined && (this.#owns(found, key) || (server_clustered && isOutOfReach(found)));
      return isTold ? [{ found, key }] : [];
    });
    return pMap(wanted, ({ found, key }) => this.#describe(found, key, signal));
  }

  async #look({ id, key }: InstanceRef, signal: AbortSignal): Promise<Instance> {
    const api = this.api(signal);
    let found = await find(api, id, { withState: true });
    if (!found) {
      // While its image is being fetched, only the operation tells of an instance.
      if ((await creationsOf(api, id)).length > 0)
        return { id, key, state: 'starting', message: 'LXD is fetching the image', addresses: [] };
      found = await find(api, id, { withState: true });
    }
    if (found && (isOutOfReach(found) || isStillOwned(this.options, tagsOf(found), { id, key })))
      return this.#describe(found, key, signal);
    const failure = found ? undefined : this.#failedCreates.get(id);
    if (failure) {
      const state = failure.kind === 'capacity' ? 'no-capacity' : 'failed';
      return { id, key, state, message: failure.message, addresses: [] };
    }
    // To an identity that has lost its rights, LXD says that all is not found, the project included.
    await this.requireProject(signal);
    return gone({ id, key }, 'LXD no longer has it');
  }

  async #describe(found: LxdInstance, key: string, signal: AbortSignal): Promise<Instance> {
    return { ...describe(found), key, zone: await this.zoneOf(found, signal) };
  }

  #owns(found: LxdInstance, key: string | undefined): boolean {
    return isOwned(this.options, tagsOf(found), key);
  }
}

function find(api: Api, name: string, { withState = false } = {}): Promise<LxdInstance | undefined> {
  const where = path`/instances/${name}` + (withState ? '?recursion=1' : '');
  return api.get(LxdInstance, where).catch(unless(404));
}

async function operationsOn(api: Api, name: string): Promise<Operation[]> {
  const byStatus = z.object({ pending: listOf(Operation), running: listOf(Operation) });
  const { pending, running } = await api.get(byStatus, '/operations?recursion=1');
  return [...pending, ...running].filter(({ resources }) =>
    resources?.instances?.some((url) => url.split('?')[0]?.endsWith(`/${name}`)),
  );
}

async function creationsOf(api: Api, name: string): Promise<Operation[]> {
  return (await operationsOn(api, name)).filter(({ description }) => description.startsWith('Creating instance'));
}

/** The instance, once a create or start that another caller may have begun has ended, either way. */
async function settled(api: Api, name: string): Promise<LxdInstance | undefined> {
  for (const operation of await operationsOn(api, name)) {
    if (/^(Creating|Starting) instance$/.test(operation.description)) await api.finish(operation).catch(asRefusal);
  }
  return find(api, name);
}

function setState(api: Api, name: string, action: 'start' | 'stop' | 'restart'): Promise<void> {
  return api.change('PUT', path`/instances/${name}/state`, { action, force: action !== 'start', timeout: -1 });
}

async function startFirst(api: Api, name: string): Promise<void> {
  const refusal = await setState(api, name, 'start').catch(asRefusal);
  if (!refusal || (await settled(api, name))?.status_code !== STOPPED) return;
  // The error itself often says only that a helper exited.
  const cause = /^.* ERROR .* - (.*)$/m.exec(await api.text(path`/instances/${name}/logs/lxc.log`))?.[1];
  const message = [refusal.message, ...(cause ? [`lxc.log: ${cause}`] : [])].join('; ').slice(0, MAX_ERROR_LENGTH);
  await api.change('PATCH', path`/instances/${name}`, { config: { [START_ERROR]: message } });
}

function asRefusal(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  throw error;
}

function unlessAlready(error: unknown): void {
  if (!/already stopped/.test(asRefusal(error).message)) throw error;
}
