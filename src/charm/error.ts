/** The charm, or the config given to it, is wrong in a way that only an edit can mend. */
export class CharmError extends Error {
  override name = 'CharmError';
}
