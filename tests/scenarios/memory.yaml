# Whose limit it was, and memory that only looks full. README.md in this folder gives the format.
- name: oom-at-pod-limit
  about: Two containers share the pod's limit. Neither has one of its own to raise.
  needs: {cgroups: 2, kubernetes: 34}
  pod:
    restartPolicy: Never
    resources: {limits: {memory: 80Mi}}
    containers:
    - {name: cache, command: [tini, -g, --, sh, -c, "dd if=/dev/zero bs=20M count=1 | sleep 999"]}
    - {name: app, command: [sh, -c, "sleep 5; dd if=/dev/zero of=/dev/null bs=200M; sleep 999"]}
  steps: [{terminated: app}]
  expect: {findings: [oom_limit], absent: [oom_node], mentions: [pod, dd], runs: {app: {ending: oom_killed}}}

- name: oom-of-the-node
  about: A container with no limit takes all the node's memory, faster than kubelet can evict it.
  needs: {cgroups: 2}
  alone: true
  pod: {restartPolicy: Never, containers: [{name: app, command: [sh, -c, "sleep 3; dd if=/dev/zero bs=1900M count=1 | dd of=/dev/null bs=1900M iflag=fullblock"]}]}
  before: [{node: 'echo "KUBELET_ARGS=--eviction-hard=memory.available<1Ki" >>/share/options; systemctl restart kubelet'}]
  steps: [ended]
  after: [{node: 'sed -i /eviction-hard/d /share/options; systemctl restart kubelet'}]
  expect: {findings: [oom_node], absent: [oom_limit], mentions: [dd], runs: {app: {trigger: none, ending: oom_killed}}}

- name: evicted-for-memory
  about: The node runs short of memory, and kubelet evicts the pod that is furthest over its request.
  alone: true
  before:
  - node: |
      # The scenario before may just have restarted kubelet.
      until figures=$(curl -sfk 'https://localhost:10250/stats/summary?only_cpu_and_memory=true' | grep -oP '"availableBytes": ?\K\d+') &&
        [ "$(wc -l <<<"$figures")" -ge 2 ]; do sleep 1; done
      # Of the first two, which are all pods' and the node's, the smaller.
      free=$(sed -n 1,2p <<<"$figures" | sort -n | sed -n 1p)
      echo "KUBELET_ARGS=--eviction-hard=memory.available<$((free - 300000000))" >>/share/options
      systemctl restart kubelet
  pod:
    containers:
    - name: app
      command: [tini, -g, --, sh, -c, "sleep 5; dd if=/dev/zero bs=700M count=1 | sleep 999"]
      resources: {requests: {memory: 32Mi}}
  steps: [ended]
  after: [{node: 'sed -i /eviction-hard/d /share/options; systemctl restart kubelet'}]
  expect:
    findings: [evicted]
    absent: [oom_node, oom_limit]
    mentions: [memory, Burstable, oom_score_adj, request]
    runs: {app: {trigger: eviction}}

- name: oom-beside-empty-tmpfs
  about: The pod has a memory volume, and that is not what filled the limit.
  pod:
    restartPolicy: Never
    volumes: [{name: scratch, emptyDir: {medium: Memory}}]
    containers:
    - name: app
      command: [sh, -c, "echo x >/scratch/x; sleep 3; exec dd if=/dev/zero of=/dev/null bs=200M"]
      volumeMounts: [{name: scratch, mountPath: /scratch}]
      resources: {limits: {memory: 48Mi}}
  steps: [ended]
  expect: {findings: [oom_limit], absent: [oom_tmpfs, oom_child], runs: {app: {ending: oom_killed, exitCode: 137}}}

- name: oom-killed-yet-exits-0
  about: A worker is killed and the program finishes its job. Kubernetes says OOMKilled with exit 0.
  needs: {cgroups: 2}
  pod:
    restartPolicy: Never
    containers:
    - name: app
      command: [sh, -c, "until [ -e /tmp/go ]; do sleep 1; done; dd if=/dev/zero of=/dev/null bs=200M; sleep 8; exit 0"]
      resources: {limits: {memory: 48Mi}}
  steps: [ready, {node: 'for f in $(find $POD_CGROUP -name memory.oom.group); do echo 0 >$f; done'}, {exec: [touch, /tmp/go]}, ended]
  expect: {findings: [oom_child], absent: [oom_limit], disputes: [app], runs: {app: {ending: exited, exitCode: 0}}}

- name: limit-full-of-cache
  about: Healthy. File cache fills the limit and is reclaimed, beside a small memory volume.
  pod:
    restartPolicy: Never
    volumes: [{name: data, emptyDir: {}}, {name: scratch, emptyDir: {medium: Memory}}]
    containers:
    - name: app
      command: [sh, -ec, "dd if=/dev/zero of=/scratch/x bs=1M count=4; for i in 1 2 3 4 5 6 7 8; do dd if=/dev/zero of=/data/$i bs=1M count=8 conv=fsync; done"]
      volumeMounts: [{name: data, mountPath: /data}, {name: scratch, mountPath: /scratch}]
      resources: {limits: {memory: 48Mi}}
  steps: [ended]
  expect: {findings: [], absent: [oom_limit, oom_tmpfs, oom_child, oom_node, evicted], runs: {app: {ending: exited, exitCode: 0}}}

- name: resized-in-place
  about: Healthy. The limit is raised with no restart, and the program then uses more than the old one.
  needs: {kubernetes: 33}
  pod:
    restartPolicy: Never
    containers:
    - name: app
      command: [sh, -c, "until [ -e /tmp/go ]; do sleep 1; done; dd if=/dev/zero of=/dev/null bs=64M count=1"]
      resources: {limits: {memory: 32Mi}}
  steps:
  - ready
  - kubectl: [patch, pod, resized-in-place, --subresource=resize, -p, '{"spec":{"containers":[{"name":"app","resources":{"limits":{"memory":"128Mi"}}}]}}']
  - kubectl: [wait, pod/resized-in-place, "--for=jsonpath={.status.containerStatuses[0].resources.limits.memory}=128Mi", --timeout=200s]
  - exec: [sh, -c, "(sleep 2; touch /tmp/go) >/dev/null 2>&1 &"]
  - ended
  expect: {findings: [], absent: [oom_limit], runs: {app: {trigger: none, ending: exited, exitCode: 0}}}

- name: oom-at-limit-v1
  about: cgroup v1 kills one process. Here it is the one that the shell runs in its stead, so the container ends.
  needs: {cgroups: 1}
  pod:
    restartPolicy: Never
    containers:
    - {name: app, command: [sh, -c, "sleep 3; dd if=/dev/zero of=/dev/null bs=200M; exit $?"], resources: {limits: {memory: 48Mi}}}
  steps: [ended]
  expect: {findings: [oom_limit], absent: [oom_child], mentions: [dd], runs: {app: {trigger: none, ending: oom_killed, exitCode: 137}}}

- name: oom-of-a-child-v1
  about: cgroup v1 kills the worker alone, and the pod stays Running with no restart.
  needs: {cgroups: 1}
  pod:
    containers:
    - name: app
      command: [tini, --, sh, -c, "sleep 3; dd if=/dev/zero of=/dev/null bs=200M; touch /tmp/done; sleep 999"]
      readinessProbe: {exec: {command: [test, -e, /tmp/done]}, initialDelaySeconds: 10, periodSeconds: 4, timeoutSeconds: 20}
      resources: {limits: {memory: 48Mi}}
  steps: [ready]
  expect: {findings: [oom_child], absent: [oom_limit], mentions: [dd]}

- name: oom-from-tmpfs-v1
  about: A memory-backed emptyDir fills the limit under cgroup v1.
  needs: {cgroups: 1}
  pod:
    restartPolicy: Never
    volumes: [{name: cache, emptyDir: {medium: Memory}}]
    containers:
    - name: app
      command: [sh, -c, "sleep 3; exec dd if=/dev/zero of=/cache/blob bs=1M count=200"]
      volumeMounts: [{name: cache, mountPath: /cache}]
      resources: {limits: {memory: 48Mi}}
  steps: [ended]
  expect: {findings: [oom_tmpfs], mentions: [cache], runs: {app: {ending: oom_killed}}}
