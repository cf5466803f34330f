apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: keep-one}
spec: {minAvailable: 1, selector: {matchLabels: {app: solo}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: solo}
spec:
  selector: {matchLabels: {app: solo}}
  template:
    metadata: {labels: {app: solo}}
    spec:
      automountServiceAccountToken: false
      containers: [{name: app, image: "localhost/busybox:lab", command: [tini, --, sleep, "999"]}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: may-go}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: spare}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: spare}
spec:
  selector: {matchLabels: {app: spare}}
  template:
    metadata: {labels: {app: spare}}
    spec:
      automountServiceAccountToken: false
      containers: [{name: app, image: "localhost/busybox:lab", command: [tini, --, sleep, "999"]}]
