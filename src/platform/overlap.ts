/** Calls with one key that overlap share the first one's work, so that a look followed by a create is not raced. */
export function sharingOverlaps<T>(): (key: string, work: () => Promise<T>) => Promise<T> {
  const running = new Map<string, Promise<T>>();
  return (key, work) => {
    const result = running.get(key) ?? work().finally(() => running.delete(key));
    running.set(key, result);
    return result;
  };
}
