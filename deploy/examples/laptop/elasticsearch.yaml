# One small member, for a Kubernetes with one node. Deleting it deletes its data.
apiVersion: rackwright.io/v1alpha1
kind: ElasticsearchCluster
metadata:
  name: dev
spec:
  version: 9.2.8
  replicas: 1
  allowSharedHosts: true
  storage:
    size: 2Gi
    retention: {whenDeleted: Delete}
  resources:
    requests: {memory: 1Gi}
