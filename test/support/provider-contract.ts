import { randomBytes } from 'node:crypto';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import type { Instance, InstanceRef, Launch, Owner, Provider } from '../../src/providers/provider.js';
import { eventually } from './wait.js';

export interface ProviderUnderTest {
  /** A provider for `owner`. Each call stands for a new operator process on the same account. */
  connect(owner: Owner): Provider | Promise<Provider>;
  /** Does what someone might do with the cloud's own tools. */
  stop(ref: InstanceRef): Promise<void> | void;
  terminate(ref: InstanceRef): Promise<void> | void;
  /** Needed with `noPowerControl`. */
  start?(ref: InstanceRef): Promise<void>;
  /** For a real account: how to wait, and how to leave it empty for the next test. */
  patience?: { timeout: number; interval: number };
  cleanUp?(made: InstanceRef[]): Promise<void>;
}

export interface ContractOptions {
  /** The provider reaches an instance only through the instance itself, so it can neither see nor end one that is off. */
  noPowerControl?: boolean;
}

export const CONTRACT_OWNER: Owner = { namespace: 'contract', cloud: 'default' };

/** What the core relies on. Every provider must pass it. */
export function providerContract(
  name: string,
  setUp: () => ProviderUnderTest | Promise<ProviderUnderTest>,
  { noPowerControl = false }: ContractOptions = {},
) {
  const signal = new AbortController().signal;
  const needs = { constraints: {}, spaces: [], excludedSpaces: [] };
  const owner = CONTRACT_OWNER;

  async function begin() {
    const cloud = await setUp();
    const provider = await cloud.connect(owner);
    const made: InstanceRef[] = [];
    onTestFinished(() => cloud.cleanUp?.(made));
    const until = <T>(check: () => Promise<T>) =>
      cloud.patience ? vi.waitFor(check, cloud.patience) : eventually(check);
    const [candidate] = await provider.plan(needs, signal);
    const request = (): Launch => ({
      key: randomBytes(8).toString('hex'),
      machine: 'box',
      candidate: candidate!,
      bootScript: 'sleep 100000',
      agentConfig: '{}',
      userData: '#!/bin/sh\n',
    });
    const reach = (ref: InstanceRef, state: Instance['state']) =>
      until(async () => {
        const [seen] = await provider.observe([ref], signal);
        expect(seen).toMatchObject({ id: ref.id, key: ref.key, state });
        return seen!;
      });
    const launch = async (given = request()) => {
      const instance = await provider.ensure(given, signal);
      made.push(instance);
      onTestFinished(() => provider.destroy(instance, signal));
      return reach(instance, 'running');
    };
    const listed = async (key?: string) => (await provider.list(key, signal)).map(({ id }) => id).sort();
    return { cloud, provider, request, reach, launch, listed, until };
  }

  describe(`the ${name} provider`, () => {
    test('names the same account each time, and plans without making anything', async () => {
      const { cloud, provider, listed } = await begin();
      expect(await provider.account(signal)).toBe(await (await cloud.connect(owner)).account(signal));
      expect(await listed()).toEqual([]);
    });

    test('refuses constraints that cannot be met as invalid, and names them', async () => {
      const { provider } = await begin();
      const plan = provider.plan({ ...needs, constraints: { zones: ['nowhere-9z'] } }, signal);
      await expect(plan).rejects.toMatchObject({
        name: 'ProviderError',
        kind: 'invalid',
        message: expect.stringContaining('nowhere-9z'),
      });
    });

    test('makes one instance for a key, however often and from whichever process it is asked', async () => {
      const { cloud, provider, request, launch, listed, until } = await begin();
      const given = request();
      const [first, second] = await Promise.all([launch(given), provider.ensure(given, signal)]);
      const third = await (await cloud.connect(owner)).ensure(given, signal);
      expect([second.id, third.id]).toEqual([first.id, first.id]);
      await until(async () => expect(await listed()).toEqual([first.id]));
    });

    test('gives each instance its own id and address, finds one by key, and answers for many at once', async () => {
      const { provider, launch, listed, until } = await begin();
      const [one, two] = [await launch(), await launch()];
      expect(one.addresses[0]).toMatch(/^[\da-f.:]+$/);
      expect(one.addresses[0]).not.toBe(two.addresses[0]);
      await until(async () =>
        expect([await listed(), await listed(two.key)]).toEqual([[one.id, two.id].sort(), [two.id]]),
      );
      expect((await provider.observe([one, two], signal)).map(({ id }) => id).sort()).toEqual([one.id, two.id].sort());
    });

    if (noPowerControl) {
      test('calls an instance that is off unknown, and destroys it only once it is back', async () => {
        const { cloud, provider, reach, launch, listed, until } = await begin();
        const [running, stopped] = [await launch(), await launch()];
        await cloud.stop(stopped);
        await reach(stopped, 'unknown');
        await expect(provider.destroy(stopped, signal)).rejects.toMatchObject({ kind: 'unavailable' });
        await cloud.terminate(running);
        await reach(running, 'gone');
        await cloud.start!(stopped);
        await reach(stopped, 'running');
        for (const instance of [stopped, running, stopped]) {
          await provider.destroy(instance, signal);
          await reach(instance, 'gone');
        }
        await until(async () => expect(await listed()).toEqual([]));
      });
    } else {
      test('tells stopped from gone, and restarts what is stopped', async () => {
        const { cloud, provider, reach, launch } = await begin();
        const instance = await launch();
        await cloud.stop(instance);
        await reach(instance, 'stopped');
        await provider.restart(instance, signal);
        await reach(instance, 'running');
        await cloud.terminate(instance);
        await reach(instance, 'gone');
      });

      test('destroys running and stopped instances, and does not mind a repeat', async () => {
        const { cloud, provider, reach, launch, listed, until } = await begin();
        const [running, stopped] = [await launch(), await launch()];
        await cloud.stop(stopped);
        for (const instance of [running, stopped, running]) {
          await provider.destroy(instance, signal);
          await reach(instance, 'gone');
        }
        await until(async () => expect(await listed()).toEqual([]));
      });
    }

    test("neither shows nor destroys another owner's instance, nor one whose id has gone to another key", async () => {
      const { cloud, provider, reach, launch } = await begin();
      const instance = await launch();
      for (const difference of [{ namespace: 'other' }, { cloud: 'other' }]) {
        const other = await cloud.connect({ ...owner, ...difference });
        expect(await other.list(undefined, signal)).toEqual([]);
        expect(await other.observe([instance], signal)).toMatchObject([{ state: 'gone', addresses: [] }]);
        await other.destroy(instance, signal);
      }
      await provider.destroy({ id: instance.id, key: 'earlier' }, signal);
      await reach(instance, 'running');
    });
  });
}
