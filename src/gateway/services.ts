import type { Machine } from '../api/machine.js';
import type { Unit } from '../api/unit.js';
import type { Clock } from '../kube/clock.js';
import type { Links } from '../links/links.js';
import type { Access } from './access.js';
import type { Feeds } from './feeds.js';

/** The models that this operator serves. */
export interface Models {
  has(namespace: string): boolean;
  /** Gives the model a uuid if it has none yet. */
  uuidOf(namespace: string): Promise<string>;
  /** There can be several, since whoever may write to a namespace may forge its record. */
  withUuid(uuid: string): string[];
  machines(namespace: string): Machine[];
  machine(namespace: string, name: string): Machine | undefined;
  unit(namespace: string, name: string): Unit | undefined;
}

/** All that the routes for people may use. */
export interface Services {
  access: Access;
  models: Models;
  feeds: Pick<Feeds, 'subscribe'>;
  links: Pick<Links, 'ask'>;
  clock: Clock;
  log: { debug(fields: object, message: string): void; error(fields: object, message: string): void };
}
