apiVersion: db.orange.com/v2
kind: CassandraCluster
metadata:
  name: carts
  namespace: shop
  annotations: {cassandraclusters.db.orange.com/last-applied-configuration: "{}"}
spec:
  cassandraImage: registry.example.com:5000/cassandra:4.1.9-jammy
  serverType: cassandra
  nodesPerRacks: 1
  dataCapacity: 50Gi
  dataStorageClass: standard
  deletePVC: true
  hardAntiAffinity: true
  autoPilot: true
  runAsUser: 999
  maxPodUnavailable: 1
  restartCountBeforePodDeletion: 3
  imagePullSecret: {name: registry}
  resources: {limits: {cpu: "2", memory: 6Gi}}
  pod:
    annotations: {example.com/audited: "yes"}
    tolerations: [{key: storage, operator: Exists}]
  config:
    cassandra-yaml: {authenticator: PasswordAuthenticator, num_tokens: 32}
  topology:
    dc:
      - name: live
        labels: {region: north}
        rack:
          - {name: a, labels: {failure-domain.beta.kubernetes.io/zone: north-1}}
          - name: b
            labels: {hall: two}
            rollingPartition: 1
            config: {jvm-options: {max_heap_size: 1800M}}
      - name: reports
        nodesPerRacks: 2
        dataCapacity: 80Gi
        dataStorageClass: cheap
        resources: {limits: {memory: 16Gi}}
        config: {cassandra-yaml: {num_tokens: 8}}
        rack: [{name: c}]
status:
  phase: Running
