# Three voters, one in each zone. Change the zones to your nodes' `topology.kubernetes.io/zone` labels.
apiVersion: rackwright.io/v1alpha1
kind: ZooKeeperCluster
metadata:
  name: example
spec:
  version: 3.9.6
  replicas: 3
  racks:
    - name: a
      zone: zone-1
    - name: b
      zone: zone-2
    - name: c
      zone: zone-3
  # Lets the ensemble grow to five on three nodes. Remove it where each member can have a node of its own.
  allowSharedHosts: true
  storage:
    size: 2Gi
  config:
    maxClientCnxns: 100
