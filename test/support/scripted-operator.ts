import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { type WebSocket, WebSocketServer } from 'ws';
import { normalizeFiles, packFiles } from '../../src/charm/pack.js';
import { createAuthority, issueServerCertificate } from '../../src/gateway/certificates.js';
import { AGENT_FILE } from '../../src/operator/package-files.js';
import type { BoardUpdate } from '../../src/protocol/board.js';
import { type Commit, EMPTY_SHARED } from '../../src/protocol/data.js';
import type { Goal, UnitGoal } from '../../src/protocol/goal.js';
import { GATEWAY_SERVER_NAME } from '../../src/protocol/link.js';
import { ToOperator } from '../../src/protocol/messages.js';
import type { Report } from '../../src/protocol/report.js';
import type { Request, TaskResult } from '../../src/protocol/requests.js';
import { LocalHost } from '../../src/providers/local/host.js';
import type { Launch } from '../../src/providers/provider.js';
import { MACHINE, release } from './goals.js';
import { run } from './run.js';
import { scratchFolder } from './scratch.js';

/** A real agent with the unit web/0, and an operator that a test controls, so that it can be slow or go away. */
export class ScriptedOperator {
  readonly folder = scratchFolder();
  readonly host = new LocalHost({ folder: this.folder, agentFile: AGENT_FILE });
  readonly unit: UnitGoal = {
    ...{ id: 'me', name: 'web/0', admitted: true, dying: false, paused: false, holdCharm: false },
    ...{ applicationDying: false, relations: [], storedSequence: 0, secretRevisions: {}, revisionsInUse: {} },
  };
  readonly goal: Goal = {
    ...{ machine: MACHINE, units: [this.unit], releases: {}, tasks: [], dropped: [] },
    leadership: { web: { leader: 'me', term: 1, shared: EMPTY_SHARED } },
  };
  readonly topics = new Map<string, BoardUpdate['entries']>();
  readonly results = new Map<string, TaskResult>();
  readonly replies: Partial<Record<Request['ask'], object>> = { lease: { granted: true } };
  stores = true;
  /** How many more downloads are refused. */
  refusals = 0;
  #archive?: Buffer;
  commit?: Commit;
  #report?: Report;
  #socket?: WebSocket;
  #serial = 0;
  goAway = () => {};

  /** Every download is the charm's archive. */
  async setCharm(files: Record<string, string>, fields: Parameters<typeof release>[0] = {}) {
    this.#archive = await buffer(packFiles(normalizeFiles(files)));
    const sha256 = createHash('sha256').update(this.#archive).digest('hex');
    const resources = { payload: { sha256, filename: 'payload.zip' } };
    this.goal.releases.web = release({ archiveSha256: sha256, resources, ...fields });
  }

  async start(...charm: Parameters<ScriptedOperator['setCharm']>) {
    await this.setCharm(...charm);
    const authority = await createAuthority('test', new Date());
    const { certificate: cert, key } = await issueServerCertificate(authority, [GATEWAY_SERVER_NAME], new Date());
    const server = createServer({ cert, key }, (_, response) =>
      this.refusals-- > 0 ? response.writeHead(503).end() : response.end(this.#archive),
    );
    new WebSocketServer({ server }).on('connection', (socket) => this.#accept(socket));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    this.goAway = () => (server.close(), this.#socket?.terminate());
    onTestFinished(() => (this.goAway(), this.host.remove('local-a')));
    const gateway = `127.0.0.1:${(server.address() as AddressInfo).port}`;
    const agentConfig = JSON.stringify({
      gateway,
      caCertificate: authority.certificate,
      machine: 'a/b',
      joinToken: '',
    });
    const launch = { key: 'a', machine: 'b', agentConfig } as Launch;
    await this.host.start(this.host.create('local-a', { namespace: 'a', cloud: 'c' }, launch, ''));
  }

  /** Only once it has caught up with all that was sent. */
  get report() {
    return this.#report?.serial === this.#serial ? this.#report : undefined;
  }

  publish() {
    const send = (message: object) => this.#socket?.send(JSON.stringify({ ...message, serial: ++this.#serial }));
    for (const [topic, entries] of this.topics) send({ type: 'board', update: { topic, whole: true, entries } });
    send({ type: 'goal', goal: this.goal });
  }

  read(name: string) {
    const file = join(this.folder, name);
    return existsSync(file) ? readFileSync(file, 'utf8') : '';
  }

  exec(command: string) {
    return run(join(this.folder, 'instances/local-a/juju/tools/billet/juju-exec'), ['web/0', command], { env: {} });
  }

  #accept(socket: WebSocket) {
    [this.#socket, this.#serial, this.#report] = [socket, 0, undefined];
    socket.on('error', () => {});
    socket.on('message', (data) => {
      socket.ping();
      const message = ToOperator.parse(JSON.parse(String(data)));
      if (message.type === 'report') this.#report = message.report;
      if (message.type !== 'request') return;
      const { id, request } = message;
      if (request.ask === 'task-result') this.results.set(request.taskId, request.result);
      if (request.ask === 'commit' && this.stores) {
        [this.commit, this.unit.storedSequence] = [request.commit, request.commit.sequence];
        this.publish();
      }
      const error = request.ask === 'commit' && !this.stores ? 'not now' : undefined;
      socket.send(JSON.stringify({ type: 'reply', id, reply: this.replies[request.ask] ?? {}, error }));
    });
    this.publish();
  }
}
