import * as z from 'zod';
import { ToOperator } from '../protocol/messages.js';

/** A report has about 15 for each unit, and a commit one for each key. */
const MAX_VALUES = 250_000;
/** With more values than this, a list of all that is wrong with a message could be huge. */
const FEW_VALUES = 1000;

// What reading costs the operator, in points. A report of a few units costs one.
const BYTES_A_POINT = 16 * 1024;
const VALUES_A_POINT = 250;
const POINTS_A_SECOND = 250;
const BURST_MS = 8000;

const [QUOTE, BACKSLASH, COMMA, BRACKET, BRACE] = Buffer.from('"\\,[{');

/** How much of the operator's time one agent may take. Times are elapsed milliseconds. */
export class Allowance {
  #spentUntil = -Infinity;

  spend(now: number, bytes: number, values = 0): void {
    const points = 1 + bytes / BYTES_A_POINT + values / VALUES_A_POINT;
    this.#spentUntil = Math.max(this.#spentUntil, now) + (points * 1000) / POINTS_A_SECOND;
  }

  /** How long to read nothing more from it. */
  restMs(now: number): number {
    return Math.max(0, this.#spentUntil - now - BURST_MS);
  }
}

/** About how many values JSON holds, which is what it costs to parse and check. */
export function countValues(json: Buffer): number {
  let count = 1;
  for (let at = 0, isInString = false; at < json.length; at++) {
    const byte = json[at];
    if (byte === QUOTE) isInString = !isInString;
    else if (isInString) at += byte === BACKSLASH ? 1 : 0;
    else if (byte === COMMA || byte === BRACKET || byte === BRACE) count++;
  }
  return count;
}

/** It throws, quoting nothing of the message, which may hold secrets. */
export function readMessage(json: Buffer, values: number): ToOperator {
  if (values > MAX_VALUES) throw new Error(`the agent sent a message of more than ${MAX_VALUES} values`);
  const given = parseJson(json.toString());
  const message = values <= FEW_VALUES || z.validate(ToOperator, given) ? ToOperator.safeParse(given).data : undefined;
  if (!message) throw new Error('the agent sent an unreadable message');
  return message;
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
