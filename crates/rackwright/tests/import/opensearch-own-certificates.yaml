apiVersion: opensearch.org/v1
kind: OpenSearchCluster
metadata: {name: audit}
spec:
  general: {version: 3.2.0, serviceName: audit-http, httpPort: 9201, image: registry.example.com/opensearch:3.2.0}
  security:
    config: {adminCredentialsSecret: {name: audit-root}}
    tls:
      transport: {secret: {name: audit-peers}, caSecret: {name: audit-authority}, nodesDn: [CN=audit]}
      http: {secret: {name: audit-clients}}
  nodePools:
    - {component: nodes, replicas: 3, roles: [cluster_manager, data]}
