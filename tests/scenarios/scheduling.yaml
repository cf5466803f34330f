# Pods that no node has yet. README.md in this folder gives the format.
- name: affinity-unmet
  about: No node has the label that the pod requires.
  needs: {hub: true}
  pod:
    affinity:
      nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: example.com/gpu, operator: Exists}]}]}}
    containers: [{name: app, command: [sleep, "999"]}]
  steps: [{sleep: 3}]
  expect: {findings: [unschedulable], causes: {unschedulable: no_node_has_label}, waiting: scheduling, mentions: [affinity, example.com/gpu]}

- name: taint-untolerated
  about: The only node has a taint that the pod does not tolerate.
  needs: {hub: true}
  alone: true
  before: [{kubectl: [taint, node, node1, "example.com/reserved:NoSchedule"]}]
  pod: {containers: [{name: app, command: [sleep, "999"]}]}
  steps: [{sleep: 3}]
  after: [{kubectl: [taint, node, node1, "example.com/reserved-"]}]
  expect: {findings: [unschedulable], causes: {unschedulable: taint_not_tolerated}, herringOf: [nodes_cordoned], waiting: scheduling, mentions: [tolerations, example.com/reserved]}

- name: gate-held
  about: A scheduling gate holds the pod, so the scheduler never looks at it and no Event says why.
  needs: {hub: true}
  pod: {schedulingGates: [{name: example.com/queue}], containers: [{name: app, command: [sleep, "999"]}]}
  steps: [{sleep: 3}]
  expect: {findings: [scheduling_gated], absent: [unschedulable], waiting: scheduling, mentions: [example.com/queue]}

- name: gate-lifted
  about: Healthy. The gate is lifted at once, and the node that the pod prefers does not exist.
  pod:
    schedulingGates: [{name: example.com/queue}]
    affinity:
      nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: example.com/gpu, operator: Exists}]}}]}
    containers: [{name: app, command: [tini, --, sleep, "999"]}]
  steps: [{sleep: 2}, {kubectl: [patch, pod, gate-lifted, --type=merge, -p, '{"spec":{"schedulingGates":null}}']}, ready]
  expect: {findings: [], absent: [scheduling_gated, unschedulable], stages: {scheduling: [1, 60]}}

- name: quota-refuses
  about: The quota has no room, so the Deployment never gets a pod that could be asked about.
  needs: {hub: true}
  objects: [{apiVersion: v1, kind: ResourceQuota, metadata: {name: team-budget}, spec: {hard: {requests.memory: 16Mi}}}]
  before:
  - &quota-counted {kubectl: [wait, quota/team-budget, "--for=jsonpath={.status.used}", --timeout=200s]}
  - &deployment
    create:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec:
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec: {containers: [{name: app, command: [tini, --, sleep, "999"], resources: {requests: {memory: 32Mi}}}]}
  workload: web
  steps: [{kubectl: [wait, deployment/web, --for=condition=ReplicaFailure, --timeout=200s]}]
  expect: {findings: [quota_exceeded], mentions: [team-budget, requests.memory]}

- name: quota-fits
  about: Healthy. The Deployment's pod takes exactly what the quota has.
  objects: [{apiVersion: v1, kind: ResourceQuota, metadata: {name: team-budget}, spec: {hard: {requests.memory: 32Mi}}}]
  before: [*quota-counted, *deployment]
  selector: app=web
  steps: [ready]
  expect: {findings: [], absent: [quota_exceeded]}
