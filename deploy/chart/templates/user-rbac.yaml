# How the CLI finds the gateway, and sees whether an operator runs. None of this is secret.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: billet-gateway-finder
  namespace: {{ .Release.Namespace | quote }}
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
  namespace: {{ .Release.Namespace | quote }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: billet-gateway-finder }
subjects:
  - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: 'system:authenticated' }
{{- if .Values.clusterResources }}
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
# For people: bind these three in a model. docs/security.md says what each allows.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: billet-viewer
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: {{ quote .Values.aggregateRoles }}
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: billet-editor
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: {{ quote .Values.aggregateRoles }}
rules:
  - apiGroups: [billet.dev]
    resources: [clouds, charms, machines, applications, relations, tasks]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  # Only the operator makes Units.
  - apiGroups: [billet.dev]
    resources: [units]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [billet.dev]
    resources: [applications/scale]
    verbs: [get, update, patch]
  - apiGroups: [billet.dev]
    resources: [units/log]
    verbs: [get]
  # Credentials, user secrets and the results of Tasks; the parts of uploaded charms.
  - apiGroups: ['']
    resources: [secrets, configmaps]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: ['']
    resources: [events]
    verbs: [list]
{{- end }}
