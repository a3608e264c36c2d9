import { poll } from './observe.js';
import type { OpenModel } from './open-model.js';
import { getApplication } from './read.js';

/** Turns `web/leader` into that unit's name, waiting out an election. Any other name stays as it is. */
export async function resolveLeader(model: OpenModel, name: string): Promise<string> {
  const application = /^(.+)\/leader$/.exec(name)?.[1];
  if (application === undefined) return name;
  let leader: string | undefined;
  await poll(async () => {
    const { status } = await getApplication(model, application);
    leader = status.leader;
    return leader !== undefined || status.replicas === 0;
  });
  if (leader === undefined) throw new Error(`"${application}" has no leader; see billet why ${application}`);
  return leader;
}
