apiVersion: v2
name: podvitals
description: Why a Kubernetes container died, and what a pod is waiting for
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
keywords: [ebpf, observability, oom, prometheus]
