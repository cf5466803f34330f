# Real programs, from Debian's packages. README.md in this folder gives the format.
- name: nginx-quits
  about: Healthy. The image's stop signal is SIGQUIT, which the pod's spec does not show.
  needs: {image: nginx}
  pod: {containers: [{name: app, image: "localhost/nginx:lab", readinessProbe: {httpGet: {port: 80}, periodSeconds: 2, timeoutSeconds: 10}}]}
  steps: [ready, delete, gone]
  expect: {findings: [], absent: [crashed, children_killed], runs: {app: {trigger: deletion, ending: exited, exitCode: 0}}}

- name: jvm-under-a-shell
  about: The JVM has a shutdown hook, and the shell above it drops SIGTERM. Its routine SIGSEGVs are no crash.
  needs: {image: java}
  pod:
    terminationGracePeriodSeconds: 5
    containers:
    - name: app
      image: localhost/java:lab
      command: [/usr/bin/sh, -c, "java -Xint Server; echo stopped"]
      startupProbe: &jvm-is-up {exec: {command: [test, -e, /tmp/up]}, periodSeconds: 4, timeoutSeconds: 30, failureThreshold: 60}
  steps: [ready, delete, gone]
  expect:
    findings: [stop_signal_ignored]
    absent: [crashed, worker_crashing]
    mentions: [java]
    runs: {app: {trigger: deletion, ending: grace_expired, exitCode: 137}}
  allow: [children_killed]

- name: jvm-stops-cleanly
  about: Healthy. The JVM is PID 1, catches SIGSEGVs as a matter of course, and exits 143 after its shutdown hook.
  needs: {image: java}
  pod: {containers: [{name: app, image: "localhost/java:lab", command: [java, -Xint, Server], startupProbe: *jvm-is-up}]}
  steps: [ready, delete, gone]
  expect: {findings: [], absent: [crashed, exited_with_error], runs: {app: {trigger: deletion, ending: exited, exitCode: 143}}}

- name: jvm-outgrows-its-limit
  about: The heap may grow larger than the container, so the kernel ends the JVM before it sees any OutOfMemoryError.
  needs: {image: java}
  pod:
    restartPolicy: Never
    containers:
    - {name: app, image: "localhost/java:lab", command: [java, -Xint, -Xms256m, -Xmx512m, Server, grow], resources: {limits: {memory: 96Mi}}}
  steps: [ended]
  expect: {findings: [oom_limit], absent: [crashed], mentions: [java], runs: {app: {trigger: none, ending: oom_killed, exitCode: 137}}}

- name: npm-start
  about: npm passes SIGTERM to its shell and exits. The server under that shell has a handler and never gets the signal.
  needs: {image: node}
  pod:
    containers: [{name: app, image: "localhost/node:lab", readinessProbe: {httpGet: {port: 80}, periodSeconds: 3, timeoutSeconds: 20}}]
  steps: [ready, delete, gone]
  expect: {findings: [children_killed], mentions: [node], runs: {app: {trigger: deletion, ending: exited}}}

- name: gunicorn-recycles
  about: Healthy. gunicorn replaces its worker every few requests, and once more when it is told to reload.
  needs: {image: gunicorn}
  pod:
    containers:
    - name: app
      image: localhost/gunicorn:lab
      command: [gunicorn, "--bind=:80", --max-requests=2, --timeout=200, "wsgiref.simple_server:demo_app"]
      readinessProbe: {httpGet: {port: 80}, periodSeconds: 2, timeoutSeconds: 60}
  steps: [ready, {sleep: 20}, {exec: [kill, -HUP, "1"]}, {sleep: 8}, delete, gone]
  expect:
    findings: []
    absent: [worker_crashing, killed_by_process, children_killed]
    runs: {app: {trigger: deletion, ending: exited, exitCode: 0}}

- name: systemd-as-pid-1
  about: systemd takes SIGTERM as an order to re-execute itself. It needs another stop signal, not more grace.
  needs: {image: systemd, cgroups: 2}
  pod:
    terminationGracePeriodSeconds: 8
    containers:
    - name: app
      image: localhost/systemd:lab
      securityContext: {capabilities: {add: [SYS_ADMIN]}}
      env: [{name: container, value: lab}, {name: SYSTEMD_UNIT_PATH, value: /app}]
      command: [sh, -ec, "mkdir -p /run; umount /sys/fs/cgroup; mount -t cgroup2 none /sys/fs/cgroup; exec /usr/lib/systemd/systemd --unit=idle.target"]
      startupProbe: {exec: {command: [test, -e, /run/systemd/private]}, periodSeconds: 3, timeoutSeconds: 30, failureThreshold: 60}
  steps: [ready, delete, gone]
  expect: {findings: [stop_too_slow], mentions: [systemd, STOPSIGNAL], runs: {app: {trigger: deletion, ending: grace_expired}}}

- name: gunicorn-aborts-workers
  about: Each request hangs, and gunicorn aborts its worker and starts another. The pod looks well.
  needs: {image: gunicorn}
  pod:
    containers:
    - name: app
      image: localhost/gunicorn:lab
      command:
      - sh
      - -c
      - |
        printf 'import time\ndef app(request, reply):\n    time.sleep(999)\n' >/slow_app.py
        exec gunicorn --bind=:80 --chdir=/ --timeout=10 slow_app:app
      readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 2}
  steps:
  - ready
  - exec:
    - python3
    - -c
    - |
      import socket
      for _ in range(3):
          client = socket.create_connection(("127.0.0.1", 80))
          client.send(b"GET / HTTP/1.0\r\n\r\n")
          client.recv(1)
  expect: {findings: [worker_crashing], mentions: [SIGABRT, timeout]}

- name: gunicorn-kills-a-busy-worker
  about: In a stop, gunicorn gives up on a request before the grace period does, and exits 0.
  needs: {image: gunicorn}
  pod:
    terminationGracePeriodSeconds: 60
    containers:
    - name: app
      image: localhost/gunicorn:lab
      command:
      - sh
      - -c
      - |
        printf 'import time\ndef app(request, reply):\n    open("/slow", "w")\n    time.sleep(999)\n' >/slow_app.py
        exec gunicorn --bind=:80 --chdir=/ --timeout=900 --graceful-timeout=5 slow_app:app
      readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 2}
  steps:
  - ready
  - exec:
    - python3
    - -c
    - |
      import os, socket, time
      client = socket.create_connection(("127.0.0.1", 80))
      client.send(b"GET / HTTP/1.0\r\n\r\n")
      while not os.path.exists("/slow"):
          time.sleep(0.5)
  - delete
  - gone
  expect: {findings: [children_killed], mentions: [graceful-timeout], runs: {app: {ending: exited, exitCode: 0}}}
