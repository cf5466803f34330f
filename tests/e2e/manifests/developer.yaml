# A Deployment that crashes, and three developers who may see its pods but not their logs.
apiVersion: apps/v1
kind: Deployment
metadata: {name: ledger}
spec:
  selector:
    matchLabels: {app: ledger}
  template:
    metadata:
      labels: {app: ledger}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: app
          image: localhost/busybox:lab
          # It computes the number, so that only the log holds it.
          command: [sh, -c, "echo page-$((40 + 2))-is-corrupt; exit 3"]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: by-token}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: by-plugin}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: developer}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get, list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: developer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: developer}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: ledger-team}
  - {kind: ServiceAccount, name: by-token}
  - {kind: ServiceAccount, name: by-plugin}
