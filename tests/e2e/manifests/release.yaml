# A server that crashes if its variable MODE, or its ConfigMap's STORE, is `broken`, and is never ready if MODE is `deaf`.
# The first revision crashes.
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {STORE: sound}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: app
          image: localhost/busybox:lab
          command:
            - tini
            - --
            - sh
            - -c
            - case "$MODE $STORE" in *broken*) exit 7;; deaf*) exec sleep 9999;; esac; exec httpd -f -h /etc
          env: [{name: MODE, value: broken}]
          envFrom: [{configMapRef: {name: settings}}]
          readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 2, timeoutSeconds: 10}
