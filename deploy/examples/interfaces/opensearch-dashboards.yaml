# OpenSearch Dashboards in front of a cluster. Rackwright runs the cluster and makes the login; the rest is yours to run.
# People log in as themselves, such as with the administrator of the Secret logs-os-connection.
apiVersion: rackwright.io/v1alpha1
kind: OpenSearchCluster
metadata:
  name: logs
spec:
  version: 3.4.0
  replicas: 1
  storage: {size: 10Gi}
  users:
    - name: kibanaserver
      roles: [kibana_server]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: opensearch-dashboards
spec:
  selector:
    matchLabels: {app: opensearch-dashboards}
  template:
    metadata:
      labels: {app: opensearch-dashboards}
    spec:
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: opensearch-dashboards
          image: docker.io/opensearchproject/opensearch-dashboards:3.4.0
          env:
            - name: OPENSEARCH_HOSTS
              valueFrom: {secretKeyRef: {name: logs-os-user-kibanaserver, key: uri}}
            - name: OPENSEARCH_USERNAME
              value: kibanaserver # The security plugin knows the server by this name.
            - name: OPENSEARCH_PASSWORD
              valueFrom: {secretKeyRef: {name: logs-os-user-kibanaserver, key: password}}
            - name: OPENSEARCH_SSL_VERIFICATIONMODE
              value: full
            - name: OPENSEARCH_SSL_CERTIFICATEAUTHORITIES
              value: /etc/authority/ca.crt
          ports: [{name: http, containerPort: 5601}]
          readinessProbe:
            tcpSocket: {port: http}
          volumeMounts: [{name: authority, mountPath: /etc/authority, readOnly: true}]
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      volumes:
        - name: authority
          secret:
            secretName: logs-os-user-kibanaserver
            items: [{key: ca.crt, path: ca.crt}]
---
apiVersion: v1
kind: Service
metadata:
  name: opensearch-dashboards
spec:
  selector: {app: opensearch-dashboards}
  ports: [{name: http, port: 5601}]
