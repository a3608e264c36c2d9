import * as z from 'zod';
import type { Machine } from '../../api/machine.js';
import { isFault } from '../../api/reasons.js';
import type { OpenModel } from '../cluster/open-model.js';
import { byTime } from '../terminal/time.js';

/** A state that a machine or unit was in, in billet's spelling. */
export interface Moment {
  type: 'machine' | 'juju-machine' | 'workload' | 'juju-unit';
  time: string;
  state: string;
  message: string;
}

const Events = z.object({
  items: z.array(
    z.object({
      reason: z.string().default(''),
      message: z.string().default(''),
      firstTimestamp: z.string().nullish(),
      lastTimestamp: z.string().nullish(),
    }),
  ),
});

/** The state that each reason stands for. Any other fault kept the machine from being provisioned. */
const MEANINGS: Record<string, Pick<Moment, 'type' | 'state'> | undefined> = {
  InstanceCreated: { type: 'machine', state: 'Allocating' },
  InstanceStopped: { type: 'machine', state: 'Stopped' },
  InstanceGone: { type: 'machine', state: 'Gone' },
  InstanceDestroyed: { type: 'machine', state: 'Gone' },
  InstanceUnknown: { type: 'machine', state: 'Unknown' },
  Ready: { type: 'juju-machine', state: 'Started' },
  AgentDown: { type: 'juju-machine', state: 'Down' },
  DestroyFailed: { type: 'machine', state: 'Error' },
  RecordMissing: { type: 'machine', state: 'Error' },
  RecordUnusable: { type: 'machine', state: 'Error' },
};

function momentsOf(reason: string, message: string, times: (string | null | undefined)[]): Moment[] {
  const meaning = MEANINGS[reason] ?? (isFault(reason) && { type: 'machine' as const, state: 'ProvisioningError' });
  return [...new Set(times)].flatMap((time) => (meaning && time ? { ...meaning, time, message } : []));
}

/** From its Events. The cluster keeps those for an hour or so, so its last failure is taken from its status too. */
export async function machineMoments(
  { client, namespace }: OpenModel,
  { metadata, status }: Machine,
): Promise<Moment[]> {
  const query = new URLSearchParams({ fieldSelector: `involvedObject.uid=${metadata.uid}` }).toString();
  const path = `/api/v1/namespaces/${encodeURIComponent(namespace)}/events?${query}`;
  const { items } = Events.parse(await client.call({ method: 'GET', path }));
  const moments = items.flatMap((each) =>
    momentsOf(each.reason, each.message, [each.firstTimestamp, each.lastTimestamp]),
  );
  const failure = status.lastFailure;
  if (failure && !items.some(({ reason }) => reason === failure.reason))
    moments.unshift(...momentsOf(failure.reason, failure.message, [failure.time]));
  return withRunning(moments.sort(byTime));
}

/** No Event says that an instance runs, but an agent that has started proves it. */
function withRunning(moments: Moment[]): Moment[] {
  const all: Moment[] = [];
  for (const moment of moments) {
    if (moment.state === 'Started' && all.findLast(({ type }) => type === 'machine')?.state !== 'Running')
      all.push({ type: 'machine', time: moment.time, state: 'Running', message: '' });
    all.push(moment);
  }
  return all;
}
