# Adds the health check to Argo CD's own settings. List this folder under `components` where you install Argo CD.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: argocd-cm
    behavior: merge
    options:
      disableNameSuffixHash: true
    files:
      - resource.customizations.health.rackwright.io_CassandraCluster=health.lua
      - resource.customizations.health.rackwright.io_ClusterBackup=health.lua
      - resource.customizations.health.rackwright.io_ClusterOperation=health.lua
      - resource.customizations.health.rackwright.io_ElasticsearchCluster=health.lua
      - resource.customizations.health.rackwright.io_OpenSearchCluster=health.lua
      - resource.customizations.health.rackwright.io_ZooKeeperCluster=health.lua
