import * as z from 'zod';
import { ProviderError, type ProviderErrorKind } from '../error.js';
import { jsonOf, type Reply, retryAfterOf } from '../shared/http.js';

/** OpenStack has no codes for these, only prose. */
const NO_ROOM =
  /No valid host|Exceeded maximum number of retries|No (more|fixed) IP addresses|find any IP address|availability zone is not available/i;

/** Nova names the one key after the status, Neutron calls it `NeutronError`, and Keystone `error`. */
const Fault = z.record(
  z.string(),
  z.object({ message: z.string(), type: z.string().optional(), title: z.string().optional() }),
);

export function isLackOfRoom(message: string): boolean {
  return NO_ROOM.test(message);
}

/** A 404 from a proxy is no word about the resource. */
export function isAbsent(reply: Reply): boolean {
  return reply.status === 404 && faultIn(reply) !== undefined;
}

export function refusalIn(service: string, reply: Reply, secret: string): ProviderError {
  const words = faultIn(reply) ?? `the ${service} service answered with HTTP status ${reply.status}`;
  // The core knows the file as a whole, and would miss a short password in it.
  const message = words.replaceAll(secret, '[redacted]');
  return new ProviderError(kindOf(reply, words), message, { retryAfterMs: retryAfterOf(reply) });
}

function faultIn({ text }: Reply): string | undefined {
  const [[name, fault] = []] = Object.entries(Fault.safeParse(jsonOf(text)).data ?? {});
  return fault && `${fault.type ?? fault.title ?? name}: ${fault.message}`;
}

function kindOf(reply: Reply, words: string): ProviderErrorKind {
  const { status } = reply;
  if (status === 429 || (status === 413 && retryAfterOf(reply))) return 'throttled';
  if (status >= 500 || status === 408) return 'unavailable';
  // Nova gives a quota the same 403 as a policy.
  if (/quota|limit.?exceeded|maximum number of .* exceeded/i.test(words)) return 'quota';
  if (isLackOfRoom(words)) return 'capacity';
  if (status === 401 || status === 403) return 'auth';
  // Something else is under way, or has the resource in use.
  return status === 409 ? 'unavailable' : 'invalid';
}
