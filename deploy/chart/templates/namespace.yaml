{{- if .Values.renderNamespace }}
{{- $kept := include "billet.kept" . | fromYaml }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ .Release.Namespace | quote }}
  labels:
    {{- toYaml $kept.labels | nindent 4 }}
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
  annotations:
    {{- toYaml $kept.annotations | nindent 4 }}
{{- end }}
