# Enough trouble at once to give every counter a known value and every dashboard panel some data.
apiVersion: v1
kind: List
items:
  # Three processes die in one group kill.
  - <<: &pod {apiVersion: v1, kind: Pod}
    metadata: {name: oom, labels: {first: "yes"}}
    spec:
      <<: &once {restartPolicy: Never, terminationGracePeriodSeconds: 2, automountServiceAccountToken: false}
      containers:
        - <<: &app {name: app, image: "localhost/busybox:lab"}
          command: [sh, -c, "sleep 999 & sleep 3; dd if=/dev/zero of=/dev/null bs=200M; wait"]
          resources: {limits: {memory: 48Mi}}
  # Waits until the test has turned group kills off.
  - <<: *pod
    metadata: {name: oom-child}
    spec:
      <<: *once
      containers:
        - <<: *app
          command: [tini, -g, --, sh, -c, "until grep -q 0 /sys/fs/cgroup/memory.oom.group; do sleep 1; done; dd if=/dev/zero of=/dev/null bs=200M; exec sleep 999"]
          resources: {limits: {memory: 48Mi}}
  - <<: *pod
    metadata: {name: deaf}
    spec:
      <<: *once
      containers: [{<<: *app, command: [sleep, "999"]}]
  - <<: *pod
    metadata: {name: probed}
    spec:
      <<: *once
      terminationGracePeriodSeconds: 60
      containers:
        - <<: *app
          command: [sh, -c, "trap 'exit 0' TERM; touch /tmp/up; sleep 999 & wait"]
          startupProbe: {exec: {command: [test, -e, /tmp/up]}, periodSeconds: 3, timeoutSeconds: 60, failureThreshold: 60}
          livenessProbe: {exec: {command: ["false"]}, periodSeconds: 3, timeoutSeconds: 60, failureThreshold: 3}
  - <<: *pod
    metadata: {name: looping}
    spec:
      <<: *once
      restartPolicy: Always
      containers: [{<<: *app, command: [sh, -c, "exit 3"]}]
  - <<: *pod
    metadata: {name: busy}
    spec:
      <<: *once
      containers:
        - <<: *app
          command: [tini, --, sh, -c, "while :; do :; done"]
          resources: {limits: {cpu: 150m}}
  - <<: *pod
    metadata: {name: no-image}
    spec:
      <<: *once
      containers: [{name: app, image: "localhost/missing:lab", imagePullPolicy: Never}]
  - <<: *pod
    metadata: {name: no-node}
    spec:
      <<: *once
      nodeSelector: {disk: tape}
      containers: [*app]
