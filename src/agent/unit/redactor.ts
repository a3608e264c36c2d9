import type { Bag } from '../../protocol/data.js';

export const REDACTED = '[redacted]';

/** Shorter values are in too many innocent words. */
const MIN_SECRET_LENGTH = 4;
const MIN_DATA_LENGTH = 8;
const PUBLIC_KEYS = ['private-address', 'ingress-address', 'egress-subnets'];

/** Takes the values that a hook is known to have out of what it says. */
export class Redactor {
  readonly #secrets = new Set<Bag>();
  readonly #data = new Set<Bag>();
  #secretPieces: string[] | undefined;

  addSecret(content: Bag): void {
    this.#secrets.add(content);
    this.#secretPieces = undefined;
  }

  addRelationData(bag: Bag): void {
    this.#data.add(bag);
  }

  forLog(text: string): string {
    return hide(text, this.#piecesOfSecrets());
  }

  /** More people can read status than logs, so relation data goes too. */
  forStatus(text: string): string {
    const entries = [...this.#data].flatMap(Object.entries<string>);
    const values = entries.flatMap(([key, value]) => (PUBLIC_KEYS.includes(key) ? [] : value));
    return hide(text, [...this.#piecesOfSecrets(), ...pieces(values, MIN_DATA_LENGTH)]);
  }

  #piecesOfSecrets(): string[] {
    return (this.#secretPieces ??= pieces([...this.#secrets].flatMap(Object.values<string>), MIN_SECRET_LENGTH));
  }
}

/** Line by line, since output is cut into lines; and as JSON would quote them too. */
function pieces(values: string[], minLength: number): string[] {
  const lines = values.flatMap((value) => value.split('\n')).map((line) => line.trim());
  const forms = lines
    .filter(({ length }) => length >= minLength)
    .flatMap((line) => [line, JSON.stringify(line).slice(1, -1)]);
  return [...new Set(forms)];
}

/** All are found before any is replaced, since one may be part of another, or overlap it. */
function hide(text: string, values: string[]): string {
  const spans = values.flatMap((value) => [...spansOf(value, text)]).sort(([a], [b]) => a - b);
  let [shown, hiddenTo] = ['', 0];
  for (const [start, end] of spans) {
    if (start > hiddenTo || shown === '') shown += text.slice(hiddenTo, start) + REDACTED;
    hiddenTo = Math.max(hiddenTo, end);
  }
  return shown + text.slice(hiddenTo);
}

function* spansOf(value: string, text: string): Generator<[number, number]> {
  for (let at = text.indexOf(value); at >= 0;) {
    yield [at, at + value.length];
    // A value such as `xxxx` is found at every character of a run, and the last that this one touches covers the rest.
    const last = text.lastIndexOf(value, at + value.length);
    at = last > at ? last : text.indexOf(value, at + value.length);
  }
}
