import { spawn } from 'node:child_process';
import { randomInt, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { AGENT_NODE_FLAGS } from '../../api/names.js';
import { saveFile } from '../../platform/save-file.js';
import type { Instance, Launch, Owner } from '../provider.js';
import { asExecutable, INIT_SCRIPT } from './boot-script.js';
import { endProcesses, hasFirstProcess, INSTANCE_VARIABLE, livePid } from './processes.js';

const STOP_GRACE_MS = 2000;
const TAIL_BYTES = 2048;
const ID = /^local-[a-z0-9]+$/;

const Label = z.object({
  id: z.string(),
  key: z.string(),
  owner: z.object({ namespace: z.string(), cloud: z.string() }),
  machine: z.string(),
  address: z.string(),
  note: z.string(),
});
export type Label = z.infer<typeof Label>;

export interface LocalHostOptions {
  folder: string;
  /** The bundled agent. */
  agentFile: string;
}

/** The instances under one `--local-dir`, of every model. Each is a folder and a process group. */
export class LocalHost {
  readonly folder: string;
  /** Random, and kept in the folder, so that it moves with the instances. */
  readonly account: string;
  readonly #agentFile: string;
  readonly #labels = new Map<string, Label>();

  constructor({ folder, agentFile }: LocalHostOptions) {
    fs.mkdirSync(join(folder, 'instances'), { recursive: true, mode: 0o700 });
    this.folder = fs.realpathSync(folder);
    this.#agentFile = agentFile;
    const accountFile = join(folder, 'account');
    if (!fs.existsSync(accountFile)) saveFile(accountFile, randomUUID());
    this.account = fs.readFileSync(accountFile, 'utf8').trim();
  }

  labels(): Label[] {
    fs.mkdirSync(this.#path(''), { recursive: true, mode: 0o700 });
    return fs.readdirSync(this.#path('')).flatMap((id) => this.label(id) ?? []);
  }

  label(id: string): Label | undefined {
    const file = this.#path(id, 'instance.json');
    if (!ID.test(id) || !fs.statSync(file, { throwIfNoEntry: false })) {
      this.#labels.delete(id);
      return undefined;
    }
    const label = this.#labels.get(id) ?? Label.parse(JSON.parse(fs.readFileSync(file, 'utf8')));
    this.#labels.set(id, label);
    return label;
  }

  /** Its label is missing, but its folder or its process is still there. */
  hasRemains(id: string): boolean {
    return ID.test(id) && !this.label(id) && (fs.existsSync(this.#path(id)) || hasFirstProcess(this.#path(id)));
  }

  /** Synchronous, so that no other create can come between a check of the limit and this. */
  create(id: string, owner: Owner, { key, machine, bootScript, agentConfig }: Launch, note: string): Label {
    const label = { id, key, owner, machine, address: this.#freeAddress(), note };
    const draft = join(this.folder, 'drafts', id);
    fs.mkdirSync(join(draft, 'juju'), { recursive: true, mode: 0o700 });
    fs.writeFileSync(join(draft, 'instance.json'), JSON.stringify(label));
    fs.writeFileSync(join(draft, 'juju', 'boot.json'), agentConfig, { mode: 0o600 });
    if (bootScript) fs.writeFileSync(join(draft, 'boot-script'), asExecutable(bootScript), { mode: 0o700 });
    fs.renameSync(draft, this.#path(id));
    return label;
  }

  /** Starts an instance that has never been started, and leaves any other alone. */
  async start({ id, address }: Label): Promise<void> {
    const folder = this.#path(id);
    if (fs.existsSync(join(folder, 'pid'))) return;
    const places = ['--data-dir', join(folder, 'juju'), '--installed-in', join(folder, 'billet')];
    const agent = [process.execPath, ...AGENT_NODE_FLAGS, this.#install(join(folder, 'billet')), ...places];
    const identity = ['--address', address, '--boot-id', randomUUID()];
    const output = fs.openSync(join(folder, 'console.log'), 'w');
    // Nothing else of the operator's environment: it may hold credentials.
    const env = { PATH: process.env.PATH, HOME: folder, LANG: 'C.UTF-8', [INSTANCE_VARIABLE]: folder };
    const child = spawn('/bin/sh', ['-c', INIT_SCRIPT, 'init', ...agent, ...identity], {
      cwd: folder,
      env,
      detached: true,
      stdio: ['ignore', output, output],
    });
    fs.closeSync(output);
    child.unref();
    await once(child, 'spawn');
    while (child.exitCode === null && child.signalCode === null && livePid(folder) === undefined) await sleep(2);
  }

  async stop({ id }: Label): Promise<void> {
    await endProcesses(this.#path(id), STOP_GRACE_MS);
  }

  async restart(label: Label): Promise<void> {
    await this.stop(label);
    for (const file of ['pid', 'boot.failed', 'billet'])
      fs.rmSync(this.#path(label.id, file), { force: true, recursive: true });
    await this.start(label);
  }

  /** The agent's `boot.json`. It is read when the instance starts. */
  agentConfigFile({ id }: Label): string {
    return this.#path(id, 'juju', 'boot.json');
  }

  async remove(id: string): Promise<void> {
    if (!ID.test(id)) return;
    await endProcesses(this.#path(id), 0);
    // The label goes last, so that a removal that is cut short is finished later.
    const entries = fs.existsSync(this.#path(id)) ? fs.readdirSync(this.#path(id)) : [];
    for (const entry of [...entries.filter((each) => each !== 'instance.json'), '']) {
      await fs.promises.rm(this.#path(id, entry), { recursive: true, force: true, maxRetries: 3 });
    }
    this.#labels.delete(id);
  }

  inspect({ id, note }: Label): Pick<Instance, 'state' | 'message'> {
    if (livePid(this.#path(id)) !== undefined) return { state: 'running', message: note };
    const exitCode = this.#tail(id, 'boot.failed');
    const withOutput = (text: string, file: string): string => [text, this.#tail(id, file)].filter(Boolean).join(': ');
    return exitCode === ''
      ? { state: 'stopped', message: withOutput('its process has ended', 'console.log') }
      : { state: 'failed', message: withOutput(`the boot script failed with exit code ${exitCode}`, 'boot.stderr') };
  }

  /** A copy, which the agent can fall back to after billet itself has been replaced. */
  #install(folder: string): string {
    const file = join(folder, 'agents', 'first.cjs');
    fs.mkdirSync(join(folder, 'agents'), { recursive: true });
    if (!fs.existsSync(file)) saveFile(file, fs.readFileSync(this.#agentFile, 'utf8'), { flush: false });
    return file;
  }

  #tail(id: string, name: string): string {
    const size = fs.statSync(this.#path(id, name), { throwIfNoEntry: false })?.size ?? 0;
    if (size === 0) return '';
    const tail = Buffer.alloc(Math.min(size, TAIL_BYTES));
    const file = fs.openSync(this.#path(id, name), 'r');
    fs.readSync(file, tail, { position: size - tail.length });
    fs.closeSync(file);
    // Half a line could hold half a secret, which nothing would recognise.
    return (size > TAIL_BYTES ? tail.toString().replace(/^\S*/, '…') : tail.toString()).trim();
  }

  #freeAddress(): string {
    const taken = new Set(this.labels().map(({ address }) => address));
    for (;;) {
      const address = `127.${randomInt(1, 255)}.${randomInt(0, 256)}.${randomInt(1, 255)}`;
      if (!taken.has(address)) return address;
    }
  }

  #path(id: string, ...rest: string[]): string {
    return join(this.folder, 'instances', id, ...rest);
  }
}
