# The chart's values, away from their defaults.
image: registry.test/podvitals:1
imagePullPolicy: Always
imagePullSecrets: [{name: registry}]
createNamespace: true
excludeNamespaces: [vault, ci]
agent:
  captureArgs: true
  requireProbe: true
  capabilities: [BPF, PERFMON, SYS_RESOURCE]
  hostPath: /var/podvitals
  env: [{name: OTEL_SERVICE_NAME, value: podvitals}]
  nodeSelector: {canary: "yes"}
  maxUnavailable: 1
  seLinuxOptions: {type: spc_t}
  seccompProfile: {type: Unconfined}
  podLabels: {team: platform}
  podAnnotations: {owner: platform}
hub:
  storage: {storageClassName: fast}
  tls: {ca: PEM, existingSecret: mine}
  events: false
  webhook: {secret: hook, format: slack, caConfigMap: ca, cluster: west}
  env: [{name: TZ, value: UTC}]
  priorityClassName: ""
  tolerations: [{key: infra, operator: Exists}]
otlp: {endpoint: "https://otlp.test", headersSecret: token, caConfigMap: ca}
metrics: {scrapeInterval: 1m, podLabel: true, histogramWorkloadLabels: true, maxSeries: 2000000}
podMonitor: {enabled: true, labels: {release: monitoring}}
prometheusRule: {enabled: true, labels: {release: monitoring}, disabled: [PodvitalsOomKill], runbookUrl: /runbook}
dashboards: {enabled: true, namespace: default, annotations: {grafana_folder: podvitals}}
networkPolicy:
  metricsFrom: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
  hubFrom: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: portal}}}]
  egress: [{ports: [{port: 443}, {port: 53, protocol: UDP}]}]
