import type { CloudSpec } from '../../api/cloud.js';
import { BOOT_FAILURE_PATH, INSTALL_PATH } from '../../protocol/build.js';
import { type BootConfig, GATEWAY_SERVER_NAME, JOIN_TOKEN_HEADER, MACHINE_HEADER } from '../../protocol/link.js';
import { SET_KEYS_SCRIPT } from '../../protocol/login-keys.js';
import { ProviderError } from '../../providers/error.js';
import { asExecutable } from '../../providers/local/boot-script.js';

/** EC2 takes 16,384. */
export const MAX_USER_DATA_BYTES = 16_000;

/** A clock that is wrong at boot is often set a moment later. */
const CLOCK_PATIENCE_SECONDS = 10;

/**
 * With a path and a file, it downloads and prints the SHA-256; with a path alone, it posts its input. Python, because
 * cloud-init needs it, while some images have no curl; and because it can verify a certificate but for its dates
 * (0x200000), which is how a machine with a wrong clock gets to say so.
 */
const GATEWAY_CLIENT = `import hashlib,http.client,json,os,socket,ssl,sys,time,zlib
boot=json.loads(os.environ["BOOT"]); path,*file=sys.argv[1:]; address=boot["gateway"]; host,port=address.rsplit(":",1)
tls=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT); tls.load_verify_locations(cadata=boot["caCertificate"])
body=None if file else sys.stdin.buffer.read()
if body: tls.verify_flags|=0x200000
def call():
 c=http.client.HTTPConnection("${GATEWAY_SERVER_NAME}")
 c.sock=tls.wrap_socket(socket.create_connection((host.strip("[]"),port),10),server_hostname=c.host); c.sock.settimeout(60)
 c.request("GET" if file else "POST",path,body,{"${MACHINE_HEADER}":boot["machine"],"${JOIN_TOKEN_HEADER}":boot["joinToken"]})
 r=c.getresponse()
 if r.status>499: raise OSError(r.reason)
 if r.status>299: sys.exit("the gateway refused: "+r.read().decode().strip())
 if body: return
 h=hashlib.sha256(); z=zlib.decompressobj(31)
 with open(file[0],"wb") as f:
  for b in iter(lambda:r.read(1<<16),b""): b=z.decompress(b); h.update(b); f.write(b)
 if not z.eof: raise OSError("the download was cut short")
 print(h.hexdigest())
waited=0
while True:
 try: call(); break
 except Exception as e:
  if getattr(e,"errno",0) in (28,30,122): sys.exit(str(e))
  if getattr(e,"verify_code",0) in (9,10) and waited>=${CLOCK_PATIENCE_SECONDS}: sys.exit("this machine's clock is wrong: it says %s UTC, when the gateway's certificate is not valid"%time.asctime(time.gmtime()))
  if float(open("/proc/uptime").read().split()[0])>int(os.environ["END"]): sys.exit("cannot reach the gateway at %s: %s"%(address,e))
  pause=min(.2+waited/4,5); time.sleep(pause); waited+=pause
`;

type Recipe = Pick<CloudSpec, 'bootScript' | 'authorizedKeys' | 'joinTimeoutSeconds'>;

/**
 * The script that turns a new machine into one with an agent. It names no version of anything: the gateway says what
 * to install, in code that may use `gateway`, `$BOOT` and `$B` from here. Keys and the Cloud's script come first, since
 * they may be what gives the machine its route, or lets someone see why it has none.
 */
export function userData(boot: BootConfig, { bootScript, authorizedKeys = [], joinTimeoutSeconds }: Recipe): string {
  const keys = authorizedKeys.map((key) => `${key.trim()}\n`).join('');
  const script = `#!/bin/sh
# Installs billet's agent. It is safe to run again.
config() { ${print(JSON.stringify(boot))}}
client() { ${print(GATEWAY_CLIENT)}}
gateway() { BOOT=$BOOT END=$END python3 -ISc "$(client)" "$@"; }
step() {
  what=$1; shift; (set -e; "$@") 2>$ERR 9>&-; code=$?
  [ $code = 0 ] && return
  report() { echo "$what failed with exit code $code"; tail -c 8000 $ERR; }
  report >&2; report | gateway ${BOOT_FAILURE_PATH}; exit 1
}
prepare() {
  if [ -e $B/attempt ]; then
    [ "$(cat $B/attempt)" = "$ID" ] || { echo "it has the agent of another Machine, in $B" >&2; exit 1; }
  elif [ -e /var/lib/juju/agents ]; then echo "it has another agent, in /var/lib/juju" >&2; exit 1
  else mkdir -p $B; echo "$ID" >$B/attempt; fi
}
${keys && `set_keys() { ${print(SET_KEYS_SCRIPT)}}\nkeys() { ${print(keys)}}\nadd_keys() { keys | sh -c "$(set_keys)"; }`}
${bootScript ? `script() { ${print(asExecutable(bootScript))}}\n${RUN_BOOT_SCRIPT}` : ''}
install_agent() { gateway ${INSTALL_PATH}"$(uname -m)" $B/install >/dev/null; . $B/install; }
main() {
  umask 22; cd /; export PATH="$PATH:/usr/sbin:/sbin"
  B=/var/lib/billet ERR=/run/billet-boot.stderr BOOT=$(config) ID=$(config | sha256sum)
  END=$(($(cut -d. -f1 /proc/uptime) + ${joinTimeoutSeconds}))
  (umask 77; : >>$ERR) || exit; exec 9<$ERR; flock 9
  step "preparing the machine" prepare
  [ -e $B/current ] && exit
  ${keys && 'step "adding the SSH keys" add_keys'}
  ${bootScript ? '[ -e $B/boot-script.done ] || step "the boot script" run_script' : ''}
  step "installing the agent" install_agent
}
main </dev/null
`;
  const excess = Buffer.byteLength(script) - MAX_USER_DATA_BYTES;
  if (excess <= 0) return script;
  throw new ProviderError(
    'invalid',
    `the Cloud's bootScript and authorizedKeys are ${excess} bytes too long for an instance's ${MAX_USER_DATA_BYTES} bytes of user data; shorten the script, or remove a key`,
  );
}

const RUN_BOOT_SCRIPT =
  'run_script() { (umask 77; script >$B/boot-script); chmod 700 $B/boot-script; $B/boot-script; mv $B/boot-script $B/boot-script.done; }';

/** A command that prints `text` as it is. Quotes could make it four times as long, and base64 a third longer. */
function print(text: string): string {
  const lines = text.replaceAll('\0', '').replace(/\n$/, '').split('\n');
  return `sed 's/^|//' <<'|END'\n${lines.map((line) => line.replace(/^\|/, '||')).join('\n')}\n|END\n`;
}
