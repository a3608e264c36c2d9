import { WebSocketServer } from 'ws';
import { type Contact, LINK_PATH, MACHINE_HEADER } from '../protocol/link.js';
import type { ToAgent } from '../protocol/messages.js';
import { splitKey } from '../kube/objects.js';
import { Refusal, type Route } from './server.js';

/**
 * Tells the agents of a model that has moved where it is served now. The caller is not checked, since its records
 * are the other shard's to read, and all that it learns is in ConfigMaps that any user of the cluster may read.
 */
export function referralRoute(elsewhere: (namespace: string) => Promise<Contact | undefined>): Route {
  const sockets = new WebSocketServer({ noServer: true, clientTracking: false, maxPayload: 1024 });
  const notHere = new Refusal(503, 'this gateway does not serve that model at present');
  return {
    matches: () => true,
    request: () => Promise.reject(notHere),
    async upgrade(request, socket, head) {
      const { namespace } = splitKey(String(request.headers[MACHINE_HEADER]));
      const contact = request.url === LINK_PATH && (await elsewhere(namespace));
      if (!contact) throw notHere;
      sockets.handleUpgrade(request, socket, head, (webSocket) => {
        webSocket.on('error', () => webSocket.terminate());
        webSocket.send(JSON.stringify({ type: 'contact', contact } satisfies ToAgent));
        webSocket.close();
      });
    },
  };
}
