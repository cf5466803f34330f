# What a pod waits for before it runs. README.md in this folder gives the format.
- name: unschedulable
  about: No node has the memory, so no agent ever sees the pod.
  needs: {hub: true}
  pod: {containers: [{name: app, command: [sleep, "999"], resources: {requests: {memory: 900Gi}}}]}
  steps: [{sleep: 10}]
  expect: {findings: [unschedulable], causes: {unschedulable: no_room}, waiting: scheduling, blames: [900Gi, memory, node1]}

- name: image-missing
  about: The image cannot be pulled.
  pod: {containers: [{name: app, image: "localhost:1/missing:v1"}]}
  steps: [{waiting: ImagePullBackOff}]
  expect: {findings: [image_pull_failed], causes: {image_pull_failed: registry_unreachable}, herringOf: [image_not_found], waiting: image_pull, mentions: ["missing:v1"]}

- name: volume-missing
  about: A volume's ConfigMap does not exist. The status says only ContainerCreating.
  needs: {hub: true}
  pod:
    volumes: [{name: settings, configMap: {name: absent-settings}}]
    containers: [{name: app, command: [sleep, "999"], volumeMounts: [{name: settings, mountPath: /etc/app}]}]
  steps: [{sleep: 20}]
  expect: {findings: [volume_blocked], causes: {volume_blocked: config_not_found}, herringOf: [key_not_found], waiting: sandbox, mentions: [absent-settings]}

- name: secret-missing
  about: An environment variable's Secret does not exist.
  pod:
    containers: [{name: app, command: [sleep, "999"], env: [{name: TOKEN, valueFrom: {secretKeyRef: {name: absent-token, key: token}}}]}]
  steps: [{waiting: CreateContainerConfigError}]
  expect: {findings: [config_missing], causes: {config_missing: config_not_found}, mentions: [absent-token]}

- name: init-waits
  about: The second init container waits for something that never comes.
  pod:
    initContainers:
    - {name: setup, command: ["true"]}
    - {name: wait-for-db, command: [tini, --, sh, -c, "until nc 127.0.0.1 5432 </dev/null; do sleep 2; done"]}
    containers: [{name: app, command: [sleep, "999"]}]
  steps: [{sleep: 55}]
  expect: {findings: [init_blocked], waiting: init, mentions: [wait-for-db]}

- name: poststart-hangs
  about: The app runs and postStart never returns. The status says ContainerCreating and no Event says why.
  pod:
    containers: [{name: app, command: [tini, --, sleep, "999"], lifecycle: {postStart: {exec: {command: [sleep, "75"]}}}}]
  steps: [{sleep: 50}]
  expect: {findings: [poststart_blocked], waiting: post_start}

- name: poststart-fails
  about: postStart exits 1, so kubelet stops the container.
  pod:
    restartPolicy: Never
    containers: [{name: app, command: [tini, --, sleep, "999"], lifecycle: {postStart: {exec: {command: [sh, -c, "sleep 1; exit 1"]}}}}]
  steps: [ended]
  expect: {findings: [poststart_failed], runs: {app: {trigger: post_start}}}

- name: poststart-http-refused
  about: postStart calls a port on which nothing listens. The hook runs inside kubelet, so the kernel sees no exec.
  pod:
    restartPolicy: Never
    containers: [{name: app, command: [tini, --, sleep, "999"], lifecycle: {postStart: {httpGet: {port: 8080, path: /warm}}}}]
  steps: [ended]
  expect: {findings: [poststart_failed], runs: {app: {trigger: post_start}}}

- name: poststart-returns
  about: Healthy. postStart takes a few seconds and succeeds.
  pod:
    containers: [{name: app, command: [tini, --, sleep, "999"], lifecycle: {postStart: {exec: {command: [sleep, "3"]}}}}]
  steps: [ready]
  expect: {findings: [], absent: [poststart_blocked, poststart_failed], stages: {post_start: [2.9, 25]}}

- name: sandbox-fails
  about: The runtime cannot apply a sysctl. The status says only ContainerCreating.
  needs: {hub: true}
  pod:
    securityContext: {sysctls: [{name: net.ipv4.ip_local_port_range, value: "9 1"}]}
    containers: [{name: app, command: [sleep, "999"]}]
  steps: [{sleep: 10}]
  expect: {findings: [sandbox_failed], absent: [volume_blocked], waiting: sandbox, mentions: [ip_local_port_range]}

- name: all-in-place
  about: Healthy. The sysctl is valid, the ConfigMap is there, and the missing Secret is optional.
  objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {mode: fast}}]
  pod:
    securityContext: {sysctls: [{name: net.ipv4.ip_local_port_range, value: "20000 30000"}]}
    volumes: [{name: settings, configMap: {name: settings}}]
    containers:
    - name: app
      command: [tini, --, sleep, "999"]
      env: [{name: TOKEN, valueFrom: {secretKeyRef: {name: absent-token, key: token, optional: true}}}]
      volumeMounts: [{name: settings, mountPath: /etc/app}]
  steps: [ready]
  expect: {findings: [], absent: [sandbox_failed, volume_blocked, config_missing, image_pull_failed]}

- name: init-fails
  about: A migration keeps failing, so the app never starts.
  pod:
    initContainers: [{name: migrate, command: [sh, -c, "exit 2"]}]
    containers: [{name: app, command: [sleep, "999"]}]
  steps: [{restarts: 2}]
  expect:
    findings: [exited_with_error, crash_loop]
    mentions: [migrate]
    runs: {migrate: {trigger: none, ending: exited, exitCode: 2}}
  allow: [init_blocked]

- name: model-loads-slowly
  about: Healthy. A long first start, well inside its startup probe's budget of half an hour.
  pod:
    containers:
    - name: app
      command: [tini, --, sh, -c, "sleep 1200; exec httpd -f"]
      startupProbe: {tcpSocket: {port: 80}, periodSeconds: 10, failureThreshold: 180}
      livenessProbe: {tcpSocket: {port: 80}}
  steps: [running, {sleep: 35}]
  expect: {findings: [], info: [not_ready], absent: [startup_failed, killed_while_starting], waiting: starting}

- name: limit-in-thousandths
  about: The memory limit is 128m, an eighth of a byte, where 128Mi was meant.
  needs: {hub: true}
  pod: {containers: [{name: app, command: [sleep, "999"], resources: {limits: {memory: 128m}}}]}
  steps: [{sleep: 25}]
  expect: {findings: [sandbox_failed], mentions: [128Mi]}
