/** The Juju that billet behaves as. Charms and clients pick features by it. */
export const JUJU_VERSION = '3.6.0';
