import { type Command, InvalidArgumentError, Option } from 'commander';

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
    .addOption(new Option('-m, --model <name>', 'the same as --namespace').conflicts('namespace'));
}

/** The first choice is the default. */
export function format(...choices: [string, ...string[]]): Option {
  return new Option('--format <format>', 'how to print').choices(choices).default(choices[0]);
}

export function wholeNumber(value: string): number {
  if (!/^\d{1,9}$/.test(value)) throw new InvalidArgumentError('Give a whole number.');
  return Number(value);
}

/** Juju's flags that billet cannot honour, each with what to do instead. They are refused by name, and not in the help. */
export function refusing(command: Command, reasons: Record<string, string>): Command {
  for (const [flags, reason] of Object.entries(reasons)) {
    const option = new Option(flags).hideHelp();
    command.addOption(option).on(`option:${option.name()}`, () => {
      throw new Error(`${option.long} is not supported: ${reason}`);
    });
  }
  return command;
}
