{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: podvitals
  namespace: {{ .Release.Namespace }}
  labels:
    {{- merge (dict "app.kubernetes.io/name" "podvitals") .Values.podMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: podvitals}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .Values.metrics.scrapeInterval }}
      # `namespace` and `container` are those of the watched pod.
      honorLabels: true
      relabelings:
        # Left on, the agent's own would fill in wherever a series has none.
        - {action: labeldrop, regex: namespace|pod|container}
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: node}
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component], targetLabel: component}
{{- end }}
