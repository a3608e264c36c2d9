import type { WebSocket } from 'ws';
import { type Installed, TRIAL_SECONDS, type Upgrade } from '../protocol/build.js';
import type { Page, Question } from '../protocol/history.js';
import { type Contact, MISSED_PINGS, PING_MS } from '../protocol/link.js';
import type { LxdAnswer, LxdCall } from '../protocol/lxd.js';
import type { ToOperator } from '../protocol/messages.js';
import type { Report } from '../protocol/report.js';
import type { Request } from '../protocol/requests.js';
import { Board } from './board.js';
import { type Briefing, Downlink } from './downlink.js';
import { LxdCalls, NOT_CONNECTED } from './lxd-calls.js';
import { Outbox } from './outbox.js';
import { Questions, Unanswered } from './questions.js';
import { Allowance, countValues, readMessage } from './uplink.js';

/** An agent whose link closed has this long to come back before it counts as down. */
const RECONNECT_GRACE_MS = 8000;
/** One that has left to upgrade may take a whole trial, and then has to start again as it was. */
const UPGRADE_GRACE_MS = (TRIAL_SECONDS + 30) * 1000;
/** After the operator starts, every agent has to dial again, and a fleet takes a while. */
export const STARTUP_GRACE_MS = 30_000;

export interface Timers {
  elapsed(): number;
  after(ms: number, action: () => void): () => void;
}

/** Which agent: a Machine, and the key of the instance that it runs on. */
export interface AgentId {
  machine: string;
  instanceKey: string;
}

export interface AgentView {
  /** `expected`: it has no working link, and its grace period has not run out. */
  presence: 'connected' | 'expected' | 'down';
  /** When `expected` turns into `down`. */
  graceLeftMs?: number;
  /** The last one, which outlives the link. */
  report?: Report;
  reportAgeMs: number;
  /** The report takes into account all that the agent has been sent. */
  caughtUp?: boolean;
  /** What it last said of its build, which outlives the link. */
  installed?: Installed | undefined;
  /** The id of the upgrade that its link has carried, or ''. Absent while no link has said what is installed. */
  offered?: string | undefined;
  /** The size of its goal, while that is too large for its link. */
  withheldGoalBytes?: number | undefined;
}

export interface LinkEvent {
  machine: string;
  /** `opened`: it needs its goal. `connected`: it has reported, after a time with no link. */
  type: 'opened' | 'introduced' | 'connected' | 'reported' | 'closed';
  error?: Error;
}

interface Entry {
  instanceKey: string;
  socket?: WebSocket | undefined;
  questions?: Questions;
  lxd?: LxdCalls;
  /** It outlives a link, so that dialling again gains nothing. */
  allowance: Allowance;
  connected: boolean;
  missedPings: number;
  graceUntil: number;
  downlink?: Downlink;
  report?: Report | undefined;
  reportedAt: number;
  installed?: Installed;
  /** `installed` came over the present link. */
  isIntroduced?: boolean;
}

/** The live connections to agents. Presence is kept here alone, so it costs no writes. */
export class Links {
  readonly board = new Board();
  #answer: (agent: AgentId, request: Request) => Promise<unknown> = () => Promise.reject(new Error('not serving yet'));
  readonly #entries = new Map<string, Entry>();
  readonly #listeners: ((event: LinkEvent) => void)[] = [];
  #startupGraceUntil = Infinity;
  #cancelPing = (): void => {};

  constructor(
    private readonly timers: Timers,
    private readonly contact: Contact,
    /** Once it has aborted, agents are told nothing more. */
    private readonly term: AbortSignal,
  ) {}

  get connectedCount(): number {
    return [...this.#entries.values()].filter(({ connected }) => connected).length;
  }

  /** How much longer agents from before the start are waited for. Negative once that is over. */
  get startupGraceLeftMs(): number {
    return this.#startupGraceUntil - this.timers.elapsed();
  }

  /** Called once the gateway listens. */
  start(): void {
    this.#startupGraceUntil = this.timers.elapsed() + STARTUP_GRACE_MS;
    this.#pingSoon();
  }

  stop(): void {
    this.#cancelPing();
    for (const machine of this.#entries.keys()) this.forget(machine);
  }

  onEvent(listener: (event: LinkEvent) => void): void {
    this.#listeners.push(listener);
  }

  onRequest(answer: (agent: AgentId, request: Request) => Promise<unknown>): void {
    this.#answer = answer;
  }

  /** Starts the grace period of an agent that is about to connect for the first time. Its host is still booting. */
  expect(agent: AgentId): void {
    this.#entryFor(agent).graceUntil = this.timers.elapsed() + STARTUP_GRACE_MS;
  }

  attach(agent: AgentId, socket: WebSocket): void {
    if (this.term.aborted) return socket.terminate();
    const { machine } = agent;
    if (!this.#entries.has(machine)) this.#prolongStartup();
    const entry = this.#entryFor(agent);
    const replaced = entry.socket;
    const questions = new Questions(socket, this.timers);
    const lxd = new LxdCalls(socket);
    const downlink = new Downlink(new Outbox(socket, this.term), this.board);
    downlink.announce(this.contact);
    // A report that came over the link being replaced says nothing of what this one has carried.
    if (entry.report) entry.report = { ...entry.report, serial: -1 };
    Object.assign(entry, { socket, questions, lxd, downlink, missedPings: 0, isIntroduced: false });
    replaced?.terminate();
    socket.on('pong', () => (entry.missedPings = 0));
    socket.on('error', (error) => this.#close(machine, entry, socket, RECONNECT_GRACE_MS, error));
    socket.on('close', () => this.#close(machine, entry, socket, RECONNECT_GRACE_MS));
    socket.on('close', () => [questions, lxd, downlink].forEach((each) => each.close()));
    socket.on('message', (data: Buffer) => {
      if (entry.socket !== socket) return;
      const values = countValues(data);
      this.#charge(entry, data.length, values);
      try {
        this.#take(agent, entry, readMessage(data, values), data.length);
      } catch (error) {
        this.#close(machine, entry, socket, RECONNECT_GRACE_MS, error as Error);
      }
    });
    this.#charge(entry, 0);
    this.#emit({ machine, type: 'opened' });
  }

  view({ machine, instanceKey }: AgentId): AgentView {
    const found = this.#entries.get(machine);
    const entry = found?.instanceKey === instanceKey ? found : undefined;
    const now = this.timers.elapsed();
    const last = {
      report: entry?.report,
      reportAgeMs: now - (entry?.reportedAt ?? now),
      installed: entry?.installed,
      offered: entry?.socket && entry.isIntroduced ? entry.downlink?.offered : undefined,
      withheldGoalBytes: entry?.socket && entry.downlink?.withheldGoalBytes,
    };
    if (entry?.connected)
      return { presence: 'connected', caughtUp: entry.report?.serial === entry.downlink?.serial, ...last };
    const graceLeftMs = (entry?.graceUntil ?? this.#startupGraceUntil) - now;
    return graceLeftMs > 0 ? { presence: 'expected', graceLeftMs, ...last } : { presence: 'down', ...last };
  }

  /** Sends the goal if the agent has a link that has not carried this very goal. */
  send({ machine, instanceKey }: AgentId, briefing: () => Briefing): void {
    const entry = this.#entries.get(machine);
    if (entry?.socket && entry.instanceKey === instanceKey) entry.downlink?.brief(briefing());
  }

  offer({ machine, instanceKey }: AgentId, upgrade: Upgrade): void {
    const entry = this.#entries.get(machine);
    if (entry?.socket && entry.instanceKey === instanceKey) entry.downlink?.offer(upgrade);
  }

  /** Rejects with `Unanswered` if the agent is away, busy or late. */
  async ask(machine: string, question: Question, signal: AbortSignal): Promise<Page> {
    const entry = this.#entries.get(machine);
    if (!entry?.socket || !entry.questions) throw new Unanswered('its agent is not connected');
    return entry.questions.ask(question, signal);
  }

  /** Has the agent pass a call on to its machine's LXD. */
  async callLxd({ machine, instanceKey }: AgentId, call: LxdCall, signal: AbortSignal): Promise<LxdAnswer> {
    const entry = this.#entries.get(machine);
    return entry?.socket && entry.lxd && entry.instanceKey === instanceKey
      ? entry.lxd.send(call, signal)
      : NOT_CONNECTED;
  }

  /** Cuts off a machine's agent, and drops what it said. */
  forget(machine: string): void {
    const entry = this.#entries.get(machine);
    this.#entries.delete(machine);
    const socket = entry?.socket;
    if (entry) entry.socket = undefined;
    socket?.terminate();
  }

  #take(agent: AgentId, entry: Entry, message: ToOperator, bytes: number): void {
    const { machine } = agent;
    entry.missedPings = 0;
    switch (message.type) {
      case 'answer':
        return entry.questions?.take(message, bytes);
      case 'lxd':
        return entry.lxd?.take(message);
      case 'request':
        return void entry.downlink
          ?.reply(message, () => this.#answer(agent, message.request))
          .then((length) => this.#charge(entry, length));
      case 'installed':
        Object.assign(entry, { installed: message.installed, isIntroduced: true });
        return this.#emit({ machine, type: 'introduced' });
      case 'report': {
        const type = entry.connected ? 'reported' : 'connected';
        Object.assign(entry, { report: message.report, connected: true, reportedAt: this.timers.elapsed() });
        return this.#emit({ machine, type });
      }
    }
  }

  /** An agent that has used up its allowance is not read for a while, so its flood waits on its own machine. */
  #charge({ allowance, socket }: Entry, bytes: number, values?: number): void {
    allowance.spend(this.timers.elapsed(), bytes, values);
    if (!socket || socket.isPaused || allowance.restMs(this.timers.elapsed()) === 0) return;
    const rest = (): void => {
      const restMs = allowance.restMs(this.timers.elapsed());
      if (restMs > 0 && socket.readyState === socket.OPEN) this.timers.after(restMs, rest);
      else socket.resume();
    };
    socket.pause();
    rest();
  }

  /** While agents from before the start are still coming back, the rest may only be waiting for their turn. */
  #prolongStartup(): void {
    const now = this.timers.elapsed();
    if (now < this.#startupGraceUntil)
      this.#startupGraceUntil = Math.max(this.#startupGraceUntil, now + RECONNECT_GRACE_MS);
  }

  #entryFor({ machine, instanceKey }: AgentId): Entry {
    const existing = this.#entries.get(machine);
    if (existing?.instanceKey === instanceKey) return existing;
    this.forget(machine);
    const graceUntil = Math.max(this.timers.elapsed() + RECONNECT_GRACE_MS, this.#startupGraceUntil);
    const entry = {
      instanceKey,
      connected: false,
      missedPings: 0,
      graceUntil,
      reportedAt: 0,
      allowance: new Allowance(),
    };
    this.#entries.set(machine, entry);
    return entry;
  }

  #close(machine: string, entry: Entry, socket: WebSocket, graceMs: number, error?: Error): void {
    if (entry.socket !== socket) return;
    if (entry.connected)
      entry.graceUntil = this.timers.elapsed() + (entry.installed?.restarting ? UPGRADE_GRACE_MS : graceMs);
    Object.assign(entry, { socket: undefined, connected: false });
    socket.terminate();
    this.#emit({ machine, type: 'closed', error });
  }

  /** Silence is counted in pings, not in time, so that an operator that was frozen does not blame its agents. */
  #pingSoon(): void {
    this.#cancelPing = this.timers.after(PING_MS, () => {
      for (const [machine, entry] of this.#entries) {
        if (!entry.socket) continue;
        if (entry.missedPings++ < MISSED_PINGS) entry.socket.ping();
        else this.#close(machine, entry, entry.socket, 0, new Error('the agent fell silent'));
      }
      this.#pingSoon();
    });
  }

  #emit(event: LinkEvent): void {
    for (const listener of this.#listeners) listener(event);
  }
}
