import * as z from 'zod';

export const Request = z.object({
  'request-id': z.int(),
  type: z.string().max(100),
  request: z.string().max(100),
  /** Of a watcher. Clients differ in its case. */
  Id: z.string().optional(),
  id: z.string().optional(),
  params: z.unknown().optional(),
});
export type Request = z.infer<typeof Request>;

/** A failure that the client is told of. `code` is one of Juju's. */
export class RpcError extends Error {
  constructor(
    message: string,
    readonly code: string,
  ) {
    super(message);
  }
}

/** A string is JSON already. */
export type Result = object | string;

export function success(id: number, result: Result): string {
  return `{"request-id":${id},"response":${typeof result === 'string' ? result : JSON.stringify(result)}}`;
}

/** python-libjuju needs `response` even here. */
export function failure(id: number, { message, code }: RpcError): string {
  return JSON.stringify({ 'request-id': id, error: message, 'error-code': code, response: {} });
}

export function paramsOf<T>({ type, request, params }: Request, schema: z.ZodType<T>): T {
  const parsed = schema.safeParse(params ?? {});
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  throw new RpcError(`${type}.${request}: bad parameter ${issue?.path.join('.')}: ${issue?.message}`, 'bad request');
}
