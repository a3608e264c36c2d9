import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, describe, expect, test } from 'vitest';
import { deployment } from './support/charms.js';
import { type Rig, type Trouble, withRig } from './support/rig.js';
import { die } from './support/settings.js';
import {
  deploy,
  expectReady,
  expectReason,
  foundations,
  outcomeOf,
  play,
  playClean,
  relate,
  STORY,
  unitsOf,
} from './support/story.js';

/** Each step has one chance in `sides` of one of `troubles`. */
function sometimes(sides: number, ...troubles: (Trouble | (() => void))[]) {
  const roll = die(sides * troubles.length);
  return () => {
    const trouble = troubles[roll()];
    return typeof trouble === 'function' ? void setImmediate(trouble) : trouble;
  };
}

/** These watches deliver only once the operator has done all that it would without them. */
const late = (rig: Rig, collections: RegExp) => (rig.proxy.faults.delays = (path) => collections.test(path));

const NETWORKS: Record<string, (rig: Rig) => unknown> = {
  'late Secrets': (rig) => late(rig, /secrets$/),
  'late Units and Relations': (rig) => late(rig, /(units|relations)$/),
  'late Machines and Applications': (rig) => late(rig, /(machines|applications)$/),
  'cut connections and 410s': (rig) => (rig.troubles = sometimes(25, rig.proxy.cut, rig.proxy.expire)),
  'conflicts, 429s and 500s': (rig) => (rig.troubles = sometimes(5, { refuse: 409 }, { refuse: 429 }, { refuse: 500 })),
  'lost replies and late watches': (rig) => (late(rig, /./), (rig.troubles = sometimes(5, { lose: 'reply' }))),
};

describe.concurrent('a model ends each chapter as in a clean run', () => {
  let clean: Awaited<ReturnType<typeof playClean>>;
  beforeAll(async () => void (clean = await withRig(playClean)));

  test.each(Object.keys(NETWORKS))('in spite of %s', (name) =>
    withRig(async (rig) => {
      NETWORKS[name]!(rig);
      for (const [index, chapter] of STORY.entries()) {
        await play(rig, chapter);
        // A Cloud rightly shows that its last call failed, so the comparison is made between faults.
        const { troubles } = rig;
        rig.troubles = () => undefined;
        await rig.settle(async () => expect(await outcomeOf(rig), chapter.name).toEqual(clean[index]!.outcome));
        rig.troubles = troubles;
      }
      if (name.includes('410')) expect([...rig.proxy.gone]).toEqual(expect.arrayContaining(['secrets', 'units']));
    }),
  );
});

/** The operator hears nothing of `change`, and then finds its result in a new list. */
async function unseen(rig: Rig, change: () => Promise<unknown>) {
  late(rig, /./);
  await change();
  rig.proxy.expire();
  rig.proxy.faults.delays = undefined;
}

describe.concurrent('what the operator never saw', () => {
  test('every object that people write is deleted and made again, and nothing else changes', () =>
    withRig(async (rig) => {
      await play(rig, deploy, relate);
      const [before, hooks] = [await outcomeOf(rig), rig.fleet.hooks.length];
      const written = ['Cloud', 'Charm', 'Machine', 'Application', 'Relation'].flatMap((kind) =>
        rig.names(kind).flatMap((name) => (name.startsWith('web-1-') ? [] : [[kind, name] as const])),
      );
      await unseen(rig, async () => {
        for (const [kind, name] of [...written, ['Secret', 'keys']]) await rig.erase(kind!, name!);
        await deploy.act(rig);
        await relate.act(rig);
      });
      await rig.settle(() => (deploy.ends(rig), relate.ends(rig)));
      expect([await outcomeOf(rig), rig.fleet.hooks.length]).toEqual([before, hooks]);
    }));

  test('an Application and a Machine that are merely missing are reported, and keep their units and instance', () =>
    withRig(async (rig) => {
      await play(rig, deploy, relate);
      const [box, hooks] = [rig.instanceOf('box'), rig.fleet.hooks.length];
      rig.mayStayUnclaimed = true;
      await unseen(rig, () => Promise.all([rig.erase('Application', 'db'), rig.erase('Machine', 'box')]));
      await rig.settle(() => {
        expectReason(rig, 'Unit', 'db-0', 'ApplicationNotFound');
        expect(rig.get('Cloud', 'default').status.unclaimedInstances).toEqual([box]);
      });
      expect(rig.fleet.hooks.slice(hooks).filter(({ event }) => !event.kind.startsWith('leader-'))).toEqual([]);
      await play(rig, deploy);
      expect(rig.instanceOf('box')).toBe(box);
    }));

  test('a Machine whose create got no reply goes with its unit, though the watch has yet to show it', () =>
    withRig(async (rig) => {
      await rig.apply(...foundations(rig));
      await rig.settle();
      // Only the delayed watch could tell of the Machine, and `waitFor` does not flush that.
      late(rig, /machines$/);
      rig.troubles = (step) => (step === 'POST machines' ? { lose: 'reply' } : undefined);
      rig.fleet.hangs = () => true;
      await rig.apply(deployment('db'));
      await rig.waitFor(() => expect(rig.names('Machine')).toHaveLength(1));
      rig.allow({ db: 1 });
      rig.asked.force = true;
      await rig.annotate('Application', 'db', 'force-delete');
      await rig.delete('Application', 'db');
      await rig.gone('Unit', 'db-0');
      await rig.settle(() => expect([rig.names('Machine'), rig.memory.instances.size]).toEqual([[], 0]));
    }));

  test('a scale-down whose delete got no reply takes no second unit when another turns unhealthy', () =>
    withRig(async (rig) => {
      await rig.apply(...foundations(rig), deployment('db', { replicas: 3 }));
      await rig.settle(() => expectReady(rig, 'Application db'));
      late(rig, /units$/);
      let victim: string | undefined;
      // Until the other has failed, the operator learns nothing from a second try.
      rig.troubles = (step) => {
        if (!step.startsWith('DELETE units/') || step !== (victim ??= step)) return undefined;
        return { lose: 'reply' };
      };
      rig.allow({ db: 1 });
      await rig.patch('Application', 'db', { spec: { replicas: 2 } });
      await rig.waitFor(() => expect(victim).toBeDefined());
      const other = unitsOf(rig, 'db').find(({ metadata }) => !victim!.endsWith(metadata.name))!;
      const instance = rig.instanceOf(other.spec.machineRef.name);
      await rig.memory.setPower(instance, false);
      await rig.waitFor(() => expect(rig.get('Unit', other.metadata.name).status.agent.state).toBe('Lost'));
      rig.clock.skip(20_000);
      await sleep(300);
      rig.troubles = () => undefined;
      await rig.memory.setPower(instance, true);
      await rig.settle(() => expectReady(rig, 'Application db'));
    }));
});
