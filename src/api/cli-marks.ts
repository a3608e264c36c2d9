// What the command line keeps on objects for itself. The operator reads none of it.

export const cliLabels = {
  /** On a Task that `billet run` or `billet exec` made: the same for all that one command made. */
  operation: 'billet.dev/operation',
  /** On a Secret that `billet add-secret` made. */
  userSecret: 'billet.dev/user-secret',
  /** On the copy of an earlier revision of a user secret: the UID of that Secret. */
  revisionOf: 'billet.dev/revision-of',
} as const;

export const cliAnnotations = {
  /** On a user secret and its copies: its name, description, revision and times, as JSON. */
  secretInfo: 'billet.dev/secret-info',
  /** On a Namespace: the `updateStatusSeconds` that `billet deploy` gives a new Application. */
  updateStatusSeconds: 'billet.dev/update-status-seconds',
} as const;
