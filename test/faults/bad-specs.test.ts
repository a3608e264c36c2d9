import { describe, expect, test } from 'vitest';
import { toOpenApi } from '../../src/api/crd.js';
import { kinds } from '../../src/api/kinds.js';
import { hasCode } from '../../src/kube/errors.js';
import { machine, placedOn, relation, task } from '../support/manifests.js';
import { deployment } from './support/charms.js';
import { withRig } from './support/rig.js';
import { share } from './support/settings.js';
import { deploy, EVERY_UNIT, expectReady, foundations, play, relate, runTask } from './support/story.js';

interface Schema {
  type?: string;
  enum?: string[];
  properties?: Record<string, Schema>;
  items?: Schema;
  additionalProperties?: Schema | boolean;
}

const NONSENSE = 'no-such-thing';
/** For fields whose pattern would refuse `NONSENSE`. None is an address: nothing here may be dialled. */
const WELL_FORMED: Record<string, string> = { base: 'nothing@0', memory: '999Ti', rootDisk: '999Ti' };

/** A bad value for each field under `schema`, with the field's path. It reads the CRD, so no new field is missed. */
function badValues(schema: Schema, path: string): [string, unknown][] {
  const { type, properties, items, additionalProperties: entries } = schema;
  const within = (child: Schema, step: string, wrap: (value: unknown) => unknown) =>
    badValues(child, `${path}${step}`).map(([field, value]): [string, unknown] => [field, wrap(value)]);
  if (properties)
    return Object.entries(properties).flatMap(([name, child]) =>
      within(child, `.${name}`, (value) => ({ [name]: value })),
    );
  if (items) return within(items, '[]', (value) => [value]);
  if (type === 'object')
    return within(typeof entries === 'object' ? entries : {}, '.*', (value) => ({ [NONSENSE]: value }));
  if (type === 'integer' || type === 'number') return [[path, -1]];
  if (type === 'boolean') return [[path, true]];
  return [[path, schema.enum?.at(-1) ?? WELL_FORMED[path.split('.').at(-1)!] ?? NONSENSE]];
}

function badSpecs(kind: string) {
  const schema = toOpenApi(kinds.find((each) => each.kind === kind)!) as Schema;
  return badValues(schema.properties!.spec!, 'spec') as [string, object][];
}

/** Whether the API server took the write. */
const accepts = (write: Promise<unknown>) =>
  write.then(
    () => true,
    (error) => (hasCode(error, 400, 422) ? false : Promise.reject(error)),
  );

/** The merge patch that undoes `patch`. */
function undoing(patch: object, original: Record<string, unknown>): object {
  const isMap = (value: unknown) => typeof value === 'object' && value !== null && !Array.isArray(value);
  const entries = Object.entries(patch).map(([key, value]) => {
    const was = original[key] ?? null;
    return [key, isMap(value) && isMap(was) ? undoing(value, was as never) : was];
  });
  return Object.fromEntries(entries);
}

const naming = (field: string) => (error: Error) => Promise.reject(new Error(`${field}: ${error.message}`));

describe.concurrent('a bad value is refused, or else harms nothing, and the object heals once it is corrected', () => {
  test('in every field of a working model', () =>
    withRig(async (rig) => {
      await play(rig, deploy, relate, runTask);
      const objects = [
        'Cloud default',
        'Charm web',
        'Machine box',
        'Application web',
        'Relation web-db',
        'Task backup',
      ];
      const counts = { refused: 0, healed: 0 };
      for (const [kind, name] of objects.map((each) => each.split(' ') as [string, string])) {
        const { spec: original } = rig.get(kind, name);
        for (const [field, spec] of badSpecs(kind)) {
          if (!(await accepts(rig.patch(kind, name, { spec })))) {
            counts.refused++;
            continue;
          }
          await rig.settle().catch(naming(field));
          await rig.patch(kind, name, { spec: undoing(spec, original) });
          await rig.settle(() => expectReady(rig, ...objects)).catch(naming(field));
          counts.healed++;
        }
      }
      console.log(`${counts.refused} bad values were refused, and ${counts.healed} were taken and healed`);
      expect([rig.memory.made, rig.fleet.actionsRun().length, counts.healed > 0]).toEqual([2, 1, true]);
    }));

  // Much is read only when an instance or a unit is made.
  const NEWCOMERS = [
    machine('spare'),
    deployment('db'),
    relation('web-log', 'web', 'log'),
    task('look', { unitRef: { name: 'web-0' }, action: 'backup' }),
  ];
  test.each(NEWCOMERS)('in every field of a new $kind', (good) =>
    withRig(async (rig) => {
      const [{ kind }, { name }] = [good, good.metadata];
      await rig.apply(...foundations(rig), machine('box'), deployment('web', placedOn('box')), deployment('log'));
      const remove = async () => {
        rig.allow({ ...EVERY_UNIT, web: 0 });
        rig.asked.machines.add('spare');
        await rig.delete(kind, name);
        await rig.settle(() => expect(rig.names(kind)).not.toContain(name));
      };
      for (const [field, spec] of await share(badSpecs(kind), 6)) {
        if (!(await accepts(rig.apply({ ...good, spec: { ...good.spec, ...spec } } as typeof good)))) continue;
        await rig.settle().catch(naming(field));
        // What is immutable, or has run, is corrected by making it again.
        if (kind === 'Task' || !(await accepts(rig.apply(good)))) await remove().then(() => rig.apply(good));
        await rig.settle(() => expectReady(rig, `${kind} ${name}`)).catch(naming(field));
        await remove();
      }
    }),
  );
});
