{{- range $name, $test := .Values.tests }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ printf "%s-%s" $.Release.Name $name | quote }}
  labels: {{- include "bridge.labels" $ | nindent 4 }}
spec:
  schedule: {{ required "a test needs a schedule" $test.schedule | quote }}
  {{- with $test.timeZone }}
  timeZone: {{ . | quote }}
  {{- end }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # A run has effects, and a failure is a result.
      backoffLimit: 0
      template:
        spec: {{- include "bridge.pod" $ | nindent 10 }}
          restartPolicy: Never
          containers:
            - {{- include "bridge.container" $ | nindent 14 }}
              args:
                - run
                - --server=http://{{ $.Release.Name }}:9013
                {{- if $test.configuration }}
                - {{ printf "--configuration=%s" $test.configuration | quote }}
                {{- else }}
                - --
                - {{ required "a test needs a job or a configuration" $test.job | quote }}
                {{- end }}
              env:
                - name: BRIDGE_SECRET_TOKEN
                  valueFrom: { secretKeyRef: { name: {{ $.Values.secretName | quote }}, key: BRIDGE_SECRET_TOKEN } }
{{- end }}
