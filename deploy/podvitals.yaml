# Generated from deploy/chart by `cargo xtask manifest`.
# `podvitals manifest --image REF` prints it with your image and a new certificate for the hub.
---
apiVersion: v1
kind: Namespace
metadata:
  name: podvitals
  labels:
    # The baseline level allows neither host paths nor the agent's capabilities.
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/audit: privileged
    pod-security.kubernetes.io/warn: privileged
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: podvitals
  namespace: podvitals
  labels:
    app.kubernetes.io/name: podvitals
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: podvitals}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 9440}]
---
# GKE admits the system priority classes outside kube-system only where a quota names them.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: podvitals
  namespace: podvitals
  labels:
    app.kubernetes.io/name: podvitals
spec:
  hard:
    pods: 100k
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [system-node-critical, system-cluster-critical]}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: podvitals-agent
  namespace: podvitals
  labels:
    app.kubernetes.io/name: podvitals
    app.kubernetes.io/component: agent
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: podvitals-agent
  labels:
    app.kubernetes.io/name: podvitals
    app.kubernetes.io/component: agent
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: podvitals-agent
  labels:
    app.kubernetes.io/name: podvitals
    app.kubernetes.io/component: agent
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: podvitals-agent}
subjects:
  - {kind: ServiceAccount, name: podvitals-agent, namespace: podvitals}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: podvitals-agent
  namespace: podvitals
  labels:
    app.kubernetes.io/name: podvitals
    app.kubernetes.io/component: agent
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: podvitals
      app.kubernetes.io/component: agent
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: podvitals
        app.kubernetes.io/component: agent
        # A mesh proxy would forward other pods' requests to the loopback listener, which asks for no token.
        sidecar.istio.io/inject: "false"
        istio.io/dataplane-mode: none
      annotations:
        linkerd.io/inject: disabled
        prometheus.io/scrape: "true"
        prometheus.io/port: "9440"
    spec:
      serviceAccountName: podvitals-agent
      enableServiceLinks: false
      priorityClassName: system-node-critical
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      affinity:
        nodeAffinity:
          # These nodes have no kernel of their own, and their pod would stay Pending.
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: eks.amazonaws.com/compute-type, operator: NotIn, values: [fargate]}
                  - {key: type, operator: NotIn, values: [virtual-kubelet]}
      securityContext:
        # Added capabilities take effect only for uid 0.
        runAsUser: 0
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          image: "localhost/podvitals:dev"
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            limits:
              memory: 128Mi
            requests:
              cpu: 10m
              memory: 32Mi
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 300
          # Patient, so that a node in trouble does not lose its witness.
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 30
            timeoutSeconds: 10
            failureThreshold: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          args:
            - agent
            - --retention=24h
            - --store-size=256Mi
            - --scrape-interval=30s
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: SQLITE_TMPDIR, value: /var/lib/podvitals}
          ports:
            - {name: metrics, containerPort: 9440}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [BPF, PERFMON]
          volumeMounts:
            - name: cgroup
              mountPath: /host/cgroup
              readOnly: true
            - {name: container-names, mountPath: /host/log/containers, readOnly: true}
            - {name: state, mountPath: /var/lib/podvitals}
      volumes:
        - {name: cgroup, hostPath: {path: /sys/fs/cgroup, type: Directory}}
        # Only the links' names are read. The logs that they point at are not mounted.
        - {name: container-names, hostPath: {path: /var/log/containers, type: DirectoryOrCreate}}
        - {name: state, hostPath: {path: "/var/lib/podvitals", type: DirectoryOrCreate}}
