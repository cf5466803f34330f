# Programs that cannot be run or that fault, what only a log tells, and red herrings. README.md in this folder gives the format.
- name: script-not-executable
  about: A ConfigMap's files have mode 0644 unless the volume says otherwise.
  objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: scripts}, data: {start.sh: "#!/bin/sh\necho started\n"}}]
  pod:
    restartPolicy: Never
    volumes: [{name: scripts, configMap: {name: scripts}}]
    containers: [{name: app, command: [/scripts/start.sh], volumeMounts: &scripts [{name: scripts, mountPath: /scripts}]}]
  steps: [ended]
  expect:
    findings: [start_failed]
    causes: {start_failed: not_executable}
    blames: [/scripts/start.sh, defaultMode]
    patch: {volumes: [{name: scripts, configMap: {defaultMode: 493}}]}
  cured: [ended]

- name: scripts-that-cannot-run
  about: One script wants bash, one has Windows line ends, one has no first line, and one calls a program that the image lacks.
  objects:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: scripts}
    data:
      one.sh: "#!/bin/bash\necho started\n"
      two.sh: "#!/bin/sh\r\necho started\r\n"
      three.sh: "echo started\n"
      four.sh: "#!/bin/sh\nset -e\npg_isready\necho started\n"
  pod:
    restartPolicy: Never
    volumes: [{name: scripts, configMap: {name: scripts, defaultMode: 493}}]
    containers:
    - {name: one, command: [/scripts/one.sh], volumeMounts: *scripts}
    - {name: two, command: [/scripts/two.sh], volumeMounts: *scripts}
    - {name: three, command: [/scripts/three.sh], volumeMounts: *scripts}
    - {name: four, command: [/scripts/four.sh], volumeMounts: *scripts}
  steps: [ended]
  expect:
    findings: [start_failed, exited_with_error]
    causes:
      one/start_failed: missing_interpreter
      two/start_failed: missing_interpreter
      three/start_failed: wrong_executable_format
      four/exited_with_error: missing_program
    blames: [/bin/bash, Windows, pg_isready]

- name: herring-scripts-run-after-all
  about: Each exec fails, the shell finds another way, and the script then exits for a reason of its own.
  objects:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: scripts}
    data:
      bash.sh: "#!/bin/bash\necho FATAL: the licence has expired; exit 3\n"
      plain.sh: "echo FATAL: the licence has expired; exit 3\n"
  pod:
    restartPolicy: Never
    volumes:
    - name: scripts
      configMap:
        name: scripts
        items:
        - {key: bash.sh, path: bash.sh, mode: 493}
        - {key: plain.sh, path: plain.sh, mode: 493}
        - {key: plain.sh, path: unmarked.sh, mode: 420}
    containers:
    - {name: interpreter, command: [sh, -c, "/scripts/bash.sh || /bin/sh /scripts/bash.sh"], volumeMounts: *scripts}
    - {name: mode, command: [sh, -c, "/scripts/unmarked.sh || /bin/sh /scripts/unmarked.sh"], volumeMounts: *scripts}
    - {name: format, command: [sh, -c, "/scripts/plain.sh; exit $?"], volumeMounts: *scripts}
    - {name: program, command: [sh, -c, "systemd-notify --ready; /scripts/plain.sh; exit $?"], volumeMounts: *scripts}
  steps: [ended]
  expect:
    findings: [exited_with_error]
    causes:
      interpreter/exited_with_error: none
      mode/exited_with_error: none
      format/exited_with_error: none
      program/exited_with_error: none
    herringOf: [missing_interpreter, not_executable, wrong_executable_format, missing_program]
    patch: none

- name: go-nil-pointer
  about: Go catches the SIGSEGV of a nil pointer, prints a panic and exits 2.
  needs: {image: go}
  pod: {restartPolicy: Never, containers: [{name: app, image: &go "localhost/go:lab", args: [sleep=1, nil]}]}
  steps: [ended]
  expect: {findings: [exited_with_error], causes: {exited_with_error: caught_fault}, blames: [SIGSEGV], runs: {app: {exitCode: 2}}}

- name: herring-go-recovers
  about: Go recovers from a nil pointer, works on, and later exits 2 for a reason of its own.
  needs: {image: go}
  pod:
    restartPolicy: Never
    containers: [{name: app, image: *go, args: [recover-nil, work, "say=usage: app FILE", exit=2]}]
  steps: [ended]
  expect: {findings: [exited_with_error], absent: [crashed], causes: {exited_with_error: none}, herringOf: [caught_fault], spares: [SIGSEGV]}

- name: jvm-faults
  about: A cleaner of /tmp empties a file that the JVM has mapped. The JVM catches SIGBUS, writes its report and exits 1.
  needs: {image: java}
  pod:
    restartPolicy: Never
    containers:
    - name: app
      image: localhost/java:lab
      command:
      - sh
      - -c
      - |
        (until [ -e /tmp/up ]; do sleep 1; done; : >/tmp/hsperfdata_root/1) &
        exec java -Xint -XX:-CreateCoredumpOnCrash Server
  steps: [ended]
  expect: {findings: [exited_with_error], causes: {exited_with_error: caught_fault}, blames: [SIGBUS], runs: {app: {exitCode: 1}}}

- name: herring-jvm-throws
  about: The JVM catches a SIGSEGV for each NullPointerException, and soon after exits 1 on an uncaught OutOfMemoryError.
  needs: {image: java}
  pod: {restartPolicy: Never, containers: [{name: app, image: "localhost/java:lab", command: [java, -Xint, -Xmx8m, Server, grow]}]}
  steps: [ended]
  expect:
    findings: [exited_with_error]
    absent: [crashed]
    causes: {exited_with_error: none}
    herringOf: [caught_fault, missing_file]
    mentions: [OutOfMemoryError]
    spares: [SIGSEGV]

- name: service-sets-the-port
  about: A Service named redis gives every pod REDIS_PORT=tcp://…, and Python wants a number there.
  needs: {image: gunicorn}
  objects: &redis [{apiVersion: v1, kind: Service, metadata: {name: redis}, spec: {ports: [{port: 6379}]}}]
  before: [{sleep: 2}]  # Nothing shows when kubelet has learnt of a Service.
  pod:
    restartPolicy: Never
    containers:
    - {name: app, image: "localhost/gunicorn:lab", command: [python3, -c, "import os; print(int(os.environ.get('REDIS_PORT', 6379)))"]}
  steps: [ended]
  expect:
    findings: [exited_with_error]
    causes: {exited_with_error: service_variable}
    blames: [enableServiceLinks]
    patch: {enableServiceLinks: false}
  cured: [ended]

- name: herring-logs-a-service-variable
  about: The program logs the Service's address, which it has read rightly, and exits for a reason of its own.
  objects: *redis
  before: [{sleep: 2}]
  pod:
    restartPolicy: Never
    containers: [{name: app, command: [sh, -c, 'echo "cache at ${REDIS_PORT:?}"; echo "FATAL: the licence has expired"; exit 3']}]
  steps: [ended]
  expect:
    findings: [exited_with_error]
    causes: {exited_with_error: none}
    herringOf: [service_variable]
    mentions: [tcp, licence]
    runs: {app: {exitCode: 3}}

- name: r-chart-renamed-a-setting  # Only the log has the answer.
  about: newrelic/helm-charts 942. The chart sets a variable under a new name, and the program still requires the old one.
  objects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: boot}, data: {start.sh: "set -u\necho \"site $WORKER_SITE_ID\"\nexec sleep 999\n"}}
  pod:
    restartPolicy: Never
    volumes: [{name: boot, configMap: {name: boot}}]
    containers:
    - {name: app, command: [sh, /boot/start.sh], env: [{name: SITE_ID, value: north}], volumeMounts: [{name: boot, mountPath: /boot}]}
  steps: [ended]
  expect:
    findings: [exited_with_error]
    causes: {exited_with_error: none}
    mentions: [WORKER_SITE_ID]
    runs: {app: {trigger: none, exitCode: 2}}

- name: last-words-outlive-the-pod
  about: The log is the only evidence, the pod is deleted, and the line holds a password.
  pod:
    restartPolicy: Never
    containers:
    - name: app
      command: [sh, -c, 'echo "FATAL: schema $((40 + 1)) of postgres://shop:tiger$((70 + 7))@db/shop is too old"; exit 1']
  steps: [ended, {sleep: 3}, delete, gone]
  expect: {findings: [exited_with_error], causes: {exited_with_error: none}, mentions: [schema 41], hides: [tiger77]}

- name: r-finished-with-a-red-sidecar
  about: k8sgpt-ai/k8sgpt 1581. Healthy. The work succeeded, and a native sidecar answers its stop signal with exit 255.
  pod:
    restartPolicy: Never
    initContainers: [{name: tunnel, restartPolicy: Always, command: [sh, -c, "trap 'exit 255' TERM; sleep 999 & wait"]}]
    containers: [{name: app, command: [sleep, "5"]}]
  steps: [ended]
  expect: {findings: [], runs: {app: {exitCode: 0}, tunnel: {trigger: pod_finished, ending: exited, exitCode: 255}}}

- name: go-starts-and-stops
  about: Healthy. Calls fail and a fault is caught as it starts, and none of that, nor its log, is kept.
  needs: {image: go}
  pod:
    containers:
    - name: app
      image: *go
      args: [-read=/etc/app.yaml, "-dial=127.0.0.1:4317", recover-nil, "listen=:8080", wait, shutdown]
      readinessProbe: {httpGet: {port: 8080, path: /ok}, periodSeconds: 2, timeoutSeconds: 10}
  steps: [ready, delete, gone]
  expect: {findings: [], absent: [crashed], runs: {app: {trigger: deletion, ending: exited, exitCode: 0}}}

- name: node-starts-and-stops
  about: Healthy. Node runs as an ordinary user with no capability, on a read-only root.
  needs: {image: node}
  pod:
    containers:
    - name: app
      image: localhost/node:lab
      command: [node, -e, "const server = http.createServer((_, reply) => reply.end()).listen(8080); process.on('SIGTERM', () => server.close())"]
      securityContext: {runAsUser: 1000, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
      startupProbe: {httpGet: {port: 8080}, periodSeconds: 2, timeoutSeconds: 20, failureThreshold: 100}
  steps: [ready, delete, gone]
  expect: {findings: [], runs: {app: {trigger: deletion, ending: exited, exitCode: 0}}}
