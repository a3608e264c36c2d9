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
    resources: [clouds, charms, applications]
    verbs: [list, watch, patch]
  # Only those that `billet deploy` made, once nothing uses them.
  - apiGroups: [billet.dev]
    resources: [charms]
    verbs: [delete]
  - apiGroups: [billet.dev]
    resources: [machines, units]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [billet.dev]
    resources: [clouds/status, charms/status, machines/status, applications/status, units/status]
    verbs: [update]
  # Its own records and keys, and the credentials that Clouds name.
  - apiGroups: ['']
    resources: [secrets]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: ['']
    resources: [namespaces]
    verbs: [list, watch]
  - apiGroups: ['']
    resources: [events]
    verbs: [create, patch]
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: billet-leader-election
  namespace: billet-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: billet-leader-election }
subjects:
  - { kind: ServiceAccount, name: billet, namespace: billet-system }
