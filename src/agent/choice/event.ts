import * as z from 'zod';

const RelationEvent = z.object({
  kind: z.enum(['relation-created', 'relation-joined', 'relation-changed', 'relation-departed', 'relation-broken']),
  relation: z.int(),
  endpoint: z.string(),
  /** The remote unit. `changed` without one is about the remote application's bag. */
  unit: z.string().optional(),
  departing: z.string().optional(),
});
export type RelationEvent = z.infer<typeof RelationEvent>;

const SecretEvent = z.object({
  kind: z.enum(['secret-changed', 'secret-rotate', 'secret-expired', 'secret-remove']),
  secret: z.string(),
  revision: z.int(),
});
export type SecretEvent = z.infer<typeof SecretEvent>;

/** A hook, and what it is about. */
export const HookEvent = z.union([
  RelationEvent,
  SecretEvent,
  z.object({ kind: z.enum(['storage-attached', 'storage-detaching']), storage: z.string() }),
  z.object({
    kind: z.enum([
      'install',
      'upgrade-charm',
      'leader-elected',
      'leader-settings-changed',
      'config-changed',
      'start',
      'update-status',
      'stop',
      'remove',
    ]),
  }),
]);
export type HookEvent = z.infer<typeof HookEvent>;

export function hookName(event: HookEvent): string {
  if ('relation' in event) return `${event.endpoint}-${event.kind}`;
  return 'storage' in event ? `${ownerOf(event.storage)}-${event.kind}` : event.kind;
}

/** The `web` of the unit `web/0`, or the `data` of the storage `data/0`. */
export function ownerOf(name: string): string {
  return name.split('/')[0] ?? name;
}

export function isTeardown({ kind }: HookEvent): boolean {
  return ['storage-detaching', 'relation-departed', 'relation-broken', 'stop', 'remove'].includes(kind);
}
