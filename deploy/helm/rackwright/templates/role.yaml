{{- range .Values.namespaces | uniq }}
{{- $metadata := dict "name" (printf "%s-operator" $.Release.Name) "namespace" . }}
{{ include "rackwright.grant" (dict "root" $ "kind" "Role" "metadata" $metadata) }}
{{- else }}
{{ include "rackwright.grant" (dict "root" $ "kind" "ClusterRole" "metadata" (dict "name" $.Release.Name)) }}
{{- end }}
