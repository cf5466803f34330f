# Rollouts, drains and Jobs that do not finish. README.md in this folder gives the format.
- name: rollout-waits-on-host-port
  about: The new pod needs the old pod's host port on the only node, and the old pod stays until the new one is ready.
  needs: {hub: true}
  before:
  - create:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec:
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec: {containers: [{name: app, command: [tini, --, sleep, "999"], ports: [{containerPort: 18431, hostPort: 18431}]}], hostNetwork: true}
  - {kubectl: [rollout, status, deployment/web, --timeout=200s]}
  - {kubectl: [patch, deployment/web, -p, '{"spec":{"template":{"metadata":{"labels":{"version":"new"}}}}}']}
  selector: version=new
  steps: [{sleep: 10}]
  expect: {findings: [rollout_blocked, unschedulable], waiting: scheduling, blames: [own old pod, host port 18431, maxUnavailable]}

- name: rollout-frees-host-port
  about: Healthy. With maxUnavailable 1 the old pod goes first, and the new one waits only for that.
  needs: {hub: true}
  before:
  - create:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec:
        strategy: {rollingUpdate: {maxUnavailable: 1}}
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec: {containers: [{name: app, command: [tini, --, sleep, "999"], ports: [{containerPort: 18432, hostPort: 18432}]}], hostNetwork: true}
  - {kubectl: [rollout, status, deployment/web, --timeout=200s]}
  - {kubectl: [patch, deployment/web, -p, '{"spec":{"template":{"metadata":{"labels":{"version":"new"}}}}}']}
  selector: version=new
  steps: [ready]
  allow: [unschedulable]
  expect: {findings: [], absent: [rollout_blocked]}

- name: rollout-waits-on-broken-pod
  about: The StatefulSet's image is corrected, and its pod with the wrong image is never replaced.
  needs: {hub: true}
  before:
  - create:
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: web}
      spec:
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec: {containers: [{name: app, image: "localhost/absent:lab", imagePullPolicy: Never, command: [tini, --, sleep, "999"]}]}
  selector: app=web
  steps: [{waiting: ErrImageNeverPull}, {kubectl: [set, image, statefulset/web, "app=localhost/busybox:lab"]}, {sleep: 30}]
  expect: {findings: [rollout_blocked, image_pull_failed], blames: [old revision, delete pod]}

- name: drain-meets-budget
  about: The node is cordoned, and the budget wants the only replica.
  needs: {hub: true}
  alone: true
  objects: [{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: keep-one}, spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}}]
  before:
  - create:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec:
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec: {containers: [{name: app, command: [tini, --, sleep, "999"]}]}
  selector: app=web
  steps: [ready, {kubectl: [cordon, node1]}, {sleep: 20}]
  after: [{kubectl: [uncordon, node1]}]
  expect: {findings: [drain_blocked], absent: [evicted], blames: [keep-one, 1 of 1]}

- name: drain-has-room
  about: Healthy. The node is cordoned, and the budget lets the only replica go.
  needs: {hub: true}
  alone: true
  objects: [{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: keep-one}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}}]
  before:
  - create:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec:
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec: {containers: [{name: app, command: [tini, --, sleep, "999"]}]}
  selector: app=web
  steps: [ready, {kubectl: [cordon, node1]}, {sleep: 20}]
  after: [{kubectl: [uncordon, node1]}]
  expect: {findings: [], absent: [drain_blocked]}

- name: job-held-by-sidecar
  about: The migration is done, and an idle server beside it keeps the Job running.
  objects:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: migrate}
    spec:
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          containers:
          - {name: migrate, command: [sleep, "3"]}
          - {name: tunnel, command: [tini, --, httpd, -f, -p, "127.0.0.1:5432"]}
  selector: job-name=migrate
  steps: [{terminated: migrate}, {sleep: 20}]
  expect: {findings: [sidecar_holds_job], absent: [not_ready], blames: [migrate exited 0, tunnel, native sidecar]}

- name: job-of-two-workers
  about: Healthy. One worker is done long before the other.
  objects:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: migrate}
    spec:
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          containers:
          - {name: quick, command: [sleep, "3"]}
          - {name: slow, command: [tini, --, sleep, "999"]}
  selector: job-name=migrate
  steps: [{terminated: quick}, {sleep: 25}]
  expect: {findings: [], absent: [sidecar_holds_job, job_failed, cronjob_failing]}

- name: job-gives-up
  about: Both tries of the Job exit 3.
  needs: {hub: true}
  objects:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: migrate}
    spec:
      backoffLimit: 1
      template:
        spec:
          restartPolicy: Never
          containers:
          - {name: app, command: [sh, -c, "exit 3"]}
  workload: migrate
  steps: [{kubectl: [wait, job/migrate, --for=condition=Failed, --timeout=200s]}, {sleep: 25}]
  expect: {findings: [job_failed], absent: [cronjob_failing], blames: [backoffLimit of 1, app exited 3 in 2 pods]}

- name: cronjob-keeps-failing
  about: Every run of the CronJob waits for a gate until its deadline.
  needs: {hub: true}
  objects:
  - apiVersion: batch/v1
    kind: CronJob
    metadata: {name: report}
    spec:
      schedule: "* * * * *"
      jobTemplate:
        spec:
          activeDeadlineSeconds: 2
          template:
            spec:
              restartPolicy: Never
              schedulingGates: [{name: example.com/queue}]
              containers: [{name: app, image: "localhost/busybox:lab", command: ["true"]}]
  workload: report
  # Two minutes hold two runs wherever they begin.
  steps: [{sleep: 125}]
  expect: {findings: [cronjob_failing, job_failed], blames: [runs in a row, activeDeadlineSeconds of 2]}
