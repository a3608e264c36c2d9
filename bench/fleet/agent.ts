import { randomBytes } from 'node:crypto';
import https from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { createSecureContext, type SecureContext } from 'node:tls';
import WebSocket from 'ws';
import type { Goal, UnitGoal } from '../../src/protocol/goal.js';
import * as link from '../../src/protocol/link.js';
import type { ToAgent, ToOperator } from '../../src/protocol/messages.js';
import type { LockReport, UnitReport } from '../../src/protocol/report.js';

/** Longer than a real agent waits to report, so that each hook is reported. */
const HOOK_MS = 15;
const contexts = new Map<string, SecureContext>();

/**
 * An agent that speaks the real protocol through the real gateway, and only pretends to run hooks. It joins, downloads
 * each charm, asks for admission, reports every hook, and redials, as a real one does.
 */
export class SimulatedAgent {
  readonly #options: https.RequestOptions;
  readonly #units = new Map<string, UnitReport>();
  readonly #fetched = new Set<string>();
  #socket: WebSocket | undefined;
  #goal: Goal | undefined;
  #serial = 0;
  #lock: LockReport | undefined;
  #failures = 0;
  #isWorking = false;
  #isStopped = false;
  /** Its goal has come on the present link. */
  isLinked = false;

  constructor(
    private readonly boot: link.BootConfig,
    private readonly address: string,
    private readonly isPortClosed: () => boolean,
  ) {
    const ca = boot.caCertificate;
    if (!contexts.has(ca)) contexts.set(ca, createSecureContext({ ca }));
    const headers = {
      authorization: `Bearer ${randomBytes(32).toString('hex')}`,
      [link.MACHINE_HEADER]: boot.machine,
      [link.JOIN_TOKEN_HEADER]: boot.joinToken,
    };
    this.#options = { secureContext: contexts.get(ca), servername: link.GATEWAY_SERVER_NAME, headers };
    this.#dial();
  }

  stop(): void {
    this.#isStopped = true;
    this.#socket?.terminate();
  }

  #dial(): void {
    if (this.#isStopped) return;
    // The refused dials of 10,000 agents would leave this one process no time for anything else.
    if (this.isPortClosed()) return this.#redial();
    const socket = (this.#socket = new WebSocket(
      `wss://${this.boot.gateway}${link.LINK_PATH}`,
      this.#options as object,
    ));
    socket.on('message', (data: Buffer) => {
      const message = JSON.parse(data.toString()) as ToAgent;
      if (message.type !== 'goal') return;
      [this.#goal, this.#serial, this.#failures, this.isLinked] = [message.goal, message.serial, 0, true];
      if (this.#isWorking) this.#report();
      else void this.#work(message.goal);
    });
    socket.on('error', () => {});
    socket.on('close', () => this.#redial());
  }

  #redial(): void {
    this.isLinked = false;
    setTimeout(() => this.#dial(), link.redialDelay(this.#failures++));
  }

  async #work(goal: Goal): Promise<void> {
    this.#isWorking = true;
    this.#lock = undefined;
    for (const id of this.#units.keys()) if (!goal.units.some((unit) => unit.id === id)) this.#units.delete(id);
    for (const unit of goal.units) if (!this.#lock) await this.#advance(unit, goal);
    this.#isWorking = false;
    if (this.#goal && this.#goal !== goal) return this.#work(this.#goal);
    this.#report();
  }

  async #advance({ id, name, admitted, dying }: UnitGoal, { releases, leadership }: Goal): Promise<void> {
    const application = name.split('/')[0] ?? '';
    const release = releases[application];
    const workload = { state: 'Unknown' as const, message: '' };
    const fresh = { id, phase: 'new' as const, admitted, workload, settledRelations: [], resigned: false, ports: [] };
    const unit = this.#units.get(id) ?? fresh;
    this.#units.set(id, unit);
    const hold = (hook: string, awaitsAdmission: boolean): void => {
      unit.phase = 'busy';
      this.#lock = { holder: { id, name, hook, heldMs: 0, awaitsAdmission }, waiters: [] };
    };
    const run = async (hooks: string[], outcome: Partial<UnitReport>): Promise<void> => {
      for (const hook of hooks) {
        hold(hook, false);
        this.#report();
        await sleep(HOOK_MS);
      }
      Object.assign(unit, outcome);
      this.#lock = undefined;
    };

    if (unit.phase === 'dead' || (dying && !admitted)) return;
    if (dying) return run(['stop', 'remove'], { phase: 'dead', workload: { state: 'Terminated', message: '' } });
    if (!release || unit.configHash === release.configHash) return;
    if (!this.#fetched.has(release.archiveSha256)) {
      unit.phase = 'fetching';
      this.#report();
      await this.#fetch(release.archiveSha256);
    }
    if (!admitted) return hold('install', true);
    unit.admitted = true;
    const election = leadership[application]?.leader === id ? 'leader-elected' : 'leader-settings-changed';
    const hooks = unit.charmDigest ? ['config-changed'] : ['install', election, 'config-changed', 'start'];
    const { charmDigest, configHash } = release;
    await run(hooks, { phase: 'settled', charmDigest, configHash, workload: { state: 'Active', message: 'serving' } });
  }

  async #fetch(sha256: string): Promise<void> {
    const url = `https://${this.boot.gateway}${link.CHARMS_PATH}${sha256}`;
    await new Promise((resolve) =>
      https
        .get(url, { ...this.#options, agent: false }, (reply) => reply.resume().on('end', resolve))
        .on('error', resolve),
    );
    this.#fetched.add(sha256);
  }

  #report(): void {
    if (!this.isLinked) return;
    const units = [...this.#units.values()];
    const report = { serial: this.#serial, version: 'simulated', addresses: [this.address], units, dropped: [] };
    this.#socket?.send(
      JSON.stringify({ type: 'report', report: { ...report, lock: this.#lock } } satisfies ToOperator),
    );
  }
}
