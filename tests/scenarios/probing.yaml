# Probes and CPU limits. README.md in this folder gives the format.
- name: liveness-kills
  about: A ready app stops answering. It exits 0 when told to, so its status reads Completed.
  pod:
    containers:
    - name: app
      command: [sh, -c, "trap 'exit 0' TERM; echo ok >/tmp/index.html; httpd -h /tmp; sleep 20; rm /tmp/index.html; sleep 999 & wait"]
      readinessProbe: {httpGet: {port: 80}, periodSeconds: 2, timeoutSeconds: 5}
      livenessProbe: {httpGet: {port: 80}, initialDelaySeconds: 5, periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 2}
  steps: [ready, {restarts: 1}]
  expect: {findings: [liveness_failed], runs: {app: {trigger: liveness, ending: exited, exitCode: 0}}}
  allow: [not_ready, crash_loop]

- name: slow-start-killed
  about: The app needs 60 s to start, has no startup probe, and liveness allows it 6.
  pod:
    containers:
    - name: app
      command: [tini, --, sh, -c, "sleep 60; exec httpd -f"]
      readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 2}
      livenessProbe: {tcpSocket: {port: 80}, periodSeconds: 2, failureThreshold: 3}
  steps: [{restarts: 1}]
  expect: {findings: [killed_while_starting], mentions: [startupProbe], runs: {app: {trigger: liveness}}}
  allow: [liveness_failed, not_ready, crash_loop]

- name: startup-probe-waits
  about: Healthy. The startup probe fails for a while, as it is meant to.
  pod:
    containers:
    - name: app
      command: [tini, --, sh, -c, "sleep 10; touch /tmp/up; sleep 999"]
      startupProbe: {exec: {command: [test, -e, /tmp/up]}, periodSeconds: 3, timeoutSeconds: 10, failureThreshold: 30}
  steps: [ready]
  expect: {findings: [], absent: [startup_failed, killed_while_starting, probe_timeout], stages: {starting: [9, 35]}}

- name: startup-probe-gives-up
  about: The startup probe's budget runs out.
  pod:
    containers:
    - {name: app, command: [tini, --, sleep, "999"], startupProbe: {tcpSocket: {port: 80}, periodSeconds: 2, failureThreshold: 3}}
  steps: [{restarts: 1}]
  expect: {findings: [startup_failed], runs: {app: {trigger: startup}}}
  allow: [not_ready, crash_loop]

- name: exec-probe-times-out
  about: The probe's own process is killed at its timeout. That SIGKILL is not the container's death.
  pod:
    containers:
    - {name: app, command: [tini, --, sleep, "999"], readinessProbe: {exec: {command: [sleep, "20"]}, periodSeconds: 5, timeoutSeconds: 3}}
  steps: [running, {sleep: 25}]
  expect: {findings: [probe_timeout], absent: [probe_throttled, killed_by_process]}
  allow: [not_ready]

- name: throttling-breaks-probe
  about: A busy app uses up the CPU quota, so the probe cannot finish in time.
  pod:
    containers:
    - name: app
      command: [tini, --, sh, -c, "while :; do :; done"]
      resources: {limits: {cpu: 50m}}
      readinessProbe: {exec: {command: [sh, -c, "i=0; while [ $i -lt 400000 ]; do i=$((i+1)); done"]}, periodSeconds: 10, timeoutSeconds: 8}
  steps: [running, {sleep: 45}]
  expect: {findings: [probe_throttled]}
  allow: [probe_timeout, cpu_throttled, start_throttled, not_ready]

- name: throttled
  about: A busy loop under a quarter of a CPU. Throttling is reported, and blamed for nothing.
  pod: {containers: [{name: app, command: [tini, --, sh, -c, "while :; do :; done"], resources: {limits: {cpu: 250m}}}]}
  steps: [ready, {sleep: 30}]
  expect: {findings: [cpu_throttled]}
  allow: [start_throttled]

- name: never-ready
  about: A failing readiness probe restarts nothing. The pod waits, and the answer says on what.
  pod:
    containers: [{name: app, command: [tini, --, httpd, -f, -p, "8080"], readinessProbe: {httpGet: {port: 9090, path: /ready}, periodSeconds: 2}}]
  steps: [running, {sleep: 35}]
  expect: {findings: [not_ready], waiting: starting, mentions: ["9090"]}

- name: readiness-gate
  about: The containers are ready and a gate is not.
  pod: {readinessGates: [{conditionType: example.com/registered}], containers: [{name: app, command: [tini, --, sleep, "999"]}]}
  steps: [running, {sleep: 35}]
  expect: {findings: [readiness_gate], mentions: [example.com/registered]}

- name: secret-in-probe
  about: A password in the environment, on a probe's command line and in its output appears nowhere.
  pod:
    containers:
    - name: app
      command: [tini, --, sleep, "999"]
      env: [{name: PASSWORD, value: hunter2-example}]
      readinessProbe: {exec: {command: [sh, -c, "echo login failed for $(PASSWORD); sleep 20"]}, periodSeconds: 5, timeoutSeconds: 3}
  steps: [running, {sleep: 25}]
  expect: {findings: [probe_timeout], hides: [hunter2-example]}
  allow: [not_ready]

- name: liveness-blips
  about: Healthy. The liveness probe fails every other time, which never reaches its threshold.
  pod:
    containers:
    - name: app
      command: [tini, --, sleep, "999"]
      livenessProbe: {exec: {command: [sh, -c, "rmdir /tmp/blip || ! mkdir /tmp/blip"]}, periodSeconds: 3, timeoutSeconds: 20}
  steps: [ready, {sleep: 12}]
  expect: {findings: [], absent: [liveness_failed, probe_timeout, not_ready, worker_crashing]}

- name: exec-liveness-kills
  about: An exec liveness probe passes for a while and then fails. The kernel sees each exit.
  pod:
    restartPolicy: Never
    containers:
    - name: app
      command: [tini, --, sleep, "999"]
      readinessProbe: {exec: {command: ["true"]}, periodSeconds: 5, timeoutSeconds: 20}
      livenessProbe: {exec: {command: [test, "!", -e, /tmp/stuck]}, periodSeconds: 3, timeoutSeconds: 20, failureThreshold: 2}
  steps: [ready, {sleep: 8}, {exec: [touch, /tmp/stuck]}, ended]
  expect:
    findings: [liveness_failed]
    absent: [killed_while_starting, exited_with_error]
    runs: {app: {trigger: liveness, triggerConfidence: observed, exitCode: 143}}

- name: http-probe-times-out
  about: A ready app hangs, so it takes the connection and never answers. Only an Event tells of it.
  needs: {hub: true}
  pod:
    containers:
    - {name: app, command: [tini, --, sh, -c, "echo ok >/tmp/index.html; exec httpd -f -h /tmp"], readinessProbe: {httpGet: {port: 80}, periodSeconds: 3, timeoutSeconds: 3}}
  steps: [ready, {exec: [killall, -STOP, httpd]}, {sleep: 15}]
  expect: {findings: [probe_timeout], absent: [probe_throttled]}
  allow: [not_ready]

- name: readiness-lost
  about: The pod was ready and has stopped being so, which is worse than never having been.
  pod:
    containers:
    - name: app
      command: [tini, --, sh, -c, "echo ok >/tmp/index.html; exec httpd -f -h /tmp"]
      readinessProbe: {httpGet: {port: 80}, periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 1}
  steps: [ready, {exec: [rm, /tmp/index.html]}, {sleep: 30}]
  expect: {findings: [not_ready], waiting: not_ready}

- name: readiness-gate-opens
  about: Healthy. A controller sets the gate's condition soon after the start.
  pod: {readinessGates: [{conditionType: example.com/registered}], containers: [{name: app, command: [tini, --, sleep, "999"]}]}
  steps:
  - running
  - kubectl: [patch, pod, readiness-gate-opens, --subresource=status, -p, '{"status":{"conditions":[{"type":"example.com/registered","status":"True"}]}}']
  - ready
  expect: {findings: [], absent: [readiness_gate]}

- name: start-throttled
  about: The start is all computation, and the CPU limit makes it ten times as long.
  pod:
    containers:
    - name: app
      command: [tini, --, sh, -c, "timeout 20 sh -c 'while :; do :; done'; exec httpd -f"]
      resources: {limits: {cpu: 100m}}
      startupProbe: {tcpSocket: {port: 80}, periodSeconds: 2, failureThreshold: 100}
  steps: [ready]
  expect: {findings: [start_throttled]}
  allow: [cpu_throttled]

- name: idle-under-a-limit
  about: Healthy. The container has a CPU limit and does not come near it.
  pod:
    containers:
    - name: app
      command: [tini, --, sh, -c, "sleep 4; exec httpd -f"]
      resources: {requests: {cpu: 10m}, limits: {cpu: "2"}}
      readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 2}
  steps: [ready, {sleep: 10}]
  expect: {findings: [], absent: [cpu_throttled, start_throttled, probe_throttled]}

- name: throttled-batch-job
  about: Healthy. A Job uses all the CPU that it is given and completes. Nobody waits on its latency.
  objects:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: crunch}
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
          - {name: app, command: [sh, -c, "timeout 25 sh -c 'while :; do :; done'; exit 0"], resources: {limits: {cpu: 100m}}}
  selector: job-name=crunch
  steps: [ended]
  expect: {findings: [], info: [cpu_throttled], absent: [start_throttled], runs: {app: {ending: exited, exitCode: 0}}}

- name: liveness-fails-unpunished
  about: Every liveness probe fails, and a huge failureThreshold puts off the kill.
  pod:
    containers:
    - name: app
      command: [tini, --, sleep, "999"]
      livenessProbe: {exec: {command: [test, -e, /tmp/alive]}, periodSeconds: 3, timeoutSeconds: 20, failureThreshold: 900}
  steps: [ready, {sleep: 45}]
  expect: {findings: [probe_failing]}

- name: liveness-blips-unpunished
  about: Healthy. Under the same threshold, the probe fails only every other time.
  pod:
    containers:
    - name: app
      command: [tini, --, sleep, "999"]
      livenessProbe:
        exec: {command: [sh, -c, "rmdir /tmp/blip || ! mkdir /tmp/blip"]}
        periodSeconds: 3
        timeoutSeconds: 20
        failureThreshold: 900
  steps: [ready, {sleep: 45}]
  expect: {findings: [], absent: [probe_failing]}

- name: liveness-on-loopback
  about: The server listens on loopback only, so kubelet is refused from the start. More time would not help.
  pod:
    restartPolicy: Never
    containers:
    - name: app
      command: [tini, --, httpd, -f, -p, "127.0.0.1:9942"]
      livenessProbe: {tcpSocket: {port: 9942}, initialDelaySeconds: 15, periodSeconds: 3, timeoutSeconds: 5}
  steps: [ended]
  expect: {findings: [liveness_failed], absent: [killed_while_starting], mentions: [127.0.0.1]}

- name: liveness-needs-a-login
  about: The server is up and answers the probe with 401.
  needs: {hub: true}
  pod:
    restartPolicy: Never
    containers:
    - name: app
      command: [tini, --, sh, -c, "echo ok >/tmp/index.html; echo /:demo:demo >/etc/httpd.conf; exec /bin/httpd -f -h /tmp -p 9100"]
      livenessProbe: {httpGet: {port: 9100}, initialDelaySeconds: 15, periodSeconds: 3, timeoutSeconds: 10}
  steps: [ended]
  expect: {findings: [liveness_failed], absent: [killed_while_starting], mentions: ["401", login]}

- name: throttled-at-the-pods-limit
  about: The container has no limit of its own, and its pod's holds it back.
  needs: {cgroups: 2, kubernetes: 34}
  pod:
    resources: {limits: {cpu: 100m}}
    containers: [{name: app, command: [tini, --, sh, -c, "while :; do :; done"]}]
  steps: [ready, {sleep: 65}]
  expect: {findings: [cpu_throttled], mentions: [spec.resources.limits.cpu]}
