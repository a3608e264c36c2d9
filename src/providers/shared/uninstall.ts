/**
 * Undoes a boot, whole or partial, as root: ends the agent and what its hooks left running, and removes all that was
 * installed. It is safe to run again. What charms installed stays, and so does a /var/lib/juju that is Juju's own.
 */
export const UNINSTALL_SCRIPT = `#!/bin/sh
main() {
  export PATH="$PATH:/usr/sbin:/sbin"
  [ -d /var/lib/billet ] || exit 0
  set +e; cd /
  # A boot that is still under way holds this open.
  for fd in $(find /proc/[0-9]*/fd -lname /run/billet-boot.stderr 2>/dev/null); do
    pid=\${fd#/proc/}; kill -9 "\${pid%%/*}" 2>/dev/null
  done
  service=/etc/systemd/system/billet-agent.service
  if [ -e $service ]; then
    systemctl kill --signal KILL billet-agent 2>/dev/null
    systemctl --quiet disable --now billet-agent || exit
    rm $service; systemctl daemon-reload; systemctl reset-failed billet-agent 2>/dev/null
  fi
  # A container's processes show here too, and its units are not this machine's.
  for file in $(grep -lsz '^JUJU_CHARM_DIR=/var/lib/juju/' /proc/[0-9]*/environ); do
    process=\${file%/*}
    [ -e /var/lib/juju/boot.json ] && [ "$(readlink $process/ns/pid)" = "$(readlink /proc/self/ns/pid)" ] &&
      kill -9 "\${process#/proc/}" 2>/dev/null
  done
  if [ "$(getent passwd ubuntu | cut -d: -f5)" = billet ]; then userdel -rf ubuntu 2>/dev/null; fi
  keys=$(getent passwd ubuntu | cut -d: -f6)/.ssh/authorized_keys
  if grep -qs ' #billet$' "$keys"; then
    setpriv --reuid ubuntu --regid "$(id -g ubuntu)" --clear-groups sed -i '/ #billet$/d' "$keys" || exit
  fi
  set -e
  for program in /usr/bin/juju-exec /usr/bin/juju-run; do
    if grep -qs /var/lib/billet/ $program; then rm $program; fi
  done
  rm -f /etc/sudoers.d/90-billet /etc/needrestart/conf.d/billet.conf /run/billet-boot.stderr
  if [ -e /var/lib/juju/boot.json ]; then rm -rf --one-file-system /var/lib/juju; fi
  rm -rf --one-file-system /var/lib/billet
}
main </dev/null
`;
