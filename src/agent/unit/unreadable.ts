import type { Goal } from '../../protocol/goal.js';
import { MAX_TEXT_LENGTH, type Report, type UnreadableUnit } from '../../protocol/report.js';
import type { UnitFiles, UnitIdentity } from './files.js';
import type { UnitState } from './state.js';

/**
 * The units whose state cannot be read. Starting one afresh would run `install` over its data, so it runs nothing and
 * keeps its files, while its neighbours go on.
 */
export class UnreadableUnits {
  /** By name. If a folder has lost its id too, it counts as that of the first unit that a goal gives its name. */
  readonly #units = new Map<string, Partial<UnreadableUnit> & { message: string }>();

  constructor(private readonly files: UnitFiles) {}

  has(name: string): boolean {
    return this.#units.has(name);
  }

  names(): string[] {
    return [...this.#units.keys()];
  }

  /** The states that can be read. By default, it tries again those that could not. */
  load(names = this.names()): UnitState[] {
    return names.flatMap((name) => {
      try {
        const state = this.files.load(name);
        this.#units.delete(name);
        return [state];
      } catch (error) {
        const message = `cannot read the unit's state: ${(error as Error).message}`.slice(0, MAX_TEXT_LENGTH);
        this.#units.set(name, { id: this.files.idOf(name), ...this.#units.get(name), message });
        return [];
      }
    });
  }

  /** Gives the units that were forced, whose files may go. */
  takeGoal({ units, dropped }: Goal): UnitIdentity[] {
    const forced: UnitIdentity[] = [];
    for (const [name, unit] of this.#units) {
      const wanted = units.find((each) => each.name === name);
      const id = (unit.id ??= wanted?.id);
      if (id === undefined) continue;
      if (dropped.includes(id)) {
        this.#units.delete(name);
        forced.push({ name, id });
      } else if (wanted?.id === id) {
        unit.handledRetry = wanted.retry;
      } else if (wanted) {
        this.#units.delete(name);
        this.files.setAside({ name, id });
      }
    }
    return forced;
  }

  report(): Report['unreadable'] {
    const known = [...this.#units.values()].flatMap(({ id, ...rest }) => (id === undefined ? [] : [{ id, ...rest }]));
    return known.length > 0 ? known : undefined;
  }
}
