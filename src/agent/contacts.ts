import { isDeepStrictEqual } from 'node:util';
import type { BootConfig, Contact } from '../protocol/link.js';

/**
 * Where to dial, and whom to trust there. What the gateway announces comes first. What worked before is kept, and
 * tried in turn, until the announced one has worked too.
 */
export class Contacts {
  #boot: BootConfig;
  #current: Contact;

  constructor(
    boot: BootConfig,
    private readonly store: (boot: BootConfig) => void,
  ) {
    this.#boot = boot;
    this.#current = announcedIn(boot);
  }

  /** That of the present link, or of the next try. */
  get current(): Contact {
    return this.#current;
  }

  /** Takes in what the gateway at `current` says. */
  learn(contact: Contact): void {
    // At the same address, an earlier CA is of no more use.
    if (contact.gateway === this.#current.gateway) this.#current = contact;
    const fallback = this.#current === contact ? undefined : this.#current;
    const boot = { ...this.#boot, ...contact, fallback };
    const isNews = !isDeepStrictEqual(boot, { ...this.#boot, fallback: this.#boot.fallback });
    this.#boot = boot;
    if (isNews) this.store(boot);
  }

  /** Called when a link has closed, or could not be opened. */
  turn(): void {
    const announced = announcedIn(this.#boot);
    this.#current = this.#current.gateway === announced.gateway ? (this.#boot.fallback ?? announced) : announced;
  }
}

function announcedIn({ gateway, caCertificate }: BootConfig): Contact {
  return { gateway, caCertificate };
}
