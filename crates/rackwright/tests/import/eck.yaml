apiVersion: elasticsearch.k8s.elastic.co/v1
kind: Elasticsearch
metadata: {name: logs, namespace: shop}
spec:
  version: 8.19.3
  image: registry.example.com/elasticsearch:8.19.3
  volumeClaimDeletePolicy: DeleteOnScaledownAndClusterDeletion
  updateStrategy: {changeBudget: {}}
  podDisruptionBudget: {}
  auth:
    fileRealm: [{secretName: logs-realm}]
    roles: [{secretName: logs-realm}]
  secureSettings: [{secretName: logs-s3}]
  http:
    service: {spec: {type: LoadBalancer, selector: {serves: logs}}}
    tls:
      selfSignedCertificate:
        subjectAltNames: [{dns: logs.example.com}, {ip: 192.0.2.7}]
  transport:
    service: {metadata: {}, spec: {}}
    tls: {certificate: {}, certificateAuthorities: {}}
  nodeSets:
    - name: data
      count: 2
      config:
        node:
          roles: [data, ingest]
          attr: {host: "${NODE_NAME}", k8s_node_name: "${NODE_NAME}"}
        node.store.allow_mmap: false
        cluster.routing.allocation.awareness.attributes: k8s_node_name,zone
        bootstrap.memory_lock: true
        xpack.security.http.ssl.keystore.password: hunter2
      volumeClaimTemplates:
        - metadata: {name: elasticsearch-data}
          spec:
            accessModes: [ReadWriteOnce]
            storageClassName: fast
            resources: {requests: {storage: 300Gi}}
      podTemplate:
        metadata:
          creationTimestamp: null
          labels: {serves: logs, tier: storage}
        spec:
          volumes: [{name: synonyms, configMap: {name: logs-synonyms}}]
          initContainers:
            - name: sysctl
              securityContext: {privileged: true}
              command: [sysctl, -w, vm.max_map_count=262144]
            - name: plugins
              command: [sh, -c, "bin/elasticsearch-plugin install --batch analysis-icu analysis-phonetic && echo done"]
          containers:
            - name: elasticsearch
              resources: {limits: {memory: 8Gi}}
              env:
                - {name: ES_JAVA_OPTS, value: -Xms3g -Xmx3g -XX:MaxGCPauseMillis=300}
                - {name: indices.memory.index_buffer_size, value: 20%}
                - {name: TOKEN, value: hunter2}
              volumeMounts: [{name: synonyms, mountPath: /usr/share/elasticsearch/config/synonyms}]
    - name: data-default
      count: 1
      config: {node.roles: "data, ml", node.attr.zone: west, node.store.allow_mmap: false}
      resources: {requests: {memory: 4Gi}}
    - name: masters
      count: 3
      zoneAwareness: {zones: [zone-1, zone-2, zone-3]}
      config: {node.roles: [master], node.store.allow_mmap: false}
status:
  version: 8.19.3
  health: green
