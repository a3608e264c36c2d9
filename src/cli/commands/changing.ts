import { type Command, Option } from 'commander';
import type { AddModelFlags } from '../change/add-model.js';
import type { ConfigFlags } from '../change/config.js';
import type { DeployFlags } from '../change/deploy.js';
import type { DestroyModelFlags } from '../change/destroy-model.js';
import type { AddMachineFlags } from '../change/machines.js';
import type { RetryFlags } from '../change/retry.js';
import type { RemovalFlags } from '../change/terminal.js';
import type { AddUnitFlags } from '../change/units.js';
import { list, refusing, repeatable, wholeNumber, withCluster, withModel } from './options.js';

const NO_STORAGE = 'billet has no storage yet, so leave it out';
const NO_CHARMHUB = 'billet cannot deploy from Charmhub yet, so leave it out';
const NO_BUNDLES = 'billet cannot deploy bundles yet, so leave it out';

function withUnits(command: Command): Command {
  return refusing(withModel(command, { countIsN: true }), { '--attach-storage <ids>': NO_STORAGE })
    .option('-n, --num-units <count>', 'how many units', wholeNumber, 1)
    .option('--to <machine,...>', 'a machine for each unit, by id or name; further units get new ones', repeatable);
}

function withProvisioning(command: Command): Command {
  return refusing(command, { '--series <name>': 'give --base, such as ubuntu@24.04' })
    .option('--constraints <key=value ...>', 'what new machines must have, such as "cores=2 mem=4G"', repeatable)
    .option('--base <name@version>', 'the operating system of new machines, such as ubuntu@24.04')
    .option('--cloud <name>', 'the Cloud that new machines come from; by default, the one named default');
}

/** The flags of `RemovalFlags`. */
function removing(command: Command, force = 'skip teardown hooks, and do not wait for agents'): Command {
  return command
    .option('--no-prompt', 'do not ask')
    .option('--dry-run', 'only say what would go')
    .option('--force', force)
    .option('--no-wait', 'exit as soon as the request is stored');
}

function withStorageFate(command: Command): Command {
  return command.option('--destroy-storage', "destroy the instances' disks too, as is always done");
}

/** Changing a model, with Juju's verbs and flags. */
export function addChangingCommands(program: Command): void {
  addApplicationCommands(program);
  addUnitCommands(program);
  addMachineCommands(program);
  addModelCommands(program);
}

function addApplicationCommands(program: Command): void {
  const deploy = withProvisioning(withUnits(program.command('deploy')))
    .description('store a charm in the model, and run it as an application')
    .argument('<charm>', "a charm's folder, or a .charm file")
    .argument('[application]', "its name; by default, the charm's")
    .option('--config <key=value|file>', 'a setting, or a YAML file of them; may be repeated', repeatable)
    .option('--dry-run', 'print the manifests, without asking any cluster')
    .action(async (charm: string, name: string | undefined, flags: DeployFlags) =>
      (await import('../change/deploy.js')).deploy(charm, name, flags),
    );
  refusing(deploy, {
    '--channel <channel>': NO_CHARMHUB,
    '--revision <number>': NO_CHARMHUB,
    '--overlay <file>': NO_BUNDLES,
    '--map-machines <map>': NO_BUNDLES,
    '--storage <directive>': NO_STORAGE,
    '--bind <bindings>': 'billet has no endpoint bindings yet; --constraints spaces=NAME puts machines in a space',
    '--resource <name=file>': 'billet has no charm resources yet, so leave it out',
    '--device <device>': 'it is for Kubernetes charms, and billet runs machine charms',
    '--trust': "billet cannot give a charm the cloud's credentials yet, so leave it out",
    '--force': 'billet has no check that it would skip, so leave it out',
  });

  withModel(program.command('config'))
    .description("print an application's config, or change it")
    .argument('<application>')
    .argument('[setting...]', 'one option to print; or key=value, or key=@file, for each to set')
    .option('--reset <option,...>', 'go back to the defaults of these', list)
    .option('--file <file>', 'set the values in a YAML file; - is standard input')
    .addOption(new Option('--format <format>', 'how to print; by default, yaml').choices(['yaml', 'json']))
    .action(async (name: string, args: string[], flags: ConfigFlags) =>
      (await import('../change/config.js')).config(name, args, flags),
    );

  withStorageFate(removing(withModel(program.command('remove-application'))))
    .description('remove applications, with their units and the machines made for them')
    .argument('<application...>')
    .action(async (names: string[], flags: RemovalFlags) =>
      (await import('../change/remove-application.js')).removeApplication(names, flags),
    );
}

function addUnitCommands(program: Command): void {
  withUnits(program.command('add-unit'))
    .description('add units to an application')
    .argument('<application>')
    .action(async (name: string, flags: AddUnitFlags) => (await import('../change/units.js')).addUnit(name, flags));

  const removeUnit = withStorageFate(removing(withModel(program.command('remove-unit'))))
    .description('remove exactly these units, with no replacement')
    .argument('<unit...>', 'such as web/0')
    .action(async (names: string[], flags: RemovalFlags) =>
      (await import('../change/units.js')).removeUnit(names, flags),
    );
  refusing(removeUnit, { '--num-units <count>': 'name the units, or let billet choose with kubectl scale' });

  withModel(program.command('resolved'))
    .description("run a unit's failed hook again now")
    .argument('[unit...]', 'such as web/0')
    .option('--all', 'every unit that has a failed hook')
    .option('--no-retry', 'count the hook as done instead')
    .action(async (names: string[], flags: RetryFlags & { retry: boolean }) =>
      (await import('../change/retry.js')).resolved(names, flags),
    );
}

function addMachineCommands(program: Command): void {
  const addMachine = withProvisioning(withModel(program.command('add-machine'), { countIsN: true }))
    .description('add machines with no units, which stay until they are removed')
    .argument('[placement]', 'zone=NAME')
    .option('-n <count>', 'how many machines', wholeNumber, 1)
    .option('--name <name>', "the Machine's name; by default, a random one")
    .action(async (placement: string | undefined, flags: AddMachineFlags) =>
      (await import('../change/machines.js')).addMachine(placement, flags),
    );
  refusing(addMachine, { '--disks <disks>': NO_STORAGE });

  removing(withModel(program.command('remove-machine')), 'remove its units too, and skip their teardown hooks')
    .description('remove machines, and destroy their instances')
    .argument('<machine...>', 'an id or a name')
    .option('--keep-instance', 'leave the instance running')
    .action(async (names: string[], flags: RemovalFlags) =>
      (await import('../change/machines.js')).removeMachine(names, flags),
    );

  withModel(program.command('retry-provisioning'))
    .description('try a failed machine again now')
    .argument('[machine...]', 'an id or a name')
    .option('--all', 'every machine that has failed')
    .action(async (names: string[], flags: RetryFlags) =>
      (await import('../change/retry.js')).retryProvisioning(names, flags),
    );
}

function addModelCommands(program: Command): void {
  const addModel = withCluster(program.command('add-model'))
    .description('make a namespace, with a copy of a Cloud and its credentials')
    .argument('<model>')
    .argument('[cloud]', 'the Cloud to copy; by default, the one named default, or the only one')
    .option('--from <namespace>', "where that Cloud is; by default, the context's namespace, then default")
    .option('--credential <secret>', "a Secret there to copy, in place of the Cloud's own")
    .option('--no-switch', "leave the kubeconfig's namespace as it is, as is always done")
    .action(async (name: string, cloud: string | undefined, flags: AddModelFlags) =>
      (await import('../change/add-model.js')).addModel(name, cloud, flags),
    );
  refusing(addModel, {
    '-c, --controller <name>': 'choose the cluster with --context',
    '--config <key=value>': "a model has no config of its own; edit its Cloud's spec",
    '--owner <user>': 'grant rights with a RoleBinding in the namespace',
  });

  const destroyModel = withStorageFate(removing(withCluster(program.command('destroy-model'))))
    .description("delete a model's namespace, with all that is in it, and wait until it has gone")
    .argument('<model>')
    .addOption(new Option('--timeout <duration>', 'when to stop waiting, such as 90s').default('30m').conflicts('wait'))
    .action(async (name: string, flags: DestroyModelFlags) =>
      (await import('../change/destroy-model.js')).destroyModel(name, flags),
    );
  refusing(destroyModel, {
    '--release-storage': 'disks go with their instances; remove-machine --keep-instance keeps one',
  });
}
