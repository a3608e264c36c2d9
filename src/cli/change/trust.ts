import { applicationKind } from '../../api/application.js';
import { type ModelFlags, openModel } from '../open-model.js';
import { updateApplication } from './model.js';
import { observed } from './observe.js';

export interface TrustFlags extends ModelFlags {
  remove?: boolean;
}

export async function trust(name: string, flags: TrustFlags): Promise<void> {
  const model = await openModel(flags);
  const written = await updateApplication(model, name, async () => ({ spec: { trust: flags.remove ? null : true } }));
  await observed(model, applicationKind, written);
}
