#!/bin/sh
# Starts a one-node cluster in the folder $1, with the images in its *.tar, and runs the rest of the arguments against it.
# This is the first process of new network, mount and pid namespaces, so no process, mount or link outlives it.
set -eu
[ $$ = 1 ] || { echo 'run this through npm run test:cluster' >&2; exit 1; }
K=$1 node=10.213.0.1 etcd=http://127.0.0.1:2379
shift
export KUBECONFIG=$K/kubeconfig KUBECACHEDIR=$K/kubectl-cache BILLET_TEST_HOST=$node

up() { "$@" >"$K/$1.log" 2>&1 & }
await() {
  timeout 180 sh -c 'until "$@" >/dev/null 2>&1; do sleep 0.2; done' sh "$@" && return
  tail -n 15 "$K"/*.log >&2
  echo "gave up waiting for: $*" >&2
  exit 1
}

# The kubelet sets these for the whole machine unless it finds them set. It is shown files that hold what it wants.
for setting in kernel/panic=10 kernel/panic_on_oops=1 vm/overcommit_memory=1; do
  file=$(mktemp -p "$K")
  echo "${setting#*=}" >"$file"
  mount --bind "$file" "/proc/sys/${setting%=*}"
done
# Paths that the kubelet, containerd and the CNI plugins use whatever they are told.
for folder in /run /var/log /var/lib/kubelet /var/lib/cni; do
  mkdir -p $folder
  mount -t tmpfs tmpfs $folder
done
mount --make-rshared /

ip link set lo up
ip link add node0 type bridge
ip address add $node/24 dev node0
ip link set node0 up
# Services have addresses on no link, and a packet needs a route before kube-proxy can redirect it.
ip route add 10.215.0.0/24 dev node0

mkdir "$K/cni"
cat >"$K/cni/10.conflist" <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "cni0", "isDefaultGateway": true,
  "hairpinMode": true, "ipam": {"type": "host-local", "subnet": "10.214.0.0/24"}}]}
END
cat >"$K/containerd.toml" <<END
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:1"
restrict_oom_score_adj = true
cni = {bin_dir = "/usr/lib/cni", conf_dir = "$K/cni"}
END
up containerd -c "$K/containerd.toml" --root "$K/containerd"

token=$(openssl rand -hex 16)
echo "$token,admin,admin,system:masters" >"$K/tokens"
openssl ecparam -name prime256v1 -genkey -noout -out "$K/accounts.key"
(umask 77 && cat >"$KUBECONFIG") <<END
apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: admin}}]
users: [{name: admin, user: {token: '$token'}}]
clusters: [{name: test, cluster: {server: 'https://$node:6443', certificate-authority: $K/apiserver.crt}}]
END
up etcd --data-dir "$K/etcd" --listen-client-urls $etcd --advertise-client-urls $etcd
up kube-apiserver --etcd-servers=$etcd --cert-dir="$K" --bind-address=$node --advertise-address=$node \
  --service-cluster-ip-range=10.215.0.0/24 --token-auth-file="$K/tokens" --authorization-mode=RBAC \
  --service-account-key-file="$K/accounts.key" --service-account-signing-key-file="$K/accounts.key" \
  --service-account-issuer=test

await ctr version
for archive in "$K"/*.tar; do
  ctr -n k8s.io images import "$archive" >/dev/null
  rm "$archive"
done
await kubectl get --raw=/readyz

up kube-controller-manager --kubeconfig="$KUBECONFIG" --secure-port=0 --leader-elect=false --kube-api-qps=-1 \
  --root-ca-file="$K/apiserver.crt" --service-account-private-key-file="$K/accounts.key"
up kube-scheduler --kubeconfig="$KUBECONFIG" --secure-port=0 --leader-elect=false
# Its own API asks no password, so it stays on loopback. A full disk is no reason to evict a pod or an image here.
up kubelet --protect-kernel-defaults --kubeconfig="$KUBECONFIG" --root-dir="$K/kubelet" --cert-dir="$K/kubelet" \
  --container-runtime-endpoint=unix:///run/containerd/containerd.sock --hostname-override=localhost --node-ip=$node \
  --address=127.0.0.1 --read-only-port=0 --cgroups-per-qos=false --enforce-node-allocatable= --resolv-conf= \
  --eviction-hard='memory.available<1Mi' --image-gc-high-threshold=100 --fail-swap-on=false
# The size of the conntrack table belongs to the whole machine. It is told to leave that, and cannot write it either.
up unshare --mount sh -ec 'for folder in /proc/sys /sys; do mount --bind -o ro $folder $folder; done; exec "$@"' sh \
  kube-proxy --kubeconfig="$KUBECONFIG" --hostname-override=localhost --proxy-mode=nftables --masquerade-all \
  --conntrack-max-per-core=0 --conntrack-tcp-timeout-established=0 --conntrack-tcp-timeout-close-wait=0 \
  --oom-score-adj=0
await kubectl wait node/localhost --for=condition=Ready

status=0
"$@" || status=$?
# Or their cgroups would stay.
for task in $(ctr -n k8s.io tasks list -q); do ctr -n k8s.io tasks delete --force "$task" >/dev/null 2>&1 || true; done
exit $status
