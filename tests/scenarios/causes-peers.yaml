# Clients that die of, or wait for, what is behind a Service. README.md in this folder gives the format.
- name: r-backend-refuses  # Silent.
  about: ArroyoSystems/arroyo 682. The Service's targetPort stayed at 9190 when the backend moved to 9290, so its clients are refused.
  needs: {hub: true}
  objects:
  - {apiVersion: v1, kind: Service, metadata: {name: planner}, spec: {selector: {app: planner}, ports: [{port: 9190, targetPort: 9190}]}}
  - &planner
    apiVersion: v1
    kind: Pod
    metadata: {name: planner, labels: {app: planner}}
    spec: {containers: [{name: app, image: "localhost/busybox:lab", command: [tini, --, httpd, -f, -p, "9290"], ports: [{containerPort: 9290}]}]}
  pod:
    restartPolicy: Never
    containers:
    - name: app
      command:
      - sh
      - -ec
      - exec 2>/dev/null; until [ -e /tmp/go ]; do sleep 1; done; sleep 5; /bin/nc -w 5 "${PLANNER_SERVICE_HOST:?}" 9190 </dev/null; exec sleep 999
  steps: [running, {kubectl: [wait, pod/planner, --for=condition=Ready, --timeout=120s]}, {exec: [touch, /tmp/go]}, ended]
  expect:
    findings: [exited_with_error]
    causes: {exited_with_error: port_not_served}
    herringOf: [backend_down, service_port_missing, service_selects_nothing]
    blames: [planner, targetPort, "9290"]
    runs: {app: {trigger: none, exitCode: 1}}

- name: r-stuck-in-init  # Silent.
  about: FudanSELab/train-ticket 252. The Service's selector asks for role=leader and every pod is a follower, so it has no endpoints.
  needs: {hub: true}
  objects:
  - {apiVersion: v1, kind: Service, metadata: {name: orders}, spec: {selector: {app: orders, role: leader}, ports: [{port: 3306}]}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: db-0, labels: {app: orders, role: follower}}
    spec: {containers: [{name: db, image: "localhost/busybox:lab", command: [tini, --, httpd, -f, -p, "3306"]}]}
  pod:
    initContainers:
    - name: prepare
      command: [tini, --, sh, -c, 'until /bin/nc -w 2 "${ORDERS_SERVICE_HOST:?}" 3306 </dev/null 2>/dev/null; do sleep 3; done']
    containers: [{name: app, command: [tini, --, sleep, "999"]}]
  steps: [{sleep: 55}]
  expect:
    findings: [init_blocked]
    causes: {init_blocked: service_selects_nothing}
    herringOf: [backend_down, backend_scaled_to_zero]
    blames: [orders, selector, follower]

- name: backend-is-oom-killed  # Silent.
  about: The Service's one pod outgrows its memory limit at every start, so it is never ready.
  needs: {hub: true}
  objects:
  - {apiVersion: v1, kind: Service, metadata: {name: db}, spec: {selector: {app: db}, ports: [{port: 5432}]}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: postgres, labels: {app: db}}
    spec:
      containers:
      - name: db
        image: localhost/busybox:lab
        command: [dd, if=/dev/zero, of=/dev/null, bs=128M, count=1]
        resources: {limits: {memory: 32Mi}}
        readinessProbe: {tcpSocket: {port: 5432}}
  before: [{kubectl: [wait, pod/postgres, "--for=jsonpath={.status.containerStatuses[0].lastState.terminated.exitCode}=137", --timeout=180s]}]
  pod:
    restartPolicy: Never
    containers:
    - {name: app, command: [sh, -c, 'exec /bin/nc -w 5 "${DB_SERVICE_HOST:?}" 5432 </dev/null 2>/dev/null']}
  steps: [ended]
  expect:
    findings: [exited_with_error]
    causes: {exited_with_error: backend_down}
    herringOf: [port_not_served, service_selects_nothing]
    blames: [db, postgres, OOM-killed]

- name: services-out-of-reach  # Silent.
  about: One name is misspelt, one Service lacks the port, and the Deployment of one has no replicas.
  needs: {hub: true, image: go}
  objects:
  - {apiVersion: v1, kind: Service, metadata: {name: orders}, spec: {selector: {app: orders}, ports: [{port: 3306}]}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: mysql}
    spec:
      replicas: 0
      selector: {matchLabels: {app: orders}}
      template: {metadata: {labels: {app: orders}}, spec: {containers: [{name: db, image: "localhost/busybox:lab"}]}}
  before: [{sleep: 3}]
  pod:
    restartPolicy: Never
    containers:
    # The lab's DNS has no upstream, and refuses a name outside the cluster's domain.
    - name: misspelt
      image: localhost/go:lab
      env: [{name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}]
      args: [quiet, "dial=ordres.$(NAMESPACE).svc.cluster.local:3306"]
    - {name: portless, command: [sh, -c, 'exec /bin/nc -w 5 "${ORDERS_SERVICE_HOST:?}" 5432 </dev/null 2>/dev/null']}
    - {name: idle, command: [sh, -c, 'exec /bin/nc -w 5 "${ORDERS_SERVICE_HOST:?}" 3306 </dev/null 2>/dev/null']}
  steps: [ended]
  expect:
    findings: [exited_with_error]
    causes:
      misspelt/exited_with_error: service_missing
      portless/exited_with_error: service_port_missing
      idle/exited_with_error: backend_scaled_to_zero
    herringOf: [service_selects_nothing]
    blames: [ordres, orders, "3306", mysql]

- name: herring-service-comes-up  # Silent.
  about: The client retries until its Service answers, and then exits for a reason of its own.
  objects:
  - {apiVersion: v1, kind: Service, metadata: {name: planner}, spec: {selector: {app: planner}, ports: [{port: 9190, targetPort: 9290}]}}
  before: [{sleep: 3}]
  pod:
    restartPolicy: Never
    containers:
    - {name: app, command: [sh, -c, 'exec 2>/dev/null; until /bin/nc -w 2 "${PLANNER_SERVICE_HOST:?}" 9190 </dev/null; do sleep 1; done; exit 3']}
  steps: [running, {create: *planner}, ended]
  expect:
    findings: [exited_with_error]
    causes: {exited_with_error: none}
    herringOf: [service_missing, service_selects_nothing, port_not_served]
    spares: [planner, targetPort]
    runs: {app: {exitCode: 3}}
