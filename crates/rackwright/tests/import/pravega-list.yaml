apiVersion: v1
kind: List
metadata: {resourceVersion: ""}
items:
  - apiVersion: zookeeper.pravega.io/v1beta1
    kind: ZookeeperCluster
    metadata:
      name: locks
      namespace: shop
      annotations:
        kubectl.kubernetes.io/last-applied-configuration: '{"spec":{"replicas":3}}'
      creationTimestamp: "2024-03-01T09:30:00Z"
      generation: 2
      resourceVersion: "81723"
      uid: 0b1d5c1e-52a7-4a0c-8d55-0c6f1d0e7a11
    spec:
      adminServerService: {}
      clientService: {}
      headlessService: {}
      config: {initLimit: 10, maxCnxns: 0, syncLimit: 2, tickTime: 2000}
      image: {pullPolicy: Always, repository: pravega/zookeeper, tag: 0.2.15}
      labels: {app: locks, release: locks}
      maxUnavailableReplicas: 1
      persistence:
        reclaimPolicy: Retain
        spec:
          accessModes: [ReadWriteOnce]
          resources: {requests: {storage: 20Gi}}
      pod:
        labels: {app: locks, release: locks}
        resources: {}
        serviceAccountName: default
        terminationGracePeriodSeconds: 30
      ports:
        - {containerPort: 2181, name: client, protocol: TCP}
        - {containerPort: 2888, name: quorum, protocol: TCP}
      probes:
        livenessProbe:
          {failureThreshold: 3, initialDelaySeconds: 10, periodSeconds: 10, successThreshold: 0, timeoutSeconds: 10}
      replicas: 3
      storageType: persistence
    status:
      currentVersion: 0.2.15
      members: {ready: [locks-0, locks-1, locks-2]}
      readyReplicas: 3
  - apiVersion: v1
    kind: Secret
    metadata: {name: locks-jaas, namespace: shop}
    stringData: {password: hunter2}
