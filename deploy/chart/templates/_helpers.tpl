{{/* A namespace holds one release, since the Lease and the gateway's CA have fixed names there. */}}
{{- define "billet.selector" -}}
app.kubernetes.io/name: billet
{{- end }}

{{/* Names what a release has outside its namespace, so that shards do not collide. */}}
{{- define "billet.qualified" -}}
{{- $root := index . 0 -}}
{{ index . 1 }}{{ if ne $root.Release.Namespace "billet-system" }}-{{ $root.Release.Namespace }}{{ end }}
{{- end }}

{{- define "billet.serviceAccount" -}}
{ kind: ServiceAccount, name: billet, namespace: {{ .Release.Namespace | quote }} }
{{- end }}

{{/* The metadata of what an uninstall leaves, whether Helm, Flux, Argo CD or kubectl does it. */}}
{{- define "billet.kept" -}}
labels:
  {{- include "billet.selector" . | nindent 2 }}
  billet.dev/keep: 'true'
annotations:
  helm.sh/resource-policy: keep
  kustomize.toolkit.fluxcd.io/prune: disabled
  argocd.argoproj.io/sync-options: Prune=false,Delete=false
{{- end }}

{{/* Refuses values that the schema cannot, or cannot in plain words. */}}
{{- define "billet.check" -}}
{{- $service := .Values.gateway.service -}}
{{- $address := .Values.gateway.address -}}
{{- if and $address (not (regexMatch "^(\\[[0-9a-fA-F:.]+\\]|[\\w.-]+):[0-9]{1,5}$" $address)) -}}
{{- fail (printf "gateway.address is %q; give HOST:PORT, such as billet.example.com:17070" $address) -}}
{{- end -}}
{{- if and (not $address) (ne $service.type "LoadBalancer") -}}
{{- fail (printf "machines cannot find a %s Service by themselves; set gateway.address to the HOST:PORT that they reach it at" $service.type) -}}
{{- end -}}
{{- if and (eq $service.type "NodePort") (not $service.nodePort) -}}
{{- fail "a NodePort that Kubernetes picks would not match gateway.address; set gateway.service.nodePort" -}}
{{- end -}}
{{- if and (eq $service.type "ClusterIP") $service.nodePort -}}
{{- fail "gateway.service.nodePort is set for a ClusterIP Service; set gateway.service.type to NodePort" -}}
{{- end -}}
{{- if and (ne $service.type "LoadBalancer") (or $service.loadBalancerClass $service.loadBalancerSourceRanges) -}}
{{- fail "loadBalancerClass and loadBalancerSourceRanges do nothing unless gateway.service.type is LoadBalancer" -}}
{{- end -}}
{{- if and .Values.watchNamespaces .Values.namespaceSelector -}}
{{- fail "set watchNamespaces or namespaceSelector, not both" -}}
{{- end -}}
{{- end }}
