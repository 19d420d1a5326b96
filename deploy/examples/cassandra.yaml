# One datacenter with a member in each zone. Change the zones to your nodes' `topology.kubernetes.io/zone` labels.
apiVersion: rackwright.io/v1alpha1
kind: CassandraCluster
metadata:
  name: example
spec:
  version: 5.0.9
  replicas: 3
  racks:
    - name: a
      zone: zone-1
    - name: b
      zone: zone-2
    - name: c
      zone: zone-3
  # Lets the cluster grow on three nodes. Remove it where each member can have a node of its own.
  allowSharedHosts: true
  storage:
    size: 10Gi
  # Enough to try it. Production wants 8Gi or more.
  resources:
    requests:
      memory: 1Gi
  config:
    concurrent_reads: 16
