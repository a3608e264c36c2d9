{{- $service := .Values.gateway.service }}
{{- /* A new load balancer would get a new address, which no agent knows. So one whose address is in use is kept. */}}
{{- $metadata := dict "labels" (include "billet.selector" . | fromYaml) }}
{{- if not .Values.gateway.address }}{{ $metadata = include "billet.kept" . | fromYaml }}{{ end }}
{{- with $service.annotations }}{{ $metadata = merge (dict "annotations" (deepCopy .)) $metadata }}{{ end -}}
apiVersion: v1
kind: Service
metadata:
  name: billet-gateway
  namespace: {{ .Release.Namespace | quote }}
  {{- toYaml $metadata | nindent 2 }}
spec:
  type: {{ $service.type }}
  selector:
    {{- include "billet.selector" . | nindent 4 }}
  ports:
    - name: gateway
      port: {{ $service.port }}
      targetPort: gateway
      {{- with $service.nodePort }}
      nodePort: {{ . }}
      {{- end }}
  {{- range $field, $value := pick $service "loadBalancerClass" "loadBalancerSourceRanges" "externalIPs" }}
  {{- if $value }}
  {{- dict $field $value | toYaml | nindent 2 }}
  {{- end }}
  {{- end }}
