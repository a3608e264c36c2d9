import { type Command, Option } from 'commander';
import { packageVersion } from '../../operator/package-files.js';

/** The release of Juju whose command line billet follows. */
const JUJU_RELEASE = '3.6.0';

export function addVersionCommand(program: Command): void {
  program
    .command('version')
    .description("print billet's version")
    .addOption(new Option('--format <format>', 'how to print').choices(['text', 'json', 'yaml']).default('text'))
    .option('--all', "print it as billet-version, with the Juju version that Juju's tools should assume")
    .action(({ format, all }: { format: string; all?: boolean }) => {
      const version = `${JUJU_RELEASE}-billet-${process.arch === 'x64' ? 'amd64' : process.arch}`;
      const fields = { version, 'billet-version': packageVersion() };
      const text = all
        ? Object.entries(fields)
            .map((field) => field.join(': '))
            .join('\n')
        : packageVersion();
      console.log(format === 'json' ? JSON.stringify(all ? fields : packageVersion()) : text);
    });
}

/** Must come after every other command. The library is loaded only for its own two: `completion`, and `complete` for the shell. */
export async function addCompletion(program: Command): Promise<void> {
  if (['completion', 'complete'].includes(process.argv[2] ?? '')) {
    (await import('@bomb.sh/tab/commander')).default(program, { completionCommandName: 'completion' });
  } else {
    program.command('completion <shell>').description('print a completion script for bash, zsh, fish or powershell');
  }
}
