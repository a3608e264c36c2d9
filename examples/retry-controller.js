// A small controller. billet gives up on a Machine whose instance fails three times; this grants each one a second
// round, and says what failed. Run it with: node retry-controller.js [model]
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { annotations, watchModel } from 'billet';

const namespace = process.argv[2] ?? 'default';
const SECOND_ROUND = 'second-round';

/** @type {Map<string, import('billet').MachineEntity>} */
const machines = new Map();
let isCurrent = false;

for await (const event of watchModel({ namespace })) {
  if (event.type === 'stale') {
    isCurrent = false;
    console.log(`paused: ${event.message}`);
  } else if (event.type === 'synced') {
    isCurrent = true;
    console.log('watching');
    for (const machine of machines.values()) await reconcile(machine);
  } else if (event.kind === 'machine' && event.type === 'remove') {
    machines.delete(event.name);
  } else if (event.kind === 'machine') {
    machines.set(event.name, event.entity);
    if (isCurrent) await reconcile(event.entity);
  }
}

/**
 * Decides from the entity alone, so a restart or a merged delta changes nothing.
 * @param {import('billet').MachineEntity} machine
 */
async function reconcile({ name, instance, agent, handledRetry, deleting }) {
  if (agent.state !== 'Error' || handledRetry === SECOND_ROUND || deleting) return;
  console.log(`retrying ${name}: ${instance.message}`);
  const args = ['-n', namespace, 'annotate', '--overwrite', `bmachine/${name}`, `${annotations.retry}=${SECOND_ROUND}`];
  await promisify(execFile)('kubectl', args).catch((error) => console.error(error.message));
}
