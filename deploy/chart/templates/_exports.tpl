{{/* Where findings are sent: Events, the webhook and OTLP. Each of these gives list items, or nothing. */}}

{{- define "podvitals.notifyArgs" -}}
{{- if not .Values.hub.events }}
- --no-events
{{- end }}
{{- $webhook := .Values.hub.webhook }}
{{- if $webhook.secret }}
- --webhook-url-file=/etc/podvitals-webhook/url
- --webhook-format={{ $webhook.format }}
{{- if $webhook.caConfigMap }}
- --webhook-ca=/etc/podvitals-webhook/ca.crt
{{- end }}
{{- with $webhook.cluster }}
- {{ printf "--webhook-cluster=%s" . | quote }}
{{- end }}
{{- end }}
{{- end }}

{{- define "podvitals.otlpEnv" -}}
{{- with .Values.otlp.endpoint }}
- {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: {{ quote . }}}
{{- end }}
{{- with .Values.otlp.headersSecret }}
- {name: OTEL_EXPORTER_OTLP_HEADERS, valueFrom: {secretKeyRef: {name: {{ quote . }}, key: headers}}}
{{- end }}
{{- if .Values.otlp.caConfigMap }}
- {name: OTEL_EXPORTER_OTLP_CERTIFICATE, value: /etc/podvitals-otlp/ca.crt}
{{- end }}
{{- end }}

{{/* These two take (list $ component). */}}

{{- define "podvitals.exportMounts" -}}
{{- $values := (first .).Values }}
{{- if $values.otlp.caConfigMap }}
- {name: otlp, mountPath: /etc/podvitals-otlp, readOnly: true}
{{- end }}
{{- if and (eq (last .) "hub") $values.hub.webhook.secret }}
- {name: webhook, mountPath: /etc/podvitals-webhook, readOnly: true}
{{- end }}
{{- end }}

{{- define "podvitals.exportVolumes" -}}
{{- $values := (first .).Values }}
{{- with $values.otlp.caConfigMap }}
- {name: otlp, configMap: {name: {{ quote . }}, items: [{key: ca.crt, path: ca.crt}]}}
{{- end }}
{{- $webhook := $values.hub.webhook }}
{{- if and (eq (last .) "hub") $webhook.secret }}
- name: webhook
  projected:
    sources:
      - secret: {name: {{ quote $webhook.secret }}, items: [{key: url, path: url}]}
      {{- with $webhook.caConfigMap }}
      - configMap: {name: {{ quote . }}, items: [{key: ca.crt, path: ca.crt}]}
      {{- end }}
{{- end }}
{{- end }}
