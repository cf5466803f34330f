# Workloads that the API server refuses a pod. README.md in this folder gives the format.
- name: refused-no-account
  about: The ServiceAccount's name has a letter too many.
  needs: {hub: true}
  objects: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: link-reader}}]
  before:
  - create:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec:
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec: {serviceAccountName: links-reader, containers: [{name: app, command: [tini, --, sleep, "999"]}]}
  workload: web
  steps: [{kubectl: [wait, deployment/web, --for=condition=ReplicaFailure, --timeout=200s]}, {sleep: 10}]
  expect: {findings: [create_refused], absent: [quota_exceeded], causes: {create_refused: service_account_missing}, blames: [links-reader, link-reader]}

- name: refused-no-priority-class
  about: A StatefulSet names a PriorityClass that does not exist.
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
          spec: {priorityClassName: storefront, containers: [{name: app, command: [tini, --, sleep, "999"]}]}
  workload: web
  steps: [{sleep: 15}]
  expect: {findings: [create_refused], absent: [quota_exceeded], causes: {create_refused: priority_class_missing}, blames: [storefront, priorityClassName]}

- name: refused-no-runtime-class
  about: A DaemonSet names a RuntimeClass that does not exist.
  needs: {hub: true}
  before:
  - create:
      apiVersion: apps/v1
      kind: DaemonSet
      metadata: {name: web}
      spec:
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec: {runtimeClassName: walled, containers: [{name: app, command: [tini, --, sleep, "999"]}]}
  workload: web
  steps: [{sleep: 15}]
  expect: {findings: [create_refused], absent: [quota_exceeded], causes: {create_refused: runtime_class_missing}, blames: [walled, runtimeClassName]}

- name: refused-limit-range
  about: A Job's memory limit is above the LimitRange's most.
  needs: {hub: true}
  objects: [{apiVersion: v1, kind: LimitRange, metadata: {name: small-only}, spec: {limits: [{type: Container, max: {memory: 64Mi}}]}}]
  before:
  - create:
      apiVersion: batch/v1
      kind: Job
      metadata: {name: web}
      spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, command: [sleep, "999"], resources: {limits: {memory: 128Mi}}}]}}}
  workload: web
  steps: [{sleep: 15}]
  expect: {findings: [create_refused], absent: [quota_exceeded], causes: {create_refused: limit_range}, blames: [small-only, 64Mi, 128Mi]}

- name: refused-invalid
  about: The request is above the limit that the LimitRange adds, so a valid template gives an invalid pod.
  needs: {hub: true}
  objects: [{apiVersion: v1, kind: LimitRange, metadata: {name: small-only}, spec: {limits: [{type: Container, max: {memory: 64Mi}}]}}]
  before:
  - create:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec:
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec: {containers: [{name: app, command: [sleep, "999"], resources: {requests: {memory: 128Mi}}}]}
  workload: web
  steps: [{kubectl: [wait, deployment/web, --for=condition=ReplicaFailure, --timeout=200s]}, {sleep: 10}]
  expect: {findings: [create_refused], absent: [quota_exceeded], causes: {create_refused: invalid_spec}, blames: [128Mi, resources.limits]}

- name: refused-pod-security
  about: The namespace enforces the baseline level, and the pod shares the node's processes.
  needs: {hub: true}
  before:
  - {kubectl: [label, namespace, $NAMESPACE, pod-security.kubernetes.io/enforce=baseline]}
  - create:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec:
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec: {hostPID: true, containers: [{name: app, command: [tini, --, sleep, "999"]}]}
  workload: web
  steps: [{kubectl: [wait, deployment/web, --for=condition=ReplicaFailure, --timeout=200s]}, {sleep: 10}]
  expect: {findings: [create_refused], absent: [quota_exceeded], causes: {create_refused: pod_security}, blames: [baseline, hostPID]}

- name: refused-by-policy
  about: A ValidatingAdmissionPolicy wants a label that the pod lacks.
  needs: {hub: true, kubernetes: 30}
  objects:
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    metadata: {name: needs-team}
    spec:
      matchConstraints:
        objectSelector: {matchLabels: {under-policy: "yes"}}
        resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
      validations: [{expression: "'team' in object.metadata.labels", message: pods need a team label}]
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
    metadata: {name: needs-team}
    spec: {policyName: needs-team, validationActions: [Deny]}
  before:
  # The API server compiles policies once a second, and no object says when it has.
  - {sleep: 5}
  - create:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec:
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web, under-policy: "yes"}}
          spec: {containers: [{name: app, command: [tini, --, sleep, "999"]}]}
  workload: web
  steps: [{kubectl: [wait, deployment/web, --for=condition=ReplicaFailure, --timeout=200s]}, {sleep: 10}]
  after: [{kubectl: [delete, "validatingadmissionpolicybinding,validatingadmissionpolicy", needs-team]}]
  expect: {findings: [create_refused], absent: [quota_exceeded], causes: {create_refused: admission_policy}, blames: [needs-team, team label]}

- name: refused-webhook-gone
  about: An uninstalled webhook has left its configuration behind.
  needs: {hub: true}
  objects:
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: {name: left-behind}
    webhooks:
    - name: check.example.com
      clientConfig: {service: {namespace: policy, name: checker}}
      objectSelector: {matchLabels: {under-webhook: "yes"}}
      rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
      sideEffects: None
      admissionReviewVersions: [v1]
  before:
  - {sleep: 2}
  - create:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec:
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web, under-webhook: "yes"}}
          spec: {containers: [{name: app, command: [tini, --, sleep, "999"]}]}
  workload: web
  steps: [{kubectl: [wait, deployment/web, --for=condition=ReplicaFailure, --timeout=200s]}, {sleep: 10}]
  after: [{kubectl: [delete, validatingwebhookconfiguration/left-behind]}]
  expect: {findings: [create_refused], absent: [quota_exceeded], causes: {create_refused: webhook_unreachable}, blames: [check.example.com, policy/checker]}

- name: admitted
  about: Healthy. The pod has its ServiceAccount, and is just within the LimitRange and the Pod Security level.
  needs: {hub: true}
  objects:
  - {apiVersion: v1, kind: ServiceAccount, metadata: {name: links-reader}}
  - {apiVersion: v1, kind: LimitRange, metadata: {name: small-only}, spec: {limits: [{type: Container, max: {memory: 64Mi}}]}}
  before:
  - {kubectl: [label, namespace, $NAMESPACE, pod-security.kubernetes.io/enforce=baseline]}
  - create:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec:
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec: {serviceAccountName: links-reader, containers: [{name: app, command: [tini, --, sleep, "999"]}]}
  selector: app=web
  steps: [ready]
  expect:
    findings: []
    absent: [create_refused]
    herringOf: [service_account_missing, priority_class_missing, runtime_class_missing, pod_security, admission_policy, webhook_unreachable, limit_range, invalid_spec]
