import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort } from '../../src/dev/identity.js';
import { BootConfig } from '../../src/protocol/link.js';
import type { MemoryInstance } from '../../src/providers/memory/cloud.js';
import type { FromParent, ToParent } from '../../src/providers/memory/parent.js';
import { CLI } from '../../test/support/operators.js';
import { memoryMb, type Rig, timed } from '../rig.js';
import { SimulatedAgent } from './agent.js';

const MS_PER_TICK = 10;
const QUIET_MS = 1500;

/** The built operator on the in-memory provider, with a simulated agent on each instance. */
export class Fleet {
  readonly #machines = new Map<string, { instance: MemoryInstance; agent: SimulatedAgent }>();
  #made = 0;
  #child: ChildProcess | undefined;
  #metricsPort = 0;
  /** An operator opens it only once it has been told of the instances. */
  #isPortClosed = true;

  constructor(private readonly rig: Rig) {}

  get agents(): SimulatedAgent[] {
    return [...this.#machines.values()].map(({ agent }) => agent);
  }

  /** Resolves once it serves. */
  async start(): Promise<void> {
    this.#metricsPort = await freePort();
    const flags = [
      ...['--kubeconfig', this.rig.cluster.operatorKubeconfig, '--listen', `127.0.0.1:${this.rig.gatewayPort}`],
      ...['--metrics-listen', `127.0.0.1:${this.#metricsPort}`, '--memory-provider'],
    ];
    const execArgv = process.env.BENCH_NODE_OPTIONS?.split(' ') ?? [];
    const child = fork(CLI, ['operator', ...flags], { execArgv, stdio: ['ipc', 'pipe', 'inherit'] });
    this.#child = child.on('message', (message: ToParent) => this.#hear(message));
    await new Promise((resolve, reject) => {
      child.on('exit', (code) => reject(new Error(`the operator ended with exit code ${code}`)));
      createInterface({ input: child.stdout! }).on('line', (line) => {
        if (line.includes('"msg":"serving"')) resolve(true);
        if (line.includes('"level":50')) console.error(line);
      });
    });
  }

  /** Stops the operator as Kubernetes would. The agents run on. */
  async stop(): Promise<void> {
    this.#isPortClosed = true;
    this.#child?.kill('SIGTERM');
    if (this.#child) await once(this.#child, 'exit');
    this.#child = undefined;
  }

  /** Gives the time from the new operator's start until every agent has its goal again. */
  async restart(): Promise<number> {
    await this.stop();
    return timed(async () => {
      await this.start();
      while (!this.agents.every(({ isLinked }) => isLinked)) await sleep(20);
    });
  }

  async close(): Promise<void> {
    await this.stop();
    for (const agent of this.agents) agent.stop();
  }

  /** Its calls to the API server other than reads, refused ones and Events included. The Lease's are not among them. */
  async writes(): Promise<number> {
    const text = await (await fetch(`http://127.0.0.1:${this.#metricsPort}/metrics`)).text();
    const counts = [...text.matchAll(/^billet_api_\w+_total\{.*method="(?!GET).*\} (\d+)$/gm)];
    return counts.reduce((sum, [, count]) => sum + Number(count), 0);
  }

  /** Waits out the Events, which trail behind. */
  async settledWrites(): Promise<number> {
    const before = await this.writes();
    await sleep(QUIET_MS);
    return (await this.writes()) === before ? before : this.settledWrites();
  }

  cpuMs(): number {
    const fields = readFileSync(`/proc/${this.#child?.pid}/stat`, 'utf8').split(' ');
    return (Number(fields[13]) + Number(fields[14])) * MS_PER_TICK;
  }

  memoryMb(field: 'VmRSS' | 'VmHWM'): number {
    return memoryMb(this.#child?.pid, field);
  }

  #hear(message: ToParent): void {
    if (message.type === 'started') {
      const instances = [...this.#machines.values()].map(({ instance }) => instance);
      const reply: FromParent = { instances, made: this.#made };
      return void this.#child?.send(reply, () => (this.#isPortClosed = false));
    }
    const { instance, on } = message;
    this.#machines.get(instance.id)?.agent.stop();
    this.#machines.delete(instance.id);
    if (!on) return;
    this.#made++;
    const boot = BootConfig.parse(JSON.parse(instance.launch.agentConfig));
    const agent = new SimulatedAgent(boot, instance.addresses[0] ?? '', () => this.#isPortClosed);
    this.#machines.set(instance.id, { instance, agent });
  }
}
