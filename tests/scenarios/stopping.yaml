# How pods stop. README.md in this folder gives the format.
- name: pid1-no-handler
  about: PID 1 has no SIGTERM handler, so the kernel drops the signal and SIGKILL comes at the deadline.
  pod: {terminationGracePeriodSeconds: 6, containers: [{name: app, command: [sleep, "999"]}]}
  steps: [ready, delete, gone]
  expect: {findings: [stop_signal_ignored], runs: {app: {trigger: deletion, ending: grace_expired, exitCode: 137}}}

- name: shell-swallows-term
  about: A shell is PID 1. The server under it has a handler and never sees the signal.
  pod:
    terminationGracePeriodSeconds: 6
    containers: [{name: app, command: [sh, -c, "sh -c 'trap \"exit 0\" TERM; sleep 999 & wait'; echo done"]}]
  steps: [ready, delete, gone]
  expect: {findings: [stop_signal_ignored], runs: {app: {trigger: deletion, ending: grace_expired, exitCode: 137}}}
  allow: [children_killed]

- name: tini-stops-cleanly
  about: Healthy. tini shows no handler because it waits on blocked signals; 143 after a requested stop is normal.
  pod: {containers: [{name: app, command: [tini, --, sleep, "999"]}]}
  steps: [ready, delete, gone]
  expect:
    findings: []
    absent: [stop_signal_ignored, force_deleted, kill_stuck, exit_before_drain, unexplained_exit]
    runs: {app: {trigger: deletion, ending: exited, exitCode: 143}}

- name: trap-stops-cleanly
  about: Healthy. The leftover sleep is killed when PID 1 exits, and nothing is wrong with that.
  pod: {containers: [{name: app, command: [sh, -c, "trap 'exit 0' TERM; sleep 999 & wait"]}]}
  steps: [ready, delete, gone]
  expect: {findings: [], absent: [children_killed], runs: {app: {trigger: deletion, ending: exited, exitCode: 0}}}

- name: drain-too-slow
  about: The handler runs but needs longer than the grace period. Same exit code as pid1-no-handler, another fix.
  pod:
    terminationGracePeriodSeconds: 5
    containers: [{name: app, command: [sh, -c, "trap 'sleep 60; exit 0' TERM; sleep 999 & wait"]}]
  steps: [ready, delete, gone]
  expect: {findings: [stop_too_slow], runs: {app: {trigger: deletion, ending: grace_expired, exitCode: 137}}}

- name: wrapper-exits-first
  about: The wrapper exits at once, as npm does. The server, which has a handler, is killed without warning.
  pod:
    containers: [{name: app, command: [sh, -c, "trap 'exit 0' TERM; sh -c 'trap \"sleep 2; exit 0\" TERM; sleep 999 & wait' & wait"]}]
  steps: [ready, delete, gone]
  expect: {findings: [children_killed], runs: {app: {trigger: deletion, ending: exited, exitCode: 0}}}

- name: prestop-overruns
  about: preStop uses the whole grace period, which leaves the app 2 s for a 20 s drain.
  pod:
    terminationGracePeriodSeconds: 6
    containers:
    - name: app
      command: [sh, -c, "trap 'sleep 20; exit 0' TERM; sleep 999 & wait"]
      lifecycle: {preStop: {exec: {command: [sleep, "60"]}}}
  steps: [ready, delete, gone]
  expect: {findings: [prestop_overran], runs: {app: {trigger: deletion, ending: grace_expired, exitCode: 137}}}
  allow: [stop_too_slow]

- name: prestop-missing-binary
  about: The image lacks the hook's program, so there is no drain delay at all.
  pod:
    containers: [{name: app, command: [tini, --, sleep, "999"], lifecycle: {preStop: {exec: {command: [/usr/bin/sleep, "10"]}}}}]
  steps: [ready, delete, gone]
  expect: {findings: [prestop_failed], runs: {app: {trigger: deletion, ending: exited}}}

- name: prestop-sleep-action
  about: Healthy. The sleep action runs inside kubelet, so the kernel sees no exec, yet the stage must show.
  needs: {kubernetes: 30}
  pod:
    containers: [{name: app, command: [tini, --, sleep, "999"], lifecycle: {preStop: {sleep: {seconds: 4}}}}]
  steps: [ready, delete, gone]
  expect:
    findings: []
    absent: [prestop_failed, prestop_overran]
    stages: {pre_stop: [3.5, 12]}
    runs: {app: {trigger: deletion, ending: exited}}

- name: native-sidecar-order
  about: Healthy. A native sidecar gets its signal only after the app has gone.
  pod:
    initContainers: [{name: proxy, restartPolicy: Always, command: [tini, --, sleep, "999"]}]
    containers: [{name: app, command: [sh, -c, "trap 'sleep 4; exit 0' TERM; sleep 999 & wait"]}]
  steps: [ready, delete, gone]
  expect:
    findings: []
    absent: [sidecar_stopped_first, stop_too_slow]
    stages: {stopping: [3.9, 5.5]}
    runs: {app: {trigger: deletion, ending: exited, exitCode: 0}, proxy: {trigger: deletion}}

- name: sidecar-stops-first
  about: A proxy declared as a plain container is gone while the app still drains.
  pod:
    containers:
    - {name: app, command: [sh, -c, "trap 'sleep 8; exit 0' TERM; sleep 999 & wait"]}
    - {name: proxy, command: [tini, --, httpd, -f, -p, "15001"], ports: [{containerPort: 15001}]}
  steps: [ready, delete, gone]
  expect: {findings: [sidecar_stopped_first]}

- name: exit-before-drain
  about: The pod serves a Service, has no preStop delay and exits at once, before any proxy could have heard.
  needs: {hub: true}
  labels: {app: web}
  objects: [{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}]
  pod: {containers: [{name: app, command: [tini, --, httpd, -f], ports: [{containerPort: 80}]}]}
  steps: [ready, {sleep: 3}, delete, gone]
  expect: {findings: [exit_before_drain]}

- name: force-deleted
  about: The API object is gone while the process lives on.
  pod: {terminationGracePeriodSeconds: 25, containers: [{name: app, command: [sh, -c, "trap 'sleep 15; exit 0' TERM; sleep 999 & wait"]}]}
  steps: [ready, delete, {sleep: 3}, force-delete, {sleep: 18}]
  expect: {findings: [force_deleted], runs: {app: {trigger: deletion, ending: exited, exitCode: 0}}}

- name: finalizer-left
  about: Every container has gone and a finalizer keeps the pod Terminating.
  finalizers: [example.com/hold]
  pod: {terminationGracePeriodSeconds: 5, containers: [{name: app, command: [tini, --, sleep, "999"]}]}
  steps: [ready, delete, {sleep: 30}]
  expect: {findings: [finalizer_blocking], waiting: terminating, mentions: [example.com/hold]}

- name: finalizer-released
  about: Healthy. The finalizer's controller lets go as soon as the container has ended.
  finalizers: [example.com/hold]
  pod: {containers: [{name: app, command: [tini, --, sleep, "999"]}]}
  steps: [ready, delete, ended, {kubectl: [patch, pod, finalizer-released, --type=merge, -p, '{"metadata":{"finalizers":null}}']}, gone]
  expect: {findings: [], absent: [finalizer_blocking, force_deleted]}

- name: drain-delay
  about: Healthy. The pod serves a Service and exits at once, but only after a preStop delay.
  labels: {app: web}
  objects: [{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}]
  pod:
    containers:
    - {name: app, command: [tini, --, httpd, -f], ports: [{containerPort: 80}], lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}}
  steps: [ready, {sleep: 3}, delete, gone]
  expect: {findings: [], absent: [exit_before_drain, prestop_failed, children_killed], stages: {pre_stop: [4.9, 25]}}

- name: prestop-exits-1
  about: The hook runs and fails.
  pod:
    containers: [{name: app, command: [tini, --, sleep, "999"], lifecycle: {preStop: {exec: {command: [sh, -c, "exit 1"]}}}}]
  steps: [ready, delete, gone]
  expect: {findings: [prestop_failed], runs: {app: {trigger: deletion, ending: exited}}}

- name: prestop-http
  about: Healthy. The hook is a request that the app answers after draining for 4 s.
  pod:
    containers:
    - name: app
      command: [tini, --, sh, -c, "cd /tmp; mkdir cgi-bin; printf '#!/bin/sh\\nsleep 4; echo; echo' >cgi-bin/drain; chmod +x cgi-bin/drain; exec httpd -f"]
      readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 2}
      lifecycle: {preStop: {httpGet: {port: 80, path: /cgi-bin/drain}}}
  steps: [ready, delete, gone]
  expect: {findings: [], absent: [prestop_failed], stages: {pre_stop: [3.5, 20]}, runs: {app: {trigger: deletion, ending: exited}}}

- name: prestop-http-refused
  about: The hook calls a port on which nothing listens. Only an Event tells of it.
  needs: {hub: true}
  pod: {containers: [{name: app, command: [tini, --, sleep, "999"], lifecycle: {preStop: {httpGet: {port: 8080, path: /drain}}}}]}
  steps: [ready, delete, gone]
  expect: {findings: [prestop_failed], runs: {app: {trigger: deletion, ending: exited}}}

- name: prestop-stops-the-app
  about: Healthy. The hook itself tells the app to quit and waits, so it dies with the container and kubelet calls it failed.
  pod:
    containers:
    - name: app
      command: [sh, -c, "trap 'sleep 1; exit 0' QUIT; sleep 999 & wait"]
      lifecycle: {preStop: {exec: {command: [sh, -c, "kill -QUIT 1; sleep 20"]}}}
  steps: [ready, delete, gone]
  expect:
    findings: []
    absent: [prestop_failed, killed_by_process, children_killed]
    runs: {app: {trigger: deletion, ending: exited, exitCode: 0}}

- name: trap-waits-for-foreground
  about: The shell has a trap, and runs it only once its foreground child ends. More grace will not help.
  pod: {terminationGracePeriodSeconds: 4, containers: [{name: app, command: [sh, -c, "trap 'exit 0' TERM; httpd -f; echo done"]}]}
  steps: [ready, delete, gone]
  expect: {findings: [stop_too_slow], mentions: [httpd, exec], runs: {app: {trigger: deletion, ending: grace_expired}}}

- name: wrapper-forwards
  about: Healthy. The wrapper passes the signal on and waits for the server to drain.
  pod:
    containers:
    - name: app
      command: [sh, -c, "trap 'kill $!; wait; exit 0' TERM; sh -c 'trap \"sleep 2; exit 0\" TERM; sleep 999 & wait' & wait"]
  steps: [ready, delete, gone]
  expect: {findings: [], absent: [children_killed, killed_by_process], runs: {app: {trigger: deletion, ending: exited, exitCode: 0}}}

- name: shared-pids-stop
  about: Healthy. With a shared PID namespace the program is not PID 1, so SIGTERM ends it with no handler.
  pod: {shareProcessNamespace: true, containers: [{name: app, command: [sleep, "999"]}]}
  steps: [ready, delete, gone]
  expect:
    findings: []
    absent: [stop_signal_ignored, killed_by_process, crashed]
    runs: {app: {trigger: deletion, ending: signaled, exitCode: 143}}

- name: job-with-sidecar
  about: Healthy. The Job's work is done, so kubelet stops its native sidecar.
  objects:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: report}
    spec:
      template:
        spec:
          restartPolicy: Never
          initContainers: [{name: proxy, restartPolicy: Always, command: [tini, --, sleep, "999"]}]
          containers: [{name: app, command: [sleep, "2"]}]
  selector: job-name=report
  steps: [ended]
  expect:
    findings: []
    absent: [exited_with_error]
    runs: {app: {trigger: none, exitCode: 0}, proxy: {trigger: pod_finished, ending: exited, exitCode: 143}}

- name: workflow-stops-sidecar
  about: Healthy. As Argo does, a controller ends the sidecar through exec once the main container is done.
  pod:
    restartPolicy: Never
    containers:
    - {name: sidecar, command: [tini, --, sleep, "999"]}
    - {name: main, command: [sleep, "2"]}
  steps: [{terminated: main}, {exec: [sh, -c, "(sleep 1; kill 1) >/dev/null 2>&1 &"]}, ended]
  expect: {findings: [], absent: [exited_with_error], runs: {main: {exitCode: 0}, sidecar: {exitCode: 143}}}
