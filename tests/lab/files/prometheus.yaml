rule_files: [rules/*]
scrape_configs:
- job_name: podvitals
  # A series' `namespace` is the workload's, not that of the pod that reports it.
  honor_labels: true
  kubernetes_sd_configs: [{role: pod, kubeconfig_file: inside.kubeconfig}]
  relabel_configs:
  - {source_labels: [__meta_kubernetes_pod_annotation_prometheus_io_scrape], regex: "true", action: keep}
  - source_labels: [__meta_kubernetes_pod_ip, __meta_kubernetes_pod_annotation_prometheus_io_port]
    regex: (.+);(.+)
    replacement: $1:$2
    target_label: __address__
  - {source_labels: [__meta_kubernetes_pod_node_name], target_label: node}
  - {source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_component], target_label: component}
