# What the cluster and the node do to a pod. README.md in this folder gives the format.
- name: preempted
  about: A pod of higher priority needs this one's host port.
  needs: {hub: true}
  objects: [{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: lab-high}, value: 1000}]
  pod: {containers: [{name: app, command: [tini, --, sleep, "999"], ports: [{containerPort: 80, hostPort: 18080}]}]}
  steps:
  - ready
  - create:
      apiVersion: v1
      kind: Pod
      metadata: {name: urgent}
      spec: {priorityClassName: lab-high, containers: [{name: app, command: ["true"], ports: [{containerPort: 80, hostPort: 18080}]}]}
  - gone
  expect: {findings: [preempted], absent: [evicted], mentions: [Preempted, priorityClassName], runs: {app: {trigger: preemption, ending: exited}}}

- name: outranked-but-deleted
  about: Healthy. A pod of higher priority waits for the host port without preempting, and this one is plainly deleted.
  objects: [{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: lab-patient}, value: 1000, preemptionPolicy: Never}]
  pod: {containers: [{name: app, command: [tini, --, sleep, "999"], ports: [{containerPort: 80, hostPort: 18081}]}]}
  steps:
  - ready
  - create:
      apiVersion: v1
      kind: Pod
      metadata: {name: patient}
      spec: {priorityClassName: lab-patient, containers: [{name: app, command: ["true"], ports: [{containerPort: 80, hostPort: 18081}]}]}
  - delete
  - gone
  expect: {findings: [], absent: [preempted, evicted], runs: {app: {trigger: deletion}}}

- name: drained
  about: kubectl drain evicts the pod through the Eviction API, and the pod stops cleanly.
  alone: true
  labels: {drain: me}
  pod: {containers: [{name: app, command: [tini, --, sleep, "999"]}]}
  steps: [ready, {kubectl: [drain, node1, --pod-selector=drain=me, --force, --timeout=200s]}, gone]
  after: [{kubectl: [uncordon, node1]}]
  expect: {findings: [], info: [evicted], runs: {app: {trigger: eviction, ending: exited, exitCode: 143}}}
  allow: [evicted]

- name: deadline-exceeded
  about: activeDeadlineSeconds runs out.
  pod: {activeDeadlineSeconds: 20, restartPolicy: Never, containers: [{name: app, command: [tini, --, sleep, "999"]}]}
  steps: [ended]
  expect: {findings: [deadline_exceeded], absent: [exited_with_error], mentions: [activeDeadlineSeconds], runs: {app: {trigger: deadline}}}

- name: deadline-met
  about: Healthy. The pod names its node, fits on it, and finishes before its deadline.
  pod:
    nodeName: node1
    activeDeadlineSeconds: 200
    restartPolicy: Never
    containers: [{name: app, command: [sleep, "1"], resources: {requests: {cpu: 10m}}}]
  steps: [ended]
  expect: {findings: [], absent: [deadline_exceeded, admission_rejected], runs: {app: {trigger: none, ending: exited, exitCode: 0}}}

- name: admission-refused
  about: The pod names its node, so no scheduler checks that it fits, and kubelet refuses it.
  pod: {nodeName: node1, containers: [{name: app, command: [sleep, "999"], resources: {requests: {cpu: "64"}}}]}
  steps: [ended]
  expect: {findings: [admission_rejected], absent: [evicted], mentions: [cpu]}

- name: node-lost
  about: Kubelet stops reporting. The pod's phase stays Running.
  needs: {hub: true}
  alone: true
  pod: {containers: [{name: app, command: [tini, --, sleep, "999"]}]}
  steps: [ready, {node: systemctl stop kubelet}, {kubectl: [wait, node/node1, --for=condition=Ready=Unknown, --timeout=200s]}]
  after: [{node: systemctl start kubelet}]
  expect: {findings: [node_lost], mentions: [node1]}

- name: kubelet-restarts
  about: Healthy. Kubelet and containerd restart under a running pod, which is then deleted.
  alone: true
  pod: {containers: [{name: app, command: [tini, --, sleep, "999"]}]}
  steps: [ready, {node: systemctl restart containerd kubelet}, delete, gone]
  expect: {findings: [], absent: [node_lost], runs: {app: {trigger: deletion, ending: exited, exitCode: 143}}}

- name: unkillable
  about: The process waits on a frozen file system, as on a dead NFS server, where SIGKILL cannot end it.
  before:
  - node: |
      cd /var/tmp; mkdir $NAMESPACE; ln -sfn $NAMESPACE frozen
      modprobe loop; mke2fs -q -t ext4 -O ^orphan_file $NAMESPACE.img 8M; mount -o loop $NAMESPACE.img $NAMESPACE
  pod:
    terminationGracePeriodSeconds: 2
    volumes: [{name: data, hostPath: {path: /var/tmp/frozen}}]
    containers:
    - {name: app, command: [sh, -c, "while :; do echo x >/data/unkillable; sleep 1; done"], volumeMounts: [{name: data, mountPath: /data}]}
  steps:
  - ready
  - node: fsfreeze --freeze /var/tmp/$NAMESPACE; until pgrep --runstates D --full '^sh -c while.*unkillable'; do sleep 1; done
  - delete
  - sleep: 30
  after: [{node: 'cd /var/tmp; fsfreeze --unfreeze $NAMESPACE; umount --lazy $NAMESPACE; rm $NAMESPACE.img'}]
  expect: {findings: [kill_stuck], absent: [finalizer_blocking]}
  allow: [stop_signal_ignored]

- name: static-pod
  about: A static pod's cgroup does not carry its mirror's UID. Its manifest is removed, and it ignores SIGTERM.
  before:
  - node: |
      cat >/etc/kubernetes/manifests/$NAMESPACE.yaml <<END
      apiVersion: v1
      kind: Pod
      metadata: {name: static-pod, namespace: $NAMESPACE, labels: {app: static}}
      spec: {terminationGracePeriodSeconds: 4, containers: [{name: app, image: "localhost/busybox:lab", command: [sleep, "999"]}]}
      END
  selector: app=static
  steps: [ready, {node: rm /etc/kubernetes/manifests/$NAMESPACE.yaml}, gone]
  after: [{node: rm -f /etc/kubernetes/manifests/$NAMESPACE.yaml}]
  expect: {findings: [stop_signal_ignored], absent: [force_deleted], runs: {app: {ending: grace_expired, exitCode: 137}}}

- name: image-changed
  about: Healthy. A new image restarts the container. It has a liveness probe, which is not to blame.
  pod:
    containers:
    - {name: app, command: [tini, --, httpd, -f], livenessProbe: {tcpSocket: {port: 80}, initialDelaySeconds: 5, periodSeconds: 5}}
  steps: [ready, {kubectl: [set, image, pod/image-changed, "app=localhost/pause:lab"]}, {restarts: 1}]
  expect: {findings: [], absent: [liveness_failed, killed_while_starting, crash_loop], runs: {app: {trigger: spec_change, exitCode: 143}}}

- name: resize-restarts
  about: Healthy. The resize policy asks for a restart.
  needs: {kubernetes: 33}
  pod:
    containers:
    - name: app
      command: [tini, --, sleep, "999"]
      resources: {limits: {memory: 32Mi}}
      resizePolicy: [{resourceName: memory, restartPolicy: RestartContainer}]
  steps:
  - ready
  - kubectl: [patch, pod, resize-restarts, --subresource=resize, -p, '{"spec":{"containers":[{"name":"app","resources":{"limits":{"memory":"64Mi"}}}]}}']
  - restarts: 1
  expect: {findings: [], runs: {app: {trigger: spec_change, exitCode: 143}}}
