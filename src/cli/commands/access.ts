import { type Command, Option } from 'commander';
import type { KeyFlags } from '../ssh/keys.js';
import type { SshFlags } from '../ssh/ssh.js';
import { refusing, withModel } from './options.js';

const TARGET = 'a unit such as web/0 or web/leader, or a machine';

function withOpenSsh(command: Command): Command {
  return refusing(withModel(command), {
    '--container <name>': 'it is for Kubernetes charms, and billet runs machine charms',
    '--remote': 'it is for Kubernetes charms, and billet runs machine charms',
    '--proxy': "the operator carries no SSH; name a jump host with OpenSSH's -J",
  }).option('--no-host-key-checks', 'accept any host key, which lets another host stand in for the machine');
}

function withClouds(command: Command): Command {
  return withModel(command).option('--cloud <name>', 'only this Cloud; by default, all of the model');
}

/** Logging in to machines. */
export function addAccessCommands(program: Command): void {
  // What follows the target of `ssh` is OpenSSH's.
  withOpenSsh(program.enablePositionalOptions().command('ssh'))
    .description('log in to a machine, or run a command there, with your own OpenSSH')
    .argument('<[user@]target>', TARGET)
    .argument('[argument...]', 'options for ssh, then a command')
    .addOption(new Option('--pty <choice>', 'whether to ask for a terminal').choices(['true', 'false']))
    .passThroughOptions()
    .action(async (target: string, args: string[], flags: SshFlags) =>
      (await import('../ssh/ssh.js')).ssh(target, args, flags),
    );

  withOpenSsh(program.command('scp'))
    .description('copy files to or from a machine, with your own OpenSSH')
    .argument('<argument...>', `options for scp, sources and a destination; a remote one is [user@]target:path`)
    .allowUnknownOption()
    .action(async (args: string[], flags: SshFlags) => (await import('../ssh/ssh.js')).scp(args, flags));

  withClouds(program.command('add-ssh-key'))
    .description("let a public key log in to the model's machines, as ubuntu")
    .argument('<key...>', 'the text of a public key, such as "$(cat ~/.ssh/id_ed25519.pub)"')
    // A private key begins with dashes, and the error for an unknown option would print it.
    .allowUnknownOption()
    .action(async (keys: string[], flags: KeyFlags) => (await import('../ssh/keys.js')).addKeys(keys, flags));

  withClouds(program.command('remove-ssh-key'))
    .description('take public keys away')
    .argument('<key...>', 'a fingerprint, a comment, or the whole key')
    .action(async (names: string[], flags: KeyFlags) => (await import('../ssh/keys.js')).removeKeys(names, flags));

  withClouds(program.command('ssh-keys'))
    .alias('list-ssh-keys')
    .description('list the public keys that may log in')
    .option('--full', 'print whole keys, not fingerprints')
    .action(async (flags: KeyFlags) => (await import('../ssh/keys.js')).listKeys(flags));
}
