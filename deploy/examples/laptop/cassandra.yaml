# One small member, for a Kubernetes with one node. Deleting it deletes its data.
apiVersion: rackwright.io/v1alpha1
kind: CassandraCluster
metadata:
  name: dev
spec:
  version: 5.0.9
  replicas: 1
  allowSharedHosts: true
  storage:
    size: 2Gi
    retention: {whenDeleted: Delete}
  resources:
    requests: {memory: 1Gi}
