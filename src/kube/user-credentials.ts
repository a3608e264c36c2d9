import type { RequestOptions } from 'node:https';
import type { ConnectionOptions } from './connection.js';

export type UserCredentials = Pick<RequestOptions, 'cert' | 'key' | 'headers'>;

/** What the kubeconfig's user shows the API server, for a server that knows people as the cluster does. */
export async function userCredentials({ kubeconfig, context }: ConnectionOptions): Promise<UserCredentials> {
  const { KubeConfig } = await import('@kubernetes/client-node/dist/config.js');
  const config = new KubeConfig();
  if (kubeconfig === undefined) config.loadFromDefault();
  else config.loadFromFile(kubeconfig);
  if (context !== undefined) config.setCurrentContext(context);
  const options: RequestOptions = {};
  await config.applyToHTTPSOptions(options);
  return { cert: options.cert, key: options.key, headers: options.headers };
}
