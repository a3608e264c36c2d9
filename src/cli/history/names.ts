import { unitKind } from '../../api/unit.js';
import { find } from '../change/model.js';
import type { OpenModel } from '../open-model.js';

/** `web/0` is a unit. `web-0` could be a Machine too, and is one unless there is such a Unit. */
export async function namesUnit(model: OpenModel, name: string): Promise<boolean> {
  if (!/^[a-z][a-z0-9-]*[/-]\d+$/.test(name)) return false;
  return name.includes('/') || (await find(model, unitKind, name)) !== undefined;
}
