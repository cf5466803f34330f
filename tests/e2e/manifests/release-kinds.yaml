# The other kinds that the gate follows. Each crashes if its variable MODE is `broken`.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 2
  serviceName: db
  minReadySeconds: 3
  updateStrategy:
    rollingUpdate: {partition: 0}
  selector:
    matchLabels: {app: db}
  template:
    metadata:
      labels: {app: db}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: app
          image: localhost/busybox:lab
          command: [tini, --, sh, -c, 'test "$MODE" = broken && exit 7; exec httpd -f -h /etc']
          readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 2, timeoutSeconds: 10}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: logs}
spec:
  selector:
    matchLabels: {app: logs}
  template:
    metadata:
      labels: {app: logs}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: app
          image: localhost/busybox:lab
          command: [tini, --, sh, -c, 'test "$MODE" = broken && exit 7; exec httpd -f -h /etc']
          readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 2, timeoutSeconds: 10}
---
apiVersion: batch/v1
kind: Job
metadata: {name: sound}
spec:
  template:
    spec:
      automountServiceAccountToken: false
      restartPolicy: Never
      containers: [{name: app, image: "localhost/busybox:lab", command: [sleep, "1"]}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: broken}
spec:
  backoffLimit: 0
  template:
    spec:
      automountServiceAccountToken: false
      restartPolicy: Never
      containers: [{name: app, image: "localhost/busybox:lab", command: [sh, -c, "exit 7"]}]
