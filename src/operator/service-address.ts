import type { Logger } from 'pino';
import * as z from 'zod';
import type { Client } from '../kube/client.js';
import { pause, systemClock } from '../kube/clock.js';
import { messageOf } from '../kube/errors.js';
import { builtInKind, ObjectMeta } from '../kube/objects.js';
import type { Address } from './address.js';

const POLL_MS = 1000;

const Ingress = z.object({ ip: z.string().optional(), hostname: z.string().optional() });
const Service = z.object({
  metadata: ObjectMeta,
  spec: z.object({ ports: z.array(z.object({ port: z.int() })).default([]) }),
  status: z.object({ loadBalancer: z.object({ ingress: z.array(Ingress).default([]) }).prefault({}) }).prefault({}),
});
const serviceKind = builtInKind('v1', 'Service', 'services', Service);

interface ServiceName {
  namespace: string;
  name: string;
}

/** Waits until a LoadBalancer Service has been given an address. Nothing, if `stop` aborts first. */
export async function awaitServiceAddress(
  client: Client,
  service: ServiceName,
  log: Logger,
  stop: AbortSignal,
): Promise<Address | undefined> {
  for (let told = ''; !stop.aborted; await pause(systemClock, POLL_MS, stop)) {
    try {
      return await readAddress(client, service);
    } catch (error) {
      if (!stop.aborted && told !== messageOf(error))
        log.warn(`waiting for the gateway's address: ${messageOf(error)}`);
      told = messageOf(error);
    }
  }
  return undefined;
}

async function readAddress(client: Client, service: ServiceName): Promise<Address> {
  const { spec, status } = await client.get(serviceKind, service);
  const [ingress] = status.loadBalancer.ingress;
  // Where a load balancer has a name, its IPs may change.
  const host = ingress?.hostname || ingress?.ip;
  const port = spec.ports[0]?.port;
  if (host && port) return { host, port };
  throw new Error(
    `the Service ${service.name} has no address yet; if this cluster has no load balancers, give --advertise-address (gateway.address in the chart)`,
  );
}
