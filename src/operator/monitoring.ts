import { once } from 'node:events';
import { createServer } from 'node:http';
import { collectDefaultMetrics, type Registry } from 'prom-client';
import { type Address, formatAddress } from './address.js';

const DAY_MS = 86_400_000;

type Page = () =>
  Promise<{ code: number; type?: string; text: string }> | { code: number; type?: string; text: string };

export interface Monitoring {
  metrics: Address | undefined;
  health: Address | undefined;
  registry: Registry;
  /** Why this replica should get no connections, if it should not. */
  unready: () => string | undefined;
}

/** Serves the metrics and the probes over plain HTTP until the process ends. The two may share an address. */
export async function serveMonitoring({ metrics, health, registry, unready }: Monitoring): Promise<void> {
  if (metrics) addProcessMetrics(registry);
  const pages: [Address | undefined, string, Page][] = [
    [metrics, '/metrics', async () => ({ code: 200, type: registry.contentType, text: await registry.metrics() })],
    [health, '/healthz', () => ({ code: 200, text: 'ok\n' })],
    [health, '/readyz', () => ({ code: unready() === undefined ? 200 : 503, text: `${unready() ?? 'ok'}\n` })],
  ];
  const sites = new Map<string, Map<string, Page>>();
  for (const [address, path, page] of pages) {
    if (!address) continue;
    const site = sites.get(formatAddress(address)) ?? (await openSite(address));
    sites.set(formatAddress(address), site.set(path, page));
  }
}

/** Without the percentiles of the event loop's delay, whose sampling would wake the process a hundred times a second. */
function addProcessMetrics(registry: Registry): void {
  collectDefaultMetrics({ register: registry, eventLoopMonitoringPrecision: DAY_MS });
  for (const { name } of registry.getMetricsAsArray())
    if (/^nodejs_eventloop_lag_\w+_seconds$/.test(name)) registry.removeSingleMetric(name);
}

async function openSite(address: Address): Promise<Map<string, Page>> {
  const site = new Map<string, Page>();
  const server = createServer(({ url = '' }, response) => {
    const page = site.get(url.split('?')[0] ?? '') ?? (() => ({ code: 404, text: 'not found\n' }));
    void Promise.resolve<Awaited<ReturnType<Page>>>(page()).then(
      ({ code, type = 'text/plain; charset=utf-8', text }) =>
        response.writeHead(code, { 'content-type': type }).end(text),
      ({ message }: Error) => response.writeHead(500).end(`${message}\n`),
    );
  });
  // A scraper that keeps its connection must not keep the process.
  server.on('connection', (socket) => socket.unref());
  await once(server.listen(address).unref(), 'listening');
  return site;
}
