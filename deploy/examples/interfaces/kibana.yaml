# Kibana in front of a cluster. Rackwright runs the cluster and makes the login; the rest is yours to run.
# People log in as themselves, such as with the administrator of the Secret logs-es-connection.
apiVersion: rackwright.io/v1alpha1
kind: ElasticsearchCluster
metadata:
  name: logs
spec:
  version: 9.2.8
  replicas: 1
  storage: {size: 10Gi}
  users:
    - name: kibana-server
      roles: [kibana_system]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kibana
spec:
  selector:
    matchLabels: {app: kibana}
  template:
    metadata:
      labels: {app: kibana}
    spec:
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: kibana
          image: docker.elastic.co/kibana/kibana:9.2.8
          env:
            - name: ELASTICSEARCH_HOSTS
              valueFrom: {secretKeyRef: {name: logs-es-user-kibana-server, key: uri}}
            - name: ELASTICSEARCH_USERNAME
              valueFrom: {secretKeyRef: {name: logs-es-user-kibana-server, key: username}}
            - name: ELASTICSEARCH_PASSWORD
              valueFrom: {secretKeyRef: {name: logs-es-user-kibana-server, key: password}}
            - name: ELASTICSEARCH_SSL_CERTIFICATEAUTHORITIES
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
            secretName: logs-es-user-kibana-server
            items: [{key: ca.crt, path: ca.crt}]
---
apiVersion: v1
kind: Service
metadata:
  name: kibana
spec:
  selector: {app: kibana}
  ports: [{name: http, port: 5601}]
