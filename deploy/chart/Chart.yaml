apiVersion: v2
name: billet
description: A Kubernetes operator that runs Juju machine charms on machines
type: application
version: 0.1.0
appVersion: 0.1.0
# ValidatingAdmissionPolicy is stable from 1.30.
kubeVersion: '>=1.30.0-0'
