# A Job that crashes with a colour code in its last words, and a healthy Deployment.
apiVersion: batch/v1
kind: Job
metadata: {name: crasher}
spec:
  backoffLimit: 0
  template:
    spec:
      automountServiceAccountToken: false
      restartPolicy: Never
      containers:
        - name: app
          image: localhost/busybox:lab
          command: [sh, -c, 'printf "FATAL: \033[31mno database\n"; exit 3', --password=hunter2]
          env: [{name: PASSWORD, value: hunter2}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: well}
spec:
  selector:
    matchLabels: {app: well}
  template:
    metadata:
      labels: {app: well}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: app
          image: localhost/busybox:lab
          command: [tini, --, sleep, "9999"]
