import { taskKind } from '../../api/task.js';
import { verdictOf } from '../../kube/conditions.js';
import type { KubeObject } from '../../kube/objects.js';
import { chainOfCauses, type Finder, type KindName, pausersOf, type Subject } from '../../model/causes.js';
import { sourceKinds } from '../../model/entity-kinds.js';
import { type ModelFlags, type OpenModel, openModel } from '../cluster/open-model.js';
import { find, listAll, machinesCalled } from '../cluster/read.js';
import { print } from '../terminal/output.js';
import { printable } from '../terminal/text.js';
import { adviceFor, SHORT_NAMES } from './advice.js';

/** The order in which a bare name is looked up. */
const KINDS = Object.keys(SHORT_NAMES) as KindName[];

export async function why(name: string, flags: ModelFlags): Promise<void> {
  const model = await openModel(flags);
  const finder = finderIn(model);
  const subject = await lookUp(finder, name);
  if (!subject) {
    const { namespace } = model;
    // A lookup cannot tell a missing object from a missing CRD, and a list can.
    await finder.tasks();
    throw new Error(
      `nothing is called "${name}" in the namespace ${namespace}; see kubectl -n ${namespace} get billet`,
    );
  }
  const chain = await chainOfCauses(finder, subject);
  const root = chain.at(-1) ?? subject;
  const isPaused = verdictOf(root.object.status.conditions)?.reason === 'Paused';
  await print(
    explain(chain, isPaused ? await pausersOf(finder, root) : [])
      .map((line) => `${printable(line)}\n`)
      .join(''),
  );
}

function finderIn(model: OpenModel): Finder {
  const objectCalled = async (kind: KindName, name: string): Promise<KubeObject | undefined> => {
    if (kind === 'Machine') return (await machinesCalled(model, [name]))[0];
    const source = sourceKinds[kind.toLowerCase() as Lowercase<KindName>];
    return find<KubeObject>(model, source, kind === 'Unit' ? name.replace(/\/(?=\d+$)/, '-') : name);
  };
  return {
    find: (kind, name) => objectCalled(kind, name).then((object) => object && ({ kind, object } as Subject)),
    tasks: () => listAll(model, taskKind),
  };
}

async function lookUp(finder: Finder, name: string): Promise<Subject | undefined> {
  for (const kind of KINDS) {
    const subject = await finder.find(kind, name);
    if (subject) return subject;
  }
  const [prefix, ...rest] = name.split('/');
  const named = KINDS.find((kind) => [SHORT_NAMES[kind], kind.toLowerCase()].includes(prefix ?? ''));
  return named && finder.find(named, rest.join('/'));
}

function explain(chain: Subject[], pausers: Subject[]): string[] {
  const lines = chain.map(({ kind, object: { metadata, status } }, depth) => {
    const verdict = verdictOf(status.conditions);
    const state = !verdict
      ? 'has no status yet'
      : verdict.state === 'Ready'
        ? 'is Ready'
        : `is ${verdict.state === 'Stalled' ? 'Stalled' : 'not Ready'} (${verdict.reason})`;
    const stale = verdict && status.observedGeneration !== metadata.generation ? ', as of an earlier spec' : '';
    return `${depth === 0 ? '' : `${'  '.repeat(depth - 1)}└ `}${kind} ${metadata.name} ${state}${stale}`;
  });
  const root = verdictOf(chain.at(-1)?.object.status.conditions ?? []);
  if (chain.length === 1 && root?.state === 'Ready') return [`${lines[0]}: ${root.message}`];
  // A unit can be Ready while its update-status or a task holds the lock that another waits for.
  const last = chain.at(-1);
  const holding = last?.kind === 'Unit' && root?.state === 'Ready' ? last.object.status.agent?.message : undefined;
  if (root) lines.push('', ...`Cause: ${holding || root.message}`.split('\n'));
  const advice = adviceFor(chain, pausers).flatMap(({ purpose, command }) => [`  # ${purpose}`, `  ${command}`]);
  lines.push(
    '',
    ...(advice.length > 0 ? ['What would help:', ...advice] : ['This is a normal step, and billet is working on it.']),
  );
  return lines;
}
