# Flux installs billet, and then keeps one model as Git has it. docs/gitops.md explains it.
# Replace what has example.com in it.
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: billet
  namespace: flux-system
spec:
  url: https://git.example.com/billet
  ref:
    branch: main
  interval: 1h
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: billet
  namespace: flux-system
spec:
  sourceRef:
    kind: GitRepository
    name: billet
  path: ./deploy
  images:
    - name: localhost/billet
      newName: registry.example.com/billet
  interval: 1h
  prune: true
  wait: true
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: shop
  namespace: flux-system
spec:
  # The repository that Flux was bootstrapped from. The folder holds a Namespace, a Cloud, Charms and Applications.
  sourceRef:
    kind: GitRepository
    name: flux-system
  path: ./models/shop
  dependsOn:
    - name: billet
  interval: 10m
  # What leaves Git is deleted, and its instances are destroyed.
  prune: true
  # Ready once every unit has run its hooks for this commit. The timeout must cover a machine's first boot.
  wait: true
  timeout: 30m
