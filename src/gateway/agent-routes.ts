import { open } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { WebSocketServer } from 'ws';
import * as z from 'zod';
import type { AgentId, Links } from '../links/links.js';
import {
  CHARMS_PATH,
  JOIN_TOKEN_HEADER,
  LINK_PATH,
  MACHINE_HEADER,
  MAX_AGENT_MESSAGE_BYTES,
} from '../protocol/link.js';
import { Downloads } from './downloads.js';
import { markLoggedIn } from './lobby.js';
import { Refusal, type Route } from './server.js';

export interface AgentGate {
  /** Who has this key. Given the join token of an instance that has no key yet, it stores this one. */
  identify(machine: string, key: string, joinToken: string | undefined): Promise<AgentId | undefined>;
  /** The file of a charm archive, if a unit on this agent's machine is meant to run it. */
  archiveFor(agent: AgentId, sha256: string): string | undefined;
}

const Headers = z.object({
  authorization: z.string().regex(/^Bearer [0-9a-f]{64}$/),
  [MACHINE_HEADER]: z.string(),
  [JOIN_TOKEN_HEADER]: z.string().optional(),
});

export async function callingAgent(gate: Pick<AgentGate, 'identify'>, request: IncomingMessage): Promise<AgentId> {
  const headers = Headers.safeParse(request.headers).data;
  const key = headers?.authorization.slice('Bearer '.length) ?? '';
  const agent = headers && (await gate.identify(headers[MACHINE_HEADER], key, headers[JOIN_TOKEN_HEADER]));
  if (!agent) throw new Refusal(401);
  markLoggedIn(request);
  return agent;
}

/** What agents call: the link, and charm downloads. A caller is only ever the machine whose key it has. */
export function agentRoutes(gate: AgentGate, links: Links): Route[] {
  const sockets = new WebSocketServer({ noServer: true, clientTracking: false, maxPayload: MAX_AGENT_MESSAGE_BYTES });
  const downloads = new Downloads();

  const link: Route = {
    matches: (path) => path === LINK_PATH,
    async upgrade(request, socket, head) {
      const agent = await callingAgent(gate, request);
      sockets.handleUpgrade(request, socket, head, (webSocket) => links.attach(agent, webSocket));
    },
  };
  const charms: Route = {
    matches: (path) => path.startsWith(CHARMS_PATH),
    async request(request, response) {
      const agent = await callingAgent(gate, request);
      downloads.count(agent.machine, response);
      const path = gate.archiveFor(agent, request.url?.slice(CHARMS_PATH.length) ?? '');
      if (path === undefined) throw new Refusal(404);
      // A pipeline to a caller that has gone leaves the file open, and Node ends a process that drops an open one.
      await using file = await open(path);
      await pipeline(file.createReadStream(), response.writeHead(200, { 'content-type': 'application/zip' }));
    },
  };
  return [link, charms];
}
