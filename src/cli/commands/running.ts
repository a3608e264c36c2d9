import { type Command, Option } from 'commander';
import { SYSTEM_NAMESPACE } from '../../api/names.js';
import type { DevFlags } from '../dev.js';
import type { ModelFlags } from '../cluster/open-model.js';
import type { OperatorFlags } from '../operator.js';
import { list, repeatable, withCluster, withModel } from './options.js';

function allowNetworks(): Option {
  const description = 'networks that a model may make billet dial, beside public addresses';
  return new Option('--allow-networks <cidr,...>', description).argParser(list);
}

/** Running billet itself, and finding out what is wrong. */
export function addRunningCommands(program: Command): void {
  program
    .command('dev')
    .description('run a control plane, the operator and a local Cloud on this host, until Ctrl-C')
    .option('--dir <folder>', 'where to keep all state, and the kubeconfig', '.billet')
    .option('-f, --filename <file>', 'manifests to apply; may be repeated', repeatable)
    .addOption(allowNetworks())
    .action(async (flags: DevFlags) => (await import('../dev.js')).dev(flags));

  withCluster(program.command('operator'))
    .description('run the operator')
    .requiredOption('--listen <host:port>', 'where the gateway listens for agents')
    .option('--advertise-address <host:port>', 'where agents dial; by default, the listening address')
    .addOption(
      new Option('--advertise-service <name>', 'a LoadBalancer Service whose address agents dial').conflicts(
        'advertiseAddress',
      ),
    )
    .option(
      '--runtimes-dir <dir>',
      "holds <arch>/node for machines' agents; without it, they get the operator's own Node",
    )
    .option('--certificate-lifetime <time>', "how long each of the gateway's certificates lasts", '8760h')
    .option('--local-dir <folder>', 'allow local Clouds, which run charms unconfined on this host, and keep them here')
    .option('--cache-dir <folder>', 'keep charms and resources in its billet-charms/ from one start to the next')
    .option('--no-leader-elect', 'run at once, without taking the Lease')
    .option('--lease-duration <time>', 'how long after a leader falls silent another takes over', '15s')
    .option('--peer-address <host:port>', "where other replicas reach this one's gateway, to pass connections on")
    .option('--system-namespace <name>', "the namespace of the operator's own state", SYSTEM_NAMESPACE)
    .option('--watch-namespaces <name,...>', 'serve only these namespaces', list)
    .addOption(
      new Option('--namespace-selector <labels>', 'be a shard, for the namespaces with these labels').conflicts(
        'watchNamespaces',
      ),
    )
    .addOption(allowNetworks())
    .option(
      '--ambient-identity-namespaces <name,...>',
      "namespaces whose Clouds may use the operator's own cloud identity",
      list,
    )
    .option('--charmhub-url <url>', 'another Charmhub, or "off"; by default, BILLET_CHARMHUB_URL or the public one')
    .option('--metrics-listen <host:port>', 'serve Prometheus metrics at /metrics')
    .option('--health-listen <host:port>', 'serve /healthz and /readyz')
    .option('--memory-provider', 'serve local Clouds from memory, with no processes; for tests and benchmarks')
    .addOption(
      new Option('--log-level <level>', 'how much to log')
        .choices(['trace', 'debug', 'info', 'warn', 'error'])
        .default('info'),
    )
    .action(async (flags: OperatorFlags) => {
      (await import('../small-node.js')).becomeSmall();
      await (await import('../operator.js')).operator(flags);
    });

  withModel(program.command('why'))
    .description('follow an object to the root cause of its state, and say what would help')
    .argument(
      '<name>',
      'an Application, Unit, Machine, Cloud, Charm, Relation or Task: web, web/0, box, 0, bcloud/default',
    )
    .action(async (name: string, flags: ModelFlags) => (await import('../inspect/why.js')).why(name, flags));
}
