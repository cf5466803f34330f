apiVersion: v1
kind: ServiceAccount
metadata: {name: link-reader}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: portal}
spec:
  selector: {matchLabels: {app: portal}}
  template:
    metadata: {labels: {app: portal}}
    spec:
      serviceAccountName: links-reader
      automountServiceAccountToken: false
      containers: [{name: app, image: "localhost/busybox:lab", command: [tini, --, sleep, "999"]}]
---
apiVersion: v1
kind: LimitRange
metadata: {name: small-disks}
spec: {limits: [{type: PersistentVolumeClaim, max: {storage: 1Gi}}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      automountServiceAccountToken: false
      containers: [{name: app, image: "localhost/busybox:lab", command: [tini, --, sleep, "999"]}]
  volumeClaimTemplates:
  - {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}
