/** How many things each caller has open, up to a limit. */
export class OpenCounts {
  readonly #counts = new Map<string, number>();

  constructor(private readonly limit: number) {}

  /** Counts one more, and gives the function that takes it back. Gives nothing at the limit. */
  open(caller: string): (() => void) | undefined {
    if (this.#counts.get(caller) === this.limit) return undefined;
    this.#add(caller, 1);
    return () => this.#add(caller, -1);
  }

  #add(caller: string, change: number): void {
    const count = (this.#counts.get(caller) ?? 0) + change;
    if (count > 0) this.#counts.set(caller, count);
    else this.#counts.delete(caller);
  }
}
