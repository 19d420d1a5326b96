# One datacenter of six members over three zones. Give keyspaces three copies with NetworkTopologyStrategy.
# Each member needs a node of its own. Change the zones to your nodes' `topology.kubernetes.io/zone` labels,
# and give `storage.storageClassName` unless the default class is fast and allows expansion.
apiVersion: rackwright.io/v1alpha1
kind: CassandraCluster
metadata:
  name: main
spec:
  version: 5.0.9
  racks:
    - {name: a, zone: zone-1}
    - {name: b, zone: zone-2}
    - {name: c, zone: zone-3}
  storage:
    size: 500Gi
  resources:
    requests: {cpu: 4, memory: 16Gi}
    limits: {memory: 16Gi}
  datacenters:
    - {name: main, replicas: 6}
  rollout:
    minReadySeconds: 30
