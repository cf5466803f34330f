# Three workloads whose settings do not fit them.
# It takes 25 s to start, and liveness allows 6.
apiVersion: apps/v1
kind: Deployment
metadata: {name: slow-starter}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: slow-starter}
  template:
    metadata:
      labels: {app: slow-starter}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: app
          image: localhost/busybox:lab
          command: [tini, --, sh, -c, "sleep 25; exec httpd -f"]
          readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 2, timeoutSeconds: 5}
          livenessProbe: {tcpSocket: {port: 80}, periodSeconds: 2, timeoutSeconds: 5}
---
# It has 15 s of work to do as it drains, and is given 5.
apiVersion: apps/v1
kind: Deployment
metadata: {name: slow-drainer}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: slow-drainer}
  template:
    metadata:
      labels: {app: slow-drainer}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 5
      containers:
        - name: app
          image: localhost/busybox:lab
          command: [sh, -c, "trap 'timeout 15 md5sum /dev/zero; exit 0' TERM; httpd; sleep 9999 & wait"]
          readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 2, timeoutSeconds: 5}
---
# It needs 80Mi and has 32, so the first lower bound is too low as well.
apiVersion: apps/v1
kind: Deployment
metadata: {name: oom-victim}
spec:
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: oom-victim}
  template:
    metadata:
      labels: {app: oom-victim}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: app
          image: localhost/busybox:lab
          command: [tini, --, sh, -c, "sleep 2; dd if=/dev/zero of=/dev/null bs=80M count=1 && exec httpd -f"]
          readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 2, timeoutSeconds: 5}
          resources:
            limits: {memory: 32Mi}
