import { isUtf8 } from 'node:buffer';
import parseDuration from 'parse-duration';
import { type Bag, OwnedSecret } from '../../protocol/data.js';
import { nextRotation } from '../choice/secrets.js';
import { type Arguments, UsageError } from './arguments.js';
import { readSettings } from './settings.js';
import { type ReadFile, TEXT } from './tool.js';

export const SECRET_FLAGS = { label: TEXT, description: TEXT, expire: TEXT, rotate: TEXT, owner: TEXT, file: TEXT };
export const SECRET_USAGE =
  '[--label L] [--description D] [--expire TIME] [--rotate POLICY] [--file FILE] [key[#base64|#file]=value ...]';

const KEY = /^([a-z](?:-?[a-z0-9]){2,})(?:#(base64|file))?$/;
const TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(Z|[+-]\d\d:\d\d)?$/;
const DURATION = /^(\d+(\.\d+)?(ms|s|m|h))+$/;
const END_OF_TIME = Date.UTC(9999, 11, 31);

/** Nothing, if no content was given. */
export async function readContent(args: Arguments, words: string[], readFile: ReadFile): Promise<Bag | undefined> {
  const content: Bag = {};
  for (const [given, value] of Object.entries(await readSettings(args, words, readFile))) {
    const [, key, form] = KEY.exec(given) ?? [];
    if (key === undefined)
      throw new UsageError(`key "${given}" not valid: use three or more lower-case letters, digits and inner hyphens`);
    const bytes = form === 'file' ? await readFile(value) : Buffer.from(value, form === 'base64' ? 'base64' : 'utf8');
    if (!isUtf8(bytes)) throw new Error(`the value of "${key}" is not UTF-8 text; encode it, as base64 for instance`);
    content[key] = bytes.toString();
  }
  return Object.keys(content).length > 0 ? content : undefined;
}

/** Only what was given. */
export function readMetadata(args: Arguments, now: number): Partial<OwnedSecret> {
  const [label, description, policy] = ['label', 'description', 'rotate'].map((flag) => args.text(flag));
  const { success, data: rotate } = OwnedSecret.shape.rotate.safeParse(policy);
  if (!success)
    throw new UsageError(
      `rotate policy "${policy}" not valid: use ${OwnedSecret.shape.rotate.unwrap().options.join(', ')}`,
    );
  return {
    ...(label && { label }),
    ...(description !== undefined && { description }),
    ...(rotate && { rotate, nextRotation: nextRotation(rotate, now) }),
  };
}

export function readExpiry(args: Arguments, now: number): string | undefined {
  const given = args.text('expire');
  if (given === undefined) return undefined;
  const time = TIME.exec(given);
  const fromNow = DURATION.test(given) ? parseDuration(given) : null;
  const at = time ? Date.parse(time[1] ? given : `${given}Z`) : now + (fromNow ?? NaN);
  if (!(at >= 0 && at <= END_OF_TIME))
    throw new UsageError(
      `expiry "${given}" not valid: use a time such as 2030-01-31T10:00:00Z, or a duration such as 24h`,
    );
  return new Date(at).toISOString();
}
