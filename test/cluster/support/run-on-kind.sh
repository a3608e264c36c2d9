#!/bin/sh
# `npm run test:kind`: makes a kind cluster, loads the image, and runs the tests that need pods there.
set -eu
for program in docker kind kubectl; do
  command -v $program >/dev/null || { echo "this needs $program; without Docker, use npm run test:cluster" >&2; exit 1; }
done
[ "$(id -u)" = 0 ] || { echo 'this needs root, to run machines beside the cluster' >&2; exit 1; }

name=billet-test-$$ image=localhost/billet:$(node -p 'require("./package.json").version')
folder=$(mktemp -d)
export KUBECONFIG="$folder/kubeconfig"
trap 'kind delete cluster --name $name; rm -r "$folder"' EXIT
trap 'exit 130' INT TERM

docker build --tag "$image" .
kind create cluster --name $name --wait 3m
kind load docker-image --name $name "$image"

# This host's address on the nodes' network.
BILLET_TEST_HOST=$(docker inspect --format '{{.NetworkSettings.Networks.kind.Gateway}}' $name-control-plane)
export BILLET_TEST_HOST
node_modules/.bin/vitest run --config test/cluster/vitest.config.ts --project pods "$@"
