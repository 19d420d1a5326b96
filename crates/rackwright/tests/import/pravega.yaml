apiVersion: zookeeper.pravega.io/v1beta1
kind: ZookeeperCluster
metadata: {name: coord, namespace: shop}
spec:
  replicas: 5
  image: {repository: registry.example.com/zookeeper, tag: 3.9.3}
  labels: {team: payments, app: coord}
  ports:
    - {name: client, containerPort: 2182}
  persistence:
    reclaimPolicy: Delete
    annotations: {example.com/snapshots: nightly}
    spec:
      storageClassName: fast
      resources: {requests: {storage: 40Gi}}
  config:
    tickTime: 3000
    autoPurgePurgeInterval: 6
    autoPurgeSnapRetainCount: 10
    quorumListenOnAllIPs: true
    additionalConfig:
      tickTime: "1000"
      learner.asyncSending: "true"
      skipACL: "yes"
      ssl.keyStore.password: hunter2
  pod:
    labels: {tier: storage, kind: ZookeeperMember}
    annotations: {example.com/audited: "no"}
    nodeSelector: {pool: storage}
    tolerations: [{key: storage, operator: Exists}]
    serviceAccountName: coord
    terminationGracePeriodSeconds: 90
    securityContext: {runAsUser: 0}
    resources:
      requests: {cpu: 500m, memory: 2Gi}
      limits: {memory: 3Gi}
    env:
      - {name: ZK_SERVER_HEAP, value: "1536"}
      - {name: SERVER_JVMFLAGS, value: -Djute.maxbuffer=4194304 -Dzookeeper.ssl.trustStore.password=hunter2}
      - {name: ZOO_LOG4J_PROP, value: DEBUG}
      - {name: TZ, value: Europe/Oslo}
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          - topologyKey: kubernetes.io/hostname
            labelSelector: {matchLabels: {app: coord}}
  volumes: [{name: jaas, secret: {secretName: coord-jaas}}]
  volumeMounts: [{name: jaas, mountPath: /jaas}]
  containers:
    - {name: shipper, image: registry.example.com/shipper:2}
    - name: copier
      image: registry.example.com/copier:1
      volumeMounts: [{name: data, mountPath: /data}]
  clientService: {annotations: {example.com/internal: "true"}}
  domainName: zk.example.com
