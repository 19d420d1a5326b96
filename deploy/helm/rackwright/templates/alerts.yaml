{{- if .Values.monitoring.alerts }}
{{- /* The Prometheus operator names a PodMonitor's job so. It keeps two installations' alerts apart. */}}
{{- $job := printf "job=\"%s/%s\"" .Release.Namespace .Release.Name }}
{{- $cluster := "{{ $labels.engine }} cluster {{ $labels.namespace }}/{{ $labels.name }}" }}
{{- $look := "Run `kubectl rackwright status {{ $labels.engine }}/{{ $labels.name }} -n {{ $labels.namespace }}`." }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "rackwright.monitoringLabels" . | nindent 4 }}
spec:
  groups:
    - name: rackwright
      rules:
        - alert: RackwrightClusterUnavailable
          expr: |
            max by (engine, namespace, name) (rackwright_cluster_condition{ {{- $job }}, condition="Available", status!="True"})
            and on (engine, namespace, name) rackwright_cluster_phase{ {{- $job }}, phase=~"Running|Degraded"}
          for: 3m
          labels: {severity: critical}
          annotations:
            summary: The {{ $cluster }} is not seen to serve.
            description: {{ $look }}
        - alert: RackwrightClusterDegraded
          expr: max by (engine, namespace, name) (rackwright_cluster_phase{ {{- $job }}, phase="Degraded"})
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The {{ $cluster }} has an unhealthy member.
            description: {{ $look }}
        - alert: RackwrightClusterError
          expr: max by (engine, namespace, name) (rackwright_cluster_condition{ {{- $job }}, condition="Error", status="True"})
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: The {{ $cluster }} has a stalled rollout, a failing write or an unusable record.
            description: {{ $look }}
        - alert: RackwrightSpecRefused
          expr: max by (engine, namespace, name) (rackwright_cluster_condition{ {{- $job }}, condition="Accepted", status="False"})
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The spec of the {{ $cluster }} is refused.
            description: {{ $look }}
        - alert: RackwrightClusterWaiting
          # Left out: what the user asked for, what takes hours by nature, and what has an alert of its own.
          expr: |
            max by (engine, namespace, name, check) (rackwright_cluster_waiting_seconds{ {{- $job }},
              check!~"not-paused|rollout-limit|maintenance-window|min-ready-seconds|command-done|backup-done|restore-done|spec-accepted"})
            > {{ .Values.monitoring.waitingSeconds | int }}
          labels: {severity: warning}
          annotations:
            summary: The {{ $cluster }} has long waited for {{ "{{ $labels.check }}" }}.
            description: {{ $look }}
        - alert: RackwrightDataDiverged
          expr: max by (engine, namespace, name) (rackwright_cluster_condition{ {{- $job }}, condition="DataDiverged", status="True"})
          labels: {severity: critical}
          annotations:
            summary: A member of the {{ $cluster }} has other data than its leader.
            description: {{ $look }}
        - alert: RackwrightRecoveryNeeded
          expr: max by (engine, namespace, name) (rackwright_cluster_condition{ {{- $job }}, condition="RecoveryNeeded", status="True"})
          labels: {severity: critical}
          annotations:
            summary: Too many members of the {{ $cluster }} have lost their data for it to heal by itself.
            description: {{ $look }}
        - alert: RackwrightVolumeTerminating
          expr: max by (engine, namespace, name) (rackwright_cluster_condition{ {{- $job }}, condition="VolumeTerminating", status="True"})
          for: 10m
          labels: {severity: critical}
          annotations:
            summary: A claim of the {{ $cluster }} has been deleted, and its data goes with its pod.
            description: {{ $look }}
        - alert: RackwrightVolumeFilling
          expr: max by (engine, namespace, name) (rackwright_cluster_condition{ {{- $job }}, condition="VolumeFilling", status="True"})
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: A volume of the {{ $cluster }} is filling up.
            description: {{ $look }}
        - alert: RackwrightRepairOverdue
          expr: |
            max by (engine, namespace, name) (rackwright_cluster_oldest_unrepaired_seconds{ {{- $job -}} })
            and on (engine, namespace, name) rackwright_cluster_condition{ {{- $job }}, condition="RepairOverdue", status="True"}
          labels: {severity: warning}
          annotations:
            summary: A range of the {{ $cluster }} has not been repaired for {{ "{{ $value | humanizeDuration }}" }}, and deleted rows may come back.
            description: {{ $look }}
        - alert: RackwrightBackupFailing
          expr: max by (engine, namespace, name) (rackwright_cluster_condition{ {{- $job }}, condition="BackupFailing", status="True"})
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The last backup of the {{ $cluster }} has failed, or its store cannot be used.
            description: {{ $look }}
        - alert: RackwrightBackupOverdue
          expr: |
            max by (engine, namespace, name) (rackwright_cluster_backup_age_seconds{ {{- $job -}} })
              and on (engine, namespace, name) rackwright_cluster_condition{ {{- $job }}, condition="BackupOverdue", status="True"}
              or 0 * max by (engine, namespace, name) (rackwright_cluster_condition{ {{- $job }}, condition="BackupOverdue", status="True"})
          labels: {severity: critical}
          annotations:
            summary: The {{ $cluster }} has had no good backup {{ "{{ if $value }}for {{ $value | humanizeDuration }}{{ else }}yet{{ end }}" }}.
            description: {{ $look }}
        - alert: RackwrightCertificateExpiring
          expr: |
            min by (engine, namespace, name) (rackwright_cluster_certificate_expiry_timestamp_seconds{ {{- $job -}} })
            - time() < {{ .Values.monitoring.certificateSeconds | int }}
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: A certificate of the {{ $cluster }} expires soon, and has not been renewed.
            description: {{ $look }}
        - alert: RackwrightPassesFailing
          expr: sum by (engine, namespace, name) (rate(rackwright_errors_total{ {{- $job }}, stage="pass"}[5m])) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The operator keeps failing to read or report on the {{ $cluster }}.
            description: Its status may be out of date. See the operator's log.
        - alert: RackwrightPassesStopped
          expr: time() - max by (engine, namespace, name) (rackwright_last_pass_timestamp_seconds{ {{- $job -}} }) > 600
          labels: {severity: warning}
          annotations:
            summary: The operator has not looked at the {{ $cluster }} for ten minutes.
            description: Its status is out of date. See the operator's log, and restart the operator.
        - alert: RackwrightOperatorDown
          expr: absent(rackwright_leader{ {{- $job -}} } == 1)
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: No operator in {{ .Release.Namespace }} leads, or it is not scraped.
            description: The databases keep running, but no step is taken and no other alert can fire.
{{- end }}
