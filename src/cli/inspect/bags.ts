import type * as z from 'zod';
import { labels } from '../../api/names.js';
import { decodeRecord } from '../../api/record.js';
import type { Unit } from '../../api/unit.js';
import { ApplicationRecord, UnitRecord } from '../../controllers/records/schemas.js';
import { secretKind } from '../../kube/objects.js';
import { commitIn, sharedIn } from '../../model/commits.js';
import { unitId, unitNameIn } from '../../model/goal.js';
import type { Bag } from '../../protocol/data.js';
import type { OpenModel } from '../cluster/open-model.js';
import { findAll } from '../cluster/read.js';

/** Relation data, as the operator's records hold it. */
export interface Bags {
  ofUnit(name: string, relation: number): Bag | undefined;
  ofApplication(name: string, relation: number): Bag | undefined;
}

export async function readBags(model: OpenModel, applications: string[], units: Unit[]): Promise<Bags> {
  const ids = new Map(units.map((unit) => [unit.metadata.name, unitId(unit)]));
  const applicationRecords = await readRecords(model, 'application', applications, ApplicationRecord);
  const leaders = applications.flatMap((name) => applicationRecords(name)?.leader ?? []).map(unitNameIn);
  const unitRecords = await readRecords(model, 'unit', [...ids.keys(), ...leaders], UnitRecord);
  return {
    ofUnit: (name, relation) => commitIn(unitRecords(name), ids.get(name) ?? '')?.own.bags[relation],
    ofApplication: (name, relation) => sharedIn(applicationRecords(name), unitRecords)?.bags[relation],
  };
}

async function readRecords<T>(
  model: OpenModel,
  kind: string,
  owners: string[],
  schema: z.ZodType<T>,
): Promise<(owner: string) => T | undefined> {
  const nameFor = (owner: string): string => `billet-${kind}-${owner}`;
  const secrets = await findAll(model, secretKind, owners.map(nameFor), `${labels.record}=${kind}`);
  return (owner) => {
    const secret = secrets.get(nameFor(owner));
    try {
      return secret && decodeRecord(secret, schema);
    } catch (cause) {
      throw new Error(`cannot read the Secret ${nameFor(owner)}; use the same version of billet as the operator`, {
        cause,
      });
    }
  };
}
