{{- /* Helm never upgrades what is in a chart's `crds` folder. Deleting a CRD would delete its clusters. */}}
{{- if and .Values.crds.install (not .Values.rules) }}
{{- $kept := dict "helm.sh/resource-policy" "keep" "argocd.argoproj.io/sync-options" "Prune=false,Delete=false" }}
{{- range concat (include "rackwright.engines" . | fromJsonArray) (list "operation" "backup") }}
{{- $crd := $.Files.Get (printf "definitions/%s.yaml" .) | fromYaml }}
{{- $_ := set $crd.metadata "annotations" $kept }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
