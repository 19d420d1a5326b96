{{- define "rackwright.selectorLabels" -}}
app.kubernetes.io/name: rackwright
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "rackwright.labels" -}}
{{ include "rackwright.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "rackwright.image" -}}
{{- $missing := "image.repository is required: there is no published image, so build one with `cargo xtask package`, push it, and pass --set image.repository=REGISTRY/rackwright" -}}
{{ required $missing .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* The chosen engines, as JSON. Each must be one that this chart has the files of. */}}
{{- define "rackwright.engines" -}}
{{- $known := list }}
{{- range $path, $_ := .Files.Glob "rules/*.yaml" }}
{{- $known = append $known (base $path | trimSuffix ".yaml") }}
{{- end }}
{{- range .Values.engines }}
{{- if not (has . $known) }}
{{- fail (printf "engines: there is no engine %q; the engines are: %s" . (join ", " $known)) }}
{{- end }}
{{- end }}
{{- .Values.engines | default $known | uniq | toJson }}
{{- end }}

{{- define "rackwright.rules" -}}
{{- $rules := .Values.rules }}
{{- if not $rules }}
{{- range include "rackwright.engines" . | fromJsonArray }}
{{- $rules = concat $rules ($.Files.Get (printf "rules/%s.yaml" .) | fromYaml).rules }}
{{- end }}
{{- end }}
{{- uniq $rules | toYaml }}
{{- end }}

{{/* A role with those rules, and its binding, given the chart's root, a kind of role and their metadata. */}}
{{- define "rackwright.grant" -}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}
metadata:
  {{- toYaml .metadata | nindent 2 }}
  labels:
    {{- include "rackwright.labels" .root | nindent 4 }}
rules:
  {{- include "rackwright.rules" .root | nindent 2 }}
  {{- if eq .kind "ClusterRole" }}
  {{- /* To tell a volume that has gone with its Node from one that is only out of reach. */}}
  - {apiGroups: [""], resources: [persistentvolumes], verbs: [get]}
  - {apiGroups: [""], resources: [nodes], verbs: [list]}
  {{- end }}
  {{- if include "rackwright.guardsCrds" .root }}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    resourceNames: [keep-crds.rackwright.io]
    verbs: [create, patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}Binding
metadata:
  {{- toYaml .metadata | nindent 2 }}
  labels:
    {{- include "rackwright.labels" .root | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ .kind }}
  name: {{ .metadata.name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ .root.Release.Name | quote }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}

{{- define "rackwright.guardsCrds" -}}
{{ if and .Values.crds.install .Values.crds.guard (not .Values.rules) (not .Values.namespaces) }}true{{ end }}
{{- end }}

{{- define "rackwright.monitoringLabels" -}}
{{ merge (dict) .Values.monitoring.labels (include "rackwright.labels" . | fromYaml) | toYaml }}
{{- end }}
