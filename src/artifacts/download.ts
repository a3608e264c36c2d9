import { unescape } from 'node:querystring';
import { type Dispatcher, fetch } from 'undici';
import { CharmError } from '../charm/error.js';
import { ForbiddenAddress } from './network-guard.js';

/** Streams the body at `url`. An error names the URL without its login and query, where tokens live. */
export async function* download(url: string, dispatcher: Dispatcher, signal: AbortSignal): AsyncGenerator<Uint8Array> {
  if (!URL.canParse(url)) throw new CharmError('the url is not a valid URL');
  const target = new URL(url);
  const login = Buffer.from(`${unescape(target.username)}:${unescape(target.password)}`);
  const headers = target.username ? { authorization: `Basic ${login.toString('base64')}` } : undefined;
  [target.username, target.password] = ['', ''];
  try {
    const response = await fetch(target, { dispatcher, headers, signal });
    if (!response.ok || !response.body) {
      await response.body?.cancel();
      throw new Error(`the server answered ${response.status} ${response.statusText}`);
    }
    yield* response.body as AsyncIterable<Uint8Array>;
  } catch (error) {
    throw fetchFailure(target, error);
  }
}

/** An address that may not be dialled is a `CharmError`, since trying again cannot help. */
export function fetchFailure({ origin, pathname }: URL, error: unknown): Error {
  const cause = ((error as Error).cause ?? error) as Error;
  const message = `cannot fetch ${origin}${pathname}: ${cause.message}`;
  return new (cause instanceof ForbiddenAddress ? CharmError : Error)(message, { cause });
}
