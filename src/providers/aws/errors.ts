import { ProviderError, type ProviderErrorKind } from '../error.js';
import { type Reply, retryAfterOf } from '../shared/http.js';

/** The first match counts: RequestLimitExceeded is no quota, and a lack of capacity comes as HTTP 500. */
const KINDS: [RegExp, ProviderErrorKind][] = [
  [/^(RequestLimitExceeded|RequestResourceCountExceeded|Throttling\w*|EC2ThrottledException)$/, 'throttled'],
  [/^(Insufficient\w+|UnfulfillableCapacity|Unsupported|VolumeTypeNotAvailableInZone)$/, 'capacity'],
  [/LimitExceeded$|^Max\w+Exceeded$/, 'quota'],
  [/^(AuthFailure|UnauthorizedOperation|AccessDenied|InvalidClientTokenId|SignatureDoesNotMatch)/, 'auth'],
  [/^(ExpiredToken|RequestExpired|OptInRequired|PendingVerification|Blocked|CredentialsProviderError)/, 'auth'],
  // These pass by themselves, or tell of an instance that an earlier call made.
  [
    /^(Idempotent|Incorrect\w*State|DependencyViolation|Invalid(Group|InstanceID|NetworkInterfaceID)\.NotFound)/,
    'unavailable',
  ],
];

interface SdkError extends Error {
  $metadata?: { httpStatusCode?: number };
  $response?: Pick<Reply, 'headers'>;
}

export function translate(cause: unknown): ProviderError {
  if (cause instanceof ProviderError) return cause;
  const { name, message, $metadata, $response } = cause as SdkError;
  const status = $metadata?.httpStatusCode ?? 0;
  const retryAfterMs = $response && retryAfterOf($response);
  // Without a code it is not AWS that speaks, but something on the way.
  const hasCode = !/^(Unknown|\w*Error)$/.test(name) || name === 'CredentialsProviderError' || name === 'InternalError';
  const isRefusal = hasCode && status >= 400 && status < 500;
  const kind = KINDS.find(([code]) => code.test(name))?.[1] ?? (isRefusal ? 'invalid' : 'unavailable');
  const text = hasCode ? `${name}: ${message}` : `${status ? `HTTP ${status}: ` : ''}${message.split('\n')[0]}`;
  return new ProviderError(status === 429 ? 'throttled' : kind, text, { cause, retryAfterMs });
}

export function hasCode(error: unknown, ...codes: string[]): error is Error {
  return error instanceof Error && codes.includes(error.name);
}

/** For `.catch`. */
export function ignoring(...codes: string[]): (error: unknown) => undefined {
  return (error) => {
    if (hasCode(error, ...codes)) return undefined;
    throw error;
  };
}

/** The SDK reads any reply of status 200 as one with no fields, which must not pass for an empty list. */
export function required<T>(value: T | undefined, what: string): T {
  if (value === undefined) throw new ProviderError('unavailable', `the cloud's reply was not understood: no ${what}`);
  return value;
}
