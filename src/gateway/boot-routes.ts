import type { IncomingMessage, ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { gzipSync } from 'node:zlib';
import * as z from 'zod';
import type { AgentPrograms } from '../artifacts/agent-programs.js';
import { jujuArch } from '../platform/architecture.js';
import { BOOT_FAILURE_PATH, INSTALL_PATH, PROGRAMS_PATH } from '../protocol/build.js';
import { JOIN_TOKEN_HEADER, MACHINE_HEADER } from '../protocol/link.js';
import { type AgentGate, callingAgent } from './agent-routes.js';
import { Downloads } from './downloads.js';
import { installScript } from './install-script.js';
import { markLoggedIn } from './lobby.js';
import { Refusal, type Route } from './server.js';

const MAX_FAILURE_BYTES = 16 * 1024;

/** An instance whose agent has not joined yet. */
export interface Booting {
  fail(report: string): Promise<void>;
}

export interface BootGate extends Pick<AgentGate, 'identify'> {
  booting(machine: string, joinToken: string): Booting | undefined;
}

const Headers = z.object({ [MACHINE_HEADER]: z.string(), [JOIN_TOKEN_HEADER]: z.string() });

/** What the boot script calls, with its join token. An agent that upgrades itself fetches programs too. */
export function bootRoutes(gate: BootGate, programs: AgentPrograms): Route[] {
  const downloads = new Downloads();
  function caller(request: IncomingMessage): Booting {
    const headers = Headers.safeParse(request.headers).data;
    const booting = headers && gate.booting(headers[MACHINE_HEADER], headers[JOIN_TOKEN_HEADER]);
    if (!booting) throw new Refusal(401, 'no Machine waits for this instance');
    markLoggedIn(request);
    return booting;
  }

  const install: Route = {
    matches: (path) => path.startsWith(INSTALL_PATH),
    async request(request, response) {
      caller(request);
      const arch = jujuArch(request.url?.slice(INSTALL_PATH.length) ?? '');
      const runtime = await programs.runtime(arch);
      if (runtime === undefined)
        throw new Refusal(404, `the operator has no Node for ${arch}; put one at ${arch}/node in its --runtimes-dir`);
      await send(response, [gzipSync(installScript(programs.agent, runtime))]);
    },
  };
  const download: Route = {
    matches: (path) => path.startsWith(PROGRAMS_PATH),
    async request(request, response) {
      if (request.headers.authorization === undefined) caller(request);
      else await callingAgent(gate, request);
      downloads.count(String(request.headers[MACHINE_HEADER]), response);
      const packed = await programs.packed(request.url?.slice(PROGRAMS_PATH.length) ?? '');
      if (!packed) throw new Refusal(404, 'the operator has been upgraded, and no longer has this program');
      await send(response, packed);
    },
  };
  const failure: Route = {
    matches: (path) => path === BOOT_FAILURE_PATH,
    async request(request, response) {
      const booting = caller(request);
      if (request.method !== 'POST') throw new Refusal(405);
      if (!(Number(request.headers['content-length']) <= MAX_FAILURE_BYTES)) throw new Refusal(413);
      await booting.fail(Buffer.concat(await request.toArray()).toString());
      response.writeHead(204).end();
    },
  };
  return [install, download, failure];
}

async function send(response: ServerResponse, packed: Buffer[]): Promise<void> {
  const length = packed.reduce((sum, chunk) => sum + chunk.length, 0);
  await pipeline(packed, response.writeHead(200, { 'content-type': 'application/gzip', 'content-length': length }));
}
