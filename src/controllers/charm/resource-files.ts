import type { Application } from '../../api/application.js';
import type { CharmContent } from '../../artifacts/charm-store.js';
import type { Verdict } from '../../kube/conditions.js';
import type { Release } from '../../protocol/goal.js';
import { unsupported } from '../verdict.js';

export type ResourceFiles =
  { files: Release['resources']; problem?: undefined } | { files?: undefined; problem: Verdict };

/** The content of the charm's file resources, for this Application. */
export function resourceFilesOf({ spec }: Application, { metadata }: CharmContent): ResourceFiles {
  const [name] = Object.keys(spec?.resources ?? {});
  return name === undefined ? { files: {} } : { problem: unsupported(`the resource "${name}" of ${metadata.name}`) };
}
