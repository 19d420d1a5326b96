apiVersion: opensearch.opster.io/v1
kind: OpenSearchCluster
metadata: {name: catalog, namespace: shop}
spec:
  general:
    version: 2.19.2
    serviceName: catalog
    httpPort: 9200
    serviceAccount: catalog
    setVMMaxMapCount: true
    pluginsList: [repository-s3]
    keystore: [{secret: {name: catalog-s3}}]
    additionalConfig:
      indices.query.bool.max_clause_count: "4096"
      node.attr.hall: ${HALL}
      cluster.name: other
    additionalVolumes:
      - {name: words, path: /usr/share/opensearch/config/words, configMap: {name: catalog-words}, restartPods: true}
  dashboards: {enable: true, replicas: 1}
  confMgmt: {smartScaler: true}
  security:
    config:
      adminCredentialsSecret: {name: catalog-root}
      securityConfigSecret: {name: catalog-security}
    tls:
      transport: {generate: true, perNode: false, duration: 8760h, secret: {}}
      http: {generate: true, customFQDN: catalog.example.com}
  nodePools:
    - component: managers
      replicas: 3
      roles: [master]
      resources:
        requests: {memory: 2Gi}
        limits: {memory: 4Gi}
      persistence: {emptyDir: {}}
      env: [{name: HALL, value: one}]
    - component: data
      replicas: 2
      roles: [data, ingest]
      diskSize: 250Gi
      jvm: -Xms2g -Xmx4096M -XX:+UseStringDeduplication
      resources: {requests: {memory: 8Gi}}
      persistence: {pvc: {storageClass: fast, accessModes: [ReadWriteOnce]}}
      labels: {tier: storage, opster.io/opensearch-nodepool: data}
      nodeSelector: {pool: storage}
      env: [{name: HALL, value: two}]
      additionalConfig: {node.attr.temp: hot}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: DoNotSchedule
          labelSelector: {matchLabels: {opster.io/opensearch-cluster: catalog}}
      pdb: {enable: true, maxUnavailable: 2}
status:
  version: 2.19.2
