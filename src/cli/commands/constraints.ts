import type { Command } from 'commander';
import type { ConstraintsFlags } from '../change/constraints.js';
import { format, withModel } from './options.js';

const load = (): Promise<typeof import('../change/constraints.js')> => import('../change/constraints.js');
const PAIRS = 'key=value, such as cores=2 mem=4G; "" leaves none';

function withCloud(command: Command): Command {
  return withModel(command).option('--cloud <name>', 'the Cloud; by default, the one named default');
}

export function addConstraintCommands(program: Command): void {
  withModel(program.command('constraints'))
    .description("print what an application's new machines must have")
    .argument('<application>')
    .addOption(format('constraints', 'yaml', 'json'))
    .action(async (name: string, flags: ConstraintsFlags) => (await load()).showConstraints(name, flags));

  withModel(program.command('set-constraints'))
    .description("replace an application's constraints; running machines stay as they are")
    .argument('<application>')
    .argument('<constraint...>', PAIRS)
    .action(async (name: string, pairs: string[], flags: ConstraintsFlags) =>
      (await load()).setConstraints(name, pairs, flags),
    );

  withCloud(program.command('model-constraints'))
    .description('print the default constraints of new machines')
    .addOption(format('constraints', 'yaml', 'json'))
    .action(async (flags: ConstraintsFlags) => (await load()).showModelConstraints(flags));

  withCloud(program.command('set-model-constraints'))
    .description('replace the default constraints; running machines stay as they are')
    .argument('<constraint...>', PAIRS)
    .action(async (pairs: string[], flags: ConstraintsFlags) => (await load()).setModelConstraints(pairs, flags));
}
