import * as z from 'zod';
import { toOpenApi } from '../api/crd.js';
import { kinds } from '../api/kinds.js';
import { GROUP, VERSION } from '../api/names.js';
import type { Client } from '../kube/client.js';
import { backoff, type Clock, pause } from '../kube/clock.js';
import { ignoring, messageOf } from '../kube/errors.js';
import { scopeOf } from '../kube/scope.js';
import type { Notify } from './notices.js';
import type { OperatorOptions } from './options.js';

const CHECK_AGAIN_MS = 60_000;
const FIRST_RETRY_MS = 250;
const MAX_RETRY_MS = 5000;

const Schema = z.object({
  enum: z.array(z.unknown()).optional(),
  properties: z.record(z.string(), z.unknown()).default({}),
  items: z.unknown().optional(),
  additionalProperties: z.unknown().optional(),
});
const Crd = z.object({
  spec: z.object({
    versions: z.array(
      z.object({ name: z.string(), served: z.boolean(), schema: z.object({ openAPIV3Schema: z.unknown() }) }),
    ),
  }),
});

/** The first field or value of `needed` that the API server would drop or refuse under `installed`. */
export function firstLack(needed: unknown, installed: unknown, path = ''): string | undefined {
  if (typeof needed !== 'object') return undefined;
  const [ours, theirs] = [Schema.parse(needed), Schema.safeParse(installed).data];
  if (!theirs) return `the field ${path.slice(1)}`;
  const value = theirs.enum && ours.enum?.find((each) => !theirs.enum?.includes(each));
  if (value !== undefined) return `the value ${JSON.stringify(value)} of ${path.slice(1)}`;
  for (const [name, field] of Object.entries(ours.properties)) {
    const lack = firstLack(field, theirs.properties[name], `${path}.${name}`);
    if (lack) return lack;
  }
  return (
    firstLack(ours.items, theirs.items, `${path}[]`) ??
    firstLack(ours.additionalProperties, theirs.additionalProperties, `${path}.*`)
  );
}

let schemas: Map<string, unknown> | undefined;

/** What is wrong with each CRD that is missing or too old. One that is newer than this operator passes. */
async function outdatedCrds(client: Client): Promise<string[]> {
  schemas ??= new Map(kinds.map((kind) => [`${kind.plural}.${GROUP}`, toOpenApi(kind)]));
  const problems = [...schemas].map(async ([name, needed]) => {
    const path = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${name}`;
    const reply = await client.call({ method: 'GET', path }).catch(ignoring(404));
    if (reply === undefined) return `${name} is not installed`;
    const version = Crd.parse(reply).spec.versions.find((each) => each.name === VERSION && each.served);
    const lack = version ? firstLack(needed, version.schema.openAPIV3Schema) : `the version ${VERSION}`;
    return lack ? `${name} lacks ${lack}` : [];
  });
  return (await Promise.all(problems)).flat();
}

interface Check extends Pick<OperatorOptions, 'metrics' | 'log' | 'onReadiness'> {
  client: Client;
  clock: Clock;
  notify: Notify;
}

/**
 * Runs `work` whenever the installed CRDs fit this operator, until `stop`. Under older ones the API server would drop
 * fields in silence, so this replica then does nothing at all, and leaves the Lease to one that they do fit.
 */
export async function whileCrdsFit(
  check: Check,
  stop: AbortSignal,
  work: (fit: AbortSignal) => Promise<void>,
): Promise<void> {
  for (let failures = 1; !stop.aborted; failures++) {
    if (await doCrdsFit(check, stop)) {
      const { signal, end } = scopeOf(stop);
      await Promise.all([work(signal).finally(end), untilMisfit(check, signal).then(end)]);
      failures = 0;
    } else {
      await pause(check.clock, backoff(failures, FIRST_RETRY_MS, MAX_RETRY_MS), stop);
    }
  }
}

async function untilMisfit(check: Check, stop: AbortSignal): Promise<void> {
  do await pause(check.clock, CHECK_AGAIN_MS, stop);
  while (!stop.aborted && (await doCrdsFit(check, stop)) !== false);
}

/** Gives nothing if the API server did not say. */
async function doCrdsFit(check: Check, stop: AbortSignal): Promise<boolean | undefined> {
  const { client, metrics, log, notify, onReadiness } = check;
  const problems = await outdatedCrds(client).catch((error: unknown) => {
    if (!stop.aborted) log.warn(`cannot check the CRDs: ${messageOf(error)}`);
  });
  if (!problems) return undefined;
  metrics.crdsOutdated.set(problems.length);
  if (problems.length === 0) return true;
  const others = problems.length > 1 ? `, and ${problems.length - 1} more` : '';
  const message = `the installed CRDs are older than this operator (${problems[0]}${others}); it does nothing until those of its version are applied`;
  notify('CrdsOutdated', message);
  onReadiness?.(message);
  return false;
}
