import { readFileSync } from 'node:fs';
import { parse } from 'yaml';

export const ALERTS_FILE = 'deploy/chart/files/alerts.yaml';

export function alertQueries(): string[] {
  return parse(readFileSync(ALERTS_FILE, 'utf8')).groups[0].rules.map(({ expr }: { expr: string }) => expr);
}

/** With Grafana's variables filled in. */
export function panelQueries(): string[] {
  const { panels } = JSON.parse(readFileSync('deploy/chart/files/dashboard.json', 'utf8'));
  const targets: { expr: string }[] = panels.flatMap((panel: { targets: object[] }) => panel.targets);
  return targets.map(({ expr }) => expr.replaceAll('$__rate_interval', '5m').replaceAll('$namespace', '.*'));
}

/** Each metric that a query names, with each label that it selects or groups by, less those that Prometheus adds. */
export function seriesNamedIn(query: string) {
  const words = (pattern: RegExp) => [...query.matchAll(pattern)].flatMap(([, found]) => found!.split(', '));
  const labels = [...words(/\bby \((.*?)\)/g), ...words(/(\w+)(?:=|!=|=~)"/g)];
  return words(/\b((?:billet|process|nodejs)_\w+)/g).map((metric) => ({
    metric,
    labels: labels.filter((label) => !['namespace', 'pod'].includes(label)),
  }));
}
