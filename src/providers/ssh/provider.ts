import type { SshSettings } from '../../api/clouds/ssh.js';
import { invalid, ProviderError } from '../error.js';
import type { ProviderContext } from '../factory.js';
import {
  type Candidate,
  type Instance,
  type InstanceRef,
  MAX_CANDIDATES,
  type Needs,
  type Provider,
} from '../provider.js';
import { gone, unknown } from '../shared/batch.js';
import { sharingOverlaps } from '../../platform/overlap.js';
import { Connection, readPrivateKey } from './connection.js';
import { hardwareOf, listedMisfit, reportedMisfit } from './fit.js';
import { Host } from './host.js';
import { hasAnswered, Pool, RECENT_MS, type Sighting, summarise } from './pool.js';
import { type Marker, releaseScript, type Report, restartScript } from './scripts.js';

const UNLISTED = "it is no longer in the Cloud's ssh.hosts; put it back";

/** An instance is a claim on a host that someone else runs. Its id is the host's address. */
export function sshProvider(context: ProviderContext<SshSettings>): Provider {
  const { settings, credentials, dialer } = context;
  const privateKey = readPrivateKey(credentials);
  const pool = new Pool(
    settings.hosts.map((entry) => new Host(entry, new Connection(entry, privateKey, dialer))),
    context,
  );
  const share = sharingOverlaps<Instance>();

  async function observe({ id, key }: InstanceRef): Promise<Instance> {
    const host = pool.host(id);
    if (!host) return unknown({ id, key }, `${id}: ${UNLISTED}`);
    let answer = await host.glance(0);
    if (!(answer instanceof ProviderError) && !pool.holds({ host, answer }, key)) answer = await host.ask();
    if (answer instanceof ProviderError) return unknown({ id, key }, answer.message);
    if (pool.holds({ host, answer }, key)) return describe({ host, answer });
    return gone({ id, key }, 'the host no longer has its claim');
  }

  async function change(
    { id, key }: InstanceRef,
    scriptFor: (marker: Marker) => string,
    signal: AbortSignal,
  ): Promise<void> {
    const host = pool.host(id);
    if (!host) throw invalid(`${id}: ${UNLISTED}`);
    const answer = await host.change(scriptFor(pool.markerFor(host, key)), signal);
    if (answer instanceof ProviderError) throw answer;
  }

  return {
    timing: { eagerPollMs: 2000, steadyPollMs: 60_000, lagMs: 0 },
    async account() {
      requireAnswer(await pool.survey(RECENT_MS));
      return 'ssh';
    },
    plan: (needs) => plan(pool, needs),
    ensure: (launch, signal) =>
      share(launch.key, async () => {
        const needs = JSON.parse(launch.candidate.settings.needs ?? '') as Needs;
        return describe(await pool.claim(launch, needs, signal));
      }),
    observe: (refs) => Promise.all(refs.map(observe)),
    async list(key) {
      const answered = (await pool.survey(RECENT_MS)).filter(hasAnswered);
      return answered.filter((each) => pool.holds(each, key)).map(describe);
    },
    restart: (ref, signal) => change(ref, restartScript, signal),
    destroy: (ref, signal) => change(ref, releaseScript, signal),
  };
}

/** A candidate names a zone and no host, since which hosts are free changes while an attempt lasts. */
async function plan(pool: Pool, needs: Needs): Promise<Candidate[]> {
  const { instanceType } = needs.constraints;
  if (instanceType) throw invalid(`instance type "${instanceType}" not found: hosts have no types`);
  if (pool.hosts.length === 0) throw invalid("the Cloud's ssh.hosts is empty; add a host");
  const misfits = new Map(pool.hosts.map((host) => [host, listedMisfit(host.entry, needs)]));
  const sightings = await pool.survey(
    RECENT_MS,
    pool.hosts.filter((host) => !misfits.get(host)),
  );
  for (const { host, answer } of sightings.filter(hasAnswered)) misfits.set(host, reportedMisfit(answer, needs));
  const possible = sightings.filter(({ host }) => !misfits.get(host));
  if (possible.length === 0) {
    const reasons = [...misfits].map(([{ id }, misfit]) => `${id}: ${misfit}`);
    throw invalid(`no host of the Cloud fits: ${summarise(reasons)}`);
  }
  requireAnswer(possible);
  // No zone stands for any, and so comes last.
  const zones = [...new Set(possible.map(({ host }) => host.entry.zone))];
  const named = zones.filter((zone) => zone !== undefined).slice(0, MAX_CANDIDATES - 1);
  const settings = { needs: JSON.stringify(needs) };
  return [...named, ...(named.length < zones.length ? [undefined] : [])].map((zone) => ({ zone, settings }));
}

/** Some hosts may be down at any time. If all are, the fault is more likely the key's, or the network's. */
function requireAnswer(sightings: Sighting[]): void {
  const failures = sightings.flatMap(({ answer }) => (answer instanceof ProviderError ? [answer] : []));
  const [first] = failures;
  if (!first || failures.length < sightings.length) return;
  const kind = failures.every((each) => each.kind === first.kind) ? first.kind : 'unavailable';
  throw new ProviderError(kind, summarise(failures.map(({ message }) => message)));
}

function describe({ host, answer }: Sighting<Report>): Instance {
  const { marker, addresses } = answer;
  const details = { zone: host.entry.zone, hardware: hardwareOf(answer), addresses };
  return { id: host.id, key: marker?.key ?? '', ...stateOf(answer), ...details };
}

function stateOf({ exit, booting, stderr }: Report): Pick<Instance, 'state' | 'message'> {
  if (exit === '0') return { state: 'running', message: '' };
  if (exit === '' && booting === 'active') return { state: 'starting', message: 'running the boot script' };
  const what = exit === '' ? 'the boot script was cut short' : `the boot script ended with code ${exit}`;
  return { state: 'failed', message: stderr ? `${what}: ${stderr}` : what };
}
