{{- /* Templates, since Helm never upgrades what is in a chart's crds/ folder. */}}
{{- if .Values.clusterResources }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
---
{{ merge ($.Files.Get $path | fromYaml) (dict "metadata" (include "billet.kept" $ | fromYaml)) | toYaml }}
{{- end }}
{{- end }}
