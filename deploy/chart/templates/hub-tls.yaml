{{- if .Values.hub.enabled }}
{{- $hub := list . "hub" }}
{{- $tls := .Values.hub.tls }}
{{- $inline := or $tls.certificate $tls.key }}
{{- if and $inline (not $tls.existingSecret) (not (and $tls.ca $tls.certificate $tls.key)) }}
  {{- fail "hub.tls needs `ca`, `certificate` and `key` together" }}
{{- else if and $tls.issuerRef (or $inline $tls.existingSecret) }}
  {{- fail "hub.tls.issuerRef goes with no other certificate" }}
{{- else if and $tls.ca (not (or $inline $tls.existingSecret $tls.issuerRef)) }}
  {{- fail "hub.tls.ca needs `existingSecret`, `issuerRef`, or `certificate` and `key`" }}
{{- end -}}
# What agents trust. Unless it is given here, the hub writes ca.crt, and applying this again leaves it alone.
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "podvitals.metadata" $hub | nindent 2 }}
{{- with $tls.ca }}
data:
  ca.crt: {{ quote . }}
{{- end }}
{{- if $tls.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "podvitals.metadata" $hub | nindent 2 }}
spec:
  secretName: podvitals-hub
  commonName: podvitals-hub
  dnsNames: [podvitals-hub.{{ .Release.Namespace }}.svc]
  # Agents connect often, and this kind of key keeps that cheap.
  privateKey: {algorithm: ECDSA, size: 256}
  issuerRef: {{ toJson $tls.issuerRef }}
{{- else if and $inline (not $tls.existingSecret) }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  {{- include "podvitals.metadata" $hub | nindent 2 }}
stringData:
  tls.crt: {{ quote $tls.certificate }}
  tls.key: {{ quote $tls.key }}
{{- end }}
{{- end }}
