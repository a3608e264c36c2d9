# Machines from a MAAS. See docs/providers/maas.md.
apiVersion: v1
kind: Secret
metadata:
  name: maas-login
stringData:
  # What "sudo maas apikey --username billet" prints.
  api-key: CONSUMER:TOKEN:SECRET
---
apiVersion: billet.dev/v1alpha1
kind: Cloud
metadata:
  name: default
spec:
  credentialsRef: { name: maas-login }
  maas:
    endpoint: https://maas.example.com:5443/MAAS
    pool: default
    erase: Quick
  # Longer than MAAS's own limit on a deployment, so that its cause is the one that shows.
  joinTimeoutSeconds: 3600
