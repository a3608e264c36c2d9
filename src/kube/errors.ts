import * as z from 'zod';

const Status = z.object({ code: z.number(), reason: z.string().default(''), message: z.string() });

/** The API server answered, and said no. */
export class ApiError extends Error {
  constructor(
    readonly code: number,
    readonly reason: string,
    message: string,
  ) {
    super(message);
    this.name = 'ApiError';
  }

  static fromStatus(raw: unknown): ApiError {
    const { code, reason, message } = Status.parse(raw);
    return new ApiError(code, reason, message);
  }

  /** The API server sends a Status. A proxy in front of it may send anything. */
  static fromReply(code: number, body: string, call: string): ApiError {
    try {
      return ApiError.fromStatus(JSON.parse(body));
    } catch {
      return new ApiError(code, '', `${call}: ${code} ${body.trim().slice(0, 200)}`);
    }
  }
}

export function hasCode(error: unknown, ...codes: number[]): boolean {
  return error instanceof ApiError && codes.includes(error.code);
}

/** The write was based on an old copy. The watch brings the new one, so this is no failure to report. */
export function isStale(error: unknown): boolean {
  return hasCode(error, 404, 409);
}

/** There was no answer, or the server failed, so a write may or may not have taken effect. */
export function isInconclusive(error: unknown): boolean {
  return !(error instanceof ApiError) || error.code >= 500;
}

/** For `.catch`: turns the given HTTP codes into `undefined`. */
export function ignoring(...codes: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!hasCode(error, ...codes)) throw error;
    return undefined;
  };
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The one to report. A stale write mends itself. */
export function worstOf(errors: unknown[]): unknown {
  return errors.find((error) => !isStale(error)) ?? errors[0];
}
