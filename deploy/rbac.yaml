# What the operator needs in a cluster, beside crds/. The end-to-end tests run it with these rights and no others.
apiVersion: v1
kind: Namespace
metadata:
  name: billet-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: billet
  namespace: billet-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: billet-operator
rules:
  - apiGroups: [billet.dev]
    resources: [clouds, charms, applications, relations, tasks]
    verbs: [list, watch, patch]
  # Only those that `billet deploy` made, once nothing uses them.
  - apiGroups: [billet.dev]
    resources: [charms]
    verbs: [delete]
  - apiGroups: [billet.dev]
    resources: [machines, units]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [billet.dev]
    resources:
      [clouds/status, charms/status, machines/status, applications/status, units/status, relations/status, tasks/status]
    verbs: [update]
  # Its own records and keys, and the credentials that Clouds name.
  - apiGroups: ['']
    resources: [secrets]
    verbs: [get, list, watch, create, patch, delete]
  # The parts of uploaded charms.
  - apiGroups: ['']
    resources: [configmaps]
    verbs: [get, delete]
  - apiGroups: ['']
    resources: [namespaces]
    verbs: [list, watch]
  - apiGroups: ['']
    resources: [events]
    verbs: [create, patch]
  # To tell whether they are older than the operator.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames:
      - applications.billet.dev
      - charms.billet.dev
      - clouds.billet.dev
      - machines.billet.dev
      - relations.billet.dev
      - tasks.billet.dev
      - units.billet.dev
    verbs: [get]
  # The gateway asks who a caller is, and what they may see.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: billet-operator
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: billet-operator }
subjects:
  - { kind: ServiceAccount, name: billet, namespace: billet-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: billet-leader-election
  namespace: billet-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, patch]
  # Its own state, which it needs even when it is limited to listed namespaces.
  - apiGroups: ['']
    resources: [secrets]
    verbs: [get, list, watch, create, patch]
  - apiGroups: ['']
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: billet-leader-election
  namespace: billet-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: billet-leader-election }
subjects:
  - { kind: ServiceAccount, name: billet, namespace: billet-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: billet-gateway-publisher
  namespace: billet-system
rules:
  - apiGroups: ['']
    resources: [configmaps]
    verbs: [create]
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames: [billet-gateway]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: billet-gateway-publisher
  namespace: billet-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: billet-gateway-publisher }
subjects:
  - { kind: ServiceAccount, name: billet, namespace: billet-system }
---
# How the CLI finds the gateway, and sees whether an operator runs. None of this is secret.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: billet-gateway-finder
  namespace: billet-system
rules:
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames: [billet-gateway]
    verbs: [get]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [billet-operator]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: billet-gateway-finder
  namespace: billet-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: billet-gateway-finder }
subjects:
  - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: 'system:authenticated' }
---
# Which operator holds which namespace. Not needed with --watch-namespaces.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: billet-shard-claimer
  namespace: kube-public
rules:
  - apiGroups: ['']
    resources: [configmaps]
    verbs: [create]
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames: [billet-shards]
    verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: billet-shard-claimer
  namespace: kube-public
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: billet-shard-claimer }
subjects:
  - { kind: ServiceAccount, name: billet, namespace: billet-system }
---
# How the CLI finds a model's shard. The names of models are hashed there.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: billet-shard-finder
  namespace: kube-public
rules:
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames: [billet-shards]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: billet-shard-finder
  namespace: kube-public
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: billet-shard-finder }
subjects:
  - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: 'system:authenticated' }
---
# The CA of the cluster's client certificates. Kubernetes itself defines the Role.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: billet-client-ca-reader
  namespace: kube-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader }
subjects:
  - { kind: ServiceAccount, name: billet, namespace: billet-system }
---
# For people: bind these two in a model. docs/gateway.md says what each allows.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: billet-viewer
rules:
  - apiGroups: [billet.dev]
    resources: [clouds, charms, machines, applications, units, relations, tasks]
    verbs: [get, list, watch]
  - apiGroups: ['']
    resources: [events]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: billet-log-reader
rules:
  - apiGroups: [billet.dev]
    resources: [units/log]
    verbs: [get]
