# A Prometheus rules file. The chart wraps it in a PrometheusRule, and docs/alerts.md is its runbook.
# The lists after `code=~` are written by `INSTA_UPDATE=always cargo test --test monitoring`.
# A summary looks its causes up. As a label, a cause that appears or changes would make a new alert and reset `for`.
# Every alert keeps a `cluster` label, for a Prometheus that holds several clusters.
# No alert is `critical`, so none pages until you route it.
groups:
  - name: podvitals.workloads
    rules:
      - alert: PodvitalsOomKill
        expr: |
          sum by (cluster, namespace, workload_kind, workload, container, scope) (increase(podvitals_oom_kills_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: >-
            There was an OOM kill in {{ $labels.namespace }}/{{ $labels.workload }}, container {{ $labels.container }}, at the {{ $labels.scope }} limit.
            {{- range printf "sum by (cause) (increase(podvitals_findings_total{cluster=%q, namespace=%q, workload_kind=%q, workload=%q, container=%q, code=~'oom_limit|oom_tmpfs|oom_node|oom_child', cause!=''}[15m])) > 0"
            $labels.cluster $labels.namespace $labels.workload_kind $labels.workload $labels.container | query | sortByLabel "cause" }}
            Cause: {{ .Labels.cause }}.{{ end }}
          why: &why kubectl vitals why -n {{ $labels.namespace }} {{ $labels.workload_kind }}/{{ $labels.workload }}

      - alert: PodvitalsForcedStop
        expr: |
          sum by (cluster, namespace, workload_kind, workload, container, trigger) (
            increase(podvitals_container_ends_total{ending="grace_expired"}[15m])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.namespace }}/{{ $labels.workload }}, container {{ $labels.container }}, was killed when its grace period ran out ({{ $labels.trigger }}).
            {{- range printf "sum by (cause) (increase(podvitals_findings_total{cluster=%q, namespace=%q, workload_kind=%q, workload=%q, container=%q, code=~'stop_signal_ignored|stop_too_slow', cause!=''}[15m])) > 0"
            $labels.cluster $labels.namespace $labels.workload_kind $labels.workload $labels.container | query | sortByLabel "cause" }}
            Cause: {{ .Labels.cause }}.{{ end }}
          why: *why

      # The `or` catches a loop with no finding behind it, as when the program exits 0.
      # The subquery is in place of `for`, which would also fire for a loop that has just ended: it needs a moment at
      # which the loop was 5 minutes old and a pod was down, and then holds through the runs in between.
      - alert: PodvitalsCrashLoop
        expr: |
          (
            sum by (cluster, namespace, workload_kind, workload, container, code) (increase(podvitals_findings_total{
              code=~"oom_limit|oom_tmpfs|oom_node|crashed|killed_by_process|exited_with_error|start_failed|liveness_failed|startup_failed|killed_while_starting|poststart_failed"
            }[15m])) > 0
            or on (cluster, namespace, workload_kind, workload, container)
            sum by (cluster, namespace, workload_kind, workload, container, code) (
              max_over_time(podvitals_findings_active{code="crash_loop"}[2m])
            )
          )
          and on (cluster, namespace, workload_kind, workload, container)
          max_over_time(podvitals_findings_active{code="crash_loop"}[2m]) > 0
          and on (cluster, namespace, workload_kind, workload, container)
          max_over_time((
            podvitals_findings_active{code="crash_loop"} > 0
            and on (cluster, namespace, workload_kind, workload, container)
            max_over_time(podvitals_findings_active{code="crash_loop"}[2m] offset 5m) > 0
            and on (cluster, namespace, workload_kind, workload)
            podvitals_pods{stage!="ready"} > 0
          )[10m:15s])
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.namespace }}/{{ $labels.workload }}, container {{ $labels.container }}, keeps restarting ({{ $labels.code }}).
            {{- range printf "sum by (cause) (increase(podvitals_findings_total{cluster=%q, namespace=%q, workload_kind=%q, workload=%q, container=%q, code=%q, cause!=''}[15m])) > 0"
            $labels.cluster $labels.namespace $labels.workload_kind $labels.workload $labels.container $labels.code | query | sortByLabel "cause" }}
            Cause: {{ .Labels.cause }}.{{ end }}
          why: *why

      - alert: PodvitalsProbeKill
        expr: |
          sum by (cluster, namespace, workload_kind, workload, container, trigger) (
            increase(podvitals_container_ends_total{trigger=~"liveness|startup"}[15m])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.namespace }}/{{ $labels.workload }}, container {{ $labels.container }}, was stopped by its {{ $labels.trigger }} probe.
            {{- range printf "sum by (cause) (increase(podvitals_findings_total{cluster=%q, namespace=%q, workload_kind=%q, workload=%q, container=%q, code=~'liveness_failed|startup_failed|killed_while_starting', cause!=''}[15m])) > 0"
            $labels.cluster $labels.namespace $labels.workload_kind $labels.workload $labels.container | query | sortByLabel "cause" }}
            Cause: {{ .Labels.cause }}.{{ end }}
          why: *why

      - alert: PodvitalsStuckStarting
        expr: |
          sum by (cluster, namespace, workload_kind, workload, code) (podvitals_findings_active{
            code=~"not_ready|readiness_gate|unschedulable|scheduling_gated|quota_exceeded|image_pull_failed|volume_blocked|config_missing|sandbox_failed|init_blocked|poststart_blocked",
            severity!="info"
          }) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.namespace }}/{{ $labels.workload }} has had pods waiting for 10 minutes ({{ $labels.code }}).
            {{- range printf "sum by (cause) (podvitals_findings_active{cluster=%q, namespace=%q, workload_kind=%q, workload=%q, code=%q, cause!=''}) > 0"
            $labels.cluster $labels.namespace $labels.workload_kind $labels.workload $labels.code | query | sortByLabel "cause" }}
            Cause: {{ .Labels.cause }}.{{ end }}
          why: *why

      - alert: PodvitalsStuckStopping
        expr: |
          sum by (cluster, namespace, workload_kind, workload, code) (
            podvitals_findings_active{code=~"force_deleted|finalizer_blocking|kill_stuck", severity!="info"}
          ) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.namespace }}/{{ $labels.workload }} has had pods that fail to terminate for 10 minutes ({{ $labels.code }}).
            {{- range printf "sum by (cause) (podvitals_findings_active{cluster=%q, namespace=%q, workload_kind=%q, workload=%q, code=%q, cause!=''}) > 0"
            $labels.cluster $labels.namespace $labels.workload_kind $labels.workload $labels.code | query | sortByLabel "cause" }}
            Cause: {{ .Labels.cause }}.{{ end }}
          why: *why

      # Throttling that only shows in the statistics is `info`, and stays out of this.
      - alert: PodvitalsThrottlingHurts
        expr: |
          sum by (cluster, namespace, workload_kind, workload, container, code) (
            podvitals_findings_active{code="cpu_throttled", severity!="info"}
            or increase(podvitals_findings_total{
              code=~"probe_throttled|cpu_throttled|start_throttled", code!="cpu_throttled", severity!="info"
            }[30m])
          ) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.workload }}, container {{ $labels.container }}, is throttled at its CPU limit ({{ $labels.code }})."
          why: *why

      - alert: PodvitalsCreateRefused
        expr: |
          sum by (cluster, namespace, workload_kind, workload) (podvitals_findings_active{code=~"create_refused", severity!="info"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.namespace }}/{{ $labels.workload }} has been unable to create pods for 5 minutes.
            {{- range printf "sum by (cause) (podvitals_findings_active{cluster=%q, namespace=%q, workload_kind=%q, workload=%q, code='create_refused', cause!=''}) > 0"
            $labels.cluster $labels.namespace $labels.workload_kind $labels.workload | query | sortByLabel "cause" }}
            Cause: {{ .Labels.cause }}.{{ end }}
          why: *why

      - alert: PodvitalsRolloutBlocked
        expr: |
          sum by (cluster, namespace, workload_kind, workload) (podvitals_findings_active{code=~"rollout_blocked", severity!="info"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The rollout of {{ $labels.namespace }}/{{ $labels.workload }} has waited on its own old pod for 5 minutes.
          why: *why

      - alert: PodvitalsDrainBlocked
        expr: |
          sum by (cluster, namespace, workload_kind, workload) (podvitals_findings_active{code=~"drain_blocked", severity!="info"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A PodDisruptionBudget has kept a pod of {{ $labels.namespace }}/{{ $labels.workload }} on a cordoned node for 15 minutes.
          why: *why

      - alert: PodvitalsJobHeldOpen
        expr: |
          sum by (cluster, namespace, workload_kind, workload, container) (podvitals_findings_active{code=~"sidecar_holds_job", severity!="info"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The work of {{ $labels.namespace }}/{{ $labels.workload }} has ended, and its container {{ $labels.container }} has kept it running for 10 minutes.
          why: *why

      # One failed run of a CronJob is left to the next alert.
      - alert: PodvitalsJobFailed
        expr: |
          sum by (cluster, namespace, workload_kind, workload) (
            increase(podvitals_findings_total{code=~"job_failed", workload_kind!="CronJob"}[15m])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: The Job {{ $labels.namespace }}/{{ $labels.workload }} has failed.
          why: *why

      - alert: PodvitalsCronJobFailing
        expr: |
          sum by (cluster, namespace, workload_kind, workload) (podvitals_findings_active{code=~"cronjob_failing", severity!="info"}) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: The CronJob {{ $labels.namespace }}/{{ $labels.workload }} has failed two or more runs in a row.
          why: *why

      # A workload that is scaled to zero has no pod and no refusal. A pod on a lost node is in no stage.
      - alert: PodvitalsNoReadyPod
        expr: |
          sum by (cluster, namespace, workload_kind, workload) (
            podvitals_pods{workload_kind=~"Deployment|StatefulSet|DaemonSet|ReplicaSet|ReplicationController|Rollout", stage!="terminating"}
            or podvitals_findings_active{
              workload_kind=~"Deployment|StatefulSet|DaemonSet|ReplicaSet|ReplicationController|Rollout",
              code=~"create_refused|quota_exceeded|node_lost", severity!="info"
            }
          ) > 0
          unless sum by (cluster, namespace, workload_kind, workload) (podvitals_pods{stage="ready"}) > 0
          unless sum by (cluster, namespace, workload_kind, workload) (podvitals_unwatched_pods) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.namespace }}/{{ $labels.workload }} has had no ready pod for 10 minutes."
          why: *why

  - name: podvitals.self
    rules:
      - alert: PodvitalsAbsent
        expr: |
          absent(podvitals_build_info)
          or (max by (cluster) (max_over_time(podvitals_build_info{cluster!=""}[1d])) unless max by (cluster) (podvitals_build_info))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Prometheus scrapes no podvitals pod, so its other alerts cannot fire.
          why: &doctor kubectl vitals doctor

      # The PodMonitor names the job. A Prometheus that goes by annotations copies the pod's labels.
      - alert: PodvitalsDown
        expr: up{job=~".*podvitals.*"} == 0 or up{app_kubernetes_io_name="podvitals"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: podvitals at {{ $labels.instance }} on node {{ $labels.node }} does not answer.
          why: *doctor

      - alert: PodvitalsHubDown
        expr: |
          max by (cluster) (max_over_time(podvitals_build_info{role="hub"}[1d]))
          unless max by (cluster) (podvitals_build_info{role="hub"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The podvitals hub is down, so Events and unscheduled pods are not recorded.
          why: *doctor

      - alert: PodvitalsHubBehind
        expr: max by (cluster) (podvitals_hub_lag_seconds) > 60
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The podvitals hub does not keep up, so its lists and counts are over a minute late.
          why: *doctor

      # These count nodes, so that a fault of the whole fleet is one alert.
      - alert: PodvitalsHubUnreachable
        expr: count by (cluster) (podvitals_hub_connected == 0) and count by (cluster) (podvitals_build_info{role="hub"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The podvitals hub runs, but the agents on {{ $value }} node(s) cannot send to it.
          why: *doctor

      - alert: PodvitalsHookMissing
        expr: count by (cluster, hook) (max by (cluster, job, instance, hook) (podvitals_hook_attached{method!="fentry"}) == 0)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: podvitals cannot see the kernel's {{ $labels.hook }} events on {{ $value }} node(s).
          why: *doctor

      - alert: PodvitalsWatchDown
        expr: count by (cluster, resource) (podvitals_watch_up == 0)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: podvitals cannot watch {{ $labels.resource }} on {{ $value }} node(s).
          why: *doctor

      - alert: PodvitalsStoreFailing
        expr: count by (cluster) (podvitals_store_durable == 0 or increase(podvitals_store_faults_total[30m]) > 0)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: podvitals' store is damaged or cannot be written on {{ $value }} node(s), so history is being lost.
          why: *doctor

      # The store grows until its oldest pod expires. Growth must hold both now and over the day, so that neither a
      # new hub's catching up nor one busy hour is taken for the trend.
      - alert: PodvitalsRetentionShort
        expr: |
          sum by (cluster) (
            (
              (podvitals_store_limit_bytes - podvitals_store_bytes) / (deriv(podvitals_store_bytes[1d]) > 0)
              < podvitals_store_retention_seconds - podvitals_store_history_seconds
              and (podvitals_store_limit_bytes - podvitals_store_bytes) / (deriv(podvitals_store_bytes[15m]) > 0)
              < podvitals_store_retention_seconds - podvitals_store_history_seconds
            ) + podvitals_store_history_seconds
            or podvitals_store_history_seconds and increase(podvitals_store_evicted_pods_total[1h]) > 0
          )
        for: 45m
        labels: {severity: warning}
        annotations:
          summary: The podvitals hub has room for only about {{ $value | humanizeDuration }} of history, which is less than its retention.
          why: *doctor

      - alert: PodvitalsEventsDropped
        expr: count by (cluster, reason) (rate(podvitals_events_dropped_total{reason!~"over_budget|unknown_pod"}[5m]) > 0)
        for: 15m
        labels: {severity: info}
        annotations:
          summary: podvitals keeps dropping events ({{ $labels.reason }}) on {{ $value }} node(s).
          why: *doctor

      - alert: PodvitalsSeriesOverflow
        expr: count by (cluster) (increase(podvitals_series_overflow_total[15m]) > 0)
        labels: {severity: info}
        annotations:
          summary: podvitals is at its cap on series on {{ $value }} node(s), and counts some workloads as _overflow.
          why: *doctor
