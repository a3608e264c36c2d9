import { setTimeout as sleep } from 'node:timers/promises';
import type { Upgrade, UpgradeFailure } from '../../protocol/build.js';
import type { Agent } from '../agent.js';
import type { GatewayClient } from '../gateway-client.js';
import type { Journal } from '../journal/journal.js';
import type { Link } from '../link.js';
import { type Installation, summarise } from './installation.js';

const FETCH_TRIES = 3;
const FETCH_RETRY_MS = 500;

export interface UpgraderOptions {
  installation: Installation;
  gateway: GatewayClient;
  link: Link;
  agent: Pick<Agent, 'stopWhenIdle'>;
  journal: Journal;
  /** Brings the next start about, once this process has nothing more to do. */
  restart(upgrade: Upgrade): Promise<void>;
}

/** Turns this agent into the build that the operator asks for. */
export class Upgrader {
  #failure: UpgradeFailure | undefined;
  #work: Promise<void> = Promise.resolve();

  constructor(private readonly options: UpgraderOptions) {}

  start(): void {
    const { installation, link } = this.options;
    this.#failure = installation.failure;
    this.#introduce();
    link.onFirstGoal = () => {
      installation.confirm();
      this.#enqueue(async () => installation.removeOtherBuilds());
    };
    link.onUpgrade = (upgrade, lapsed) => this.#enqueue(() => this.#upgrade(upgrade, lapsed));
  }

  #enqueue(work: () => Promise<void>): void {
    this.#work = this.#work.then(work).catch(({ message }: Error) => this.options.journal.log('ERROR', message));
  }

  async #upgrade(upgrade: Upgrade, lapsed: AbortSignal): Promise<void> {
    const { installation, agent, link, journal } = this.options;
    if (upgrade.id === this.#failure?.id) return;
    try {
      await this.#fetch(upgrade, lapsed);
      await agent.stopWhenIdle((unreadable) => installation.queue(upgrade, unreadable), lapsed);
    } catch (error) {
      // With the operator away, nothing has been learnt of the new build.
      if (lapsed.aborted) return;
      this.#failure = { id: upgrade.id, message: summarise((error as Error).message) };
      this.#introduce();
      return installation.recordFailure(this.#failure);
    }
    journal.log('INFO', `upgrading to the agent ${upgrade.build.agent.slice(0, 12)}`);
    this.#introduce(true);
    await link.close();
    await this.options.restart(upgrade).finally(() => process.exit(0));
  }

  async #fetch(upgrade: Upgrade, signal: AbortSignal): Promise<void> {
    const { installation, gateway } = this.options;
    for (let tries = 1; ; tries++) {
      try {
        return await installation.fetch(upgrade, gateway);
      } catch (error) {
        await sleep(FETCH_RETRY_MS * tries, undefined, { signal });
        if (tries === FETCH_TRIES) throw error;
      }
    }
  }

  #introduce(restarting = false): void {
    const { link, installation } = this.options;
    link.introduce({ build: installation.build, arch: process.arch, failure: this.#failure, restarting });
  }
}
