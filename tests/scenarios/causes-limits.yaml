# Programs that meet a limit or a security setting, and red herrings. README.md in this folder gives the format.
- name: r-many-inputs  # Silent. The ulimit stands in for the runtime's default.
  about: canonical/k8s-snap 718. Containers inherit a limit of 1024 open files from containerd, and the program needs more.
  pod:
    restartPolicy: Never
    containers:
    - name: app
      command: [sh, -ec, "exec 2>/dev/null; ulimit -Sn 1024; : >/tmp/part; exec /bin/paste $(yes /tmp/part | head -n 1100)"]
  steps: [ended]
  expect:
    findings: [exited_with_error]
    causes: {exited_with_error: too_many_open_files}
    herringOf: [inotify_limit]
    blames: [open files]
    runs: {app: {trigger: none, exitCode: 1}}

- name: too-many-watchers
  about: The log says "too many open files", and the limit is the node's on inotify instances. No other pod has this user.
  needs: {image: go}
  pod:
    restartPolicy: Never
    containers: [{name: app, image: &go "localhost/go:lab", args: [watch=1000], securityContext: {runAsUser: 4242}}]
  steps: [ended]
  expect:
    findings: [exited_with_error]
    causes: {exited_with_error: inotify_limit}
    herringOf: [too_many_open_files]
    blames: [fs.inotify.max_user_instances]

- name: capabilities-dropped  # Silent.
  about: Root with no capability cannot hand its data directory to the server's user.
  pod:
    restartPolicy: Never
    containers:
    - name: app
      command: [sh, -ec, "exec 2>/dev/null; mkdir /data; /bin/chown 999 /data"]
      securityContext: {capabilities: {drop: [ALL]}}
  steps: [ended]
  expect:
    findings: [exited_with_error]
    causes: {exited_with_error: missing_capability}
    herringOf: [permission_denied, seccomp_denied]
    blames: [CHOWN]
    patch: {containers: [{name: app, securityContext: {capabilities: {add: [CHOWN]}}}]}
  cured: [ended]

- name: seccomp-refuses
  about: The runtime's profile refuses one program a call, and a profile of the node's kills the other for one.
  needs: {image: go}
  before:
  - node: |
      mkdir -p /var/lib/kubelet/seccomp
      echo '{"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [{"names": ["sync"], "action": "SCMP_ACT_KILL_PROCESS"}]}' >/var/lib/kubelet/seccomp/no-sync.json
  pod:
    restartPolicy: Never
    containers:
    - {name: refused, image: *go, args: [keyring], securityContext: {seccompProfile: {type: RuntimeDefault}}}
    - {name: killed, command: [sync], securityContext: {seccompProfile: {type: Localhost, localhostProfile: no-sync.json}}}
  steps: [ended]
  expect:
    findings: [exited_with_error, crashed]
    causes: {refused/exited_with_error: seccomp_denied, killed/crashed: seccomp_denied}
    herringOf: [missing_capability]
    blames: [seccompProfile]

- name: out-of-pids  # Silent. The node's step stands in for kubelet's podPidsLimit.
  about: A supervisor starts more workers than the limit on processes allows.
  needs: {cgroups: 2}
  pod:
    restartPolicy: Never
    containers:
    - name: app
      command: [sh, -c, "exec 2>/dev/null; until grep -qx 12 /sys/fs/cgroup/pids.max; do sleep 1; done; for i in $(seq 20); do sleep 999 & done; wait"]
  steps: &limit-pids [ready, {node: 'for file in $(find $POD_CGROUP -mindepth 2 -name pids.max); do echo 12 >$file; done'}, ended]
  expect: {findings: [exited_with_error], causes: {exited_with_error: pid_limit}, blames: ["12"]}

- name: herring-limits-got-over
  about: Each program is refused something, does without it, and exits later for a reason of its own.
  needs: {image: go, cgroups: 2}
  pod:
    restartPolicy: Never
    containers:
    - name: pids
      image: *go
      command:
      - sh
      - -c
      - |
        until grep -qx 12 /sys/fs/cgroup/pids.max; do sleep 1; done
        (for i in $(seq 20); do sleep 3 & done)
        /bin/sleep 6; exec app work exit=3
    - name: capability
      image: *go
      command: [sh, -c, "until grep -qx 12 /sys/fs/cgroup/pids.max; do sleep 1; done; /bin/chown 999 /tmp; exec app work exit=3"]
      securityContext: {capabilities: {drop: [ALL]}}
    - name: seccomp
      image: *go
      command: [sh, -c, "until grep -qx 12 /sys/fs/cgroup/pids.max; do sleep 1; done; exec app -keyring work exit=3"]
      securityContext: {seccompProfile: {type: RuntimeDefault}}
  steps: *limit-pids
  expect:
    findings: [exited_with_error]
    causes: {exited_with_error: none}
    herringOf: [pid_limit, missing_capability, seccomp_denied]
    runs: {pids: {exitCode: 3}, capability: {exitCode: 3}, seccomp: {exitCode: 3}}
    patch: none

- name: memory-leaks
  about: Memory grows by 1Mi a second. Twice the limit would only last twice as long.
  needs: {image: go}
  pod: {restartPolicy: Never, containers: [{name: app, image: *go, args: [leak], resources: {limits: {memory: 48Mi}}}]}
  steps: [ended]
  expect: {findings: [oom_limit], causes: {oom_limit: memory_leak}, herringOf: [memory_spike], spares: [96Mi], patch: none}

- name: memory-spikes
  about: Memory grows a little at the start and stays level. Then one piece of work takes more than the limit.
  needs: {image: go}
  pod:
    restartPolicy: Never
    containers: [{name: app, image: *go, args: [take=4, sleep=2, take=4, sleep=20, take=56], resources: {limits: {memory: 48Mi}}}]
  steps: [ended]
  expect:
    findings: [oom_limit]
    causes: {oom_limit: memory_spike}
    herringOf: [memory_leak, memory_limit_unit]
    patch: {containers: [{name: app, resources: {limits: {memory: 96Mi}, requests: {memory: 96Mi}}}]}
  cured: [ended]

- name: r-slow-and-never-killed  # Silent. r-warm-database is its healthy twin.
  about: open-telemetry/opentelemetry-helm-charts 2376. The memory limit leaves no room for the files in use, so they are read from disk for ever, with no OOM kill.
  needs: {cgroups: 2}
  pod:
    volumes: [{name: data, emptyDir: {}}]
    containers:
    - name: app
      command:
      - tini
      - -g
      - --
      - sh
      - -c
      - |
        exec 2>/dev/null
        for i in 1 2 3 4; do dd if=/dev/zero of=/data/$i bs=1M count=4 conv=fsync; done
        dd if=/dev/zero bs=22M count=1 | sleep 999 &
        while :; do cat /data/* >/dev/null; sleep 1; done
      volumeMounts: [{name: data, mountPath: /data}]
      resources: {limits: {memory: 32Mi}}
  steps: [ready, {sleep: 45}]
  expect:
    findings: [memory_thrashing]
    causes: {memory_thrashing: memory_limit_too_low}
    blames: [32Mi]
    patch: {containers: [{name: app, resources: {limits: {memory: 64Mi}, requests: {memory: 64Mi}}}]}
  cured: [ready, {sleep: 45}]

- name: r-warm-database
  about: nhost/nhost 4783. Healthy. Cold page cache keeps usage at the limit, and the files in use fit with room to spare.
  pod:
    volumes: [{name: data, emptyDir: {}}]
    containers:
    - name: app
      command:
      - tini
      - -g
      - --
      - sh
      - -c
      - |
        exec 2>/dev/null
        for i in $(seq 12); do dd if=/dev/zero of=/data/$i bs=1M count=4 conv=fsync; done
        while :; do cat /data/12 >/dev/null; sleep 1; done
      volumeMounts: [{name: data, mountPath: /data}]
      resources: {limits: {memory: 32Mi}}
  steps: [ready, {sleep: 45}]
  expect: {findings: [], absent: [memory_thrashing], herringOf: [memory_limit_too_low]}

- name: r-one-letter-off
  about: kubernetes/kubernetes 79950. A memory limit of 128m is a fraction of a byte, so the sandbox cannot start.
  needs: {hub: true}
  pod: {containers: [{name: app, command: [tini, --, sleep, "999"], resources: {limits: {memory: 128m}}}]}
  steps: [{sleep: 20}]
  expect:
    findings: [sandbox_failed]
    causes: {sandbox_failed: memory_limit_unit}
    blames: [128m]
    patch: {containers: [{name: app, resources: {limits: {memory: 128Mi}, requests: {memory: 128Mi}}}]}
  allow: [start_failed, oom_limit]
  cured: [ready]
