import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import { Client } from '../../kube/client.js';
import { type StatusDocument, statusDocument } from '../../model/status-document.js';
import { filterSnapshot } from '../../model/status-filter.js';
import type { Delta } from '../../model/view.js';
import { packageVersion } from '../../operator/package-files.js';
import { Mirror } from '../../watch/mirror.js';
import { OperatorHealth } from '../../watch/operator-health.js';
import { readSnapshot } from '../../watch/read-model.js';
import { watchInBatches } from '../../watch/watch-model.js';
import { type ModelFlags, type OpenModel, openModel } from '../cluster/open-model.js';
import { print, toJson, toYaml } from '../terminal/output.js';
import { type Causes, hiddenCauses, relationTable, statusTables } from './status-tables.js';

/** Changes that come within this time share one redraw. */
const REDRAW_MS = 200;

export interface StatusFlags extends ModelFlags {
  format: 'tabular' | 'json' | 'yaml';
  watch?: boolean;
  relations?: boolean;
  integrations?: boolean;
  color?: boolean;
  systemNamespace: string;
}

interface Description {
  document: StatusDocument;
  causes: Causes;
  /** The table of relations, if it is wanted and there are any. */
  relations: string;
}

type Describe = (snapshot: Delta[], warning: string | undefined) => Description;

export async function status(filters: string[], flags: StatusFlags): Promise<void> {
  if (flags.watch && filters.some((filter) => /^[\d.]+m?s$/.test(filter))) {
    throw new Error('--watch takes no interval: it prints each change as it happens');
  }
  const model = await openModel(flags);
  const facts = { name: model.namespace, controller: model.connection.cluster, version: packageVersion() };
  const describe: Describe = (snapshot, warning) => {
    const kept = filterSnapshot(snapshot, filters);
    const document = statusDocument(kept, { ...facts, now: new Date(), warning });
    const causes = flags.format === 'tabular' ? hiddenCauses(kept) : {};
    return { document, causes, relations: flags.relations || flags.integrations ? relationTable(kept) : '' };
  };
  if (flags.watch) return showLive(model, describe, flags);

  const { document, ...rest } = describe(...(await readOnce(model, flags)));
  await print(await format({ document, ...rest }, flags));
  if (flags.format === 'tabular' && Object.keys({ ...document.applications, ...document.machines }).length === 0) {
    const why = filters.length > 0 ? `Nothing matches ${filters.join(', ')}.` : `Model "${model.namespace}" is empty.`;
    process.stderr.write(`\n${why}\n`);
  }
}

async function readOnce({ connection, namespace }: OpenModel, flags: StatusFlags): Promise<Parameters<Describe>> {
  const done = new AbortController();
  const client = new Client(connection, { signal: done.signal });
  const health = new OperatorHealth(client, namespace, flags.systemNamespace);
  return Promise.all([readSnapshot(client, namespace), health.check(done.signal)]).finally(() => done.abort());
}

async function showLive({ connection, namespace }: OpenModel, describe: Describe, flags: StatusFlags): Promise<void> {
  const mirror = new Mirror();
  let shown = '';
  for await (const events of watchInBatches(connection, namespace, flags)) {
    mirror.apply(events);
    const { document, ...rest } = describe(mirror.snapshot(), mirror.stale && `STALE: ${mirror.stale.message}`);
    const content = JSON.stringify({ ...document, controller: undefined, ...rest });
    if (content === shown) continue;
    shown = content;
    await print(asFrame(await format({ document, ...rest }, flags), flags));
    await sleep(REDRAW_MS);
  }
}

async function format({ document, causes, relations }: Description, { format, color }: StatusFlags): Promise<string> {
  if (format === 'json') return toJson(document);
  if (format === 'yaml') return toYaml(document);
  return statusTables(document, causes, color ?? (process.stdout.isTTY && process.stdout.hasColors())) + relations;
}

/** One of a series. On a terminal, tables replace the screen, with as many lines as fit. */
function asFrame(text: string, { format }: StatusFlags): string {
  if (format === 'json') return text;
  if (format === 'yaml') return `---\n${text}`;
  if (!process.stdout.isTTY) return `${text}\n`;
  const lines = text.trimEnd().split('\n');
  let room = (process.stdout.rows || Infinity) - 2;
  const heightOf = (line: string): number =>
    Math.ceil(stripVTControlCharacters(line).length / (process.stdout.columns || Infinity)) || 1;
  const fitting = lines.filter((line) => (room -= heightOf(line)) >= 0);
  const rest = fitting.length < lines.length ? [`… ${lines.length - fitting.length} more lines; give a filter`] : [];
  const [home, clearBelow] = ['\x1b[H', '\x1b[J'];
  return `${home}${clearBelow}${[...fitting, ...rest].join('\n')}\n`;
}
