import { AGENT_NODE_FLAGS } from '../api/names.js';
import type { Runtime } from '../artifacts/agent-programs.js';
import { CRASH_NOISE, LIBATOMIC, PROGRAMS_PATH, TRIAL_SECONDS } from '../protocol/build.js';

/**
 * What systemd runs. Each of the files `next`, `trial`, `current` and `failed` names a runtime, an agent and Node's
 * flags. A build in `next` gets one start, as `trial`, and makes itself `current` once it has heard from the operator.
 */
const START_SCRIPT = `#!/bin/sh
B=/var/lib/billet build=current
[ ! -s $B/stderr ] || tail -n 50 $B/stderr >&2
if [ -e $B/trial ]; then cp $B/stderr $B/failed.stderr; mv $B/trial $B/failed; fi
if [ -e $B/next ]; then
  mv $B/next $B/trial; build=trial
  [ ! -e $B/current ] || (
    for second in $(seq ${TRIAL_SECONDS}); do sleep 1; [ -e $B/trial ] && kill -0 $$ || exit; done
    echo "it did not connect within ${TRIAL_SECONDS} s" >>$B/stderr; kill -9 $$
  ) &
elif [ ! -e $B/current ]; then build=failed; fi
read -r runtime agent flags <$B/$build
: >$B/stderr
export LD_LIBRARY_PATH=$B/runtimes/$runtime MALLOC_ARENA_MAX=1
exec $B/runtimes/$runtime/node $flags $B/agents/$agent.cjs --installed-in $B "$@" 2>>$B/stderr
`;

/** Only the agent is stopped, never what hooks have left running; and a hook that runs out of memory stops nothing. */
const SERVICE = `[Unit]
Description=billet machine agent
Wants=network-online.target
After=network-online.target
StartLimitIntervalSec=0

[Service]
ExecStart=/bin/sh /var/lib/billet/start
Restart=always
RestartSec=500ms
KillMode=process
OOMPolicy=continue
TasksMax=infinity
LimitNOFILE=64000

[Install]
WantedBy=multi-user.target
`;

/** The second half of a boot. The user data runs it under `set -e`, and reports its stderr if it fails. */
export function installScript(agent: string, { node: runtime, libatomic }: Runtime): string {
  return `download() {
  [ ! -e "$3" ] || return 0
  mkdir -p "\${3%/*}"
  got=$(gateway ${PROGRAMS_PATH}$2 "$3.part")
  [ "$got" = $2 ] || { rm "$3.part"; echo "the $1 has the SHA-256 $got, not $2" >&2; exit 1; }
  chmod 755 "$3.part"; mv "$3.part" "$3"
}
[ -d /run/systemd/system ] || { echo "this machine does not run systemd" >&2; exit 1; }
download runtime ${runtime} $B/runtimes/${runtime}/node
${libatomic ? `download library ${libatomic} $B/runtimes/${runtime}/${LIBATOMIC}` : ''}
download agent ${agent} $B/agents/${agent}.cjs
mkdir -p /var/lib/juju
(umask 77; printf %s "$BOOT" >/var/lib/juju/boot.json)
cat >$B/start <<'END'
${START_SCRIPT}END
cat >/etc/systemd/system/billet-agent.service <<'END'
${SERVICE}END
# Or a hook that updates a library would have its own agent restarted.
[ ! -d /etc/needrestart/conf.d ] || echo '$nrconf{override_rc}{qr(^billet-agent)} = 0;' >/etc/needrestart/conf.d/billet.conf
# systemd reads a new unit as it starts it, so only one that has run before needs the slow reload.
[ ! -e $B/stderr ] || { systemctl daemon-reload; systemctl stop billet-agent; }
[ ! -e $B/current ] || { systemctl start billet-agent; exit; }
rm -f $B/trial $B/failed
echo ${runtime} ${agent} ${AGENT_NODE_FLAGS.join(' ')} >$B/next
# What systemctl enable does, less its reload. With --no-reload, systemd 255 would call every unit out of date.
mkdir -p /etc/systemd/system/multi-user.target.wants
ln -sf /etc/systemd/system/billet-agent.service /etc/systemd/system/multi-user.target.wants/
systemctl start billet-agent
until [ -e $B/current ]; do
  [ ! -e $B/failed ] || { systemctl stop billet-agent; echo "the agent did not start" >&2; grep -Ev '${CRASH_NOISE.source}' $B/failed.stderr >&2; exit 1; }
  [ "$(cut -d. -f1 /proc/uptime)" -le $END ] || { echo "the agent did not join" >&2; tail -n 3 /var/lib/juju/journal.jsonl >&2; exit 1; }
  sleep 0.2
done
`;
}
