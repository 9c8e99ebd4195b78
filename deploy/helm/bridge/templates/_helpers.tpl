{{- define "bridge.labels" -}}
app.kubernetes.io/name: bridge
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "bridge.pod" -}}
automountServiceAccountToken: false
# Kubernetes would set BRIDGE_* variables for a Service of that name.
enableServiceLinks: false
# The drain, and then the time that a run has to give its leases back.
terminationGracePeriodSeconds: 60
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  fsGroup: 10001
  seccompProfile: { type: RuntimeDefault }
{{- end }}

{{- define "bridge.container" -}}
name: bridge
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toString) | quote }}
resources: {{ toJson .Values.resources }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end }}

{{/* What a container that runs jobs has, and then its pod's volumes but for `data`. */}}
{{- define "bridge.workplace" }}
    envFrom: [{ secretRef: { name: {{ .Values.secretName | quote }} } }]
    env:
      - { name: BRIDGE_WORKER_NAME, valueFrom: { fieldRef: { fieldPath: metadata.name } } }
      {{- if .Values.projectConfigMap }}
      - { name: BRIDGE_PROJECTS, value: /project/bridge.toml }
      {{- end }}
      {{- range $name, $value := .Values.env }}
      - { name: {{ $name | quote }}, value: {{ $value | quote }} }
      {{- end }}
    volumeMounts:
      - { name: data, mountPath: /data }
      - { name: scratch, mountPath: /tmp }
      {{- if .Values.projectConfigMap }}
      - { name: project, mountPath: /project, readOnly: true }
      {{- end }}
volumes:
  - { name: scratch, emptyDir: {} }
  {{- with .Values.projectConfigMap }}
  - { name: project, configMap: { name: {{ . | quote }} } }
  {{- end }}
{{- end }}
