# Three dedicated masters and six data nodes, over three zones.
# Each member needs a node of its own. Change the zones to your nodes' `topology.kubernetes.io/zone` labels,
# and give `storage.storageClassName` unless the default class is fast and allows expansion.
apiVersion: rackwright.io/v1alpha1
kind: ElasticsearchCluster
metadata:
  name: main
spec:
  version: 9.2.8
  racks:
    - {name: a, zone: zone-1}
    - {name: b, zone: zone-2}
    - {name: c, zone: zone-3}
  storage:
    size: 10Gi
  nodePools:
    - name: managers
      roles: [master]
      replicas: 3
      resources:
        requests: {cpu: 1, memory: 4Gi}
        limits: {memory: 4Gi}
    - name: data
      roles: [data, ingest]
      replicas: 6
      storage: {size: 500Gi}
      resources:
        requests: {cpu: 4, memory: 32Gi}
        limits: {memory: 32Gi}
  rollout:
    minReadySeconds: 30
