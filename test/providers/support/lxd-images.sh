#!/bin/sh
# Builds two Debian 12 images for LXD in the folder $1, from apt's own mirror: plain.tar, which has systemd, cloud-init
# and sshd, and nesting.tar, which has LXD as well. The caller holds a lock.
set -eu
out=$1 work=$1/work
root=$work/rootfs seed=/var/lib/cloud/seed/nocloud-net
[ ! -e "$out/complete" ] || exit 0
export DEBIAN_FRONTEND=noninteractive
rm -rf --one-file-system "$work"
mkdir -p "$work/templates" "$root/etc/dpkg/dpkg.cfg.d"

inside() { unshare --mount --propagation private chroot "$root" "$@"; }

pack() {
  : >"$root/etc/machine-id"
  : >"$root/etc/resolv.conf"
  rm -f "$root"/etc/ssh/ssh_host_* "$root"/var/cache/apt/archives/*.deb "$root"/var/cache/apt/*.bin
  tar -C "$work" --exclude 'rootfs/var/lib/apt/lists/*_*' --exclude 'rootfs/usr/share/doc/*' \
    --exclude 'rootfs/usr/share/locale/*' -cf "$out/$1.tar" metadata.yaml templates rootfs
}

printf '%s\n' force-unsafe-io 'path-exclude=/usr/share/man/*' >"$root/etc/dpkg/dpkg.cfg.d/test"
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | head -n 1)
debootstrap --variant=minbase bookworm "$root" $mirror
# debootstrap cannot install cloud-init. Without udev, eth0 gets no address.
inside apt-get install -y --no-install-recommends \
  systemd-sysv udev dbus cloud-init python3 curl ca-certificates openssh-server sudo iproute2

mkdir -p "$root$seed"
# The list of sources keeps cloud-init away from metadata addresses.
cat >"$root/etc/cloud/cloud.cfg.d/90-test.cfg" <<END
datasource_list: [NoCloud, None]
network: {config: disabled}
locale: false
manage_etc_hosts: true
ssh_genkeytypes: [ed25519, ecdsa]
END
printf '[Match]\nName=eth*\n[Network]\nDHCP=ipv4\nLinkLocalAddressing=no\n' >"$root/etc/systemd/network/eth.network"
systemctl --root="$root" enable systemd-networkd
systemctl --root="$root" mask systemd-binfmt.service apt-daily.timer apt-daily-upgrade.timer

printf 'instance-id: {{ container.name }}\nlocal-hostname: {{ container.name }}\n' >"$work/templates/meta.tpl"
echo '{{ config_get("cloud-init.user-data", config_get("user.user-data", "#cloud-config"))|safe }}' >"$work/templates/user.tpl"
cat >"$work/metadata.yaml" <<END
architecture: $(uname -m)
creation_date: $(date +%s)
templates:
  $seed/meta-data: {when: [create], template: meta.tpl}
  $seed/user-data: {when: [create], template: user.tpl}
END
pack plain

cp /etc/resolv.conf "$root/etc/"
inside apt-get install -y --no-install-recommends lxd lxd-client dnsmasq-base nftables
# The packaged range of ids does not fit inside the outer container's.
echo root:1000000:65536 | tee "$root/etc/subuid" >"$root/etc/subgid"
# At start, LXD tries to download a list of instance types. A closed port as its proxy stops that.
mkdir -p "$root/etc/systemd/system/lxd.service.d"
printf '[Service]\nEnvironment=HTTPS_PROXY=http://127.0.0.1:9\n' >"$root/etc/systemd/system/lxd.service.d/offline.conf"
pack nesting

rm -rf --one-file-system "$work"
touch "$out/complete"
