# A Cloud on LXD or Incus, and one Machine in it. See docs/providers/lxd.md.
# Put in your own endpoint, and make the Secret first:
#   kubectl create secret generic lxd --from-literal=token="$(lxc config trust add --name billet | tail -n 1)"
apiVersion: billet.dev/v1alpha1
kind: Cloud
metadata:
  name: default
spec:
  lxd:
    endpoint: https://lxd.example.com:8443
    defaultBase: ubuntu@24.04
  credentialsRef:
    name: lxd
---
apiVersion: billet.dev/v1alpha1
kind: Machine
metadata:
  name: box
spec:
  constraints: { cores: 2, memory: 2Gi }
