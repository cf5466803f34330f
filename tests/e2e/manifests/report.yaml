# A Job that dies once, and a Deployment that can never be scheduled. They belong to two teams.
apiVersion: batch/v1
kind: Job
metadata: {name: crasher}
spec:
  backoffLimit: 0
  template:
    metadata:
      labels: {team: data}
    spec:
      automountServiceAccountToken: false
      restartPolicy: Never
      containers:
        - name: app
          image: localhost/busybox:lab
          command: [sh, -c, exit 3]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: stuck}
spec:
  selector:
    matchLabels: {app: stuck}
  template:
    metadata:
      labels: {app: stuck, team: web}
    spec:
      automountServiceAccountToken: false
      nodeSelector: {disk: none}
      containers:
        - name: app
          image: localhost/busybox:lab
          command: [tini, --, sleep, "9999"]
