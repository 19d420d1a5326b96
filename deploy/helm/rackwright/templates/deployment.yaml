apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "rackwright.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas | int }}
  selector:
    matchLabels:
      {{- include "rackwright.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "rackwright.labels" . | nindent 8 }}
        # It calls the members' pods by address, under mutual TLS of its own, so it stays out of a service mesh.
        sidecar.istio.io/inject: "false"
      annotations:
        linkerd.io/inject: disabled
    spec:
      serviceAccountName: {{ .Release.Name | quote }}
      securityContext:
        runAsNonRoot: true
        {{- if not .Values.platformAssignsUser }}
        runAsUser: 65532
        runAsGroup: 65532
        {{- end }}
        seccompProfile:
          type: RuntimeDefault
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "rackwright.selectorLabels" . | nindent 20 }}
      containers:
        - name: rackwright
          image: {{ include "rackwright.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - run
            - --lease={{ .Release.Name }}
            - --launcher-image={{ include "rackwright.image" . }}
            {{- with .Values.engines }}
            - --engines={{ uniq . | join "," }}
            {{- end }}
            {{- with .Values.namespaces }}
            - --namespaces={{ uniq . | join "," }}
            {{- end }}
            {{- range $engine, $repository := .Values.imageRepositories }}
            {{- if not (or $.Values.rules ($.Files.Get (printf "rules/%s.yaml" $engine))) }}
            {{- fail (printf "imageRepositories: there is no engine %q" $engine) }}
            {{- end }}
            - --image-repository={{ $engine }}={{ $repository }}
            {{- end }}
            {{- with .Values.clusterDomain }}
            - --cluster-domain={{ . }}
            {{- end }}
            {{- if include "rackwright.guardsCrds" . }}
            - --guard-crds
            {{- end }}
            {{- if .Values.platformAssignsUser }}
            - --platform-assigns-user
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: RUST_LOG
              value: {{ .Values.logLevel | quote }}
          ports:
            - name: health
              containerPort: 8080
          livenessProbe:
            httpGet:
              path: /healthz
              port: health
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: health
            periodSeconds: 2
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
