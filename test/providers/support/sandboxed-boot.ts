import { spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { jujuArch } from '../../../src/platform/architecture.js';
import { agentPrograms } from '../../support/operators.js';

/** Runs the unit's ExecStart, again whenever it ends. The address keeps the agent from rebooting anything. */
const SYSTEMCTL = `#!/bin/sh
case " $* " in
*" start "*)
  command=$(sed -n 's/^ExecStart=//p' /etc/systemd/system/billet-agent.service)
  setsid sh -c "while :; do $command --address $(cat /run/address); sleep 0.2; done" >/dev/null 2>&1 &
  echo $! >/run/service.pid ;;
*" stop "* | *" --now "*) kill -9 -"$(cat /run/service.pid)" 2>/dev/null || true ;;
esac
`;

/** The first process of the namespaces. Everything in them ends with it, and it ends when its input does. */
const INIT = `set -e
mount -t tmpfs tmpfs /run
for folder in /etc /usr/bin /var/lib /var/log /home; do
  layer=/run/layers$folder; mkdir -p $layer/upper $layer/work
  mount -t overlay overlay -o lowerdir=$folder,upperdir=$layer/upper,workdir=$layer/work $folder
done
mkdir -p /run/systemd/system /etc/systemd/system
echo "$1" >/run/address
rm -f /usr/bin/systemctl; printf %s "$2" >/usr/bin/systemctl; chmod 755 /usr/bin/systemctl
if [ "$4" ]; then
  node=/var/lib/billet/runtimes/$4/node
  mkdir -p "\${node%/*}"; : >$node; mount --bind -o ro "$5" $node
fi
printf %s "$3" >/run/user-data
echo ready >&3
(set +e; sh /run/user-data 3>&- >/dev/null; echo $? >&3) &
read -r never
`;

export interface SandboxedBoot {
  /** The loopback address that its agent reports. */
  address: string;
  /** How the user data ended. It does so once the agent has joined. */
  booted: Promise<{ code: number; stderr: string }>;
  /** Ends every process in it. Its disk is lost. */
  stop(): Promise<void>;
}

/**
 * Runs real user data, and so a real agent, in mount and pid namespaces where nothing that it installs reaches this
 * machine. It needs root, shares the network and /tmp, and resolves once the script has begun. The Node that runs the
 * tests is already in place there, as in a prepared image, unless `downloadRuntime` is set.
 */
export async function bootFromUserData(userData: string, { downloadRuntime = false } = {}): Promise<SandboxedBoot> {
  const address = `127.${randomInt(1, 255)}.${randomInt(0, 256)}.${randomInt(1, 255)}`;
  const runtime = downloadRuntime ? '' : (await agentPrograms().runtime(jujuArch(process.arch)))?.node;
  const namespaces = ['--mount', '--propagation', 'private', '--pid', '--mount-proc', '--kill-child'];
  const init = ['sh', '-c', INIT, 'init', address, SYSTEMCTL, userData, runtime ?? '', process.execPath];
  const child = spawn('unshare', [...namespaces, ...init], {
    env: { PATH: `/usr/sbin:/usr/bin:/sbin:/bin:${process.env.PATH}` },
    stdio: ['pipe', 'ignore', 'pipe', 'pipe'],
  });
  let [stderr, told] = ['', ''];
  child.stderr!.on('data', (chunk) => (stderr += chunk));
  const closed = once(child, 'close');
  const line = (index: number) =>
    new Promise<string | undefined>((resolve) => {
      child.stdio[3]!.on('data', () => told.split('\n').length > index + 1 && resolve(told.split('\n')[index]));
      void closed.then(() => resolve(undefined));
    });
  child.stdio[3]!.on('data', (chunk) => (told += chunk));
  const [ready, ended] = [line(0), line(1)];
  if (!(await ready)) throw new Error(`cannot make the sandbox: ${stderr}`);
  return {
    address,
    // A turn later, so that stderr that came with the exit code has been read.
    booted: ended.then((code) => new Promise((done) => setImmediate(() => done({ code: Number(code ?? -1), stderr })))),
    stop: async () => void (child.stdin!.destroy(), await closed),
  };
}
