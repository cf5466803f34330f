{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: podvitals
  namespace: {{ .Release.Namespace }}
  labels:
    app.kubernetes.io/name: podvitals
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: podvitals}
  policyTypes: [Ingress{{ if $policy.egress }}, Egress{{ end }}]
  ingress:
    - ports: [{port: 9440, protocol: TCP}]
      {{- with $policy.metricsFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- if .Values.hub.enabled }}
    - ports: [{port: 9443, protocol: TCP}]
      {{- with $policy.hubFrom }}
      from:
        - podSelector:
            matchLabels:
              {{- include "podvitals.selector" "agent" | nindent 14 }}
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
  {{- with $policy.egress }}
  egress:
    - ports: [{port: 9443, protocol: TCP}]
      to:
        - podSelector:
            matchLabels:
              {{- include "podvitals.selector" "hub" | nindent 14 }}
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
