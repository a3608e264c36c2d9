import type { EC2, Instance as Ec2Instance, Filter } from '@aws-sdk/client-ec2';
import type { Hardware } from '../../api/machine.js';
import type { Instance, InstanceRef } from '../provider.js';
import { isOwned, isStillOwned, ownerTags, type Scope, searchTags, TAGS } from '../shared/ownership.js';
import { hasCode } from './errors.js';
import { ARCHITECTURES } from './images.js';
import { allPages, chunks, filters, MAX_FILTER_VALUES, tagFilters, tagsOf } from './queries.js';
import { batched } from './rate.js';

/** The type, vCPUs, MiB of memory and GiB of root disk at launch. EC2 would need two more calls to tell them. */
export const HARDWARE_TAG = 'billet-hardware';

const IDS_PER_CALL = 500;
const CONSISTENT_AFTER_MS = 300_000;
const NOT_TERMINATED = ['pending', 'running', 'stopping', 'stopped', 'shutting-down'];
/** The reasons with which EC2 ends an instance that it could not launch. */
const LAUNCH_FAILURE = /^(Server|Client)\.(Insufficient\w+|InternalError|Invalid.+|VolumeLimitExceeded)$/;

/** Finds one owner's instances. */
export class Instances {
  /** By id: when it was last seen alive. */
  readonly #alive = new Map<string, { key: string; at: number }>();

  constructor(
    private readonly ec2: EC2,
    private readonly scope: Scope,
  ) {}

  /** Asks by id, and gives a way to look each up. That finds nothing if the instance is not there or not ours. */
  async named(refs: InstanceRef[], signal: AbortSignal): Promise<(ref: InstanceRef) => Ec2Instance | undefined> {
    const ids = refs.map(({ id }) => id);
    const found = new Map(this.#noted(await this.#byIds(ids, signal)).map((each) => [each.InstanceId, each]));
    return (ref) => {
      const instance = found.get(ref.id);
      if (!instance) return undefined;
      const tags = tagsOf(instance);
      const isOurs = isEnded(instance) ? isOwned(this.scope, tags, ref.key) : isStillOwned(this.scope, tags, ref);
      return isOurs ? instance : undefined;
    };
  }

  /** EC2 shows an ended instance for an hour, so if it denies this one, that is a replica that has yet to hear of it. */
  wasJustAlive({ id, key }: InstanceRef): boolean {
    const seen = this.#alive.get(id);
    return seen?.key === key && performance.now() - seen.at < CONSISTENT_AFTER_MS;
  }

  #noted(instances: Ec2Instance[]): Ec2Instance[] {
    for (const each of instances) {
      const [id = '', tags] = [each.InstanceId, tagsOf(each)];
      const key = tags[TAGS.key] ?? '';
      if (isEnded(each) || !isOwned(this.scope, tags, key)) this.#alive.delete(id);
      else this.#alive.set(id, { key, at: performance.now() });
    }
    return instances;
  }

  /** Terminated ones too, for the hour or so that EC2 remembers them. */
  async withKey(key: string, signal: AbortSignal): Promise<Ec2Instance[]> {
    return this.#noted(await this.#byKeys([key], signal)).filter((each) => isOwned(this.scope, tagsOf(each), key));
  }

  all(signal: AbortSignal): Promise<Ec2Instance[]> {
    return this.#search(
      [...tagFilters(ownerTags(this.scope)), ...filters({ 'instance-state-name': NOT_TERMINATED })],
      signal,
    );
  }

  readonly #byIds = batched((ids, signal) => inChunks(ids, IDS_PER_CALL, (some) => this.#describe(some, signal)));

  readonly #byKeys = batched((keys, signal) =>
    inChunks(keys, MAX_FILTER_VALUES, (some) =>
      this.#search(tagFilters({ ...searchTags(this.scope, ''), [TAGS.key]: some }), signal),
    ),
  );

  async #search(Filters: Filter[], abortSignal: AbortSignal): Promise<Ec2Instance[]> {
    const reservations = await allPages('Reservations', (NextToken) =>
      this.ec2.describeInstances({ Filters, MaxResults: 1000, NextToken }, { abortSignal }),
    );
    return reservations.flatMap(({ Instances: some = [] }) => some);
  }

  /** One unknown id fails the whole call. The error names those, so the rest are asked about again. */
  async #describe(InstanceIds: string[], abortSignal: AbortSignal): Promise<Ec2Instance[]> {
    try {
      const reservations = await allPages('Reservations', (NextToken) =>
        this.ec2.describeInstances({ InstanceIds, NextToken }, { abortSignal }),
      );
      return reservations.flatMap(({ Instances: some = [] }) => some);
    } catch (error) {
      const named = new Set(hasCode(error, 'InvalidInstanceID.NotFound') ? error.message.match(/i-[0-9a-f]+/g) : []);
      const rest = InstanceIds.filter((id) => !named.has(id));
      if (rest.length === InstanceIds.length) throw error;
      return rest.length > 0 ? this.#describe(rest, abortSignal) : [];
    }
  }
}

async function inChunks<T>(names: string[], size: number, ask: (some: string[]) => Promise<T[]>): Promise<T[]> {
  const answers: T[] = [];
  for (const some of chunks(names, size)) answers.push(...(await ask(some)));
  return answers;
}

export function isEnded({ State }: Ec2Instance): boolean {
  return State?.Name === 'terminated' || State?.Name === 'shutting-down';
}

export function hasFailed(instance: Ec2Instance): boolean {
  return isEnded(instance) && LAUNCH_FAILURE.test(instance.StateReason?.Code ?? '');
}

export function toInstance(instance: Ec2Instance): Instance {
  const { InstanceId = '', Placement, PublicIpAddress, PrivateIpAddress, Ipv6Address } = instance;
  const state = stateOf(instance);
  return {
    id: InstanceId,
    key: tagsOf(instance)[TAGS.key] ?? '',
    state,
    message: state === 'starting' || state === 'running' ? '' : reasonOf(instance),
    zone: Placement?.AvailabilityZone,
    hardware: hardwareOf(instance),
    addresses: isEnded(instance) ? [] : [PublicIpAddress, PrivateIpAddress, Ipv6Address].flatMap((each) => each || []),
  };
}

function stateOf(instance: Ec2Instance): Instance['state'] {
  if (hasFailed(instance)) return instance.StateReason?.Code?.includes('Insufficient') ? 'no-capacity' : 'failed';
  switch (instance.State?.Name) {
    case 'pending':
      return 'starting';
    case 'running':
      return 'running';
    case 'stopping':
    case 'stopped':
    case 'shutting-down':
      return 'stopped';
    case 'terminated':
      return 'gone';
    default:
      return 'unknown';
  }
}

/** The message usually begins with the code. */
function reasonOf({
  State,
  StateReason: { Code = '', Message = '' } = {},
  StateTransitionReason,
}: Ec2Instance): string {
  const reason = Message.startsWith(Code) ? Message : `${Code}: ${Message}`;
  return reason || StateTransitionReason || (State?.Name ?? '');
}

function hardwareOf(instance: Ec2Instance): Hardware {
  const [type, cores, memoryMib, rootDiskGib] = tagsOf(instance)[HARDWARE_TAG]?.split(' ') ?? [];
  const known = { arch: ARCHITECTURES[instance.Architecture ?? ''], instanceType: instance.InstanceType };
  // Someone may have changed the type since, or the tag.
  if (type !== instance.InstanceType || !/^\d+$/.test(cores ?? '')) return known;
  return { ...known, cores: Number(cores), memory: `${memoryMib}Mi`, rootDisk: `${rootDiskGib}Gi` };
}
