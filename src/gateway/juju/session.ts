import * as z from 'zod';
import { JUJU_VERSION } from '../../charm/juju-version.js';
import { filterSnapshot } from '../../model/status-filter.js';
import type { ModelView } from '../../model/view.js';
import { type Credential, WATCH_RIGHTS } from '../access.js';
import { Refusal } from '../server.js';
import type { Services } from '../services.js';
import { AllWatcher } from './all-watcher.js';
import { fullStatus } from './full-status.js';
import { paramsOf, type Request, type Result, RpcError } from './rpc.js';

const MAX_WATCHERS = 8;

const SERVED = { Admin: [3], Pinger: [1], ModelConfig: [3], Client: [6, 7, 8], AllWatcher: [3], ModelManager: [9, 10] };
/** Listed only so that their calls arrive and get a clear refusal. Unlisted, they fail obscurely in the client. */
const REFUSED = {
  Action: [7],
  Annotations: [2],
  Application: [17, 19, 20],
  ApplicationOffers: [4, 5],
  Bundle: [6],
  Charms: [6],
  Cloud: [7],
  Controller: [11, 12],
  KeyManager: [1],
  MachineManager: [10],
  ModelUpgrader: [1],
  Resources: [3],
  Secrets: [1, 2],
  Spaces: [6],
  SSHClient: [4],
  Storage: [6],
  UserManager: [3],
};
const FACADES = Object.entries({ ...SERVED, ...REFUSED }).map(([name, versions]) => ({ name, versions }));

const Login = z.object({ credentials: z.string().nullish() });
const Entities = z.object({ entities: z.array(z.object({ tag: z.string() })).max(16) });
const StatusParams = z.object({ patterns: z.array(z.string()).max(64).nullish() });

interface OpenModel {
  name: string;
  uuid: string;
  view: ModelView;
}

export interface Line {
  /** From the URL. Absent on the controller's socket. */
  modelUuid: string | undefined;
  ended: AbortSignal;
  hangUp(reason: string): void;
}

/** One socket of a Juju client: who has logged in, to which model, and its watchers. */
export class Session {
  readonly #watchers = new Map<string, AllWatcher>();
  #nextWatcherId = 1;
  #hasTriedLogin = false;
  #credential: Credential | undefined;
  #model: OpenModel | undefined;

  constructor(
    private readonly services: Services,
    private readonly line: Line,
  ) {
    line.ended.addEventListener('abort', () => this.#watchers.forEach((watcher) => watcher.stop()));
  }

  get isLoggedIn(): boolean {
    return this.#credential !== undefined;
  }

  async call(request: Request): Promise<Result> {
    const method = `${request.type}.${request.request}`;
    if (method === 'Admin.Login') return this.#login(request);
    if (!this.#credential) throw new Refusal(401, 'log in first');
    switch (method) {
      case 'Pinger.Ping':
        return {};
      case 'ModelManager.ModelInfo':
        return this.#modelInfo(this.#credential, request);
      case 'ModelConfig.ModelGet': {
        const { name, uuid } = this.#open();
        return { config: { name: { value: name, source: 'model' }, uuid: { value: uuid, source: 'model' } } };
      }
      case 'Client.FullStatus': {
        const { name, view } = this.#open();
        const snapshot = filterSnapshot(view.snapshot(), paramsOf(request, StatusParams).patterns ?? []);
        return fullStatus(snapshot, name, this.services.clock.now());
      }
      case 'Client.WatchAll':
        return { 'watcher-id': this.#watchAll() };
      case 'AllWatcher.Next':
        return this.#watcher(request).next();
      case 'AllWatcher.Stop':
        this.#watcher(request).stop();
        this.#watchers.delete(request.Id ?? request.id ?? '');
        return {};
      default:
        throw new RpcError(
          `billet does not serve ${method}: its Juju API only watches and reads status; use billet or kubectl for the rest`,
          'not implemented',
        );
    }
  }

  async #login(request: Request): Promise<Result> {
    const { access } = this.services;
    const { modelUuid: uuid, ended } = this.line;
    if (this.#hasTriedLogin) throw new RpcError('a connection gets one login; open another', 'bad request');
    this.#hasTriedLogin = true;
    const token = paramsOf(request, Login).credentials;
    if (!token) throw new Refusal(401, 'give a Kubernetes bearer token as the password');
    const credential = { token };
    const user = await access.identify(credential);
    const model = uuid === undefined ? undefined : { uuid, name: await this.#find(credential, uuid) };
    const recheck = (): Promise<unknown> =>
      model ? this.#find(credential, model.uuid, [model.name]) : access.identify(credential);
    // Only a plain no ends the socket. python-libjuju never watches again after that, and an outage hides no change.
    access.supervise(user, ended, recheck, (error) => isDenial(error) && this.line.hangUp(error.message));
    this.#model = model && { ...model, view: this.#subscribe(model.name) };
    this.#credential = credential;
    return { 'server-version': JUJU_VERSION, facades: FACADES };
  }

  /** A model that the caller may not watch reads the same as one that does not exist. */
  async #find(credential: Credential, uuid: string, among?: string[]): Promise<string> {
    const { access, models } = this.services;
    const allowed: string[] = [];
    for (const name of models.withUuid(uuid).filter((each) => among?.includes(each) ?? true)) {
      try {
        await access.allow(credential, name, WATCH_RIGHTS);
        allowed.push(name);
      } catch (error) {
        if (!(error instanceof Refusal && error.code === 403)) throw error;
      }
    }
    if (allowed.length > 1) throw new Refusal(403, `the models ${allowed.join(' and ')} claim the same uuid`);
    if (allowed[0] === undefined)
      throw new Refusal(403, 'no model that you may watch has this uuid; see billet endpoint');
    return allowed[0];
  }

  #subscribe(name: string): ModelView {
    return this.services.feeds.subscribe(
      name,
      (deltas) => this.#watchers.forEach((each) => each.add(deltas)),
      this.line.ended,
    );
  }

  async #modelInfo(credential: Credential, request: Request): Promise<Result> {
    const results = paramsOf(request, Entities).entities.map(async ({ tag }) => {
      const uuid = tag.replace(/^model-/, '');
      const name = await this.#find(credential, uuid);
      return { result: { name, uuid, type: 'iaas', life: 'alive', 'agent-version': JUJU_VERSION } };
    });
    return { results: await Promise.all(results) };
  }

  #watchAll(): string {
    const { view, uuid } = this.#open();
    if (this.#watchers.size >= MAX_WATCHERS)
      throw new RpcError(`a connection has at most ${MAX_WATCHERS} watchers; stop one`, 'quota limit exceeded');
    const id = String(this.#nextWatcherId++);
    this.#watchers.set(id, new AllWatcher(view, uuid));
    return id;
  }

  #open(): OpenModel {
    if (!this.#model) throw new RpcError('this call needs a model; connect to /model/UUID/api', 'bad request');
    return this.#model;
  }

  #watcher({ Id, id = Id }: Request): AllWatcher {
    const watcher = this.#watchers.get(id ?? '');
    // With these words, clients call WatchAll again.
    if (!watcher) throw new RpcError('watcher was stopped, or never started', 'stopped');
    return watcher;
  }
}

export function isDenial(error: unknown): error is Refusal {
  return error instanceof Refusal && [401, 403].includes(error.code);
}
