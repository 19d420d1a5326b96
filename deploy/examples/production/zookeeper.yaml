# Five voters over three zones, which survive the loss of any one zone.
# Each member needs a node of its own. Change the zones to your nodes' `topology.kubernetes.io/zone` labels,
# and give `storage.storageClassName` unless the default class is fast and allows expansion.
apiVersion: rackwright.io/v1alpha1
kind: ZooKeeperCluster
metadata:
  name: main
spec:
  version: 3.9.6
  racks:
    - {name: a, zone: zone-1}
    - {name: b, zone: zone-2}
    - {name: c, zone: zone-3}
  replicas: 5
  storage:
    size: 20Gi
  resources:
    requests: {cpu: 1, memory: 4Gi}
    limits: {memory: 4Gi}
  rollout:
    minReadySeconds: 30
