panels:
  - title: Clusters by phase
    queries:
      "{{phase}}": sum by (phase) (rackwright_cluster_phase{SELECTED})
  - title: Members that are not ready
    queries:
      "{{namespace}}/{{name}}": rackwright_cluster_unready_members{SELECTED}
  - title: Conditions that hold
    queries:
      "{{condition}}": sum by (condition) (rackwright_cluster_condition{SELECTED, status="True"})
  - title: Waiting for
    unit: s
    queries:
      "{{namespace}}/{{name}} {{check}}": rackwright_cluster_waiting_seconds{SELECTED}
  - title: Age of the last backup
    unit: s
    queries:
      "{{namespace}}/{{name}}": rackwright_cluster_backup_age_seconds{SELECTED}
  - title: Oldest unrepaired range
    unit: s
    queries:
      "{{namespace}}/{{name}}": rackwright_cluster_oldest_unrepaired_seconds{SELECTED}
  - title: Certificates expire in
    unit: s
    queries:
      "{{namespace}}/{{name}}": rackwright_cluster_certificate_expiry_timestamp_seconds{SELECTED} - time()
  - title: Steps
    queries:
      "{{action}}": sum by (action) (increase(rackwright_steps_total{SELECTED}[$__rate_interval]))
  - title: Errors
    queries:
      "{{namespace}}/{{name}} {{stage}}": increase(rackwright_errors_total{SELECTED}[$__rate_interval])
  - title: Passes
    unit: ops
    queries:
      "passes": sum(rate(rackwright_passes_total{SELECTED}[$__rate_interval]))
  - title: Time of a pass
    unit: s
    queries:
      "99th percentile": histogram_quantile(0.99, sum by (le) (rate(rackwright_pass_duration_seconds_bucket{SCOPE}[$__rate_interval])))
  - title: Leader
    queries:
      "{{pod}}": rackwright_leader{SCOPE}
