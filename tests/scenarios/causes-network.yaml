# Programs that die of a peer, a name or a port, and red herrings. README.md in this folder gives the format.
- name: python-is-refused
  about: Python's connect returns only EINPROGRESS, and more opens fail while it prints the traceback.
  needs: {image: gunicorn}
  pod:
    restartPolicy: Never
    containers:
    - {name: app, image: "localhost/gunicorn:lab", command: [python3, -c, "import socket; socket.create_connection(('127.0.0.1', 5432), timeout=30)"]}
  steps: [ended]
  expect: {findings: [exited_with_error], causes: {exited_with_error: connection_refused}, blames: ["5432"], patch: none}

- name: peers-out-of-reach  # Silent.
  about: One peer's backlog is full, one has an address with no route, and one has a name that does not exist.
  needs: {image: go}
  pod:
    restartPolicy: Never
    initContainers:
    - &clogged
      name: db
      restartPolicy: Always
      image: &go localhost/go:lab
      args: [clog=5432, "listen=:6379", wait]
      startupProbe: {tcpSocket: {port: 6379}, periodSeconds: 1, failureThreshold: 100}
    containers:
    - {name: unanswered, image: *go, args: [quiet, "dial=127.0.0.1:5432"]}
    - {name: unrouted, image: *go, args: [quiet, "dial=[2001:db8::5]:3306"]}
    - {name: unnamed, image: *go, args: [quiet, "dial=orders.shop.svc.cluster.local:80"]}
  steps: [ended]
  expect:
    findings: [exited_with_error]
    causes:
      unanswered/exited_with_error: connection_timed_out
      unrouted/exited_with_error: peer_unreachable
      unnamed/exited_with_error: name_not_found
    herringOf: [connection_refused, dns_unanswered]
    blames: ["5432", "3306", orders.shop.svc.cluster.local]

- name: herring-second-peer-answers
  about: Each program's first peer is out of reach, and its second answers. It works, and exits for a reason of its own.
  needs: {image: go}
  pod:
    restartPolicy: Never
    initContainers: [*clogged]
    containers:
    - {name: unanswered, image: *go, args: ["-dial=127.0.0.1:5432", "dial=127.0.0.1:6379", work, exit=3]}
    - {name: unrouted, image: *go, args: [quiet, "-dial=[2001:db8::5]:6379", "dial=127.0.0.1:6379", exit=3]}
    - {name: unnamed, image: *go, args: [quiet, -resolve=tracing.shop.svc.cluster.local, "dial=127.0.0.1:6379", work, exit=3]}
    - {name: searched, image: *go, args: [quiet, resolve=kubernetes.default, exit=3]}
  steps: [ended]
  expect:
    findings: [exited_with_error]
    causes: {exited_with_error: none}
    herringOf: [connection_timed_out, peer_unreachable, name_not_found]
    runs: {unanswered: {exitCode: 3}, unrouted: {exitCode: 3}, unnamed: {exitCode: 3}, searched: {exitCode: 3}}

- name: herring-retry-succeeds
  about: The cache refuses at first and then answers. The exit that follows at once has another reason.
  pod:
    restartPolicy: Never
    containers:
    - {name: app, command: [sh, -c, "exec 2>/dev/null; until /bin/nc -w 2 127.0.0.1 6379 </dev/null; do sleep 1; done; exit 3"]}
    - {name: cache, command: [sh, -c, "sleep 6; timeout 15 httpd -f -p 6379; exit 0"]}
  steps: [{terminated: app}]
  expect: {findings: [exited_with_error], causes: {exited_with_error: none}, herringOf: [connection_refused], spares: ["6379"]}

- name: herring-node-retries
  about: Node is refused until its own cache is up, and then throws for a reason of its own.
  needs: {image: node}
  pod:
    restartPolicy: Never
    containers:
    - name: app
      image: localhost/node:lab
      command:
      - node
      - -e
      - |
        const connect = () => net.connect(6379, '127.0.0.1')
          .on('error', (error) => { console.log(error.message); cache.listening || cache.listen(6379); setTimeout(connect, 500); })
          .on('connect', () => { throw new Error('the schema is too old'); });
        const cache = net.createServer();
        connect();
  steps: [ended]
  expect:
    findings: [exited_with_error]
    causes: {exited_with_error: none}
    herringOf: [connection_refused]
    mentions: [schema]
    spares: ["6379"]

- name: dns-of-the-node
  about: With dnsPolicy Default the pod asks the node's resolver, and this node has none.
  needs: {image: go}
  pod:
    restartPolicy: Never
    dnsPolicy: Default
    containers: [{name: app, image: *go, args: [resolve=kubernetes.default.svc.cluster.local]}]
  steps: [ended]
  expect:
    findings: [exited_with_error]
    causes: {exited_with_error: dns_unanswered}
    blames: [dnsPolicy]
    patch: {dnsPolicy: ClusterFirst}
  cured: [ended]

- name: r-unprivileged-web  # Silent.
  about: apache/devlake 2290. Under containerd a user other than root may not bind port 80.
  pod:
    restartPolicy: Never
    securityContext: {runAsUser: 101, runAsGroup: 101}
    containers: [{name: app, command: [sh, -c, "exec /bin/httpd -f -p 80 2>/dev/null"], ports: [{containerPort: 80}]}]
  steps: [ended]
  expect:
    findings: [exited_with_error]
    causes: {exited_with_error: privileged_port}
    blames: ["80", NET_BIND_SERVICE]
    runs: {app: {trigger: none, exitCode: 1}}

- name: nginx-without-root
  about: nginx has been given directories that its user can write to, and still binds port 80.
  needs: {image: nginx}
  pod:
    restartPolicy: Never
    securityContext: {runAsUser: 101, runAsGroup: 101}
    volumes: [{name: tmp, emptyDir: {}}, {name: state, emptyDir: {}}]
    containers:
    - name: app
      image: localhost/nginx:lab
      volumeMounts: [{name: tmp, mountPath: /tmp}, {name: state, mountPath: /var/lib/nginx}]
      readinessProbe: {httpGet: {port: 80}, periodSeconds: 2, timeoutSeconds: 10}
  steps: [ended]
  expect:
    findings: [exited_with_error]
    causes: {exited_with_error: privileged_port}
    herringOf: [permission_denied]
    blames: ["80"]
    patch: {securityContext: {sysctls: [{name: net.ipv4.ip_unprivileged_port_start, value: "0"}]}}
  cured: [ready]

- name: cannot-bind  # Silent.
  about: One program binds an address from its old machine, and one wants the port of its sidecar.
  needs: {image: go}
  pod:
    restartPolicy: Never
    initContainers:
    - &exporter
      name: exporter
      restartPolicy: Always
      image: *go
      args: ["listen=:9090", wait]
      startupProbe: {tcpSocket: {port: 9090}, periodSeconds: 1, failureThreshold: 100}
    containers:
    - {name: moved, image: *go, args: [quiet, "listen=192.0.2.10:8080"]}
    - {name: second, image: *go, args: [quiet, "listen=:9090"]}
  steps: [ended]
  expect:
    findings: [exited_with_error]
    causes: {moved/exited_with_error: address_not_available, second/exited_with_error: port_in_use}
    blames: [192.0.2.10, "9090", exporter]

- name: herring-binds-another-port  # Silent.
  about: Each program cannot bind its first choice and binds its second. The exit that follows has another reason.
  needs: {image: go}
  pod:
    restartPolicy: Never
    initContainers: [*exporter]
    containers:
    - {name: moved, image: *go, args: [quiet, "-listen=192.0.2.10:8080", "listen=:8080", exit=3]}
    - {name: second, image: *go, args: [quiet, "-listen=:9090", "listen=:9091", work, exit=3]}
    - {name: low, image: *go, args: [quiet, "-listen=:80", "listen=:8081", work, exit=3], securityContext: {runAsUser: 101}}
  steps: [ended]
  expect:
    findings: [exited_with_error]
    causes: {exited_with_error: none}
    herringOf: [address_not_available, port_in_use, privileged_port]
    runs: {moved: {exitCode: 3}, second: {exitCode: 3}, low: {exitCode: 3}}
    patch: none

- name: init-is-refused  # Silent.
  about: An init container waits for a database that refuses it.
  annotations: {podvitals/threshold.init_blocked: "10"}
  pod:
    initContainers:
    - {name: prepare, command: [tini, --, sh, -c, "until /bin/nc -w 2 127.0.0.1 3306 </dev/null 2>/dev/null; do sleep 2; done"]}
    containers: [{name: app, command: [tini, --, sleep, "999"]}]
  steps: [{sleep: 20}]
  expect: {findings: [init_blocked], causes: {init_blocked: connection_refused}, blames: ["3306"]}
