apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
      - {name: migrate, image: "localhost/busybox:lab", command: [sleep, "3"]}
      - {name: sql-proxy, image: "localhost/busybox:lab", command: [tini, --, httpd, -f, -p, "127.0.0.1:5432"]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: shards}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
      - {name: quick, image: "localhost/busybox:lab", command: [sleep, "1"]}
      - {name: slow, image: "localhost/busybox:lab", command: [tini, --, sleep, "999"]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: import}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
      - {name: app, image: "localhost/busybox:lab", command: [sh, -c, "exit 3"]}
