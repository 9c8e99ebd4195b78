{{- range $name, $worker := .Values.workers }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ printf "%s-worker-%s" $.Release.Name $name | quote }}
  labels: {{- include "bridge.labels" $ | nindent 4 }}
spec:
  replicas: {{ dig "replicas" 1 $worker }}
  selector:
    matchLabels: {{- include "bridge.labels" $ | nindent 6 }}
      app.kubernetes.io/component: {{ printf "worker-%s" $name | quote }}
  template:
    metadata:
      labels: {{- include "bridge.labels" $ | nindent 8 }}
        app.kubernetes.io/component: {{ printf "worker-%s" $name | quote }}
    spec: {{- include "bridge.pod" $ | nindent 6 }}
      nodeSelector: {{ toJson ($worker.nodeSelector | default dict) }}
      containers:
        - {{- include "bridge.container" $ | nindent 10 }}
          args:
            - worker
            {{- range $worker.has }}
            - {{ printf "--has=%s" . | quote }}
            {{- end }}
            {{- with $worker.parallelism }}
            - --parallelism={{ . }}
            {{- end }}
      {{- include "bridge.workplace" $ | indent 6 }}
        - { name: data, emptyDir: {} }
{{- end }}
