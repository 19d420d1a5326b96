apiVersion: cassandra.datastax.com/v1beta1
kind: CassandraDatacenter
metadata:
  name: east
  namespace: shop
  labels: {app.kubernetes.io/instance: orders}
spec:
  clusterName: Order_Book
  serverType: cassandra
  serverVersion: 4.1.7
  serverImage: registry.example.com/cassandra-with-api:4.1.7
  size: 3
  superuserSecretName: orders-root
  allowMultipleNodesPerWorker: true
  canaryUpgrade: true
  canaryUpgradeCount: 1
  minReadySeconds: 20
  managementApiAuth: {insecure: {}}
  additionalLabels: {team: orders}
  users: [{secretName: orders-app, superuser: false}]
  racks:
    - {name: r1, zone: east-1}
    - {name: R_2, nodeAffinityLabels: {topology.kubernetes.io/zone: east-2, disk: nvme}}
    - name: r3
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{matchExpressions: [{key: hall, operator: In, values: [c]}]}]
  resources:
    requests: {cpu: 2, memory: 8Gi}
  storageConfig:
    cassandraDataVolumeClaimSpec:
      accessModes: [ReadWriteOnce]
      storageClassName: fast
      resources: {requests: {storage: 200Gi}}
  nodeSelector: {pool: storage}
  tolerations: [{key: storage, operator: Exists}]
  config:
    cassandra-yaml:
      authenticator: org.apache.cassandra.auth.PasswordAuthenticator
      authorizer: CassandraAuthorizer
      num_tokens: 16
      concurrent_reads: 64
      commitlog_directory: /commitlog
    jvm-server-options:
      initial_heap_size: 2G
      max_heap_size: 4G
      additional-jvm-opts:
        - -Dcassandra.max_hint_ttl=3600
        - -javaagent:/opt/agent.jar=token=hunter2
        - -Da=hunter2 -Db=hunter2
    jvm11-server-options: {garbage_collector: G1GC, max_gc_pause_millis: 300}
    logback-xml: {root-log-level: WARN}
  podTemplateSpec:
    metadata:
      labels: {tier: storage, cassandra.datastax.com/cluster: order-book}
    spec:
      priorityClassName: databases
      containers:
        - name: cassandra
          env: [{name: TZ, value: UTC}, {name: LOCAL_JMX, value: "no"}]
          livenessProbe: {periodSeconds: 30}
        - {name: server-system-logger, image: registry.example.com/logger:1}
status:
  cassandraOperatorProgress: Ready
---
apiVersion: cassandra.datastax.com/v1beta1
kind: CassandraDatacenter
metadata: {name: west, namespace: shop}
spec:
  clusterName: Order_Book
  datacenterName: West_Coast
  serverType: cassandra
  serverVersion: 4.1.5
  size: 1
  superuserSecretName: orders-root
  allowMultipleNodesPerWorker: false
  systemLoggerResources: {}
  storageConfig:
    cassandraDataVolumeClaimSpec:
      storageClassName: fast
      resources: {requests: {storage: 500Gi}}
  config:
    cassandra-yaml: {authenticator: PasswordAuthenticator, authorizer: CassandraAuthorizer, num_tokens: 16}
status:
  datacenterName: West_Coast
