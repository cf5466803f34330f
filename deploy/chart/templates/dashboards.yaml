{{- $options := .Values.dashboards }}
{{- if $options.enabled }}
{{- range $path, $_ := .Files.Glob "files/*.json" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: podvitals-dashboard-{{ base $path | trimSuffix ".json" }}
  namespace: {{ $options.namespace | default $.Release.Namespace }}
  labels:
    {{- merge (dict "app.kubernetes.io/name" "podvitals") $options.labels | toYaml | nindent 4 }}
  {{- with $options.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  podvitals-{{ base $path }}: {{ include "podvitals.forPlatform" (list $ ($.Files.Get $path)) | toJson }}
{{- end }}
{{- end }}
