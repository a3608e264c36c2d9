import { Counter, Gauge, Histogram, type Registry } from 'prom-client';

/** What the reconcilers count. It outlives each term as leader, as counters must. */
export class Metrics {
  readonly queueDepth: Gauge<'queue'>;
  readonly reconcileSeconds: Histogram<'queue' | 'result'>;
  readonly apiCalls: Counter<'method' | 'code'>;
  readonly cloudCalls: Counter<'provider' | 'operation' | 'result'>;
  readonly provisioningAttempts: Counter<'result'>;

  constructor(registry: Registry) {
    const registers = [registry];
    this.queueDepth = new Gauge({
      name: 'billet_queue_depth',
      help: 'Keys that wait for a reconcile.',
      labelNames: ['queue'],
      registers,
    });
    this.reconcileSeconds = new Histogram({
      name: 'billet_reconcile_seconds',
      help: 'How long reconciles take.',
      labelNames: ['queue', 'result'],
      registers,
    });
    this.apiCalls = new Counter({
      name: 'billet_api_calls_total',
      help: 'Answered calls to the API server.',
      labelNames: ['method', 'code'],
      registers,
    });
    this.cloudCalls = new Counter({
      name: 'billet_cloud_calls_total',
      help: 'Calls to providers. The result is ok, or the kind of error.',
      labelNames: ['provider', 'operation', 'result'],
      registers,
    });
    this.provisioningAttempts = new Counter({
      name: 'billet_provisioning_attempts_total',
      help: 'Finished tries at an instance. The result is Joined, or the reason for the failure.',
      labelNames: ['result'],
      registers,
    });
  }
}
