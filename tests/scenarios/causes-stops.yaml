# What a program did when its grace period ran out. They are each other's red herrings.
# README.md in this folder gives the format.
- name: stop-still-drains
  about: The program has 11 s of work to do after SIGTERM, and 8 s of grace.
  needs: {image: go}
  pod:
    terminationGracePeriodSeconds: 8
    containers:
    - name: app
      image: &go localhost/go:lab
      args: ["listen=:8080", wait, shutdown, spin=11]
      startupProbe: &listens {tcpSocket: {port: 8080}, periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 100}
  steps: [ready, delete, gone]
  expect:
    findings: [stop_too_slow]
    causes: {stop_too_slow: still_draining}
    herringOf: [idle_in_stop]
    blames: [terminationGracePeriodSeconds]
    patch: {terminationGracePeriodSeconds: 16}
  cured: [ready, delete, gone]

- name: stop-does-nothing
  about: The program closes its port at SIGTERM, and then waits for something that never comes. More grace would not help.
  needs: {image: go}
  pod:
    terminationGracePeriodSeconds: 8
    containers: [{name: app, image: *go, args: ["listen=:8080", wait, shutdown, wait], startupProbe: *listens}]
  steps: [ready, delete, gone]
  expect:
    findings: [stop_too_slow]
    causes: {stop_too_slow: idle_in_stop}
    herringOf: [still_draining, waiting_on_lock]
    patch: none

- name: stop-held-by-a-request
  about: Go's Shutdown waits for a request whose handler never returns.
  needs: {image: go}
  labels: &server {app: server}
  objects: &client
  - {apiVersion: v1, kind: Service, metadata: {name: server}, spec: {selector: *server, ports: [{port: 8080}]}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: client}
    spec:
      containers:
      - name: client
        command:
        - tini
        - -g
        - --
        - sh
        - -c
        - |
          ask='printf "GET /hang HTTP/1.1\r\nHost: server\r\n\r\n"; touch /tmp/asked; exec sleep 999'
          until /bin/nc -w 2 "${SERVER_SERVICE_HOST:?}" 8080 -e /bin/sh -c "$ask"; do sleep 1; done
        readinessProbe: {exec: {command: [test, -e, /tmp/asked]}, periodSeconds: 3, timeoutSeconds: 20}
  pod:
    terminationGracePeriodSeconds: 8
    containers: [{name: app, image: *go, args: ["listen=:8080", wait, shutdown], startupProbe: *listens}]
  steps: &stop-with-a-client [ready, {kubectl: [wait, pod/client, --for=condition=Ready, --timeout=200s]}, delete, gone]
  expect:
    findings: [stop_too_slow]
    causes: {stop_too_slow: open_request}
    herringOf: [idle_connection, still_draining]
    patch: none

- name: stop-held-by-an-idle-client
  about: Node has answered the same client, and its close() waits for the client to hang up.
  needs: {image: node}
  labels: *server
  objects: *client
  pod:
    terminationGracePeriodSeconds: 8
    containers:
    - name: app
      image: localhost/node:lab
      command:
      - node
      - -e
      - |
        const server = net.createServer((client) => client.on('data', () => client.write('ok\n')).on('error', () => {}));
        process.on('SIGTERM', () => server.close());
        server.listen(8080);
      startupProbe: *listens
  steps: *stop-with-a-client
  expect:
    findings: [stop_too_slow]
    causes: {stop_too_slow: idle_connection}
    herringOf: [open_request, still_draining]
    patch: none
  allow: [not_ready]
