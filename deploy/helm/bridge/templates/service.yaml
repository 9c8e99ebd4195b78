{{- if and .Values.volume.enabled (gt (int .Values.replicas) 1) }}
{{- fail "several replicas need MongoDB: set volume.enabled to false, and BRIDGE_MONGODB_URL in the Secret" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- include "bridge.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy: { type: {{ ternary "Recreate" "RollingUpdate" .Values.volume.enabled }} }
  selector:
    matchLabels: {{- include "bridge.labels" . | nindent 6 }}
      app.kubernetes.io/component: service
  template:
    metadata:
      labels: {{- include "bridge.labels" . | nindent 8 }}
        app.kubernetes.io/component: service
    spec: {{- include "bridge.pod" . | nindent 6 }}
      containers:
        - {{- include "bridge.container" . | nindent 10 }}
          args: [serve]
          ports: [{ name: http, containerPort: 9013 }]
          livenessProbe: { httpGet: { path: /healthz, port: http } }
          readinessProbe: { httpGet: { path: /readyz, port: http }, timeoutSeconds: 3 }
      {{- include "bridge.workplace" . | indent 6 }}
        {{- if .Values.volume.enabled }}
        - { name: data, persistentVolumeClaim: { claimName: {{ .Release.Name | quote }} } }
        {{- else }}
        - { name: data, emptyDir: {} }
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- include "bridge.labels" . | nindent 4 }}
spec:
  ports: [{ name: http, port: 9013, targetPort: http }]
  selector: {{- include "bridge.labels" . | nindent 4 }}
    app.kubernetes.io/component: service
{{- if .Values.volume.enabled }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- include "bridge.labels" . | nindent 4 }}
  annotations: { helm.sh/resource-policy: keep }
spec:
  accessModes: [ReadWriteOnce]
  resources: { requests: { storage: {{ .Values.volume.size | quote }} } }
  {{- with .Values.volume.storageClassName }}
  storageClassName: {{ . | quote }}
  {{- end }}
{{- end }}
