{{- if .Values.hub.enabled }}
{{- $tls := include "podvitals.tls" . | fromYaml -}}
# Apart from the Secret, because a node may read the whole of any Secret that one of its pods mounts.
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "podvitals.metadata" (list . "hub") | nindent 2 }}
data:
  ca.crt: {{ quote $tls.ca }}
{{- if not $tls.existingSecret }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  {{- include "podvitals.metadata" (list . "hub") | nindent 2 }}
stringData:
  tls.crt: {{ quote $tls.certificate }}
  tls.key: {{ quote $tls.key }}
{{- end }}
{{- end }}
