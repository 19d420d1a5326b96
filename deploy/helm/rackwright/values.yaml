image:
  # There is no published image. `cargo xtask package` builds one, and fills this in.
  # Database pods copy their launcher from this image, so their namespaces must be able to pull it too.
  repository: ""
  # Defaults to the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent

# One leads, and the others stand by.
replicas: 2

# For the operator's own pods, such as [{name: registry-login}].
imagePullSecrets: []

# The engines to run, such as [zookeeper]. Empty means all.
engines: []

crds:
  # The chosen engines' CRDs are installed and upgraded with the chart, and never deleted by it. They belong to the
  # whole Kubernetes cluster, so turn this off in all releases but one, or where someone else applies them.
  install: true
  # With `install`, and in all namespaces: the operator applies an admission policy that refuses to delete the CRDs.
  guard: true

# For an image with engines of your own: what its `rbac` command prints. The chart then brings no CRDs.
rules: []

# The namespaces to manage, which must exist. The operator gets a Role in each, and no ClusterRole. Empty means all.
namespaces: []

# Mirrors of the databases' official images, such as {zookeeper: registry.example.com/zookeeper}.
imageRepositories: {}

# Empty means that of the operator's own pod.
clusterDomain: ""

# Names no user or group id in any pod, for a platform that assigns them, such as OpenShift.
platformAssignsUser: false

# A RUST_LOG filter.
logLevel: info

# Enough for some tens of clusters. For 1,000, request 100m and 128Mi; see docs/design/performance.md.
resources:
  requests:
    cpu: 20m
    memory: 64Mi

nodeSelector: {}
tolerations: []

# These need the Prometheus operator's CRDs. The operator serves /metrics either way.
monitoring:
  # One PodMonitor for the operator, and one for the database pods that have a port named `metrics`.
  podMonitors: false
  # A PrometheusRule with alerts on the operator's metrics.
  alerts: false
  # Grafana dashboards for the operator and each engine, in a ConfigMap that Grafana's sidecar picks up.
  dashboards: false
  # For all of those, so that your Prometheus selects them, such as {release: kube-prometheus-stack}.
  labels: {}
  # How long a cluster may wait for one check before an alert says so.
  waitingSeconds: 1800
  # How long before a certificate expires an alert says so. Keep it under a third of your shortest lifetime.
  certificateSeconds: 604800
