import { randomBytes } from 'node:crypto';
import type { InstanceRef } from '../../../src/providers/provider.js';
import { TAGS } from '../../../src/providers/shared/ownership.js';
import { FAKE_CA, FakeCloud, type FakeOptions, type FakeReply, type FakeRequest, Refusal } from './fake-cloud.js';

const API = '/MAAS/api/2.0';
const USER = 'billet';
const CONSUMER_KEY = 'consumerKey0123456';
const TOKEN = 'tokenKey0123456789';
const ZONES = ['north', 'south'];
const TAG_NAMES = ['gpu'];
const IMAGES = ['ubuntu/jammy', 'ubuntu/noble', 'custom/debian12'];
const ALLOCATE_FIELDS =
  'op comment agent_name arch cpu_count mem storage tags not_tags interfaces not_subnets zone pool';

const STATUS = {
  Ready: 4,
  Deployed: 6,
  Deploying: 9,
  Allocated: 10,
  'Failed deployment': 11,
  Releasing: 12,
  'Disk erasing': 14,
  'Failed disk erasing': 15,
};

export interface Node {
  id: string;
  zone: string;
  cores: number;
  tags: string[];
  address: string;
  status: keyof typeof STATUS;
  power: 'on' | 'off';
  owner: string | null;
  locked?: boolean;
  agentName: string;
  /** The Machine that the allocation's comment names. */
  machine: string;
  annotations: Record<string, string>;
  image: string;
  /** As in MAAS, this and the events outlast a release. */
  error: string;
  events: { id: number; level: string; type: string; description: string }[];
  /** When it was last allocated. */
  createdAt: number;
}

/** A MAAS as a user who is no administrator sees it. Its hardware is fixed, and passes from owner to owner. */
export class FakeMaas extends FakeCloud {
  readonly nodes: Node[] = [];
  /** Deploys are refused with this, after the machine has been allocated. */
  refuseDeploy?: FakeReply;
  failErasing = false;
  readonly #nonces = new Set<string>();
  #lastEvent = 0;

  constructor(options?: FakeOptions) {
    super(options);
    for (let index = 0; index < 30; index++) this.#addNode();
    Object.assign(this.#addNode(), { cores: 64, tags: ['gpu'] });
    const one = `${API}/machines/:id/`;
    const images = IMAGES.map((name) => ({ type: 'Synced', name, architecture: 'amd64/generic' }));
    this.#serve(`GET ${API}/users/?op=whoami`, () => ({ username: USER, is_superuser: false }));
    this.#serve(`GET ${API}/zones/`, () => ZONES.map((name) => ({ name })));
    this.#serve(`GET ${API}/boot-resources/`, () => images);
    this.#serve(`GET ${API}/events/?op=query`, (request) => this.#events(request));
    this.#serve(`GET ${API}/machines/`, (request) => this.#list(request), 'list');
    this.#serve(`POST ${API}/machines/?op=allocate`, (request) => show(this.#allocate(request)), 'create');
    this.#serve(`GET ${one}`, (request) => show(this.#node(request)));
    this.#serve(`POST ${one}?op=set_workload_annotations`, (request) => show(this.#annotate(request)));
    this.#serve(`POST ${one}?op=deploy`, (request) => show(this.#deploy(request)));
    this.#serve(`POST ${one}?op=release`, (request) => show(this.#release(request)), 'destroy');
    for (const power of ['on', 'off'] as const)
      this.#serve(`POST ${one}?op=power_${power}`, (request) => show(this.#setPower(this.#node(request), power)));
  }

  spec(settings: object = {}) {
    return { maas: { endpoint: `${this.url}/MAAS`, caCertificate: FAKE_CA, ...settings } };
  }

  credentials() {
    return { 'api-key': `${CONSUMER_KEY}:${TOKEN}:${this.secret}\n` };
  }

  instances() {
    const held = this.nodes.filter(({ owner }) => owner === USER);
    return held.map(({ id, zone, machine }) => ({ id, zone, machine }));
  }

  resources() {
    return this.instances().map(({ id }) => `machine ${id}`);
  }

  node({ id }: Pick<InstanceRef, 'id'>) {
    return this.nodes.find((each) => each.id === id)!;
  }

  async stop(ref: InstanceRef) {
    this.node(ref).power = 'off';
    await this.halt(ref.id);
  }

  async terminate(ref: InstanceRef) {
    await this.halt(ref.id);
    this.#free(this.node(ref));
  }

  multiply(original: InstanceRef, count: number) {
    const { status, power, owner, agentName, annotations } = this.node(original);
    return Array.from({ length: count }, () => {
      const key = randomBytes(8).toString('hex');
      const marks = {
        agentName: agentName.replace(original.key, key),
        annotations: { ...annotations, [TAGS.key]: key },
      };
      return { id: Object.assign(this.#addNode(), { status, power, owner, ...marks }).id, key };
    });
  }

  /** MAAS has no rate limit of its own, so a 429 stands for a proxy's. */
  protected refusal(kind: 'throttled' | 'outage' | 'quota' | 'invalid', detail: string): FakeReply {
    if (kind === 'invalid') return { status: 400, body: { __all__: [detail] } };
    return kind === 'outage'
      ? { status: 503, headers: { 'retry-after': '10' }, body: detail }
      : { status: 429, body: detail };
  }

  #serve(
    pattern: string,
    answer: (request: FakeRequest) => unknown,
    kind: Parameters<FakeCloud['calls']>[0] = 'other',
  ) {
    this.route(pattern, kind, (request) => {
      this.#authenticate(request);
      return { status: 200, body: answer(request) };
    });
  }

  #authenticate({ headers: { authorization = '' } }: FakeRequest) {
    const pairs = [...authorization.matchAll(/(?:^OAuth |, )oauth_(\w+)="([^"]*)"/g)];
    const given = Object.fromEntries(pairs.map(([, name, value]) => [name, decodeURIComponent(value!)]));
    const problems = {
      'Signature method not supported': given.signature_method !== 'PLAINTEXT' || given.version !== '1.0',
      'Invalid API key': given.consumer_key !== CONSUMER_KEY,
      'Invalid access token': given.token !== TOKEN || given.signature !== `&${this.secret}`,
      'Expired timestamp': !(Math.abs(Number(given.timestamp) - Date.now() / 1000) < 300),
      'Nonce already used': !given.nonce || this.#nonces.has(given.nonce),
    };
    this.#nonces.add(given.nonce);
    const problem = Object.entries(problems).find(([, holds]) => holds)?.[0];
    if (problem) throw new Refusal({ status: 401, body: `Authorization Error: '${problem}'` });
  }

  #addNode() {
    const index = this.nodes.length;
    const hardware = { id: `n${index}`, zone: ZONES[index % 2]!, cores: 4, tags: [], error: '', events: [] };
    const node: Node = { ...hardware, address: `10.7.${index >> 7}.${(index & 127) + 1}`, createdAt: 0, ...unowned() };
    this.nodes.push(node);
    return node;
  }

  #node({ params }: FakeRequest) {
    const node = this.nodes.find(({ id }) => id === params.id);
    if (!node) throw new Refusal({ status: 404, body: 'No Machine matches the given query.' });
    if (!isVisible(node)) throw new Refusal({ status: 403, body: '' });
    return node;
  }

  #list({ fields }: FakeRequest) {
    requireKnown(fields, 'id agent_name owner');
    const allows = (name: string, value: string | null) => !fields.has(name) || fields.getAll(name).includes(value!);
    const found = this.nodes.filter(
      (node) =>
        isVisible(node) && allows('id', node.id) && allows('agent_name', node.agentName) && allows('owner', node.owner),
    );
    return this.listed(found).map(show);
  }

  #events({ fields }: FakeRequest) {
    const events = this.node({ id: fields.get('id')! })
      .events.toReversed()
      .slice(0, Number(fields.get('limit')));
    return { count: events.length, events };
  }

  #allocate({ fields }: FakeRequest) {
    requireKnown(fields, ALLOCATE_FIELDS);
    const unknown = fields.getAll('tags').find((tag) => !TAG_NAMES.includes(tag));
    if (unknown) throw new Refusal({ status: 400, body: { tags: [`No such tag(s): '${unknown}'.`] } });
    const fits = ({ status, zone, cores, tags }: Node) =>
      status === 'Ready' &&
      zone !== this.faults.fullZone &&
      zone === (fields.get('zone') ?? zone) &&
      cores >= Number(fields.get('cpu_count')) &&
      fields.getAll('tags').every((tag) => tags.includes(tag)) &&
      !fields.getAll('not_tags').some((tag) => tags.includes(tag));
    const node = this.nodes.find(fits);
    if (!node) throw new Refusal({ status: 409, body: `No available machine matches constraints: ${fields}` });
    const marks = { owner: USER, agentName: fields.get('agent_name') ?? '', createdAt: this.now() };
    return Object.assign(node, { status: 'Allocated', machine: fields.get('comment')?.split('/')[1], ...marks });
  }

  #annotate(request: FakeRequest) {
    const node = this.#node(request);
    if (!node.owner) throw conflict("Cannot set workload annotation: it hasn't been acquired.");
    for (const [name, value] of request.fields) if (name !== 'op') node.annotations[name] = value;
    return node;
  }

  #deploy(request: FakeRequest) {
    const node = this.#node(request);
    if (node.status !== 'Allocated') throw conflict(`Can't deploy a machine that is in the '${node.status}' state`);
    if (this.refuseDeploy) throw new Refusal(this.refuseDeploy);
    const instance = { id: node.id, machine: node.machine, zone: node.zone };
    const userData = Buffer.from(request.fields.get('user_data') ?? '', 'base64').toString();
    const outcome = this.admit(request, instance, userData);
    const { agentName } = Object.assign(node, {
      status: 'Deploying',
      power: 'on',
      image: request.fields.get('distro_series') ?? '',
    });
    this.#log(node, 'INFO', 'Deploying');
    this.later(() => {
      if (node.status !== 'Deploying' || node.agentName !== agentName) return;
      if (outcome === 'fails') return this.#fail(node);
      node.status = 'Deployed';
      this.#log(node, 'INFO', 'Deployed');
      this.boot(instance, userData);
    });
    return node;
  }

  #fail(node: Node) {
    Object.assign(node, {
      status: 'Failed deployment',
      error: 'Installation failed (refer to the installation log for more information).',
    });
    this.#log(node, 'ERROR', 'Node installation failure', "'curtin' failed: configuring disk: sda");
    this.#log(node, 'ERROR', 'Marking node failed', node.error);
  }

  #release(request: FakeRequest) {
    const node = this.#node(request);
    if (node.status === 'Ready' || node.status === 'Releasing') return node;
    if (node.status === 'Disk erasing')
      throw conflict("Machine cannot be released in its current state ('Disk erasing').");
    void this.halt(node.id);
    const erases = request.fields.get('erase') === 'true';
    Object.assign(node, erases ? { status: 'Disk erasing' } : { status: 'Releasing', agentName: '' });
    this.later(() =>
      erases && this.failErasing
        ? Object.assign(node, { status: 'Failed disk erasing', error: 'Failed to erase disks.' })
        : this.#free(node),
    );
    return node;
  }

  #setPower(node: Node, power: Node['power']) {
    if (!node.owner) throw conflict("Can't start node: it hasn't been allocated.");
    this.later(() => (node.power = power));
    return node;
  }

  #free(node: Node) {
    Object.assign(node, unowned());
    this.#log(node, 'INFO', 'Released');
  }

  #log(node: Node, level: string, type: string, description = '') {
    node.events.push({ id: ++this.#lastEvent, level, type, description });
  }
}

function unowned() {
  return {
    status: 'Ready',
    power: 'off',
    owner: null,
    agentName: '',
    machine: '',
    annotations: {},
    image: '',
  } as const;
}

function isVisible({ owner }: Node) {
  return owner === null || owner === USER;
}

function conflict(body: string) {
  return new Refusal({ status: 409, body });
}

function requireKnown(fields: URLSearchParams, known: string) {
  const stranger = [...fields.keys()].find((name) => !known.split(' ').includes(name));
  if (stranger) throw new Refusal({ status: 400, body: { [stranger]: ['No such constraint.'] } });
}

/** No reply of MAAS has `agent_name`. */
function show(node: Node) {
  const latest = node.events.at(-1);
  return {
    system_id: node.id,
    hostname: `metal-${node.id}`,
    owner: node.owner,
    workload_annotations: { ...node.annotations },
    locked: node.locked ?? false,
    status: STATUS[node.status],
    status_name: node.status,
    status_message: latest ? [latest.type, latest.description].filter(Boolean).join(' - ') : null,
    error_description: node.error,
    power_state: node.power,
    zone: { name: node.zone },
    architecture: 'amd64/generic',
    cpu_count: node.cores,
    memory: 8192,
    boot_disk: { size: 240_057_409_536 },
    tag_names: node.tags,
    ip_addresses: ['Ready', 'Allocated'].includes(node.status) ? [] : [node.address],
  };
}
