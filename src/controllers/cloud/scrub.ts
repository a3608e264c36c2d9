export const JOIN_TOKEN_PREFIX = 'billet-join-';

const REDACTED = '[redacted]';
const JOIN_TOKEN = new RegExp(`${JOIN_TOKEN_PREFIX}[0-9a-f]+`, 'g');
const BASE64_RUN = /[A-Za-z0-9+/_-]{8,}={0,2}/g;
/** Taking out every "1" or "eu" would ruin the message, and hide nothing worth hiding. */
const MIN_SECRET_LENGTH = 4;

/** Returns a function that takes `credentials` and join tokens out of a cloud's message, and leaves the rest. */
export function scrubber(credentials: Record<string, string>): (message: string) => string {
  // A value may be a whole file, of which a cloud quotes one line or one word.
  const parts = (value: string): string[] => value.split(/[\s"',:]+/).filter((part) => part.length >= 16);
  const secrets = Object.values(credentials)
    .flatMap((value) => [value.trim(), ...parts(value)])
    .filter((secret) => secret.length >= MIN_SECRET_LENGTH)
    .flatMap((secret) => [secret, encodeURIComponent(secret), JSON.stringify(secret).slice(1, -1)])
    .sort((a, b) => b.length - a.length);
  const hidesSecret = (run: string): boolean =>
    [0, 1, 2, 3].some((offset) => {
      const decoded = Buffer.from(run.slice(offset), 'base64').toString();
      return [JOIN_TOKEN_PREFIX, ...secrets].some((secret) => decoded.includes(secret));
    });
  return (message) =>
    secrets
      .reduce((text, secret) => text.replaceAll(secret, REDACTED), message)
      .replace(JOIN_TOKEN, REDACTED)
      .replace(BASE64_RUN, (run) => (hidesSecret(run) ? REDACTED : run));
}
