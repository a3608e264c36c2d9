#!/bin/sh
# Runs an LXD in $LXD_DIR until standard input closes, then removes all that it made, and the folder $1. So nothing is
# left even when the test is killed. The caller gives it a mount namespace of its own.
# At start, LXD tries to download a list of instance types. A closed port as its proxy stops that, and any image download.
HTTPS_PROXY=http://127.0.0.1:9 lxd >"$1/lxd.log" 2>&1 </dev/null &
daemon=$!
cat >/dev/null

for project in $(lxc project list -f csv | cut -d, -f1 | cut -d' ' -f1); do
  lxc list --project "$project" -f csv -c n | xargs -r -n 1 -P 8 lxc delete --force --project "$project"
done
bridges=$(lxc network list -f csv | awk -F, '$3 == "YES" { print $1 }')
lxd shutdown --force --timeout 5 || kill -9 $daemon
wait $daemon
for bridge in $bridges; do
  pid=$(sed -n 's/^pid: //p' "$LXD_DIR/networks/$bridge/dnsmasq.pid" 2>/dev/null)
  [ -z "$pid" ] || kill "$pid" 2>/dev/null
  ip link delete "$bridge" 2>/dev/null
done
awk -v under="$1/" 'index($2, under) == 1 { print $2 }' /proc/self/mounts | sort -r | xargs -r umount --lazy
rm -rf --one-file-system "$1"
