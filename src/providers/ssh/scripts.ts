import * as z from 'zod';
import { jujuArch } from '../../platform/architecture.js';
import { quote } from '../../platform/shell.js';
import { ProviderError } from '../error.js';
import type { Owner } from '../provider.js';
import { UNINSTALL_SCRIPT } from '../shared/uninstall.js';

/** It exists exactly while the host is claimed: it is made and removed by renaming. */
const CLAIM = '/var/lib/billet-claim';
const BOOT_UNIT = 'billet-boot.service';
const REPORT_PREFIX = 'billet-report ';

/** Who has a host. `id` is the name that it was claimed under, so a host that is listed twice is one instance. */
export interface Marker extends Owner {
  key: string;
  id: string;
}

const LOCK = 'exec 9>/run/billet-claim.lock; flock 9';

/** The unit is asked about before the exit code, as a boot may end in between. */
const REPORT = `
say() { printf '\\n${REPORT_PREFIX}%s %s\\n' "$1" "$2"; }
say marker "$(cat ${CLAIM}/owner 2>/dev/null)"
if [ -d ${CLAIM} ]; then
  say installation "$(cat ${CLAIM}/installation 2>/dev/null)"
  [ -s ${CLAIM}/exit ] || say booting "$(systemctl is-active ${BOOT_UNIT})"
  say exit "$(cat ${CLAIM}/exit 2>/dev/null)"
  say stderr "$(tail -c 2000 ${CLAIM}/stderr 2>/dev/null | base64 -w0)"
fi
say agent "$(ls -d /var/lib/billet /var/lib/juju/agents 2>/dev/null | head -n 1)"
say systemd "$(ls -d /run/systemd/system 2>/dev/null)"
say base "$(. /etc/os-release; echo "$ID@$VERSION_ID")"
say arch "$(uname -m)"
say cores "$(nproc)"
say memoryKiB "$(awk '/^MemTotal:/ {print $2}' /proc/meminfo)"
say diskKiB "$(df -Pk / | awk 'NR == 2 {print $2}')"
say addresses "$(hostname -I 2>/dev/null)"`;

const BOOT = `cd /
sh ${CLAIM}/user-data 2>${CLAIM}/stderr
echo $? >${CLAIM}/exit.new; sync ${CLAIM}/exit.new; mv ${CLAIM}/exit.new ${CLAIM}/exit
rm ${CLAIM}/user-data
`;

const END_BOOT = `{ systemctl stop ${BOOT_UNIT} || :; systemctl reset-failed ${BOOT_UNIT} || :; } 2>/dev/null`;

/** The marker goes last, so a host that is half cleared is never taken for free. */
const RELEASE = `set -e
${END_BOOT}
sh -c ${quote(UNINSTALL_SCRIPT)}
rm -rf ${CLAIM}.old; mv ${CLAIM} ${CLAIM}.old; rm -rf ${CLAIM}.old
`;

/** The shell reads all of it before it runs any, so a script that is cut short does nothing. Each ends with a report. */
function script(steps: string): string {
  return `main() {\nset -e; cd /; export LC_ALL=C\n${steps}\nset +e${REPORT}\n}\nmain </dev/null\n`;
}

function lineOf({ namespace, cloud, key, id }: Marker): string {
  return quote([namespace, cloud, key, id].join(' '));
}

function ifHeldBy(marker: Marker, steps: string): string {
  return `if [ "$(cat ${CLAIM}/owner 2>/dev/null)" = ${lineOf(marker)} ]; then\n${steps}\nfi`;
}

export const REPORT_SCRIPT = script('');

/** Claims the host if it is free. If it is then the marker's, it starts the boot under systemd, apart from sshd. */
export function claimScript(marker: Marker, installation: string, userData: string): string {
  const files = { installation, 'user-data': userData, boot: BOOT, release: RELEASE };
  const start = `[ -e ${CLAIM}/started ] || {
  systemctl --quiet is-active ${BOOT_UNIT} ||
    systemd-run --quiet --unit ${BOOT_UNIT} --remain-after-exit --property TimeoutStopSec=5 sh ${CLAIM}/boot
  touch ${CLAIM}/started
}`;
  return script(`${LOCK}
if [ ! -e ${CLAIM} ] && [ ! -e /var/lib/billet ] && [ ! -e /var/lib/juju/agents ]; then
  ${END_BOOT}
  rm -rf ${CLAIM}.new; mkdir -m 700 ${CLAIM}.new; cd ${CLAIM}.new
  echo ${lineOf(marker)} >owner
  ${Object.entries(files)
    .map(([name, content]) => `printf %s ${quote(content)} >${name}`)
    .join('\n')}
  sync . *; cd /; mv ${CLAIM}.new ${CLAIM}; sync /var/lib
fi
${ifHeldBy(marker, start)}`);
}

export function releaseScript(marker: Marker): string {
  return script(`${LOCK}\n${ifHeldBy(marker, `sh -c ${quote(RELEASE)} 9>&-`)}`);
}

export function restartScript(marker: Marker): string {
  return script(ifHeldBy(marker, 'systemctl restart --no-block billet-agent'));
}

const amount = z.string().regex(/^\d+$/).transform(Number);
const words = z.string().transform((text) => text.split(' ').filter(Boolean));

const Report = z.object({
  marker: words.transform(([namespace, cloud = '', key = '', id = '']): Marker | undefined =>
    namespace === undefined ? undefined : { namespace, cloud, key, id },
  ),
  installation: z.string().optional(),
  /** The state of the boot's unit, while it has no exit code. */
  booting: z.string().optional(),
  exit: z.string().default(''),
  stderr: z
    .string()
    .default('')
    .transform((text) => Buffer.from(text, 'base64').toString().trim()),
  /** A folder that shows an agent of billet's or Juju's. */
  agent: z.string(),
  systemd: z.string().transform(Boolean),
  base: z.string(),
  arch: z.string().transform(jujuArch),
  cores: amount,
  memoryKiB: amount,
  diskKiB: amount,
  addresses: words.transform((all) => all.filter((each) => z.union([z.ipv4(), z.ipv6()]).safeParse(each).success)),
});
export type Report = z.infer<typeof Report>;

/** A login shell may print lines of its own. */
export function parseReport(id: string, stdout: string): Report {
  const lines = stdout.split('\n').filter((line) => line.startsWith(REPORT_PREFIX));
  const fields = lines.map((line) => line.split(' ')).map(([, name, ...value]) => [name, value.join(' ')]);
  const { data, error } = Report.safeParse(Object.fromEntries(fields));
  if (data) return data;
  const field = String(error.issues[0]?.path[0]);
  throw new ProviderError('unavailable', `${id}: its answer has no "${field}"; it must be Linux, with a POSIX shell`);
}
