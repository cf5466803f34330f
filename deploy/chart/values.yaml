# Required. The image that `cargo xtask image --push REF` published, with its tag or digest.
image: ""
imagePullPolicy: IfNotPresent
imagePullSecrets: []

# Also render the Namespace with its Pod Security labels.
# Only for `helm template`, since `helm install` needs it to exist already.
createNamespace: false

# Pods of these namespaces are neither recorded nor counted.
excludeNamespaces: []

agent:
  # Keep programs' arguments, which often hold secrets.
  captureArgs: false
  # Keep the termination message and the last 20 log lines of a failing container, with secrets masked.
  # Mounts /var/log/pods read-only.
  lastWords: true
  # Exit when the eBPF probe cannot load. Otherwise the agent goes on with the API and cgroup files.
  requireProbe: false
  # An agent without the eBPF probe is not Ready, which blocks an install or upgrade.
  # Set this if some nodes cannot load it.
  readyWithoutProbe: false
  # Add SYS_RESOURCE for nodes older than Linux 5.11.
  capabilities: [BPF, PERFMON]
  # History is kept in this directory of each node, up to an age or a size, whichever comes first.
  hostPath: /var/lib/podvitals
  retention: 24h
  storeSize: 256Mi
  # More variables, such as OTEL_RESOURCE_ATTRIBUTES, in the form of a container's `env`.
  env: []
  # No CPU limit: a throttled agent would lose events just when its node is in trouble.
  resources:
    requests: {cpu: 10m, memory: 32Mi}
    limits: {memory: 128Mi}
  # Kubelet never evicts this class, and the OOM killer takes it last.
  priorityClassName: system-node-critical
  # Run on only some Linux nodes, as for a canary.
  nodeSelector: {}
  tolerations:
    - operator: Exists
  maxUnavailable: 10%
  # SELinux nodes (OpenShift, RHEL) need {type: spc_t}. Bottlerocket needs nothing.
  seLinuxOptions: {}
  # CRI-O's default profile refused bpf() until 2024. There, give one that allows it, or {type: Unconfined}.
  seccompProfile: {type: RuntimeDefault}
  podLabels: {}
  podAnnotations: {}

hub:
  enabled: true
  # Write each warning as a Kubernetes Event on its pod and its workload.
  events: true
  # Post one message for each incident.
  webhook:
    # A Secret of the release's namespace, whose key `url` holds the webhook's URL. Empty means no webhook.
    secret: ""
    # slack, alertmanager or json.
    format: json
    # A ConfigMap whose key `ca.crt` is trusted instead of the public CAs.
    caConfigMap: ""
    # The cluster's name in webhook messages.
    cluster: ""
  retention: 7d
  storeSize: 8Gi
  storage:
    # `claim` (a PersistentVolumeClaim), `emptyDir`, or `auto`: as `claim`, but an emptyDir if it stays Pending.
    # Setting storageClassName or existingClaim implies `claim`.
    type: auto
    # How long auto waits for the default StorageClass to provision a volume.
    wait: 2m
    # Leave room over storeSize for the write-ahead log.
    size: 10Gi
    storageClassName: ""
    existingClaim: ""
  # With all of these empty, the hub makes and renews its own certificate. Yours must name podvitals-hub.NAMESPACE.svc.
  tls:
    # A cert-manager issuer for it, such as {kind: ClusterIssuer, name: internal}.
    issuerRef: {}
    # Or a Secret with tls.crt, tls.key and ca.crt.
    existingSecret: ""
    # `ca` alone is the CA certificate (PEM) for a Secret with no ca.crt. With no Secret, set all three.
    ca: ""
    certificate: ""
    key: ""
  env: []
  resources:
    requests: {cpu: 20m, memory: 64Mi}
    limits: {memory: 1Gi}
  priorityClassName: system-cluster-critical
  nodeSelector: {}
  tolerations: []
  podLabels: {}
  podAnnotations: {}

# Traces and log records, from the agents and the hub.
otlp:
  # Such as http://collector.monitoring:4318. Empty means no export.
  endpoint: ""
  # A Secret whose key `headers` holds key=value,key=value.
  headersSecret: ""
  # A ConfigMap whose key `ca.crt` is trusted instead of the public CAs.
  caConfigMap: ""

# Lets people ask the hub with their own kubeconfig, about the namespaces in which they may get pods.
# Needs Kubernetes 1.30 or later, and is skipped on older clusters.
access:
  enabled: true
  # Who may ask, as in a RoleBinding.
  subjects:
    - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}

metrics:
  # Which Prometheus reads podMonitor, prometheusRule and dashboards: operator, openshift, azure or google.
  platform: operator
  # How often Prometheus scrapes. A new series is shown at 0 before its first count, and this sets for how long.
  scrapeInterval: 30s
  # Each of these two multiplies the number of series.
  podLabel: false
  histogramWorkloadLabels: false
  # The most series that one agent or the hub exports. 0 means the default.
  maxSeries: 0
  # prometheus.io/* annotations, for a Prometheus without the operator. Left out when there is a PodMonitor.
  scrapeAnnotations: true

# These two need the Prometheus operator, or metrics.platform.
# kube-prometheus-stack selects them by labels: {release: ITS_RELEASE}.
podMonitor:
  enabled: false
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
  # Names of alerts to leave out.
  disabled: []
  # Where you publish docs/alerts.md. Each alert then gets a runbook_url.
  runbookUrl: ""

# ConfigMaps for Grafana's dashboard sidecar.
dashboards:
  enabled: false
  # Empty means the release's namespace.
  namespace: ""
  labels: {grafana_dashboard: "1"}
  annotations: {}

networkPolicy:
  enabled: true
  # Who may read the metrics, which name every namespace's workloads and failures. Empty means anyone.
  metricsFrom:
    - namespaceSelector:
        matchExpressions:
          - key: kubernetes.io/metadata.name
            operator: In
            values:
              - alloy
              - amazon-cloudwatch
              - cattle-monitoring-system
              - datadog
              - gke-gmp-system
              - gmp-system
              - grafana
              - kube-prometheus-stack
              - kube-system
              - monitoring
              - newrelic
              - observability
              - openshift-monitoring
              - openshift-user-workload-monitoring
              - opentelemetry
              - prometheus
              - victoria-metrics
    # And any namespace that you label.
    - namespaceSelector: {matchLabels: {podvitals/metrics: "true"}}
  # Who besides the agents may reach the hub's TLS port, which asks for a token. Empty means anyone.
  hubFrom: []
  # Egress rules besides the one for the hub. Empty means no limit.
  # They must cover DNS, the API server, and any collector or webhook.
  egress: []
