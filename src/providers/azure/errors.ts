import * as z from 'zod';
import { ProviderError, type ProviderErrorKind } from '../error.js';
import { jsonOf, type Reply, retryAfterOf } from '../shared/http.js';

const Detail = z.object({ code: z.string().optional(), message: z.string().optional() });
export const ArmError = Detail.extend({ details: z.array(Detail).optional().catch(undefined) });
export type ArmError = z.infer<typeof ArmError>;

const CAPACITY = /^(SkuNotAvailable|SubnetIsFull|(Zonal)?AllocationFailed|Overconstrained(Zonal)?AllocationRequest)$/;
/** Another operation holds this one resource. It says nothing of the subscription's rate, though it may be a 429. */
const BUSY = /^(RetryableError|AnotherOperationInProgress|OperationPreempted|NicReservedForAnotherVm|Canceled)/;
const ABSENT = /^(ResourceNotFound|ResourceGroupNotFound|NotFound)$/;

export function isCapacityCode(code: string): boolean {
  return CAPACITY.test(code);
}

/** A 404 from a proxy, or for the whole subscription, is no word about the resource. */
export function isAbsent(reply: Reply): boolean {
  return reply.status === 404 && ABSENT.test(errorIn(reply)?.code ?? '');
}

export function isGroupAbsent(reply: Reply): boolean {
  return isAbsent(reply) && errorIn(reply)?.code === 'ResourceGroupNotFound';
}

export function refusalIn(reply: Reply): ProviderError {
  const error = errorIn(reply) ?? { message: `Azure answered with HTTP status ${reply.status}` };
  return new ProviderError(kindOf(error, reply.status), wordsOf(error), { retryAfterMs: retryAfterOf(reply) });
}

/** The outer message is often just "A retryable error occurred", with the cause in the details. */
export function wordsOf(error: ArmError): string {
  const lines = [error, ...(error.details ?? [])].map(({ code, message }) =>
    [code, message].filter(Boolean).join(': '),
  );
  return [...new Set(lines)].join(' ');
}

/** An operation that failed late has no `status`. */
export function kindOf({ code = '', message = '' }: ArmError, status?: number): ProviderErrorKind {
  if (CAPACITY.test(code)) return 'capacity';
  if (BUSY.test(code)) return 'unavailable';
  if (status === 429) return 'throttled';
  if (/Quota|CountLimitReached/.test(code) || (code === 'OperationNotAllowed' && /quota/i.test(message))) {
    // Each family of sizes has a quota of its own, so the next size may fit.
    return /Family Cores quota/i.test(message) ? 'capacity' : 'quota';
  }
  if (code === 'RequestDisallowedByPolicy') return 'invalid';
  if (status === 401 || status === 403) return 'auth';
  return status === 400 || status === 404 || status === 409 ? 'invalid' : 'unavailable';
}

function errorIn({ text }: Reply): ArmError | undefined {
  return z.object({ error: ArmError }).safeParse(jsonOf(text)).data?.error;
}
