# One small member, for a Kubernetes with one node. Deleting it deletes its data.
apiVersion: rackwright.io/v1alpha1
kind: ZooKeeperCluster
metadata:
  name: dev
spec:
  version: 3.9.6
  replicas: 1
  allowSharedHosts: true
  storage:
    size: 2Gi
    retention: {whenDeleted: Delete}
  resources:
    requests: {memory: 256Mi}
