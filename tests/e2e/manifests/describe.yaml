# Two replicas that keep dying of a read-only mount, and say so in their logs.
apiVersion: apps/v1
kind: Deployment
metadata: {name: indexer}
spec:
  replicas: 2
  selector:
    matchLabels: {app: indexer}
  template:
    metadata:
      labels: {app: indexer}
    spec:
      automountServiceAccountToken: false
      volumes: [{name: data, emptyDir: {}}]
      containers:
        - name: app
          image: localhost/busybox:lab
          command: [sh, -ec, "echo only-for-log-readers; /bin/mkdir /data/index"]
          volumeMounts: [{name: data, mountPath: /data, readOnly: true}]
