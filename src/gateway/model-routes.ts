import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Machine } from '../api/machine.js';
import { unitId } from '../model/goal.js';
import { credentialOf, type Right, WATCH_RIGHTS } from './access.js';
import { type JournalRequest, JournalStream } from './journal-stream.js';
import { jsonLine, LineStream } from './line-stream.js';
import { markLoggedIn } from './lobby.js';
import { JournalQuery, type ModelInfo, MODELS_PATH } from './paths.js';
import { Refusal, type Route } from './server.js';
import type { Services } from './services.js';
import { streamDeltas } from './watch-stream.js';

const LISTS = ['kinds', 'include', 'exclude', 'includeModules', 'excludeModules'];

interface Call {
  services: Services;
  namespace: string;
  /** Of the unit or machine in the path. */
  name: string;
  query: URLSearchParams;
}

interface Endpoint {
  /** What follows the model's name. */
  path: RegExp;
  rights(name: string): Right[];
  /** May still refuse. Returns the one object to answer with, or what fills a stream. */
  prepare(call: Call): Promise<ModelInfo> | ((stream: LineStream) => void | Promise<void>);
}

const ENDPOINTS: Endpoint[] = [
  {
    path: /^$/,
    rights: () => [{ verb: 'list', resource: 'machines' }],
    prepare: async ({ services, namespace }) => ({ name: namespace, uuid: await services.models.uuidOf(namespace) }),
  },
  {
    path: /^\/watch$/,
    rights: () => WATCH_RIGHTS,
    prepare({ services, namespace, query }) {
      if (query.size > 0) throw new Refusal(400, 'watch takes no parameters; it always streams the whole model');
      return (stream) => streamDeltas(services, namespace, stream);
    },
  },
  {
    path: /^\/log$/,
    rights: () => [{ verb: 'get', resource: 'units', subresource: 'log' }],
    prepare: (call) => journal(call, 'log', {}, () => call.services.models.machines(call.namespace)),
  },
  {
    path: /^\/units\/([a-z0-9-]+)\/history$/,
    rights: (name) => [{ verb: 'get', resource: 'units', name }],
    prepare(call) {
      const unit = call.services.models.unit(call.namespace, call.name) ?? missing('unit', call);
      return journal(call, 'history', { unitId: unitId(unit) }, onMachine(call, unit.spec?.machineRef.name ?? ''));
    },
  },
  {
    path: /^\/machines\/([a-z0-9.-]+)\/holds$/,
    rights: (name) => [{ verb: 'get', resource: 'machines', name }],
    prepare(call) {
      if (!call.services.models.machine(call.namespace, call.name)) missing('machine', call);
      return journal(call, 'history', { kinds: ['hold'] }, onMachine(call, call.name));
    },
  },
];

/** What people call over plain HTTP. Nothing about a model is looked at before the cluster has allowed the caller. */
export function modelRoutes(services: Services): Route {
  return {
    matches: (path) => path.startsWith(MODELS_PATH),
    request: (request, response) => serve(services, request, response),
  };
}

async function serve(services: Services, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const { access, models, clock } = services;
  if (request.method !== 'GET') throw new Refusal(405, 'the gateway is read-only; use GET');
  const { endpoint, ...call } = parseUrl(request.url ?? '');
  const { namespace } = call;
  const credential = credentialOf(request);
  const check = async (): ReturnType<typeof access.allow> => {
    const user = await access.allow(credential, namespace, endpoint.rights(call.name));
    if (!models.has(namespace))
      throw new Refusal(404, `this gateway serves no model called ${namespace}; see kubectl get namespaces`);
    return user;
  };
  const user = await check();
  markLoggedIn(request);
  const prepared = await endpoint.prepare({ services, ...call });
  if (typeof prepared !== 'function')
    return void response.writeHead(200, { 'content-type': 'application/json' }).end(jsonLine(prepared));

  const stream = new LineStream(response, clock);
  // An API server that does not answer cannot be keeping the caches current either, so that too ends the stream.
  access.supervise(user, stream.ended, check, (error) =>
    stream.fail(error instanceof Refusal ? error.message : 'the operator cannot reach the API server'),
  );
  stream.open();
  await prepared(stream);
}

function parseUrl(url: string): Omit<Call, 'services'> & { endpoint: Endpoint } {
  const [, namespace, rest = '', query] =
    /^([a-z0-9-]{1,63})(\/[^?]*)?(\?.*)?$/.exec(url.slice(MODELS_PATH.length)) ?? [];
  const endpoint = ENDPOINTS.find(({ path }) => path.test(rest));
  if (namespace === undefined)
    throw new Refusal(400, "a model's name has at most 63 lower-case letters, digits and hyphens");
  if (!endpoint) throw new Refusal(404, `no such path; try ${MODELS_PATH}MODEL/watch`);
  return { endpoint, namespace, name: endpoint.path.exec(rest)?.[1] ?? '', query: new URLSearchParams(query) };
}

function journal(
  { services, query }: Call,
  book: JournalRequest['book'],
  fixed: JournalRequest['filter'],
  machines: () => Machine[],
): (stream: LineStream) => Promise<void> {
  const given = [...query.keys()].map((key) => [key, LISTS.includes(key) ? query.getAll(key) : query.get(key)]);
  const parsed = JournalQuery.safeParse(Object.fromEntries(given));
  if (!parsed.success) {
    const [issue] = parsed.error.issues;
    throw new Refusal(400, `bad parameter ${issue?.path.join('.')}: ${issue?.message}`);
  }
  const { last, follow = false, ...filter } = parsed.data;
  const request = { machines, book, filter: { ...filter, ...fixed }, last, follow };
  return (stream) => new JournalStream(services, request, stream).run();
}

function onMachine({ services, namespace }: Call, name: string): () => Machine[] {
  return () => [services.models.machine(namespace, name) ?? []].flat();
}

function missing(kind: string, { name, namespace }: Call): never {
  throw new Refusal(404, `there is no ${kind} ${name} in the model ${namespace}`);
}
