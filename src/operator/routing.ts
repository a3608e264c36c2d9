import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import type { World } from '../controllers/world.js';
import { jujuRoute, modelUuidIn } from '../gateway/juju/route.js';
import { modelRoutes } from '../gateway/model-routes.js';
import { MODELS_PATH } from '../gateway/paths.js';
import { referralRoute } from '../gateway/referral.js';
import { Refusal, type Route } from '../gateway/server.js';
import type { Services } from '../gateway/services.js';
import { splitKey } from '../kube/objects.js';
import { type Contact, MACHINE_HEADER } from '../protocol/link.js';
import { feedsOf, machineRoutesOf, modelsOf } from './services.js';

interface Served extends Pick<Services, 'models' | 'feeds' | 'links'> {
  machineRoutes: Route[];
  /** The connections of people who look at it. */
  sockets: Set<Socket>;
}

/** Leads each caller to the reconcilers that have its model: one set for all models, or on a shard, a set for each. */
export class Routing {
  /** The key of the set for all is `undefined`. */
  readonly #served = new Map<string | undefined, Served>();
  readonly #peopleRoutes: Route[];
  #referrals: Route[] = [];

  constructor(common: Pick<Services, 'access' | 'clock' | 'log'>) {
    const need = (namespace: string): Served => {
      const served = this.#find(namespace);
      if (!served) throw new Refusal(503, `the model ${namespace} has left this gateway; try again`);
      return served;
    };
    const services: Services = {
      ...common,
      models: {
        has: (namespace) => this.#find(namespace)?.models.has(namespace) ?? false,
        uuidOf: (namespace) => need(namespace).models.uuidOf(namespace),
        withUuid: (uuid) => this.#withUuid(uuid),
        machines: (namespace) => this.#find(namespace)?.models.machines(namespace) ?? [],
        machine: (namespace, name) => this.#find(namespace)?.models.machine(namespace, name),
        unit: (namespace, name) => this.#find(namespace)?.models.unit(namespace, name),
      },
      feeds: { subscribe: (namespace, ...rest) => need(namespace).feeds.subscribe(namespace, ...rest) },
      links: { ask: async (machine, ...rest) => need(splitKey(machine).namespace).links.ask(machine, ...rest) },
    };
    this.#peopleRoutes = [modelRoutes(services), jujuRoute(services)];
  }

  /** Serves `world` until `stop` aborts, and then cuts off its watchers, whose streams would only fall silent. */
  add(world: World, stop: AbortSignal, namespace?: string): void {
    if (stop.aborted) return;
    const sockets = new Set<Socket>();
    const services = { models: modelsOf(world), feeds: feedsOf(world), links: world.links };
    this.#served.set(namespace, { ...services, machineRoutes: machineRoutesOf(world), sockets });
    stop.addEventListener('abort', () => {
      this.#served.delete(namespace);
      for (const socket of sockets) socket.destroy();
    });
  }

  referTo(elsewhere: (namespace: string) => Promise<Contact | undefined>): void {
    this.#referrals = [referralRoute(elsewhere)];
  }

  routesFor({ url = '', headers, socket }: IncomingMessage): Route[] {
    const [path = ''] = url.split('?');
    if (!this.#peopleRoutes.some((route) => route.matches(path)))
      return this.#find(splitKey(String(headers[MACHINE_HEADER])).namespace)?.machineRoutes ?? this.#referrals;
    const uuid = modelUuidIn(path);
    for (const namespace of uuid ? this.#withUuid(uuid) : path.slice(MODELS_PATH.length).split('/', 1)) {
      const { sockets } = this.#served.get(namespace) ?? {};
      if (sockets && !sockets.has(socket)) sockets.add(socket.on('close', () => sockets.delete(socket)));
    }
    return this.#peopleRoutes;
  }

  #find(namespace: string): Served | undefined {
    return this.#served.get(namespace) ?? this.#served.get(undefined);
  }

  #withUuid(uuid: string): string[] {
    return [...this.#served.values()].flatMap(({ models }) => models.withUuid(uuid));
  }
}
