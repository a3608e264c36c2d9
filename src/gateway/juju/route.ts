import { type WebSocket, WebSocketServer } from 'ws';
import { markLoggedIn } from '../lobby.js';
import { Refusal, type Route } from '../server.js';
import type { Services } from '../services.js';
import { failure, Request, RpcError, success } from './rpc.js';
import { isDenial, Session } from './session.js';

const PATH = /^(?:\/model\/([\w-]{1,64}))?\/api$/;
const MAX_REQUEST_BYTES = 64 * 1024;
const MAX_OPEN_REQUESTS = 256;
/** Room for the snapshot of a large model, and a status or two beside it. */
const MAX_UNSENT_BYTES = 16 * 1024 * 1024;
const LOGIN_MS = 30_000;
/** Makes a peer that has vanished show as a broken connection. */
const PING_MS = 30_000;
const POLICY_VIOLATION = 1008;
const MAX_REASON_LENGTH = 120;

export function modelUuidIn(path: string): string | undefined {
  return PATH.exec(path)?.[1];
}

/** Juju's RPC over WebSocket, as far as its clients need it to watch a model. */
export function jujuRoute(services: Services): Route {
  const sockets = new WebSocketServer({ noServer: true, clientTracking: false, maxPayload: MAX_REQUEST_BYTES });
  return {
    matches: (path) => PATH.test(path),
    async upgrade(request, socket, head) {
      const modelUuid = modelUuidIn(request.url?.split('?')[0] ?? '');
      sockets.handleUpgrade(request, socket, head, (webSocket) =>
        converse(services, webSocket, modelUuid, () => markLoggedIn(request)),
      );
    },
  };
}

function converse(services: Services, socket: WebSocket, modelUuid: string | undefined, onLogin: () => void): void {
  const ended = new AbortController();
  const hangUp = (reason: string): void => {
    socket.close(POLICY_VIOLATION, reason.replace(/[^ -~]/g, '?').slice(0, MAX_REASON_LENGTH));
    ended.abort();
  };
  const session = new Session(services, { modelUuid, ended: ended.signal, hangUp });
  const loginTimer = setTimeout(() => session.isLoggedIn || hangUp('no login in time'), LOGIN_MS);
  const pinger = setInterval(() => socket.ping(), PING_MS);
  socket.on('error', () => socket.terminate());
  socket.on('close', () => {
    clearTimeout(loginTimer);
    clearInterval(pinger);
    ended.abort();
  });

  let open = 0;
  socket.on('message', (data: Buffer) => {
    if (ended.signal.aborted) return;
    const request = parse(data);
    if (!request) return hangUp('that is not a Juju RPC request');
    if (socket.bufferedAmount > MAX_UNSENT_BYTES || ++open > MAX_OPEN_REQUESTS)
      return hangUp('too many unread replies');
    services.log.debug({ call: `${request.type}.${request.request}` }, 'Juju call');
    void replyTo(services, session, request, ended.signal).then((reply) => {
      open--;
      if (session.isLoggedIn) onLogin();
      if (socket.bufferedAmount > MAX_UNSENT_BYTES) hangUp('too many unread replies');
      else socket.send(reply);
    });
  });
}

async function replyTo({ log }: Services, session: Session, request: Request, ended: AbortSignal): Promise<string> {
  const id = request['request-id'];
  try {
    return success(id, await session.call(request));
  } catch (error) {
    if (error instanceof RpcError) return failure(id, error);
    if (error instanceof Refusal)
      return failure(id, new RpcError(error.message, isDenial(error) ? 'unauthorized access' : 'try again'));
    if (!ended.aborted) log.error({ err: error }, 'gateway error');
    return failure(id, new RpcError('the operator cannot answer now; its log says why', 'try again'));
  }
}

function parse(data: Buffer): Request | undefined {
  try {
    return Request.parse(JSON.parse(data.toString()));
  } catch {
    return undefined;
  }
}
