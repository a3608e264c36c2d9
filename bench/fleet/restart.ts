import { kinds } from '../../src/api/kinds.js';
import { labels } from '../../src/api/names.js';
import { type Kind, type KubeObject, secretKind } from '../../src/kube/objects.js';
import { MAX_REDIAL_MS } from '../../src/protocol/link.js';
import { limit, median, type Rig, type Row, timed } from '../rig.js';
import type { Fleet } from './operator.js';

export async function measureRestart(rig: Rig, fleet: Fleet, times: number): Promise<Row[]> {
  const lists = (): Promise<unknown> =>
    Promise.all([
      rig.client.list(secretKind, { labels: labels.record }),
      ...kinds.map((kind: Kind<KubeObject>) => rig.client.list(kind)),
    ]);
  const runs: Record<'list' | 'restart' | 'writes', number>[] = [];
  for (let run = 0; run < times; run++) {
    const list = await timed(lists);
    const restart = await fleet.restart();
    runs.push({ list, restart, writes: await fleet.settledWrites() });
  }
  const floor = median(runs.map(({ list }) => list)) + MAX_REDIAL_MS;
  return [
    {
      work: `Restart with ${fleet.agents.length.toLocaleString('en')} agents, until each has its goal again`,
      measured: median(runs.map(({ restart }) => restart)),
      baseline: { name: 'listing the objects, and the longest wait to redial', measured: floor },
      target: 3,
    },
    limit('Writes after that restart', Math.max(...runs.map(({ writes }) => writes)), 0, 'writes'),
  ];
}
