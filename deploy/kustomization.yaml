# For `kubectl apply -k`, Flux, or an overlay of your own. docs/install.md shows one.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - install.yaml
