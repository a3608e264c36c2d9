import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { parse } from 'yaml';
import type { Seen } from '../../support/history.js';
import { run } from '../../support/run.js';
import { lua } from './programs.js';

/** What the shipped check says of each. As in Argo CD, it sees one object and has no standard library to speak of. */
export async function argoHealth(objects: Pick<Seen, 'kind' | 'object'>[]) {
  const { data } = parse(readFileSync('deploy/argocd-health.yaml', 'utf8'));
  const calls = objects.map(({ kind, object }) => {
    const check = data[`resource.customizations.health.billet.dev_${kind}`];
    return `judge(${toLua(check)}, ${toLua(object)})`;
  });
  const judge = `function judge(check, obj)
    local health = setfenv(assert(loadstring(check)), { obj = obj, ipairs = ipairs })()
    io.write(health.status, "\\1", health.message or "", "\\2")
  end`;
  const { stdout, stderr } = await run(await lua(), ['-'], { input: [judge, ...calls].join('\n') });
  expect(stderr).toBe('');
  const answers = stdout.split('\u0002').slice(0, -1);
  return answers.map((answer) => answer.split('\u0001')).map(([status, message]) => ({ status, message }));
}

function toLua(value: unknown): string {
  if (value === null || value === undefined) return 'nil';
  if (typeof value === 'string') return `"${[...Buffer.from(value)].map((byte) => `\\${byte}`).join('')}"`;
  if (typeof value !== 'object') return String(value);
  if (Array.isArray(value)) return `{${value.map(toLua).join(',')}}`;
  return `{${Object.entries(value).map(([key, each]) => `[${toLua(key)}]=${toLua(each)}`)}}`;
}
