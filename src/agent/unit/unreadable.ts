import type { Goal } from '../../protocol/goal.js';
import { MAX_TEXT_LENGTH, type Report } from '../../protocol/report.js';
import type { UnitFiles, UnitIdentity } from './files.js';
import type { UnitState } from './state.js';

/**
 * The units whose state cannot be read. Starting one afresh would run `install` over its data, so it runs nothing and
 * keeps its files, while its neighbours go on.
 */
export class UnreadableUnits {
  /** By name. Only a goal tells the id. */
  readonly #units = new Map<string, { message: string; id?: string }>();

  constructor(private readonly files: UnitFiles) {}

  has(name: string): boolean {
    return this.#units.has(name);
  }

  /** The states that can be read. By default, it tries again those that could not. */
  load(names = [...this.#units.keys()]): UnitState[] {
    return names.flatMap((name) => {
      try {
        const state = this.files.load(name);
        this.#units.delete(name);
        return [state];
      } catch (error) {
        const message = `cannot read the unit's state: ${(error as Error).message}`.slice(0, MAX_TEXT_LENGTH);
        this.#units.set(name, { ...this.#units.get(name), message });
        return [];
      }
    });
  }

  /** Gives the units that were forced, whose files may go. */
  takeGoal({ units, dropped }: Goal): UnitIdentity[] {
    const forced: UnitIdentity[] = [];
    for (const [name, unit] of this.#units) {
      const wanted = units.find((each) => each.name === name);
      if (unit.id !== undefined && dropped.includes(unit.id)) {
        this.#units.delete(name);
        forced.push({ name, id: unit.id });
      } else if (wanted && (wanted.admitted || wanted.id === unit.id)) {
        unit.id = wanted.id;
      } else if (wanted) {
        // It has yet to run, so it is a new unit of the same name.
        this.#units.delete(name);
        this.files.setAside({ name, id: unit.id ?? 'unreadable' });
      }
    }
    return forced;
  }

  report(): Report['unreadable'] {
    const known = [...this.#units.values()].flatMap(({ id, message }) => (id === undefined ? [] : [{ id, message }]));
    return known.length > 0 ? known : undefined;
  }
}
