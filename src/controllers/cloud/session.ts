import pLimit from 'p-limit';
import type { Reason } from '../../api/reasons.js';
import type { Clock } from '../../kube/clock.js';
import type { Verdict } from '../../kube/conditions.js';
import { messageOf } from '../../kube/errors.js';
import { ProviderError, type ProviderErrorKind } from '../../providers/error.js';
import type {
  Candidate,
  IngressRule,
  Instance,
  InstanceRef,
  Launch,
  Needs,
  Provider,
} from '../../providers/provider.js';
import { stalled, waiting } from '../verdict.js';
import { scrubber } from './scrub.js';

const CALL_DEADLINE_MS = 60_000;
/** A create may have to download an image first. */
const CREATE_DEADLINE_MS = 600_000;
const CALLS_IN_FLIGHT = 16;

const REASONS: Record<ProviderErrorKind, Reason> = {
  invalid: 'CannotProvision',
  capacity: 'NoCapacity',
  quota: 'QuotaExceeded',
  auth: 'CredentialsRefused',
  throttled: 'Throttled',
  unavailable: 'CloudUnavailable',
};

export function verdictFor({ kind, message }: ProviderError): Verdict {
  return (kind === 'invalid' ? stalled : waiting)(REASONS[kind], message || `the cloud gave no reason (${kind})`);
}

/** For `.catch`: hands back a cloud's refusal as a value. */
export function refusal(error: unknown): ProviderError {
  if (error instanceof ProviderError) return error;
  throw error;
}

export interface SessionOptions {
  provider: Provider | Promise<Provider>;
  credentials: Record<string, string>;
  clock: Clock;
  stop: AbortSignal;
  onCall: (operation: string, result: ProviderErrorKind | 'ok') => void;
  /** The cloud has begun to refuse credentials that it took before. */
  onRefused: () => void;
}

/**
 * A provider as the core uses it: every call has a deadline, few run at once, `Retry-After` is honoured, and no
 * secret is left in what comes back. It lasts until its Cloud or credentials change.
 */
export class CloudSession {
  /** The provider's own, once any call has been made. */
  timing: Provider['timing'] = { eagerPollMs: 5000, steadyPollMs: 60_000, lagMs: 0 };
  readonly #options: SessionOptions;
  readonly scrub: (message: string) => string;
  // Apart, so that slow creates never keep billet from looking.
  readonly #changes = pLimit(CALLS_IN_FLIGHT);
  readonly #questions = pLimit(CALLS_IN_FLIGHT);
  readonly #firewalls = pLimit(CALLS_IN_FLIGHT);
  #account: Promise<string> | undefined;
  #throttle: { until: number; message: string } | undefined;
  /** By operation, since credentials may be good for some and not for others. */
  readonly #refused = new Set<string>();
  #sweepingAll: Promise<unknown> | undefined;

  constructor(options: SessionOptions) {
    this.#options = options;
    Promise.resolve(options.provider).then(
      ({ timing }) => (this.timing = timing),
      // Each call reports it.
      () => {},
    );
    this.scrub = scrubber(options.credentials);
  }

  /** The account that the credentials lead to. The cloud is asked once, or again if `fresh`, which also checks that it exists. */
  account(fresh = false): Promise<string> {
    const ask = (): Promise<string> =>
      this.#questions(() =>
        this.#call('account', async (provider, signal) => {
          if (fresh) await provider.checkAccount?.(signal);
          return provider.account(signal);
        }),
      );
    if (fresh) return ask();
    return (this.#account ??= ask().catch((error) => {
      this.#account = undefined;
      throw error;
    }));
  }

  /** Refuses to go on with credentials for another account, to which an instance would seem gone. */
  async requireAccount(account: string): Promise<void> {
    const current = await this.account();
    if (current === account) return;
    const message = `the instance is in the account "${account}", but the Cloud now leads to "${current}"`;
    throw new ProviderError('auth', this.scrub(message));
  }

  plan(needs: Needs): Promise<Candidate[]> {
    return this.#questions(() => this.#call('plan', (provider, signal) => provider.plan(needs, signal)));
  }

  /** Gives `undefined`, and makes nothing, if the instance is no longer `wanted` when its turn comes. */
  ensure(launch: Launch, wanted: () => boolean): Promise<Instance | undefined> {
    return this.#changes(async () => {
      await this.#sweepingAll;
      if (!wanted()) return undefined;
      const create = (provider: Provider, signal: AbortSignal): Promise<Instance> => provider.ensure(launch, signal);
      return this.#clean(await this.#call('ensure', create, CREATE_DEADLINE_MS));
    });
  }

  async observe(refs: InstanceRef[]): Promise<Instance[]> {
    const instances = await this.#questions(() => this.#call('observe', (p, signal) => p.observe(refs, signal)));
    return instances.map((instance) => this.#clean(instance));
  }

  async list(key?: string): Promise<Instance[]> {
    const instances = await this.#questions(() => this.#call('list', (provider, signal) => provider.list(key, signal)));
    return instances.map((instance) => this.#clean(instance));
  }

  restart(ref: InstanceRef): Promise<void> {
    return this.#changes(() => this.#call('restart', (provider, signal) => provider.restart(ref, signal)));
  }

  destroy(ref: InstanceRef): Promise<void> {
    return this.#changes(() => this.#call('destroy', (provider, signal) => provider.destroy(ref, signal)));
  }

  /** Whether the provider has this part. It asks no cloud. */
  async has(part: 'sweep' | 'setIngress' | 'setPeers'): Promise<boolean> {
    try {
      return (await this.#options.provider)[part] !== undefined;
    } catch {
      // The call itself will say why the provider cannot be built.
      return true;
    }
  }

  /** No create begins while what all instances share is being removed. */
  sweep(key: string | undefined): Promise<void> {
    const sweep = async (): Promise<void> => {
      if (await this.has('sweep')) await this.#call('sweep', async (provider, signal) => provider.sweep?.(key, signal));
    };
    if (key !== undefined) return this.#changes(sweep);
    const sweeping = sweep();
    this.#sweepingAll = sweeping.catch(() => {});
    return sweeping;
  }

  setIngress(ref: InstanceRef, rules: IngressRule[]): Promise<void> {
    return this.#firewalls(() => this.#call('setIngress', async (p, signal) => p.setIngress?.(ref, rules, signal)));
  }

  setPeers(cidrs: string[]): Promise<void> {
    return this.#firewalls(() => this.#call('setPeers', async (p, signal) => p.setPeers?.(cidrs, signal)));
  }

  #clean(instance: Instance): Instance {
    return instance.message === '' ? instance : { ...instance, message: this.scrub(instance.message) };
  }

  async #call<T>(
    operation: string,
    work: (provider: Provider, signal: AbortSignal) => Promise<T>,
    deadlineMs = CALL_DEADLINE_MS,
  ): Promise<T> {
    const { provider, clock, stop, onCall, onRefused } = this.#options;
    stop.throwIfAborted();
    const quietMs = (this.#throttle?.until ?? 0) - clock.elapsed();
    if (this.#throttle && quietMs > 0)
      throw new ProviderError('throttled', this.#throttle.message, { retryAfterMs: quietMs });
    try {
      const result = await withDeadline(async (signal) => work(await provider, signal), deadlineMs, stop);
      this.#refused.delete(operation);
      onCall(operation, 'ok');
      return result;
    } catch (error) {
      stop.throwIfAborted();
      const { kind, retryAfterMs } = error instanceof ProviderError ? error : new ProviderError('unavailable', '');
      const message = this.scrub(messageOf(error));
      onCall(operation, kind);
      if (retryAfterMs && kind === 'throttled') this.#throttle = { until: clock.elapsed() + retryAfterMs, message };
      if (kind === 'auth' && !this.#refused.has(operation)) onRefused();
      if (kind === 'auth') this.#refused.add(operation);
      // The cause stays behind: it is not scrubbed, and a logger would print it.
      throw new ProviderError(kind, message, { retryAfterMs });
    }
  }
}

/** Gives up on `work` even if that ignores its signal. */
function withDeadline<T>(work: (signal: AbortSignal) => Promise<T>, ms: number, stop: AbortSignal): Promise<T> {
  const deadline = new AbortController();
  const abort = (): void => deadline.abort();
  const timer = setTimeout(abort, ms);
  stop.addEventListener('abort', abort);
  return new Promise<T>((resolve, reject) => {
    deadline.signal.addEventListener('abort', () => reject(new Error(`the cloud gave no answer in ${ms / 1000} s`)));
    work(deadline.signal).then(resolve, reject);
  }).finally(() => {
    clearTimeout(timer);
    stop.removeEventListener('abort', abort);
  });
}
