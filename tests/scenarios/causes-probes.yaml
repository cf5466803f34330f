# Why a probe fails. Most are each other's red herrings. README.md in this folder gives the format.
- name: r-exporter-restarts
  about: LINBIT/drbd-reactor 5. The server binds 127.0.0.1 only, so kubelet's probe of the pod's address is refused.
  pod:
    restartPolicy: Never
    containers:
    - name: app
      command: [tini, --, sh, -c, "echo ok >/tmp/index.html; exec /bin/httpd -f -h /tmp -p 127.0.0.1:9942"]
      ports: [{containerPort: 9942}]
      livenessProbe: {httpGet: {port: 9942}, initialDelaySeconds: 10, periodSeconds: 3, timeoutSeconds: 5}
  steps: [ended]
  expect:
    findings: [liveness_failed]
    causes: {liveness_failed: probe_loopback_only}
    herringOf: [probe_wrong_port, still_starting]
    blames: [127.0.0.1]
    spares: [startupProbe]
    runs: {app: {trigger: liveness}}

- name: r-login-turned-on
  about: prometheus-community/helm-charts 3688. Basic authentication now covers the probe's path, which answers 401.
  needs: {hub: true}
  pod:
    restartPolicy: Never
    containers:
    - name: app
      command: [tini, --, sh, -c, "echo ok >/tmp/index.html; echo /:demo:demo >/etc/httpd.conf; exec /bin/httpd -f -h /tmp -p 9100"]
      livenessProbe: {httpGet: {port: 9100}, initialDelaySeconds: 10, periodSeconds: 3, timeoutSeconds: 5}
  steps: [ended]
  expect:
    findings: [liveness_failed]
    causes: {liveness_failed: probe_rejected}
    herringOf: [probe_unhealthy, probe_wrong_scheme]
    blames: ["401"]
    spares: [startupProbe]
    runs: {app: {trigger: liveness}}

- name: r-chart-value-changed
  about: helm/charts 14976. A chart value moved containerPort and the probe, while the program still listens on 9980.
  annotations: &soon {podvitals/threshold.not_ready: "15"}
  pod:
    containers:
    - name: app
      command: [tini, --, sh, -c, "echo ok >/tmp/index.html; exec /bin/httpd -f -h /tmp -p 9980"]
      ports: [{name: http, containerPort: 8080}]
      readinessProbe: {httpGet: {port: http}, periodSeconds: 3, timeoutSeconds: 5}
  steps: [running, {sleep: 15}]
  expect:
    findings: [not_ready]
    causes: {not_ready: probe_wrong_port}
    blames: ["9980"]
    spares: [startupProbe]
    patch: {containers: [{name: app, readinessProbe: {httpGet: {port: 9980}}}]}
  cured: [ready]

- name: herring-port-closed
  about: The probed port has closed, and only the metrics port is left. Probing that one would hide the trouble.
  annotations: *soon
  pod:
    containers:
    - name: app
      command: [tini, -g, --, sh, -c, "/bin/httpd -f -p 9090 & /bin/httpd -f -p 8080 & until [ -e /tmp/go ]; do sleep 1; done; kill $!; sleep 999"]
      readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 1}
  steps: [ready, {exec: [touch, /tmp/go]}, {sleep: 15}]
  expect: {findings: [not_ready], herringOf: [probe_wrong_port, still_starting], patch: none}

- name: r-hardened-probe
  about: kubernetes-sigs/controller-runtime 2283. The probe's scheme is HTTPS and the health port speaks plain HTTP.
  needs: {hub: true}
  annotations: *soon
  pod:
    containers:
    - name: app
      command: [tini, --, sh, -c, "echo ok >/tmp/readyz; exec /bin/httpd -f -h /tmp -p 8088"]
      readinessProbe: {httpGet: {port: 8088, path: /readyz, scheme: HTTPS}, periodSeconds: 3, timeoutSeconds: 5}
  steps: [running, {sleep: 15}]
  expect:
    findings: [not_ready]
    causes: {not_ready: probe_wrong_scheme}
    blames: [scheme]
    patch: {containers: [{name: app, readinessProbe: {httpGet: {scheme: HTTP}}}]}
  cured: [ready]

- name: r-restarts-during-maintenance  # Silent.
  about: Apicurio/apicurio-registry-operator 215. The liveness endpoint checks the database, so the database's outage restarts the app.
  objects:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: handlers}
    data:
      live: |
        #!/bin/sh
        if /bin/nc -w 2 127.0.0.1 5432 </dev/null 2>/dev/null; then code="200 OK"; else code="503 Service Unavailable"; fi
        printf 'Status: %s\r\n\r\n' "$code"
  pod:
    restartPolicy: Never
    volumes: [{name: handlers, configMap: {name: handlers, defaultMode: 493}}]
    containers:
    - name: db
      command: [tini, -g, --, sh, -c, "/bin/httpd -f -p 5432 & until [ -e /tmp/go ]; do sleep 1; done; kill $!; sleep 999"]
    - name: app
      command: [tini, --, httpd, -f, -h, /www, -p, "8080"]
      volumeMounts: [{name: handlers, mountPath: /www/cgi-bin}]
      livenessProbe: {httpGet: {port: 8080, path: /cgi-bin/live}, initialDelaySeconds: 5, periodSeconds: 3, timeoutSeconds: 5}
  steps: [ready, {sleep: 12}, {exec: [touch, /tmp/go]}, {terminated: app}]
  expect:
    findings: [liveness_failed]
    causes: {liveness_failed: connection_refused}
    blames: ["5432"]
    spares: [startupProbe]
    runs: {app: {trigger: liveness}}

- name: server-says-unhealthy
  about: The server answers 503. That its debug port is on loopback has no part in it.
  needs: {hub: true, image: go}
  pod:
    restartPolicy: Never
    containers:
    - name: app
      image: &go localhost/go:lab
      args: ["listen=127.0.0.1:6060", "listen=:8080", wait]
      startupProbe: &listens {tcpSocket: {port: 8080}, periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 100}
      livenessProbe: {httpGet: {port: 8080, path: /unhealthy}, periodSeconds: 3, timeoutSeconds: 10}
  steps: [ended]
  expect:
    findings: [liveness_failed]
    causes: {liveness_failed: probe_unhealthy}
    herringOf: [probe_loopback_only, probe_rejected]
    blames: ["503"]

- name: probe-lacks-curl
  about: The server is well, and the image has no curl for the probe.
  annotations: *soon
  pod:
    containers:
    - name: app
      command: [tini, --, httpd, -f, -p, "8080"]
      readinessProbe: {exec: {command: [sh, -c, "curl -f http://127.0.0.1:8080/"]}, periodSeconds: 4, timeoutSeconds: 20}
  steps: [running, {sleep: 15}]
  expect: {findings: [not_ready], causes: {not_ready: probe_command_broken}}

- name: herring-probe-says-no
  about: The probe's command runs, misses a file and exits 1, which is its job.
  annotations: *soon
  pod:
    containers:
    - name: app
      command: [tini, --, sleep, "999"]
      readinessProbe: {exec: {command: [cat, /tmp/ready]}, periodSeconds: 4, timeoutSeconds: 20}
  steps: [running, {sleep: 15}]
  expect: {findings: [not_ready], herringOf: [probe_command_broken], patch: none}

- name: killed-while-loading
  about: The program is at work and has yet to listen when liveness gives up.
  needs: {image: go}
  pod:
    restartPolicy: Never
    containers:
    - name: app
      image: *go
      command: [tini, --, app, spin=60, "listen=:8080", wait]
      livenessProbe: {tcpSocket: {port: 8080}, periodSeconds: 4, failureThreshold: 4}
  steps: [ended]
  expect: {findings: [killed_while_starting], causes: {killed_while_starting: still_starting}, blames: [startupProbe]}

- name: go-handler-waits-on-a-peer
  about: The health handler asks a database that takes the request and never answers.
  needs: {image: go}
  pod:
    restartPolicy: Never
    containers:
    - {name: db, image: *go, args: ["mute=:5432", wait]}
    - name: app
      image: *go
      args: [quiet, "listen=:8080", wait]
      startupProbe: *listens
      livenessProbe: {httpGet: {port: 8080, path: /peer}, periodSeconds: 4, timeoutSeconds: 3, failureThreshold: 5}
  steps: [{terminated: app}]
  expect:
    findings: [liveness_failed]
    causes: {liveness_failed: waiting_on_peer}
    herringOf: [waiting_on_lock, cpu_busy]
    blames: ["5432"]
  allow: [probe_timeout]

- name: python-handler-waits-on-a-peer
  about: The same in Python, whose one thread is blocked in the read.
  needs: {image: gunicorn}
  pod:
    restartPolicy: Never
    containers:
    - {name: db, command: [tini, -g, --, nc, -ll, -p, "5432", -e, sleep, "999"]}
    - name: app
      image: localhost/gunicorn:lab
      command:
      - tini
      - --
      - python3
      - -c
      - |
        import socket
        server = socket.create_server(("", 8080))
        while True:
            client, _ = server.accept()
            if client.recv(4096):
                database = socket.create_connection(("127.0.0.1", 5432))
                database.send(b"SELECT 1")
                database.recv(1)
      startupProbe: *listens
      livenessProbe: {httpGet: {port: 8080}, periodSeconds: 5, timeoutSeconds: 4, failureThreshold: 4}
  steps: [{terminated: app}]
  expect: {findings: [liveness_failed], causes: {liveness_failed: waiting_on_peer}, blames: ["5432"]}
  allow: [probe_timeout, not_ready]

- name: handler-waits-on-a-lock
  about: The health handler wants a file lock that is never given back. The pool's idle connection has no part in it.
  # Samples can all fall between two probes, and then only kubelet's Events say that those timed out.
  needs: {image: go, hub: true}
  pod:
    restartPolicy: Never
    initContainers:
    - {name: db, restartPolicy: Always, image: *go, args: ["mute=:5432", wait], startupProbe: {tcpSocket: {port: 5432}, periodSeconds: 1, failureThreshold: 100}}
    containers:
    - name: app
      image: *go
      args: [quiet, "dial=127.0.0.1:5432", lock, "listen=:8080", wait]
      startupProbe: *listens
      livenessProbe: {httpGet: {port: 8080, path: /lock}, periodSeconds: 5, timeoutSeconds: 4, failureThreshold: 4}
  steps: [ended]
  expect: {findings: [liveness_failed], causes: {liveness_failed: waiting_on_lock}, herringOf: [waiting_on_peer], spares: ["5432"]}
  allow: [probe_timeout]

- name: handler-is-busy
  about: The health handler computes for longer than the probe waits, and never reaches the CPU limit.
  needs: {image: go}
  alone: true  # It needs a CPU to itself.
  pod:
    restartPolicy: Never
    containers:
    - name: app
      image: *go
      args: ["listen=:8080", wait]
      resources: {requests: {cpu: 500m}, limits: {cpu: "2"}}
      startupProbe: *listens
      livenessProbe: &busy {httpGet: {port: 8080, path: /busy}, periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 4}
  steps: [ended]
  expect: {findings: [liveness_failed], causes: {liveness_failed: cpu_busy}, herringOf: [cpu_limit, waiting_on_lock]}
  allow: [probe_timeout]

- name: handler-is-throttled
  about: The same handler under a fifth of a CPU.
  needs: {image: go}
  pod:
    restartPolicy: Never
    containers:
    - {name: app, image: *go, args: ["listen=:8080", wait], resources: {limits: {cpu: 200m}}, startupProbe: *listens, livenessProbe: *busy}
  steps: [ended]
  expect: {findings: [liveness_failed], causes: {liveness_failed: cpu_limit}, herringOf: [cpu_busy], blames: [resources.limits.cpu]}
  allow: [probe_timeout, probe_throttled, cpu_throttled, start_throttled]
