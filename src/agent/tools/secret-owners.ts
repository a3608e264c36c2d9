import { randomInt } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { type Bag, latestRevision, type OwnedSecret } from '../../protocol/data.js';
import { ownerOf } from '../choice/event.js';
import { localSecret } from '../choice/secrets.js';
import { lookUp } from '../dictionaries.js';
import type { UnitState } from '../unit/state.js';
import { UsageError } from './arguments.js';
import type { ToolContext } from './context.js';
import type { Output } from './format.js';
import { RELATION_FLAG, relationOf } from './relations.js';
import { readContent, readExpiry, readMetadata, SECRET_FLAGS, SECRET_USAGE } from './secret-arguments.js';
import {
  findLocal,
  idByLabel,
  type LocalSecret,
  localSecrets,
  manages,
  notFound,
  parseSecretId,
  putSecret,
  stopTracking,
} from './secret-lookup.js';
import { TEXT, type Tools } from './tool.js';

const ID_LENGTH = 20;

export const secretOwnerTools: Tools = {
  'secret-add': {
    usage: `[--owner application|unit] ${SECRET_USAGE}`,
    flags: SECRET_FLAGS,
    arity: [0, Infinity],
    async run(args, context, readFile) {
      const owner = args.text('owner') ?? 'application';
      if (owner !== 'application' && owner !== 'unit')
        throw new UsageError(`secret owner "${owner}" not valid: use application or unit`);
      const { now } = context.services.surroundings();
      const [metadata, expires] = [readMetadata(args, now), readExpiry(args, now)];
      const content = await readContent(args, args.positionals, readFile);
      if (!content) throw new UsageError('missing secret value: give key=value or --file');
      context.redactor.addSecret(content);
      if (owner === 'application') await context.mustLead("cannot add an application's secret");
      const id = Array.from({ length: ID_LENGTH }, () => randomInt(32).toString(32)).join('');
      putSecret(context, { id, owner }, { ...metadata, revisions: [{ revision: 1, expires }], content, grants: [] });
      return `secret://${context.state.machine.modelUuid}/${id}`;
    },
  },
  'secret-set': {
    usage: `<id> ${SECRET_USAGE}`,
    flags: SECRET_FLAGS,
    arity: [1, Infinity],
    async run(args, context, readFile) {
      const [uri, ...words] = args.positionals;
      const { now } = context.services.surroundings();
      const [metadata, expires] = [readMetadata(args, now), readExpiry(args, now)];
      const content = await readContent(args, words, readFile);
      if (content) context.redactor.addSecret(content);
      const found = await managed(context, uri);
      let secret = content ? revised(context.state, found, content) : found.secret;
      // Charms repeat the policy with each change, which must not put the rotation off.
      const sameRotation = metadata.rotate === secret.rotate && { nextRotation: secret.nextRotation };
      secret = { ...secret, ...metadata, ...sameRotation };
      const revision = latestRevision(secret);
      if (expires !== undefined) secret.revisions = secret.revisions.with(-1, { revision, expires });
      putSecret(context, found, secret);
      // A revision that is not yet committed can still change under its owner.
      const held = lookUp(context.kept.held, found.id);
      if (held && held.revision >= revision)
        context.keep({ held: { ...context.kept.held, [found.id]: { ...held, revision, content: secret.content } } });
    },
  },
  'secret-remove': {
    usage: '<id> [--revision N]',
    flags: { revision: TEXT },
    arity: [1, 1],
    async run(args, context) {
      const given = args.text('revision');
      if (given !== undefined && !/^\d+$/.test(given)) throw new UsageError(`revision "${given}" not valid`);
      // In Juju a removal waits for the end of the hook, so until then it can be asked for again.
      if (context.removedSecrets.has(parseSecretId(args.positionals[0] ?? ''))) return;
      const found = await managed(context, args.positionals[0]);
      const { id, secret } = found;
      const revisions = given === undefined ? [] : secret.revisions.filter((each) => each.revision !== Number(given));
      if (revisions.length === secret.revisions.length) throw notFound(`"${id}" revision ${given}`);
      if (revisions.length > 0 && Number(given) === latestRevision(secret))
        throw new Error('cannot remove the latest revision while older ones remain; set new content first');
      putSecret(context, found, revisions.length > 0 ? { ...secret, revisions } : undefined);
      if (revisions.length > 0) return;
      stopTracking(context, id);
      context.removedSecrets.add(id);
    },
  },
  'secret-grant': {
    usage: '<id> [-r ID] [--unit UNIT]',
    flags: { ...RELATION_FLAG, unit: TEXT },
    arity: [1, 1],
    async run(args, context) {
      const [relation, unit] = [relationOf(args, context), args.text('unit')];
      if (unit !== undefined && ownerOf(unit) !== relation.remoteApplication)
        throw new Error(`cannot grant to "${unit}": the relation is with ${relation.remoteApplication}`);
      const found = await managed(context, args.positionals[0]);
      const { grants } = found.secret;
      if (grants.some((each) => each.relation === relation.id && each.unit === unit)) return;
      putSecret(context, found, { ...found.secret, grants: [...grants, { relation: relation.id, unit }] });
    },
  },
  'secret-revoke': {
    usage: '<id> [-r ID] [--app APPLICATION] [--unit UNIT]',
    flags: { ...RELATION_FLAG, app: TEXT, application: TEXT, unit: TEXT },
    arity: [1, 1],
    async run(args, context) {
      const unit = args.text('unit');
      const application = args.text('app') ?? args.text('application') ?? (unit && ownerOf(unit));
      const relations =
        application && args.text('relation') === undefined
          ? Object.values(context.state.relations).filter((each) => each.remoteApplication === application)
          : [relationOf(args, context)];
      const found = await managed(context, args.positionals[0]);
      const grants = found.secret.grants.filter(
        (grant) => !relations.some(({ id }) => id === grant.relation) || (unit !== undefined && grant.unit !== unit),
      );
      putSecret(context, found, { ...found.secret, grants });
    },
  },
  'secret-ids': {
    usage: '',
    arity: [0, 0],
    async run(_, context) {
      const ids = [];
      for (const each of localSecrets(context)) if (await manages(context, each)) ids.push(each.id);
      return ids.sort();
    },
  },
  'secret-info-get': {
    usage: '<id> | --label LABEL',
    flags: { label: TEXT },
    arity: [0, 1],
    async run(args, context) {
      const [[uri], label] = [args.positionals, args.text('label')];
      if (!uri === !label) throw new UsageError('give either a secret URI or a label');
      const id = uri ? parseSecretId(uri) : idByLabel(context, label ?? '');
      const found = findLocal(context, id);
      if (!found || !(await manages(context, found))) throw notFound(`"${id}"`);
      return { [id]: describe(found) };
    },
  },
};

/** A secret that this unit may change. */
async function managed(context: ToolContext, uri = ''): Promise<LocalSecret> {
  const id = parseSecretId(uri);
  if (findLocal(context, id)?.owner === 'application') await context.mustLead(`cannot change secret "${id}"`);
  // Again, since another call may have changed it during the wait.
  const found = findLocal(context, id);
  if (found) return found;
  throw lookUp(context.kept.held, id)
    ? new Error(`cannot change secret "${id}": permission denied`)
    : notFound(`"${id}"`);
}

/** A hook makes at most one revision, and none if the content ends as it was `committed`. */
function revised(state: UnitState, { id, owner, secret }: LocalSecret, content: Bag): OwnedSecret {
  const committed = localSecret(state, id);
  if (!committed) return { ...secret, content };
  const last = latestRevision(committed);
  const older = secret.revisions.filter((each) => each.revision <= last);
  const isUnchanged = isDeepStrictEqual(content, committed.content) && older.at(-1)?.revision === last;
  const revision = Math.max(last + 1, owner === 'application' ? (state.leadership?.leastRevision ?? 0) : 0);
  const newest = secret.revisions.find((each) => each.revision > last) ?? { revision };
  return { ...secret, content, revisions: isUnchanged ? older : [...older, newest] };
}

function describe({ owner, secret }: LocalSecret): Output {
  const { label = '', description, rotate, revisions } = secret;
  const toSeconds = (time: string | undefined): string | undefined => time?.replace(/\.\d+Z$/, 'Z');
  return {
    revision: latestRevision(secret),
    label,
    owner,
    description,
    rotation: rotate,
    expiry: toSeconds(revisions.at(-1)?.expires),
    rotates: toSeconds(secret.nextRotation),
  };
}
