{{- /* Makes Grafana's JSON of a file in `dashboards`, where SELECTED stands for the series of the chosen clusters. */}}
{{- define "rackwright.dashboard" }}
{{- $source := dict "type" "prometheus" "uid" "${datasource}" }}
{{- $selected := printf "%s, namespace=~\"$namespace\", %s=~\"$name\"" .scope .nameLabel }}
{{- $panels := list }}
{{- range $at, $panel := .panels }}
{{- $targets := list }}
{{- range $legend, $query := $panel.queries }}
{{- $query = $query | trim | replace "SELECTED" $selected | replace "SCOPE" $.scope }}
{{- $targets = append $targets (dict "refId" (printf "q%d" (len $targets)) "expr" $query "legendFormat" $legend) }}
{{- end }}
{{- $place := dict "x" (mul (mod $at 3) 8) "y" (mul (div $at 3) 8) "w" 8 "h" 8 }}
{{- $fields := dict "defaults" (dict "unit" ($panel.unit | default "short")) "overrides" list }}
{{- $panels = append $panels (dict "id" (add1 $at) "type" "timeseries" "title" $panel.title "datasource" $source "gridPos" $place "fieldConfig" $fields "targets" $targets) }}
{{- end }}
{{- $variables := list (dict "name" "datasource" "type" "datasource" "query" "prometheus") }}
{{- range $choice := list (list "namespace" "namespace" .scope) (list "name" .nameLabel (printf "%s, namespace=~\"$namespace\"" .scope)) }}
{{- $query := printf "label_values(%s{%s}, %s)" $.listedBy (index $choice 2) (index $choice 1) }}
{{- $variables = append $variables (dict "name" (index $choice 0) "type" "query" "datasource" $source "query" $query "refresh" 2 "multi" true "includeAll" true "allValue" ".*") }}
{{- end }}
{{- $title := printf "Rackwright: %s" .name }}
{{- toJson (dict "uid" (.scope | sha256sum | trunc 20) "title" $title "tags" (list "rackwright") "schemaVersion" 39 "time" (dict "from" "now-6h" "to" "now") "templating" (dict "list" $variables) "panels" $panels) }}
{{- end }}

{{- if .Values.monitoring.dashboards }}
{{- $job := printf "%s/%s" .Release.Namespace .Release.Name }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ printf "%s-dashboards" .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "rackwright.monitoringLabels" . | nindent 4 }}
    grafana_dashboard: "1"
data:
  {{- $operator := dict "name" "operator" "scope" (printf "job=%q" $job) "nameLabel" "name" "listedBy" "rackwright_cluster_phase" }}
  {{ .Release.Name }}-operator.json: {{ include "rackwright.dashboard" (merge $operator (.Files.Get "dashboards/operator.yaml" | fromYaml)) | quote }}
  {{- if not .Values.rules }}
  {{- range $engine := include "rackwright.engines" . | fromJsonArray }}
  {{- $file := printf "dashboards/%s.yaml" (ternary "search" $engine (hasSuffix "search" $engine)) }}
  {{- $own := dict "name" $engine "scope" (printf "job=\"%s-databases\", rackwright_io_engine=%q" $job $engine) "nameLabel" "rackwright_io_cluster" "listedBy" "up" }}
  {{ $.Release.Name }}-{{ $engine }}.json: {{ include "rackwright.dashboard" (merge $own ($.Files.Get $file | fromYaml)) | quote }}
  {{- end }}
  {{- end }}
{{- end }}
