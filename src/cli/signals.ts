/** Aborts on Ctrl-C, SIGTERM or a closed terminal. A repeat changes nothing: npm passes on one that we also get. */
export function stopSignal(): AbortSignal {
  const stop = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => stop.abort());
  // A closed terminal or pipe must not cut the shutdown short.
  process.stdout.on('error', () => {});
  return stop.signal;
}
