apiVersion: k8ssandra.io/v1alpha1
kind: K8ssandraCluster
metadata: {name: events, namespace: shop}
spec:
  auth: true
  secretsProvider: internal
  externalDatacenters: [legacy]
  reaper: {autoScheduling: {enabled: true}}
  medusa: {storageProperties: {bucketName: events}}
  cassandra:
    clusterName: Events
    serverType: cassandra
    serverVersion: 5.0.4
    softPodAntiAffinity: true
    superuserSecretRef: {name: events-root}
    serverEncryptionStores: {keystoreSecretRef: {name: events-keystore}}
    clientEncryptionStores: {keystoreSecretRef: {name: events-keystore}}
    metadata: {pods: {labels: {tier: storage}}}
    resources: {limits: {memory: 8Gi}}
    racks:
      - {name: a, nodeAffinityLabels: {topology.kubernetes.io/zone: zone-1}}
    storageConfig:
      cassandraDataVolumeClaimSpec:
        storageClassName: standard
        resources: {requests: {storage: 100Gi}}
    config:
      cassandraYaml:
        concurrent_writes: 48
        server_encryption_options: {internode_encryption: all, keystore_password: hunter2}
        client_encryption_options: {enabled: true}
      jvmOptions: {heapSize: 2Gi, gc: G1GC, gc_g1_max_gc_pause_ms: 250, vm_use_numa: true}
    datacenters:
      - metadata: {name: dc1}
        size: 2
        stopped: false
        tolerations: [{key: storage, operator: Exists}]
      - metadata: {name: dc2, namespace: reports}
        datacenterName: Reports
        k8sContext: far
        size: 1
        racks: [{name: b, zone: zone-2}]
        config:
          cassandraYaml: {concurrent_writes: 16}
          jvmOptions: {heap_max_size: 3Gi, heapSize: 1Gi, gc: ZGC, additionalOptions: [-Dreports=true]}
---
apiVersion: cassandra.datastax.com/v1beta1
kind: CassandraDatacenter
metadata: {name: dc1, namespace: shop}
spec: {clusterName: Events}
