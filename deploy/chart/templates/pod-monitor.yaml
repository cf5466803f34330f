{{- $platform := .Values.metrics.platform }}
{{- if and .Values.podMonitor.enabled (eq $platform "google") }}
# A PodMonitoring would put its own namespace on every series.
apiVersion: monitoring.googleapis.com/v1
kind: ClusterPodMonitoring
metadata:
  name: podvitals
  labels:
    {{- merge (dict "app.kubernetes.io/name" "podvitals") .Values.podMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: podvitals}
  endpoints:
    - {port: metrics, interval: {{ .Values.metrics.scrapeInterval }}}
  targetLabels:
    metadata: [node]
    fromPod: [{from: app.kubernetes.io/component, to: component}]
{{- else if .Values.podMonitor.enabled }}
apiVersion: {{ if eq $platform "azure" }}az{{ end }}monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: podvitals
  namespace: {{ .Release.Namespace }}
  labels:
    {{- merge (dict "app.kubernetes.io/name" "podvitals") .Values.podMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: podvitals}
  {{- if eq $platform "azure" }}
  labelLimit: 63
  labelNameLengthLimit: 511
  labelValueLengthLimit: 1023
  {{- end }}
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
