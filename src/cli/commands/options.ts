import type { Command } from 'commander';

/** Parses a flag that takes a comma-separated list, and may be repeated. */
export const list = (value: string, earlier: string[] = []): string[] => [
  ...earlier,
  ...value.split(',').filter(Boolean),
];
export const repeatable = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export function withCluster(command: Command): Command {
  return command
    .option('--kubeconfig <file>', 'the kubeconfig file; by default, the one that kubectl would use')
    .option('--context <name>', 'the kubeconfig context');
}

/** The flags of `ModelFlags`. Where Juju's `-n` is a count, the command keeps it for that. */
export function withModel(command: Command, { countIsN = false } = {}): Command {
  return withCluster(command)
    .option(`${countIsN ? '' : '-n, '}--namespace <name>`, "the model; by default, the context's namespace")
    .option('-m, --model <name>', 'the same as --namespace');
}
