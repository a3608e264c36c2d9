{{- define "billet.policyBinding" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ .name }}
  {{- with .metadata }}{{ nindent 2 . }}{{ end }}
spec:
  policyName: {{ .name }}
  validationActions: [Deny]
{{- end }}

{{- if .Values.clusterResources }}
{{- $kept := include "billet.kept" . }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: billet-keep
  {{- $kept | nindent 2 }}
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: [v1]
        operations: [DELETE]
        resources: [customresourcedefinitions]
      - apiGroups: ['']
        apiVersions: [v1]
        operations: [DELETE]
        resources: [namespaces]
  matchConditions:
    - name: is-billets
      expression: >-
        request.resource.resource == 'namespaces'
        ? oldObject.metadata.?labels[?'billet.dev/keep'].orValue('') == 'true'
        : oldObject.metadata.name.endsWith('.billet.dev')
    # Kubernetes finishes a deletion that has begun with a second one.
    - name: not-begun
      expression: '!has(oldObject.metadata.deletionTimestamp)'
  validations:
    - expression: oldObject.metadata.?annotations[?'billet.dev/allow-delete'].orValue('') == 'true'
      reason: Forbidden
      messageExpression: >-
        (request.resource.resource == 'namespaces'
        ? 'this namespace holds the keys that every agent trusts; to delete it all the same: kubectl annotate namespace '
        : 'deleting this CRD deletes all its objects, which can destroy instances; to do that: kubectl annotate crd ')
        + oldObject.metadata.name + ' billet.dev/allow-delete=true'
{{- include "billet.policyBinding" (dict "name" "billet-keep" "metadata" $kept) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: billet-no-orphan
  {{- $kept | nindent 2 }}
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [billet.dev]
        apiVersions: [v1alpha1]
        operations: [DELETE]
        resources: [clouds, charms, machines, applications, units, relations, tasks]
  validations:
    - expression: >-
        request.options.?propagationPolicy.orValue('') != 'Orphan' && !request.options.?orphanDependents.orValue(false)
      reason: Forbidden
      message: >-
        billet sets no owner references, so --cascade=orphan would keep nothing; to leave an instance running, annotate
        its Machine with billet.dev/keep-instance=true, then delete without that flag
{{- include "billet.policyBinding" (dict "name" "billet-no-orphan" "metadata" $kept) }}
{{- end }}

{{- with .Values.watchNamespaces }}
{{- $name := include "billet.qualified" (list $ "billet-listed-namespaces") }}
---
# Deleting a namespace deletes the operator's RoleBinding in it at once, and then nothing could tear the model down.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: ['']
        apiVersions: [v1]
        operations: [DELETE]
        resources: [namespaces]
        resourceNames: {{ toJson . }}
  validations:
    - expression: has(oldObject.metadata.deletionTimestamp)
      reason: Forbidden
      message: >-
        billet would lose its rights here before it had destroyed the instances; first run kubectl delete billet --all
        in this namespace, and take it out of the chart's watchNamespaces
{{- include "billet.policyBinding" (dict "name" $name) }}
{{- end }}
