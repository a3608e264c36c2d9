import { runInNewContext } from 'node:vm';
import Ajv from 'ajv-draft-04';
import type { Actions } from './actions.js';
import { CharmError } from './error.js';

/** A charm's schema may hold a pattern that never finishes, and the operator serves other models too. */
const CHECK_MS = 1000;

/** The parameters with their defaults filled in. Errors never quote a value. */
export function checkParams(actions: Actions, action: string, given: Record<string, unknown>): Record<string, unknown> {
  const schema = actions.get(action);
  if (!schema) {
    throw new CharmError(
      `action "${action}" not defined (not found); the charm has ${[...actions.keys()].join(', ') || 'none'}`,
    );
  }
  const params = structuredClone(given);
  // Published schemas are loose, and Juju reads them leniently.
  const ajv = new Ajv.default({
    strict: false,
    validateSchema: false,
    useDefaults: true,
    logger: false,
    unicodeRegExp: false,
  });
  const check = (): string | undefined => {
    // With $async, a refusal would be a promise that nobody awaits.
    const validate = ajv.compile({ ...schema, $async: false });
    const [error] = validate(params) ? [] : (validate.errors ?? []);
    const extra = error?.keyword === 'additionalProperties' ? `: ${String(error.params.additionalProperty)}` : '';
    return error && `params${error.instancePath.replaceAll('/', '.')} ${error.message}${extra}`;
  };
  let problem: unknown;
  try {
    problem = runInNewContext('check()', { check }, { timeout: CHECK_MS });
  } catch (cause) {
    throw new CharmError(`the schema of action "${action}" cannot be applied: ${(cause as Error).message}`, { cause });
  }
  if (typeof problem === 'string') throw new CharmError(problem);
  return params;
}
