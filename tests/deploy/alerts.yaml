# `promtool test rules` cases. Each has series that must fire its alert, and look-alikes that must not.
rule_files: [../../deploy/chart/files/alerts.yaml]
tests:
  - name: a first OOM kill fires even though its series ends, and an old one does not
    input_series:
      - series: podvitals_oom_kills_total{namespace="shop", workload_kind="Deployment", workload="web", container="app", scope="container", stage="ready"}
        values: 0 1 1 stale
      - series: podvitals_oom_kills_total{namespace="shop", workload_kind="Deployment", workload="old", container="app", scope="container", stage="ready"}
        values: 3x20
    alert_rule_test:
      - alertname: PodvitalsOomKill
        eval_time: 10m
        exp_alerts:
          - exp_labels: {<<: &app {<<: &web {namespace: shop, workload_kind: Deployment, workload: web, severity: warning}, container: app}, scope: container}
            exp_annotations:
              summary: There was an OOM kill in shop/web, container app, at the container limit.
              why: &why kubectl vitals why -n shop Deployment/web
      - {alertname: PodvitalsOomKill, eval_time: 20m}

  - name: stops are told apart by ending and by trigger, and nodes add up to one alert
    input_series:
      - series: podvitals_container_ends_total{namespace="shop", workload_kind="Deployment", workload="web", container="app", trigger="deletion", ending="grace_expired", node="a"}
        values: 0 1x5
      - series: podvitals_container_ends_total{namespace="shop", workload_kind="Deployment", workload="web", container="app", trigger="deletion", ending="grace_expired", node="b"}
        values: 0 2x5
      - series: podvitals_container_ends_total{namespace="shop", workload_kind="Deployment", workload="web", container="app", trigger="liveness", ending="exited"}
        values: 0 1x5
      - series: podvitals_container_ends_total{namespace="shop", workload_kind="Deployment", workload="healthy", container="app", trigger="deletion", ending="exited"}
        values: 0+5x5
    alert_rule_test:
      - alertname: PodvitalsForcedStop
        eval_time: 5m
        exp_alerts:
          - exp_labels: {<<: *app, trigger: deletion}
            exp_annotations: {summary: "shop/web, container app, was killed when its grace period ran out (deletion).", why: *why}
      - alertname: PodvitalsProbeKill
        eval_time: 5m
        exp_alerts:
          - exp_labels: {<<: *app, trigger: liveness}
            exp_annotations: {summary: "shop/web, container app, was stopped by its liveness probe.", why: *why}

  - name: a crash loop names its cause, or none, and a lone crash is no loop
    input_series:
      - series: podvitals_findings_active{namespace="shop", workload_kind="Deployment", workload="web", container="app", code="crash_loop", severity="critical"}
        values: 1 1 1 1 stale 1x10
      - series: podvitals_findings_total{namespace="shop", workload_kind="Deployment", workload="web", container="app", code="oom_limit", severity="critical"}
        values: 0+1x15
      - series: podvitals_findings_active{namespace="shop", workload_kind="Deployment", workload="web", container="exits0", code="crash_loop", severity="critical"}
        values: 1x15
      - series: podvitals_findings_total{namespace="shop", workload_kind="Deployment", workload="web", container="once", code="crashed", severity="critical"}
        values: 0 1x14
      - series: podvitals_pods{namespace="shop", workload_kind="Deployment", workload="web", stage="back_off"}
        values: 1x15
    alert_rule_test:
      - {alertname: PodvitalsCrashLoop, eval_time: 4m}
      - alertname: PodvitalsCrashLoop
        eval_time: 7m
        exp_alerts:
          - exp_labels: {<<: *app, code: oom_limit}
            exp_annotations: {summary: "shop/web, container app, keeps restarting (oom_limit).", why: *why}
          - exp_labels: {<<: *web, container: exits0, code: crash_loop}
            exp_annotations: {summary: "shop/web, container exits0, keeps restarting (crash_loop).", why: *why}

  - name: a crash loop that has just ended never fires, and one that goes on holds while its pod is briefly ready
    input_series:
      - series: podvitals_findings_active{namespace="shop", workload_kind="Deployment", workload="recovered", container="app", code="crash_loop", severity="critical"}
        values: 1x8 0x6
      - series: podvitals_pods{namespace="shop", workload_kind="Deployment", workload="recovered", stage="back_off"}
        values: 1x3 0x11
      - series: podvitals_pods{namespace="shop", workload_kind="Deployment", workload="recovered", stage="ready"}
        values: 0x3 1x11
      - series: podvitals_findings_active{namespace="shop", workload_kind="Deployment", workload="web", container="app", code="crash_loop", severity="critical"}
        values: 1x15
      - series: podvitals_pods{namespace="shop", workload_kind="Deployment", workload="web", stage="back_off"}
        values: 1x5 0 0 0 1x6
    alert_rule_test:
      - {alertname: PodvitalsCrashLoop, eval_time: 4m}
      - alertname: PodvitalsCrashLoop
        eval_time: 6m
        exp_alerts: &looping
          - exp_labels: {<<: *app, code: crash_loop}
            exp_annotations: {summary: "shop/web, container app, keeps restarting (crash_loop).", why: *why}
      - {alertname: PodvitalsCrashLoop, eval_time: 8m, exp_alerts: *looping}
      - {alertname: PodvitalsCrashLoop, eval_time: 10m, exp_alerts: *looping}

  - name: only a long wait above info is stuck
    input_series:
      - series: podvitals_findings_active{namespace="shop", workload_kind="Deployment", workload="web", container="app", code="image_pull_failed", severity="critical"}
        values: 1x15
      - series: podvitals_findings_active{namespace="shop", workload_kind="Deployment", workload="web", code="finalizer_blocking", severity="warning"}
        values: 1x15
      - series: podvitals_findings_active{namespace="ml", workload_kind="Deployment", workload="model", container="app", code="not_ready", severity="info"}
        values: 1x15
      - series: podvitals_findings_active{namespace="ml", workload_kind="Job", workload="autoscaled", code="unschedulable", severity="critical"}
        values: _x7 1x7
    alert_rule_test:
      - alertname: PodvitalsStuckStarting
        eval_time: 12m
        exp_alerts:
          - exp_labels: {<<: *web, code: image_pull_failed}
            exp_annotations: {summary: shop/web has had pods waiting for 10 minutes (image_pull_failed)., why: *why}
      - alertname: PodvitalsStuckStopping
        eval_time: 12m
        exp_alerts:
          - exp_labels: {<<: *web, code: finalizer_blocking}
            exp_annotations: {summary: shop/web has had pods that fail to terminate for 10 minutes (finalizer_blocking)., why: *why}

  - name: a summary names the causes of its own container's recent findings, and no others
    input_series:
      - series: podvitals_oom_kills_total{namespace="shop", workload_kind="Deployment", workload="web", container="app", scope="container", stage="ready"}
        values: 0 1x9
      - series: podvitals_container_ends_total{namespace="shop", workload_kind="Deployment", workload="web", container="app", trigger="liveness", ending="grace_expired"}
        values: 0 1x9
      - series: podvitals_findings_active{namespace="shop", workload_kind="Deployment", workload="web", container="app", code="crash_loop", severity="critical"}
        values: 1x10
      - series: podvitals_pods{namespace="shop", workload_kind="Deployment", workload="web", stage="back_off"}
        values: 1x10
      - series: podvitals_findings_total{namespace="shop", workload_kind="Deployment", workload="web", container="app", code="oom_limit", severity="critical", cause="memory_leak"}
        values: 0 1x9
      - series: podvitals_findings_total{namespace="shop", workload_kind="Deployment", workload="web", container="app", code="oom_limit", severity="critical"}
        values: 0 1x9
      - series: podvitals_findings_total{namespace="shop", workload_kind="Deployment", workload="web", container="app", code="oom_limit", severity="critical", cause="memory_spike"}
        values: 4x10
      - series: podvitals_findings_total{namespace="shop", workload_kind="Deployment", workload="web", container="proxy", code="oom_limit", severity="critical", cause="memory_spike"}
        values: 0 1x9
      - series: podvitals_findings_total{namespace="shop", workload_kind="Deployment", workload="web", container="app", code="liveness_failed", severity="critical", cause="waiting_on_peer"}
        values: 0 1x9
      - series: podvitals_findings_total{namespace="shop", workload_kind="Deployment", workload="web", container="app", code="liveness_failed", severity="critical", cause="cpu_busy"}
        values: 0 1x9
      - series: podvitals_findings_total{namespace="shop", workload_kind="Deployment", workload="web", container="app", code="stop_too_slow", severity="warning", cause="open_request"}
        values: 0 1x9
    alert_rule_test:
      - alertname: PodvitalsOomKill
        eval_time: 7m
        exp_alerts:
          - exp_labels: {<<: *app, scope: container}
            exp_annotations: {summary: "There was an OOM kill in shop/web, container app, at the container limit. Cause: memory_leak.", why: *why}
      - alertname: PodvitalsForcedStop
        eval_time: 7m
        exp_alerts:
          - exp_labels: {<<: *app, trigger: liveness}
            exp_annotations: {summary: "shop/web, container app, was killed when its grace period ran out (liveness). Cause: open_request.", why: *why}
      - alertname: PodvitalsProbeKill
        eval_time: 7m
        exp_alerts:
          - exp_labels: {<<: *app, trigger: liveness}
            exp_annotations: {summary: "shop/web, container app, was stopped by its liveness probe. Cause: cpu_busy. Cause: waiting_on_peer.", why: *why}
      - alertname: PodvitalsCrashLoop
        eval_time: 7m
        exp_alerts:
          - exp_labels: {<<: *app, code: oom_limit}
            exp_annotations: {summary: "shop/web, container app, keeps restarting (oom_limit). Cause: memory_leak.", why: *why}
          - exp_labels: {<<: *app, code: liveness_failed}
            exp_annotations: {summary: "shop/web, container app, keeps restarting (liveness_failed). Cause: cpu_busy. Cause: waiting_on_peer.", why: *why}

  - name: a cause that appears or changes does not start the wait again
    input_series:
      - series: podvitals_findings_active{namespace="shop", workload_kind="Deployment", workload="web", container="app", code="not_ready", severity="warning"}
        values: 1x3 stale
      - series: podvitals_findings_active{namespace="shop", workload_kind="Deployment", workload="web", container="app", code="not_ready", severity="warning", cause="still_starting"}
        values: _x4 1x3 stale
      - series: podvitals_findings_active{namespace="shop", workload_kind="Deployment", workload="web", container="app", code="not_ready", severity="warning", cause="probe_wrong_port"}
        values: _x8 1x5
      - series: podvitals_findings_active{namespace="shop", workload_kind="Deployment", workload="web", container="app", code="kill_stuck", severity="warning", cause="waiting_on_disk"}
        values: 1x13
    alert_rule_test:
      - alertname: PodvitalsStuckStarting
        eval_time: 11m
        exp_alerts:
          - exp_labels: {<<: *web, code: not_ready}
            exp_annotations: {summary: "shop/web has had pods waiting for 10 minutes (not_ready). Cause: probe_wrong_port.", why: *why}
      - alertname: PodvitalsStuckStopping
        eval_time: 11m
        exp_alerts:
          - exp_labels: {<<: *web, code: kill_stuck}
            exp_annotations: {summary: "shop/web has had pods that fail to terminate for 10 minutes (kill_stuck). Cause: waiting_on_disk.", why: *why}

  - name: throttling that is only info stays quiet
    input_series:
      - series: podvitals_findings_active{namespace="shop", workload_kind="Deployment", workload="web", container="app", code="cpu_throttled", severity="warning"}
        values: 1x15
      - series: podvitals_findings_total{namespace="shop", workload_kind="Deployment", workload="web", container="app", code="probe_throttled", severity="warning"}
        values: 0 1x14
      - series: podvitals_findings_active{namespace="shop", workload_kind="Job", workload="batch", container="app", code="cpu_throttled", severity="info"}
        values: 1x15
    alert_rule_test:
      - alertname: PodvitalsThrottlingHurts
        eval_time: 12m
        exp_alerts:
          - exp_labels: {<<: *app, code: cpu_throttled}
            exp_annotations: {summary: "shop/web, container app, is throttled at its CPU limit (cpu_throttled).", why: *why}
          - exp_labels: {<<: *app, code: probe_throttled}
            exp_annotations: {summary: "shop/web, container app, is throttled at its CPU limit (probe_throttled).", why: *why}

  - name: the hub goes, then every agent
    input_series:
      - {series: 'podvitals_build_info{role="hub"}', values: 1x5 stale}
      - {series: 'podvitals_build_info{role="agent"}', values: 1x20 stale}
      - {series: podvitals_hub_connected, values: 1x5 0x15 stale}
    alert_rule_test:
      - {alertname: PodvitalsHubUnreachable, eval_time: 20m}
      - {alertname: PodvitalsAbsent, eval_time: 20m}
      - alertname: PodvitalsHubDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: &warning {severity: warning}
            exp_annotations:
              summary: The podvitals hub is down, so Events and unscheduled pods are not recorded.
              why: &doctor kubectl vitals doctor
      - alertname: PodvitalsAbsent
        eval_time: 40m
        exp_alerts:
          - exp_labels: *warning
            exp_annotations: {summary: "Prometheus scrapes no podvitals pod, so its other alerts cannot fire.", why: *doctor}

  - name: a hub that falls behind for good, and that one agent cannot reach
    input_series:
      - {series: 'podvitals_build_info{role="hub"}', values: 1x30}
      - {series: podvitals_hub_lag_seconds, values: 300x5 0x5 90x18}
      - {series: 'podvitals_hub_connected{instance="cut-off"}', values: 0x30}
      - {series: 'podvitals_hub_connected{instance="well"}', values: 1x30}
    alert_rule_test:
      - {alertname: PodvitalsHubBehind, eval_time: 15m}
      - alertname: PodvitalsHubBehind
        eval_time: 25m
        exp_alerts:
          - exp_labels: *warning
            exp_annotations: {summary: "The podvitals hub does not keep up, so its lists and counts are over a minute late.", why: *doctor}
      - alertname: PodvitalsHubUnreachable
        eval_time: 15m
        exp_alerts:
          - exp_labels: *warning
            exp_annotations: {summary: "The podvitals hub runs, but the agents on 1 node(s) cannot send to it.", why: *doctor}

  - name: a store that will be full too soon fires beforehand, and one that has only caught up or grows slowly does not
    input_series:
      - {series: 'podvitals_store_limit_bytes{cluster="filling"}', values: 7200x120}
      - {series: 'podvitals_store_retention_seconds{cluster="filling"}', values: 86400x120}
      - {series: 'podvitals_store_bytes{cluster="filling"}', values: 0+60x120}
      - {series: 'podvitals_store_history_seconds{cluster="filling"}', values: 0+60x120}
      - {series: 'podvitals_store_evicted_pods_total{cluster="filling"}', values: 0x120}
      - {series: 'podvitals_store_limit_bytes{cluster="full"}', values: 7200x120}
      - {series: 'podvitals_store_retention_seconds{cluster="full"}', values: 86400x120}
      - {series: 'podvitals_store_bytes{cluster="full"}', values: 7200x120}
      - {series: 'podvitals_store_history_seconds{cluster="full"}', values: 3600x120}
      - {series: 'podvitals_store_evicted_pods_total{cluster="full"}', values: 0+5x120}
      - {series: 'podvitals_store_limit_bytes{cluster="caught-up"}', values: 7200x120}
      - {series: 'podvitals_store_retention_seconds{cluster="caught-up"}', values: 86400x120}
      - {series: 'podvitals_store_bytes{cluster="caught-up"}', values: 0+300x10 3000+1x110}
      - {series: 'podvitals_store_history_seconds{cluster="caught-up"}', values: 0+60x120}
      - {series: 'podvitals_store_evicted_pods_total{cluster="caught-up"}', values: 0x120}
      - {series: 'podvitals_store_limit_bytes{cluster="roomy"}', values: 7200x120}
      - {series: 'podvitals_store_retention_seconds{cluster="roomy"}', values: 86400x120}
      - {series: 'podvitals_store_bytes{cluster="roomy"}', values: 0+1x120}
      - {series: 'podvitals_store_history_seconds{cluster="roomy"}', values: 0+60x120}
      - {series: 'podvitals_store_evicted_pods_total{cluster="roomy"}', values: 0x120}
      - {series: 'podvitals_store_limit_bytes{cluster="nearly-expiring"}', values: 7200x120}
      - {series: 'podvitals_store_retention_seconds{cluster="nearly-expiring"}', values: 86400x120}
      - {series: 'podvitals_store_bytes{cluster="nearly-expiring"}', values: 0+60x120}
      - {series: 'podvitals_store_history_seconds{cluster="nearly-expiring"}', values: 86000x120}
      - {series: 'podvitals_store_evicted_pods_total{cluster="nearly-expiring"}', values: 0x120}
    alert_rule_test:
      - alertname: PodvitalsRetentionShort
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: warning, cluster: filling}
            exp_annotations: {summary: "The podvitals hub has room for only about 2h 0m 0s of history, which is less than its retention.", why: *doctor}
          - exp_labels: {severity: warning, cluster: full}
            exp_annotations: {summary: "The podvitals hub has room for only about 1h 0m 0s of history, which is less than its retention.", why: *doctor}

  - name: a cluster with no hub, one sick agent and one well
    input_series:
      - {series: 'podvitals_build_info{role="agent"}', values: 1x20}
      - {series: 'up{job="podvitals/podvitals", instance="sick", node="a"}', values: 0x20}
      - {series: 'up{job="podvitals/podvitals", instance="well", node="b"}', values: 1x20}
      - {series: 'up{job="other", instance="other"}', values: 0x20}
      - {series: 'podvitals_hook_attached{instance="sick", hook="signal", method="raw_tracepoint"}', values: 0x20}
      - {series: 'podvitals_hook_attached{instance="well", hook="throttle", method="fentry"}', values: 0x20}
      - {series: 'podvitals_hook_attached{instance="well", hook="throttle", method="cgroup_files"}', values: 1x20}
      - {series: 'podvitals_watch_up{instance="sick", resource="pods"}', values: 0x20}
      - {series: 'podvitals_watch_up{instance="well", resource="pods"}', values: 1x15 0 0 1x5}
      - {series: 'podvitals_store_durable{instance="sick"}', values: 0x20}
      - {series: 'podvitals_store_faults_total{instance="sick"}', values: 0 1x19}
      - {series: 'podvitals_store_durable{instance="well"}', values: 1x20}
      - {series: 'podvitals_events_dropped_total{instance="sick", reason="ring_full"}', values: 0+9x20}
      - {series: 'podvitals_events_dropped_total{instance="well", reason="ring_full"}', values: 0x12 50x8}
      - {series: 'podvitals_events_dropped_total{instance="well", reason="over_budget"}', values: 0+9x20}
      - {series: 'podvitals_series_overflow_total{instance="sick"}', values: 0+1x20}
      - {series: 'podvitals_series_overflow_total{instance="well"}', values: 0x20}
    alert_rule_test:
      - {alertname: PodvitalsHubDown, eval_time: 20m}
      - alertname: PodvitalsDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: podvitals/podvitals, instance: sick, node: a}
            exp_annotations: {summary: podvitals at sick on node a does not answer., why: *doctor}
      - alertname: PodvitalsHookMissing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, hook: signal}
            exp_annotations: {summary: podvitals cannot see the kernel's signal events on 1 node(s)., why: *doctor}
      - alertname: PodvitalsWatchDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, resource: pods}
            exp_annotations: {summary: podvitals cannot watch pods on 1 node(s)., why: *doctor}
      - alertname: PodvitalsStoreFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: *warning
            exp_annotations: {summary: "podvitals' store is damaged or cannot be written on 1 node(s), so history is being lost.", why: *doctor}
      - alertname: PodvitalsEventsDropped
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: info, reason: ring_full}
            exp_annotations: {summary: podvitals keeps dropping events (ring_full) on 1 node(s)., why: *doctor}
      - alertname: PodvitalsSeriesOverflow
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations: {summary: "podvitals is at its cap on series on 1 node(s), and counts some workloads as _overflow.", why: *doctor}

  - name: what a workload itself suffers fires once it lasts
    input_series:
      - series: podvitals_findings_active{namespace="shop", workload_kind="Deployment", workload="web", code="create_refused", severity="critical", cause="service_account_missing"}
        values: 1x20
      - series: podvitals_findings_active{namespace="shop", workload_kind="Deployment", workload="brief", code="create_refused", severity="critical"}
        values: 1x3 stale
      - series: podvitals_findings_active{namespace="shop", workload_kind="Deployment", workload="web", code="rollout_blocked", severity="critical"}
        values: 1x20
      - series: podvitals_findings_active{namespace="shop", workload_kind="Deployment", workload="web", code="drain_blocked", severity="warning"}
        values: 1x20
      - series: podvitals_findings_active{namespace="shop", workload_kind="Deployment", workload="drained", code="drain_blocked", severity="warning"}
        values: 1x9 stale
      - series: podvitals_findings_active{namespace="shop", workload_kind="Job", workload="web", container="proxy", code="sidecar_holds_job", severity="warning"}
        values: 1x20
    alert_rule_test:
      - alertname: PodvitalsCreateRefused
        eval_time: 6m
        exp_alerts:
          - exp_labels: *web
            exp_annotations: {summary: "shop/web has been unable to create pods for 5 minutes. Cause: service_account_missing.", why: *why}
      - alertname: PodvitalsRolloutBlocked
        eval_time: 6m
        exp_alerts:
          - exp_labels: *web
            exp_annotations: {summary: "The rollout of shop/web has waited on its own old pod for 5 minutes.", why: *why}
      - {alertname: PodvitalsDrainBlocked, eval_time: 9m}
      - alertname: PodvitalsDrainBlocked
        eval_time: 16m
        exp_alerts:
          - exp_labels: *web
            exp_annotations: {summary: "A PodDisruptionBudget has kept a pod of shop/web on a cordoned node for 15 minutes.", why: *why}
      - alertname: PodvitalsJobHeldOpen
        eval_time: 11m
        exp_alerts:
          - exp_labels: {namespace: shop, workload: web, severity: warning, workload_kind: Job, container: proxy}
            exp_annotations: {summary: "The work of shop/web has ended, and its container proxy has kept it running for 10 minutes.", why: kubectl vitals why -n shop Job/web}

  - name: a Job fires for one failure, and a CronJob only when it keeps failing
    input_series:
      - series: podvitals_findings_total{namespace="shop", workload_kind="Job", workload="web", code="job_failed", severity="critical"}
        values: 0 1x9
      - series: podvitals_findings_total{namespace="shop", workload_kind="CronJob", workload="once", code="job_failed", severity="critical"}
        values: 0 1x9
      - series: podvitals_findings_active{namespace="shop", workload_kind="CronJob", workload="web", code="cronjob_failing", severity="critical"}
        values: 1x9
    alert_rule_test:
      - alertname: PodvitalsJobFailed
        eval_time: 5m
        exp_alerts:
          - exp_labels: {namespace: shop, workload: web, severity: warning, workload_kind: Job}
            exp_annotations: {summary: "The Job shop/web has failed.", why: kubectl vitals why -n shop Job/web}
      - alertname: PodvitalsCronJobFailing
        eval_time: 5m
        exp_alerts:
          - exp_labels: {namespace: shop, workload: web, severity: warning, workload_kind: CronJob}
            exp_annotations: {summary: "The CronJob shop/web has failed two or more runs in a row.", why: kubectl vitals why -n shop CronJob/web}

  - name: no ready pod is an alert with pods or without, but not for a Job, a scale to zero, one ready pod elsewhere or a silent agent
    input_series:
      - series: podvitals_pods{namespace="shop", workload_kind="Deployment", workload="web", stage="starting"}
        values: 1x4 stale
      - series: podvitals_pods{namespace="shop", workload_kind="Deployment", workload="web", stage="back_off"}
        values: _x5 1x10
      - series: podvitals_findings_active{namespace="shop", workload_kind="Deployment", workload="refused", code="create_refused", severity="critical"}
        values: 1x15
      - series: podvitals_pods{namespace="shop", workload_kind="Deployment", workload="half", stage="back_off", node="a"}
        values: 1x15
      - series: podvitals_pods{namespace="shop", workload_kind="Deployment", workload="half", stage="ready", node="b"}
        values: 1x15
      - series: podvitals_pods{namespace="shop", workload_kind="Deployment", workload="unseen", stage="back_off", node="a"}
        values: 1x15
      - series: podvitals_unwatched_pods{namespace="shop", workload_kind="Deployment", workload="unseen"}
        values: 1x15
      - series: podvitals_unwatched_pods{namespace="shop", workload_kind="Deployment", workload="web"}
        values: 0x15
      - series: podvitals_pods{namespace="shop", workload_kind="Deployment", workload="zero", stage="terminating"}
        values: 1x15
      - series: podvitals_pods{namespace="shop", workload_kind="Job", workload="batch", stage="starting"}
        values: 1x15
    alert_rule_test:
      - {alertname: PodvitalsNoReadyPod, eval_time: 9m}
      - alertname: PodvitalsNoReadyPod
        eval_time: 12m
        exp_alerts:
          - exp_labels: *web
            exp_annotations: {summary: "shop/web has had no ready pod for 10 minutes.", why: *why}
          - exp_labels: {namespace: shop, workload: refused, severity: warning, workload_kind: Deployment}
            exp_annotations: {summary: "shop/refused has had no ready pod for 10 minutes.", why: kubectl vitals why -n shop Deployment/refused}

  - name: clusters that share a Prometheus neither add up nor hide each other
    input_series:
      - series: podvitals_findings_active{namespace="shop", workload_kind="Deployment", workload="web", code="create_refused", severity="critical", cause="pod_security", cluster="east"}
        values: 1x30
      - series: podvitals_findings_active{namespace="shop", workload_kind="Deployment", workload="web", code="create_refused", severity="critical", cause="limit_range", cluster="west"}
        values: 1x30
      - series: podvitals_pods{namespace="shop", workload_kind="Deployment", workload="web", stage="ready", cluster="west"}
        values: 1x30
      - {series: 'podvitals_build_info{role="hub", cluster="east"}', values: 1x2 stale}
      - {series: 'podvitals_build_info{role="hub", cluster="west"}', values: 1x30}
    alert_rule_test:
      - alertname: PodvitalsCreateRefused
        eval_time: 6m
        exp_alerts:
          - exp_labels: {<<: *web, cluster: east}
            exp_annotations: {summary: "shop/web has been unable to create pods for 5 minutes. Cause: pod_security.", why: *why}
          - exp_labels: {<<: *web, cluster: west}
            exp_annotations: {summary: "shop/web has been unable to create pods for 5 minutes. Cause: limit_range.", why: *why}
      - alertname: PodvitalsNoReadyPod
        eval_time: 12m
        exp_alerts:
          - exp_labels: {<<: *web, cluster: east}
            exp_annotations: {summary: "shop/web has had no ready pod for 10 minutes.", why: *why}
      - alertname: PodvitalsHubDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: east}
            exp_annotations: {summary: "The podvitals hub is down, so Events and unscheduled pods are not recorded.", why: *doctor}
      - alertname: PodvitalsAbsent
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: east}
            exp_annotations: {summary: "Prometheus scrapes no podvitals pod, so its other alerts cannot fire.", why: *doctor}
