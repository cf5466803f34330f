# How containers die without being deleted. README.md in this folder gives the format.
- name: oom-at-limit
  about: The container passes its own limit. The group kill is one incident.
  needs: {cgroups: 2}
  pod:
    restartPolicy: Never
    containers:
    - {name: app, command: [sh, -c, "sleep 3; dd if=/dev/zero of=/dev/null bs=200M; sleep 999"], resources: {limits: {memory: 48Mi}}}
  steps: [ended]
  expect: {findings: [oom_limit], mentions: [dd], runs: {app: {trigger: none, ending: oom_killed, exitCode: 137}}}

- name: oom-of-a-child
  about: Only a worker is killed, as on cgroup v1 or with singleProcessOOMKill. The pod stays Running with no restart.
  needs: {cgroups: 2}
  pod:
    containers:
    - name: app
      command: [tini, --, sh, -c, "until [ -e /tmp/go ]; do sleep 1; done; dd if=/dev/zero of=/dev/null bs=200M; sleep 999"]
      resources: {limits: {memory: 48Mi}}
  steps: [ready, {node: 'for f in $(find $POD_CGROUP -name memory.oom.group); do echo 0 >$f; done'}, {exec: [touch, /tmp/go]}, {sleep: 8}]
  expect: {findings: [oom_child], mentions: [dd]}

- name: oom-from-tmpfs
  about: A memory-backed emptyDir fills the limit while every process is tiny.
  needs: {cgroups: 2}
  pod:
    restartPolicy: Never
    volumes: [{name: cache, emptyDir: {medium: Memory}}]
    containers:
    - name: app
      command: [sh, -c, "sleep 3; dd if=/dev/zero of=/cache/blob bs=1M count=200; sleep 999"]
      volumeMounts: [{name: cache, mountPath: /cache}]
      resources: {limits: {memory: 48Mi}}
  steps: [ended]
  expect: {findings: [oom_tmpfs], mentions: [cache], runs: {app: {ending: oom_killed}}}

- name: killed-from-the-node
  about: Exit 137 with no OOM and no kubelet involved. A process on the node sent SIGKILL.
  pod: {restartPolicy: Never, containers: [{name: app, command: [sleep, "98761"]}]}
  steps: [ready, {node: 'cp /usr/bin/kill /tmp/reaper; /tmp/reaper -9 $(pgrep -xf "sleep 98761")'}, ended]
  expect:
    findings: [killed_by_process]
    mentions: [reaper]
    runs: {app: {trigger: none, ending: signaled, exitCode: 137}}

- name: exits-137-itself
  about: Exit 137 that is only an exit status. Nothing killed it.
  pod: {restartPolicy: Never, containers: [{name: app, command: [sh, -c, "sleep 2; exit 137"]}]}
  steps: [ended]
  expect:
    findings: [exited_with_error]
    absent: [oom_limit, killed_by_process]
    runs: {app: {trigger: none, ending: exited, exitCode: 137}}

- name: segfault
  about: A real fault, a stack overflow in PID 1.
  pod: {restartPolicy: Never, containers: [{name: app, command: [sh, -c, "ulimit -s 256; exec sh -c 'f() { f; }; f'"]}]}
  steps: [ended]
  expect: {findings: [crashed], mentions: [SIGSEGV], runs: {app: {trigger: none, ending: signaled, exitCode: 139}}}

- name: command-not-found
  about: The runtime cannot start the command, so the kernel never sees its exec.
  pod: {restartPolicy: Never, containers: [{name: app, command: [/app/server]}]}
  steps: [ended]
  expect: {findings: [start_failed], mentions: [/app/server], runs: {app: {ending: start_failed}}}

- name: crash-loop
  about: The process lives for milliseconds. Every attempt is kept, not only the last.
  pod: {containers: [{name: app, command: [sh, -c, "exit 3"]}]}
  steps: [{restarts: 2}]
  expect:
    findings: [crash_loop, exited_with_error]
    attempts: {app: 3}
    runs: {app: {trigger: none, ending: exited, exitCode: 3}}

- name: job-completes
  about: Healthy. An init container and a one-shot container exit 0, and a failing child is the script's own business.
  pod:
    restartPolicy: Never
    initContainers: [{name: setup, command: [sh, -c, "sleep 3"]}]
    containers: [{name: app, command: [sh, -c, "/bin/false; timeout -s KILL 1 sleep 9; exit 0"]}]
  steps: [ended]
  expect:
    findings: []
    absent: [exited_with_error, crash_loop, worker_crashing, killed_by_process, init_blocked, start_failed]
    stages: {init: [2.9, 20]}
    runs: {app: {trigger: none, ending: exited, exitCode: 0}}

- name: evicted-for-storage
  about: Kubelet evicts the pod for its emptyDir. The app exits 0; the status can read as success, or invent a 137.
  pod:
    volumes: [{name: data, emptyDir: {sizeLimit: 2Mi}}]
    containers:
    - name: app
      command: [sh, -c, "trap 'exit 0' TERM; dd if=/dev/zero of=/data/blob bs=1M count=8; sleep 999 & wait"]
      volumeMounts: [{name: data, mountPath: /data}]
  steps: [ended]
  expect: {findings: [evicted], runs: {app: {trigger: eviction, ending: exited, exitCode: 0}}}

- name: zombies
  about: PID 1 reaps nothing, and every probe leaves it an orphan.
  pod:
    containers:
    - name: app
      command: [sleep, "999"]
      readinessProbe: {exec: {command: [sh, -c, "for i in 1 2 3 4; do sleep 0.5 >/dev/null 2>&1 & done"]}, periodSeconds: 3, timeoutSeconds: 10}
  steps: [ready, {sleep: 30}]
  expect: {findings: [zombies]}

- name: crash-under-tini
  about: The program under tini overflows its stack. PID 1 only exits with 139.
  pod: {restartPolicy: Never, containers: [{name: app, command: [tini, --, sh, -c, "ulimit -s 256; exec sh -c 'f() { f; }; f'"]}]}
  steps: [ended]
  expect: {findings: [crashed], absent: [exited_with_error], mentions: [SIGSEGV], runs: {app: {trigger: none, exitCode: 139}}}

- name: aborts
  about: The program sends itself SIGABRT, as a failed assertion does. Nobody else killed it.
  pod: {restartPolicy: Never, containers: [{name: app, command: [tini, --, sh, -c, "sleep 1; kill -ABRT $$$$"]}]}
  steps: [ended]
  expect: {findings: [crashed], absent: [killed_by_process], mentions: [SIGABRT], runs: {app: {trigger: none, exitCode: 134}}}

- name: killed-by-a-sibling
  about: With a shared PID namespace, a watchdog in another container kills the app.
  pod:
    shareProcessNamespace: true
    restartPolicy: Never
    containers:
    - {name: app, command: [httpd, -f]}
    - {name: watchdog, command: [sh, -c, "sleep 3; /bin/killall -9 httpd"]}
  steps: [ended]
  expect: {findings: [killed_by_process], mentions: [killall], runs: {app: {trigger: none, ending: signaled, exitCode: 137}}}

- name: exits-0-in-a-loop
  about: A one-shot program runs where a server belongs. Every run succeeds, and the pod is in CrashLoopBackOff.
  pod: {containers: [{name: app, command: ["true"]}]}
  steps: [{restarts: 2}]
  expect: {findings: [crash_loop], absent: [exited_with_error], mentions: [restartPolicy], attempts: {app: 3}}

- name: fails-once
  about: The first run fails and the second is fine. One restart is no loop.
  pod:
    volumes: [{name: state, emptyDir: {}}]
    containers:
    - {name: app, command: [tini, --, sh, -c, "mkdir /state/tried && exit 1; sleep 999"], volumeMounts: [{name: state, mountPath: /state}]}
  steps: [{restarts: 1}, ready]
  expect: {findings: [exited_with_error], absent: [crash_loop], attempts: {app: 2}}

- name: port-taken
  about: Two containers of one pod want the same port, and the second cannot bind it.
  pod:
    restartPolicy: Never
    containers:
    - {name: app, command: [tini, --, httpd, -f], ports: [{containerPort: 80}]}
    - {name: proxy, command: [sh, -c, "until nc 127.0.0.1 80 -e true; do sleep 1; done; exec httpd -f"], ports: [{containerPort: 80}]}
  steps: [{terminated: proxy}]
  expect:
    findings: [exited_with_error]
    causes: {exited_with_error: port_in_use}
    blames: ["80", the container app, another port]
    runs: {proxy: {trigger: none, ending: exited, exitCode: 1}}

- name: workers-crash
  about: A supervisor replaces workers that keep crashing. The pod is ready and never restarts.
  pod:
    containers:
    - {name: app, command: [tini, --, sh, -c, "ulimit -s 256; while :; do /bin/sh -c 'f() { f; }; f'; sleep 2; done"]}
  steps: [ready, {sleep: 15}]
  expect: {findings: [worker_crashing], absent: [crashed], mentions: [SIGSEGV]}

- name: orphans-reaped
  about: Healthy. Every probe leaves orphans, and tini reaps them.
  pod:
    containers:
    - name: app
      command: [tini, --, sleep, "999"]
      readinessProbe: {exec: {command: [sh, -c, "for i in 1 2 3 4; do sleep 0.5 >/dev/null 2>&1 & done"]}, periodSeconds: 3, timeoutSeconds: 10}
  steps: [ready, {sleep: 30}]
  expect: {findings: [], absent: [zombies]}

- name: debug-session-fails
  about: Healthy. Someone's ephemeral container exits 1, which says nothing about the pod.
  pod: {containers: [{name: app, command: [tini, --, sleep, "999"]}]}
  steps:
  - ready
  - kubectl: [debug, debug-session-fails, --container=debugger, --target=app, "--image=localhost/busybox:lab", --profile=general, --, "false"]
  - terminated: debugger
  expect: {findings: [], runs: {debugger: {ending: exited, exitCode: 1}}}

- name: nested-container
  about: Healthy. As a CI runner does, the pod runs containers of its own. One runs out of memory, and one's PID 1 drops SIGTERM.
  needs: {cgroups: 2}
  pod:
    restartPolicy: Never
    containers:
    - name: runner
      securityContext: {capabilities: {add: [SYS_ADMIN]}}
      command:
      - sh
      - -ec
      - |
        mkdir /tmp/cgroup; mount -t cgroup2 none /tmp/cgroup; cd /tmp/cgroup; mkdir runner job
        echo 0 >runner/cgroup.procs; echo +memory >cgroup.subtree_control; echo 16M >job/memory.max
        if sh -c 'echo 0 >job/cgroup.procs; exec unshare -pf dd if=/dev/zero of=/dev/null bs=64M count=1'; then exit 1; fi
        sh -c 'echo 0 >job/cgroup.procs; exec unshare -pf /bin/httpd -f' &
        until job=$(pidof httpd); do sleep 1; done
        kill $job; sleep 2; kill -9 $job; sleep 1
  steps: [ended]
  expect:
    findings: []
    absent: [oom_limit, oom_node, stop_signal_ignored, killed_by_process]
    runs: {runner: {trigger: none, ending: exited, exitCode: 0}}

- name: killed-through-the-runtime
  about: Someone on the node has the runtime send SIGKILL. That looks like kubelet, which would have asked first.
  pod: {restartPolicy: Never, containers: [{name: app, command: [sleep, "98762"]}]}
  steps:
  - ready
  - node: ctr -n k8s.io task kill -s KILL $(grep -oE '[0-9a-f]{64}' /proc/$(pgrep -xf "sleep 98762")/cgroup | head -1)
  - ended
  expect: {findings: [unexplained_exit], runs: {app: {trigger: unknown, ending: signaled, exitCode: 137}}}
