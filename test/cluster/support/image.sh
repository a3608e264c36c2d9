#!/bin/sh
# Builds the Dockerfile with buildah and no registry, as the image $3, and writes that and a pause image into the folder
# $4. $1 is a store that is kept between runs, and $2 a conda-forge install of Node. The caller holds a lock.
set -eu
store=$1 node=$2 image=$3 out=$4
export BUILDAH_ISOLATION=chroot
b() { buildah --root "$store/root" --runroot "$out/buildah" --storage-driver overlay "$@"; }

# Makes the image $1 for the architecture $2, from the folder $3.
pack() {
  container=$(b from scratch)
  b add -q "$container" "$3" /
  b config --arch "$2" --env PATH=/usr/local/bin:/usr/bin:/bin --env NPM_CONFIG_USERCONFIG=/root/.npmrc \
    --cmd 'sleep infinity' "$container"
  b commit -q --rm "$container" "localhost/$1" >/dev/null
}

# Copies programs of this machine, with their libraries, under the folder $1.
borrow() {
  root=$1
  shift
  mkdir -p "$root"
  cp -L --parents "$@" $(ldd "$@" | grep -o '[[:space:]]/[^ ]*' | sort -u) "$root"
}

if [ ! -e "$store/complete" ]; then
  borrow "$out/pause" /usr/bin/sleep
  pack pause amd64 "$out/pause"

  # Node, and the least that npm needs beside it.
  borrow "$out/base" /bin/sh /usr/bin/env /lib/x86_64-linux-gnu/libm.so.6 /lib/x86_64-linux-gnu/libdl.so.2 \
    /lib/x86_64-linux-gnu/libpthread.so.0 /lib/x86_64-linux-gnu/librt.so.1
  mkdir -p "$out/base/usr/local" "$out/base/root"
  mkdir -m 1777 "$out/base/tmp"
  tar -C "$node" --exclude '*.a' -c bin lib | tar -C "$out/base/usr/local" -x
  pack node amd64 "$out/base"

  # conda-forge's Node is not one file, so machines get the Node that runs the tests.
  install -D "$(node -p process.execPath)" "$out/amd64/usr/local/bin/node"
  # Under a link, as in Debian.
  libatomic=$out/amd64/usr/lib/x86_64-linux-gnu/libatomic.so.1
  install -D "$(ldd "$(node -p process.execPath)" | grep -o '/[^ ]*/libatomic[^ ]*')" "$libatomic.0"
  ln -s libatomic.so.1.0 "$libatomic"
  pack runtime-amd64 amd64 "$out/amd64"
  # No machine here is arm64.
  install -D /dev/null "$out/arm64/usr/local/bin/node"
  install -D /dev/null "$out/arm64/usr/lib/aarch64-linux-gnu/libatomic.so.1"
  pack runtime-arm64 arm64 "$out/arm64"

  rm -r "$out/pause" "$out/base" "$out/amd64" "$out/arm64"
  touch "$store/complete"
fi

# npm in the build reaches packages as npm on this machine does.
cache=$(npm config get cache)
mkdir -p "$cache" "$out/home"
printf '%s\n' "registry=$(npm config get registry)" prefer-offline=true update-notifier=false cache=/npm >"$out/home/.npmrc"
if [ -n "${NODE_EXTRA_CA_CERTS:-}" ]; then
  cat /etc/ssl/certs/ca-certificates.crt "$NODE_EXTRA_CA_CERTS" >"$out/home/ca.pem"
  echo cafile=/root/ca.pem >>"$out/home/.npmrc"
fi

b build --layers --pull-never -v "$cache:/npm" -v "$out/home:/root" -t "$image" \
  --build-arg NODE_IMAGE=localhost/node \
  --build-arg AMD64_RUNTIME_IMAGE=localhost/runtime-amd64 \
  --build-arg ARM64_RUNTIME_IMAGE=localhost/runtime-arm64 .
b push -q "$image" "docker-archive:$out/billet.tar:$image"
b push -q localhost/pause "docker-archive:$out/pause.tar:localhost/pause:1"
