#!/usr/bin/env node
import { Command } from 'commander';
import { packageVersion } from '../operator/package-files.js';
import { addRunningCommands } from './commands/running.js';
import { addWatchingCommands } from './commands/watching.js';

// The files in commands/ only declare. Each command's code is loaded when it runs, so none pays for another's imports.

const program = new Command('billet')
  .description('Runs Juju machine charms on machines, from Kubernetes manifests.')
  .version(packageVersion())
  .showHelpAfterError('(add --help for usage)');

addRunningCommands(program);
addWatchingCommands(program);

try {
  await program.parseAsync();
} catch (error) {
  process.stderr.write(`error: ${(error as Error).message}\n`);
  process.exitCode = 1;
}
