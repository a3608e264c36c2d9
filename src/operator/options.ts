import type { Logger } from 'pino';
import type { AgentPrograms } from '../artifacts/agent-programs.js';
import type { Metrics } from '../controllers/metrics.js';
import type { World } from '../controllers/world.js';
import type { Clock } from '../kube/clock.js';
import type { Connection } from '../kube/connection.js';
import type { ProviderFactory } from '../providers/factory.js';
import type { Address } from './address.js';

export interface OperatorOptions {
  connection: Connection;
  listen: Address;
  /** Where agents dial; the listening address if absent. */
  advertise?: Address | undefined;
  /** Where other replicas reach `listen`. Without it, this one listens only while it leads. */
  peer?: Address | undefined;
  systemNamespace: string;
  /** The namespaces to serve, by name or by label; all of them with neither. */
  namespaces?: string[] | undefined;
  namespaceSelector?: string | undefined;
  leaderElect: boolean;
  leaseMs?: number | undefined;
  /** How long each of the gateway's certificates lasts. */
  certificateMs?: number | undefined;
  /** CIDRs that models may make the operator dial, beside public addresses. */
  allowNetworks: string[];
  /** By default, `BILLET_CHARMHUB_URL`, and then the public Charmhub. */
  charmhubUrl?: string | undefined;
  cacheFolder: string;
  providers: ProviderFactory;
  programs: AgentPrograms;
  metrics: Metrics;
  log: Logger;
  clock?: Clock;
  /** Called each time this process has begun to serve. */
  onServing?: (port: number) => void;
  /** Called with each set of reconcilers, once it runs. */
  onWorld?: (world: World) => void;
  /** Called with what keeps this replica from being of use, as leader or as standby; and with nothing once it is. */
  onReadiness?: (problem: string | undefined) => void;
}
