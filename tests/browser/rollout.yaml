# What rollout.jsonl is a recording of. To make it again on the lab:
#
#   kubectl apply -f rollout.yaml && kubectl -n shop rollout status deploy/checkout
#   kubectl -n shop rollout restart deploy/checkout && kubectl -n shop rollout status deploy/checkout
#   kubectl vitals export -n shop deploy/checkout > rollout.jsonl    # once the old pods are gone
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: checkout, namespace: shop}
spec:
  replicas: 2
  selector:
    matchLabels: {app: checkout}
  template:
    metadata:
      labels: {app: checkout}
    spec:
      terminationGracePeriodSeconds: 15
      containers:
        - name: app
          image: localhost/busybox:lab
          imagePullPolicy: Never
          # The shell stays PID 1, so the server never hears of the stop.
          command: [sh, -c, "sleep 4; httpd -f -p 8080 -h /etc; echo stopped"]
          ports: [{containerPort: 8080}]
          readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 2}
          lifecycle:
            preStop:
              exec: {command: [sleep, "3"]}
          resources:
            requests: {cpu: 10m, memory: 16Mi}
            limits: {memory: 64Mi}
        - name: log-shipper
          image: localhost/busybox:lab
          imagePullPolicy: Never
          # It flushes for five seconds, against its CPU limit.
          command: [sh, -c, "trap 'timeout 5 md5sum /dev/zero; exit 0' TERM; sleep 9999 & wait"]
          resources:
            requests: {cpu: 10m, memory: 16Mi}
            limits: {cpu: 300m, memory: 32Mi}
