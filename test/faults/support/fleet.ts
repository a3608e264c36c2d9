import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import WebSocket from 'ws';
import { Agent } from '../../../src/agent/agent.js';
import { Archives } from '../../../src/agent/disk/archives.js';
import { Board } from '../../../src/agent/board.js';
import { SimulatedBoot } from '../../../src/agent/machine/boot.js';
import type { HookEvent } from '../../../src/agent/choice/event.js';
import { GatewayClient } from '../../../src/agent/gateway-client.js';
import type { Outcome } from '../../../src/agent/process/hook-process.js';
import { ExecServer } from '../../../src/agent/jobs/exec-server.js';
import { TaskRecords } from '../../../src/agent/jobs/task-records.js';
import { Tasks } from '../../../src/agent/jobs/tasks.js';
import type { Journal } from '../../../src/agent/journal/journal.js';
import { Layout } from '../../../src/agent/disk/layout.js';
import { Link, type LinkHandlers } from '../../../src/agent/link.js';
import { Network } from '../../../src/agent/machine/network.js';
import { Pipes } from '../../../src/agent/process/pipes.js';
import { callTool } from '../../../src/agent/tools/call.js';
import type { ToolContext } from '../../../src/agent/tools/context.js';
import type { ToolServer } from '../../../src/agent/tools/server.js';
import { UnitFiles, type UnitIdentity } from '../../../src/agent/unit/files.js';
import type { UnitState } from '../../../src/agent/unit/state.js';
import { BootConfig } from '../../../src/protocol/link.js';
import type { Report } from '../../../src/protocol/report.js';
import type { MemoryInstance } from '../../../src/providers/memory/cloud.js';
import { runHook, type Tool } from './charms.js';

// An agent never closes this socket, and nothing here calls juju-exec.
ExecServer.prototype.listen = async () => {};

export interface HookRun {
  /** The unit's id, which no later unit of its name shares. */
  id: string;
  /** Such as `web-0`. */
  unit: string;
  instance: string;
  event: HookEvent;
  learned: string | undefined;
  /** As `Fleet.moment` gave it when the hook had succeeded. */
  moment: number;
}

/**
 * The agents of a `MemoryCloud`'s instances. Each is the real `Agent`, on a real link, but inside this process. Hooks
 * are functions that call the real hook tools, since a process for each would cost more than all else together.
 */
export class Fleet {
  readonly folder = mkdtempSync(join(tmpdir(), 'billet-fleet-'));
  readonly actionLog = join(this.folder, 'actions.log');
  /** The hooks that have succeeded, in order. */
  readonly hooks: HookRun[] = [];
  /** The instances whose agent has ever been let in. */
  readonly joined = new Set<string>();
  readonly log: string[] = [];
  moment = () => 0;
  /** A hook for which this is true does not end until `resumeHooks`, or until it is killed. */
  hangs: (unit: string, event: HookEvent) => boolean = () => false;
  fails: (unit: string, event: HookEvent) => boolean = () => false;
  /** More for every hook to do. */
  alsoRuns: (unit: string, event: HookEvent, tool: Tool) => Promise<void> = async () => {};
  /** The units whose hook hangs now. */
  readonly hanging = new Map<string, ToolContext>();
  readonly #running = new Map<string, { agent: Agent; link: SwitchedLink }>();
  readonly #disks = new Map<string, UnitFilesInMemory>();
  #atWork = 0;

  readonly onPower = async (instance: MemoryInstance, on: boolean) => {
    await this.#stop(instance.id);
    if (on) await this.#start(instance);
  };

  isLinked(instance: string) {
    return this.#running.get(instance)?.link.hasGoal ?? false;
  }

  /** The Task of each action that has begun. */
  actionsRun() {
    return existsSync(this.actionLog) ? readFileSync(this.actionLog, 'utf8').trim().split('\n') : [];
  }

  get isBusy() {
    return this.#atWork > this.hanging.size || [...this.#running.values()].some(({ link }) => link.isDialling);
  }

  /** Agents wait on real time, so this stands in for skipping their backoff. */
  redial() {
    for (const { link } of this.#running.values()) link.redial();
  }

  resumeHooks() {
    this.hangs = () => false;
    for (const context of this.hanging.values()) context.interruption.abort();
  }

  async close() {
    await Promise.all([...this.#running.keys()].map((id) => this.#stop(id)));
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }

  async #start({ id, launch, addresses }: MemoryInstance) {
    const layout = new Layout(join(this.folder, id));
    mkdirSync(layout.run, { recursive: true });
    const boot = BootConfig.parse(JSON.parse(launch.agentConfig));
    const log = (level: string, message: string) => level === 'ERROR' && this.log.push(`${id}: ${message}`);
    const journal = { log, record() {} } as unknown as Journal;
    const gateway = new GatewayClient(boot, layout.key);
    const link = new SwitchedLink(gateway, journal, () => this.joined.add(id));
    const files = this.#disks.get(id) ?? new UnitFilesInMemory(layout);
    const during = (_: string, context: ToolContext, runProcess: () => Promise<Outcome>) => {
      this.#atWork++;
      const work = context.occasion.event ? this.#runHook(id, layout, context, runProcess) : runProcess();
      return work.finally(() => this.#atWork--);
    };
    const host = {
      layout,
      journal,
      files,
      isLocal: true,
      gateway: boot.gateway,
      operator: link,
      board: new Board(),
      network: new Network(addresses[0]),
      boot: new SimulatedBoot(randomUUID(), layout),
      archives: new Archives(layout.archives, gateway),
      tools: { during } as unknown as ToolServer,
      pipes: new Pipes(mkdtempSync(join(layout.run, 'pipes-'))),
    };
    const agent = new Agent(host, link, new Tasks(new TaskRecords(layout.tasks), link, journal), '0.0.0');
    this.#disks.set(id, files);
    this.#running.set(id, { agent, link });
    await agent.start({ isOnTrial: false });
  }

  async #stop(id: string) {
    const running = this.#running.get(id);
    this.#running.delete(id);
    running?.link.switchOff();
    await running?.agent.stop();
  }

  async #runHook(instance: string, layout: Layout, context: ToolContext, hang: () => Promise<Outcome>) {
    const { id, name } = context.state;
    const [event, unit, folder] = [context.occasion.event!, name.replace('/', '-'), layout.unit(name).charm];
    if (this.hangs(unit, event)) {
      this.hanging.set(unit, context);
      const outcome = await hang().finally(() => this.hanging.delete(unit));
      if (!context.interruption.signal.aborted) return outcome;
    }
    if (this.fails(unit, event)) return { result: 'failed', message: `hook "${event.kind}" failed` };
    const tool: Tool = async (tool, ...args) => {
      const { code, stdout, stderr } = await callTool({ tool, args, folder, readInput: Promise.reject }, context);
      if (code !== 0) throw new Error(stderr);
      return stdout.trim();
    };
    await this.alsoRuns(unit, event, tool);
    const learned = await runHook(event, unit, readFileSync(join(folder, 'version'), 'utf8'), tool);
    this.hooks.push({ id, unit, instance, event, learned, moment: this.moment() });
    return { result: 'succeeded' };
  }
}

/** A link that can be made to dial at once, or never again. */
class SwitchedLink extends Link {
  hasGoal = false;
  #state: 'closed' | 'open' | 'off' = 'closed';
  #handlers: LinkHandlers | undefined;
  #socket: WebSocket | undefined;
  /** The operator has read a report from this link, and so counts the agent as connected. */
  #isHeard = false;

  constructor(
    gateway: GatewayClient,
    journal: Journal,
    private readonly onGoal: () => void,
  ) {
    super(gateway, journal);
    const openLink = gateway.openLink.bind(gateway);
    gateway.openLink = (...args) => (this.#socket = openLink(...args));
  }

  override connect(given: LinkHandlers) {
    const handlers = (this.#handlers ??= given);
    if (this.#state !== 'closed') return;
    this.#state = 'open';
    super.connect({
      ...handlers,
      onGoal: (...args) => {
        this.hasGoal = true;
        this.onGoal();
        handlers.onGoal(...args);
      },
      onClose: () => {
        this.hasGoal = this.#isHeard = false;
        if (this.#state === 'open') this.#state = 'closed';
        handlers.onClose();
      },
    });
  }

  override send(report: Report) {
    super.send(report);
    const socket = this.#socket;
    if (this.hasGoal && !this.#isHeard && socket?.readyState === WebSocket.OPEN)
      socket.once('pong', () => (this.#isHeard = true)).ping();
  }

  get isDialling() {
    return this.#state === 'open' && !this.#isHeard;
  }

  redial() {
    if (this.#handlers) this.connect(this.#handlers);
  }

  switchOff() {
    this.#state = 'off';
    this.#socket?.terminate();
  }
}

/** Each real save waits for the disk, and would hold up every rig in the process. */
class UnitFilesInMemory extends UnitFiles {
  readonly #states = new Map<string, UnitState>();

  constructor(private readonly paths: Layout) {
    super(paths);
  }

  override names() {
    return [...this.#states.keys()];
  }

  override load(name: string) {
    return this.#states.get(name)!;
  }

  override save(state: UnitState) {
    if (!this.#states.has(state.name)) mkdirSync(this.paths.unit(state.name).charm, { recursive: true });
    this.#states.set(state.name, state);
  }

  override discard(state: UnitIdentity) {
    this.#states.delete(state.name);
    return super.discard(state);
  }

  override setAside(state: UnitIdentity) {
    this.#states.delete(state.name);
    super.setAside(state);
  }
}
