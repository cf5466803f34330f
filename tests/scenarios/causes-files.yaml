# Programs that die of a file, and red herrings. README.md in this folder gives the format.
# Those named r-… restate a kind of fault from the public report in `about`. A silent one logs nothing.
- name: node-lacks-its-settings
  about: Node looks for many files that are not there, and dies of one of them. A ConfigMap has the file under another name.
  needs: {image: node}
  objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {settings.json: "{}"}}]
  pod:
    restartPolicy: Never
    volumes: [{name: settings, configMap: {name: settings}}]
    containers:
    - name: app
      image: localhost/node:lab
      command: [node, -e, "fs.readFileSync('/etc/shop/config.json')"]
      volumeMounts: [{name: settings, mountPath: /etc/shop}]
  steps: [ended]
  expect:
    findings: [exited_with_error]
    causes: {exited_with_error: missing_file}
    herringOf: [hidden_by_mount]
    blames: [/etc/shop/config.json]

- name: r-entry-point-vanished
  about: kubernetes/kubernetes 44815. A ConfigMap is mounted over the directory that holds the command, and hides it.
  objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: site-settings}, data: {site.conf: "mode=fast\n"}}]
  pod:
    restartPolicy: Never
    volumes: [{name: site-settings, configMap: {name: site-settings}}]
    containers: [{name: app, command: [/bin/httpd, -f], volumeMounts: [{name: site-settings, mountPath: /bin}]}]
  steps: [ended]
  expect: {findings: [start_failed], causes: {start_failed: hidden_by_mount}, blames: [site-settings], runs: {app: {ending: start_failed}}}

- name: token-not-mounted
  about: A Go client of the API server wants the token that the pod does not mount.
  needs: {image: go}
  pod:
    restartPolicy: Never
    automountServiceAccountToken: false
    containers: [{name: app, image: &go "localhost/go:lab", args: [read=/var/run/secrets/kubernetes.io/serviceaccount/token]}]
  steps: [ended]
  expect:
    findings: [exited_with_error]
    causes: {exited_with_error: token_not_mounted}
    blames: [automountServiceAccountToken]
    patch: {automountServiceAccountToken: true}
  cured: [ended]

- name: r-fresh-disk  # The init container stands in for a new disk, since an emptyDir is open to everyone.
  about: kubevirt/project-infra 836. The volume belongs to root and the pod has no fsGroup, so user 1000 cannot write to it.
  pod:
    restartPolicy: Never
    volumes: [{name: store, emptyDir: {}}]
    initContainers: [{name: format, command: [chmod, "755", /mnt], volumeMounts: [{name: store, mountPath: /mnt}]}]
    containers:
    - name: app
      command: [sh, -ec, "/bin/mkdir /var/lib/search/index; exec sleep 999"]
      securityContext: {runAsUser: 1000, runAsGroup: 1000}
      volumeMounts: [{name: store, mountPath: /var/lib/search}]
  steps: [ended]
  expect:
    findings: [exited_with_error]
    causes: {exited_with_error: permission_denied}
    blames: [/var/lib/search, fsGroup]
    runs: {app: {trigger: none, exitCode: 1}}

- name: secret-only-for-root  # Silent.
  about: The Secret's files have mode 0400 and belong to root, and the program runs as user 1000.
  needs: {image: go}
  objects: [{apiVersion: v1, kind: Secret, metadata: {name: tls}, stringData: {tls.crt: example}}]
  pod:
    restartPolicy: Never
    securityContext: {runAsUser: 1000, runAsGroup: 1000}
    volumes: [{name: tls, secret: {secretName: tls, defaultMode: 256}}]
    containers: [{name: app, image: *go, args: [quiet, read=/etc/tls/tls.crt], volumeMounts: [{name: tls, mountPath: /etc/tls}]}]
  steps: [ended]
  expect:
    findings: [exited_with_error]
    causes: {exited_with_error: permission_denied}
    blames: [tls.crt, fsGroup]
    patch: {securityContext: {fsGroup: 1000}}
  cured: [ended]

- name: jvm-on-a-read-only-root
  about: The JVM catches its routine SIGSEGVs, and then dies of an exception, since it cannot write to /tmp.
  needs: {image: java}
  pod:
    restartPolicy: Never
    containers:
    - name: app
      image: localhost/java:lab
      command: [java, -Xint, Server]
      securityContext: {readOnlyRootFilesystem: true}
      startupProbe: {exec: {command: [test, -e, /tmp/up]}, periodSeconds: 4, timeoutSeconds: 30, failureThreshold: 60}
  steps: [ended]
  expect:
    findings: [exited_with_error]
    causes: {exited_with_error: read_only_filesystem}
    herringOf: [caught_fault]
    blames: [/tmp, emptyDir]
    patch: {containers: [{name: app, volumeMounts: [{name: app-tmp, mountPath: /tmp}]}], volumes: [{name: app-tmp, emptyDir: {}}]}
  allow: [not_ready]
  cured: [ready]

- name: writes-beside-its-settings  # Silent.
  about: The program writes to /etc under a read-only root. An emptyDir there would hide the image's own files.
  needs: {image: go}
  pod:
    restartPolicy: Never
    containers: [{name: app, image: *go, args: [quiet, write=/etc/app.state], securityContext: {readOnlyRootFilesystem: true}}]
  steps: [ended]
  expect:
    findings: [exited_with_error]
    causes: {exited_with_error: read_only_filesystem}
    blames: [/etc/app.state, readOnlyRootFilesystem]
    patch: {containers: [{name: app, securityContext: {readOnlyRootFilesystem: false}}]}
  cured: [ended]

- name: mounted-read-only
  about: The root is read-only too, but it is the mount that refuses the write.
  pod:
    restartPolicy: Never
    volumes: [{name: data, emptyDir: {}}]
    containers:
    - name: app
      command: [sh, -ec, "/bin/mkdir /data/index"]
      securityContext: {readOnlyRootFilesystem: true}
      volumeMounts: [{name: data, mountPath: /data, readOnly: true}]
  steps: [ended]
  expect:
    findings: [exited_with_error]
    causes: {exited_with_error: read_only_filesystem}
    blames: [/data, readOnly]
    spares: [readOnlyRootFilesystem]
    patch: {containers: [{name: app, volumeMounts: [{mountPath: /data, readOnly: false}]}]}
  cured: [ended]

- name: r-store-will-not-open  # Silent. A small tmpfs with no memory limit stands in for the claim.
  about: apecloud/kubeblocks 2003. The data volume is full, so the program cannot write its lock file.
  pod:
    restartPolicy: Never
    volumes: [{name: tsdb, emptyDir: {medium: Memory, sizeLimit: 4Mi}}]
    initContainers:
    - {name: history, command: [dd, if=/dev/zero, of=/mnt/blocks, bs=1M, count=4], volumeMounts: [{name: tsdb, mountPath: /mnt}]}
    containers:
    - name: app
      command: [sh, -ec, "exec 2>/dev/null; /bin/dd if=/dev/zero of=/data/lock bs=4k count=1; exec sleep 999"]
      volumeMounts: [{name: tsdb, mountPath: /data}]
  steps: [ended]
  expect:
    findings: [exited_with_error]
    causes: {exited_with_error: no_space}
    blames: [/data, space]
    runs: {app: {trigger: none, exitCode: 1}}
    patch: {volumes: [{name: tsdb, emptyDir: {medium: Memory, sizeLimit: 8Mi}}]}
  cured: [ready]

- name: herring-optional-file
  about: An optional file is missing. The program works on, and exits later for a reason of its own.
  pod:
    restartPolicy: Never
    containers: [{name: app, command: [sh, -c, "exec 2>/dev/null; cat /etc/app/override.conf; sleep 8; cat /etc/hostname; exit 3"]}]
  steps: [ended]
  expect: {findings: [exited_with_error], causes: {exited_with_error: none}, herringOf: [missing_file], spares: [override.conf]}

- name: herring-falls-back
  about: The read-only root refuses a cache file, and the program writes it to its volume instead.
  pod:
    restartPolicy: Never
    volumes: [{name: scratch, emptyDir: {}}]
    containers:
    - name: app
      command: [sh, -c, "exec 2>/dev/null; touch /etc/cache || touch /scratch/cache; sleep 8; exit 3"]
      securityContext: {readOnlyRootFilesystem: true}
      volumeMounts: [{name: scratch, mountPath: /scratch}]
  steps: [ended]
  expect:
    findings: [exited_with_error]
    causes: {exited_with_error: none}
    herringOf: [read_only_filesystem]
    spares: [readOnlyRootFilesystem]

- name: herring-python-cache
  about: Python cannot write __pycache__ under a read-only root, which does no harm. It dies at once of an unset variable.
  needs: {image: gunicorn}
  objects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: code}, data: {settings.py: "import os\nURL = os.environ['DATABASE_URL']\n"}}
  pod:
    restartPolicy: Never
    volumes: [{name: code, configMap: {name: code}}]
    containers:
    - name: app
      image: localhost/gunicorn:lab
      workingDir: /app
      command: [python3, -c, "import settings"]
      securityContext: {readOnlyRootFilesystem: true}
      volumeMounts: [{name: code, mountPath: /app/settings.py, subPath: settings.py}]
  steps: [ended]
  expect:
    findings: [exited_with_error]
    causes: {exited_with_error: none}
    herringOf: [read_only_filesystem, missing_file]
    mentions: [DATABASE_URL]
    spares: [__pycache__, readOnlyRootFilesystem]
    patch: none

- name: herring-files-it-can-do-without
  about: Each program is refused a file, gets on with its work, and then exits for a reason of its own.
  needs: {image: go}
  pod:
    restartPolicy: Never
    volumes: [{name: cache, emptyDir: {medium: Memory, sizeLimit: 1Mi}}]
    containers:
    - {name: token, image: *go, args: [-read=/var/run/secrets/kubernetes.io/serviceaccount/token, work, exit=3]}
    - name: denied
      image: *go
      args: [quiet, -write=/tmp/app.pid, work, exit=3]
      securityContext: {runAsUser: 1000}
    - name: full
      command: [sh, -c, "/bin/dd if=/dev/zero of=/cache/blob bs=1M count=2; rm /cache/blob; echo small >/cache/blob; exit 3"]
      volumeMounts: [{name: cache, mountPath: /cache}]
  steps: [ended]
  expect:
    findings: [exited_with_error]
    causes: {token/exited_with_error: none, denied/exited_with_error: none, full/exited_with_error: none}
    herringOf: [token_not_mounted, permission_denied, no_space]
    patch: none
