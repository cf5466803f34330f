# A Prometheus rules file. The chart wraps it in a PrometheusRule, and docs/alerts.md is its runbook.
# No alert is `critical`, so none pages until you route it.
groups:
  - name: podvitals.workloads
    rules:
      - alert: PodvitalsOomKill
        expr: |
          sum by (namespace, workload_kind, workload, container, scope) (increase(podvitals_oom_kills_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: The OOM killer struck in {{ $labels.namespace }}/{{ $labels.workload }}, container {{ $labels.container }}, at the {{ $labels.scope }} limit.
          why: &why kubectl vitals why -n {{ $labels.namespace }} {{ $labels.workload_kind }}/{{ $labels.workload }}

      - alert: PodvitalsForcedStop
        expr: |
          sum by (namespace, workload_kind, workload, container, trigger) (
            increase(podvitals_container_ends_total{ending="grace_expired"}[15m])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.workload }}, container {{ $labels.container }}, was killed when its grace period ran out ({{ $labels.trigger }})."
          why: *why

      # The second half catches a loop with no finding behind it, as when the program exits 0.
      - alert: PodvitalsCrashLoop
        expr: |
          (
            sum by (namespace, workload_kind, workload, container, code) (increase(podvitals_findings_total{
              code=~"oom_limit|oom_tmpfs|oom_node|crashed|killed_by_process|exited_with_error|start_failed|liveness_failed|startup_failed|killed_while_starting|poststart_failed"
            }[15m])) > 0
            and on (namespace, workload_kind, workload, container)
            max_over_time(podvitals_findings_active{code="crash_loop"}[2m]) > 0
          )
          or on (namespace, workload_kind, workload, container)
          sum by (namespace, workload_kind, workload, container, code) (
            max_over_time(podvitals_findings_active{code="crash_loop"}[2m])
          ) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.workload }}, container {{ $labels.container }}, keeps restarting ({{ $labels.code }})."
          why: *why

      - alert: PodvitalsProbeKill
        expr: |
          sum by (namespace, workload_kind, workload, container, trigger) (
            increase(podvitals_container_ends_total{trigger=~"liveness|startup"}[15m])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.workload }}, container {{ $labels.container }}, was stopped by its {{ $labels.trigger }} probe."
          why: *why

      - alert: PodvitalsStuckStarting
        expr: |
          sum by (namespace, workload_kind, workload, code) (podvitals_findings_active{
            code=~"unschedulable|scheduling_gated|quota_exceeded|image_pull_failed|volume_blocked|config_missing|sandbox_failed|init_blocked|poststart_blocked|not_ready|readiness_gate",
            severity!="info"
          }) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.workload }} has had pods waiting for 10 minutes ({{ $labels.code }})."
          why: *why

      - alert: PodvitalsStuckStopping
        expr: |
          sum by (namespace, workload_kind, workload, code) (
            podvitals_findings_active{code=~"finalizer_blocking|kill_stuck|force_deleted", severity!="info"}
          ) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.workload }} has had pods that do not go away for 10 minutes ({{ $labels.code }})."
          why: *why

      # Throttling that only shows in the statistics is `info`, and stays out of this.
      - alert: PodvitalsThrottlingHurts
        expr: |
          sum by (namespace, workload_kind, workload, container, code) (
            min_over_time(podvitals_findings_active{code="cpu_throttled", severity!="info"}[15m])
            and podvitals_findings_active offset 15m
            or increase(podvitals_findings_total{code=~"probe_throttled|start_throttled", severity!="info"}[15m])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.workload }}, container {{ $labels.container }}, is held back by its CPU limit ({{ $labels.code }})."
          why: *why

  - name: podvitals.self
    rules:
      - alert: PodvitalsAbsent
        expr: absent(podvitals_build_info)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Prometheus scrapes no podvitals at all, so its other alerts cannot fire.
          why: &doctor kubectl vitals doctor
