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
    - ports: [{port: 9443}]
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
apiVersion: v1
kind: ServiceAccount
metadata:
  name: podvitals-hub
  namespace: podvitals
  labels:
    app.kubernetes.io/name: podvitals
    app.kubernetes.io/component: hub
---
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  name: podvitals-hub
  namespace: podvitals
  labels:
    app.kubernetes.io/name: podvitals
    app.kubernetes.io/component: hub
stringData:
  tls.crt: "PLACEHOLDER_CERTIFICATE"
  tls.key: "PLACEHOLDER_KEY"
---
# Apart from the Secret, because a node may read the whole of any Secret that one of its pods mounts.
apiVersion: v1
kind: ConfigMap
metadata:
  name: podvitals-hub
  namespace: podvitals
  labels:
    app.kubernetes.io/name: podvitals
    app.kubernetes.io/component: hub
data:
  ca.crt: "PLACEHOLDER_CA"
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
kind: ClusterRole
metadata:
  name: podvitals-hub
  labels:
    app.kubernetes.io/name: podvitals
    app.kubernetes.io/component: hub
rules:
  - {apiGroups: [""], resources: [events, nodes, services], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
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
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: podvitals-hub
  labels:
    app.kubernetes.io/name: podvitals
    app.kubernetes.io/component: hub
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: podvitals-hub}
subjects:
  - {kind: ServiceAccount, name: podvitals-hub, namespace: podvitals}
---
apiVersion: v1
kind: Service
metadata:
  name: podvitals-hub
  namespace: podvitals
  labels:
    app.kubernetes.io/name: podvitals
    app.kubernetes.io/component: hub
spec:
  selector:
    app.kubernetes.io/name: podvitals
    app.kubernetes.io/component: hub
  ports:
    - {name: https, port: 9443, targetPort: https}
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
        checksum/ca: "fd555559c363be757bcd5784435986fd116c07992a15f87b526bd3bcb0e9d399"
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
            - --hub-url=https://podvitals-hub.podvitals.svc:9443
            - --hub-ca=/etc/podvitals/ca.crt
            - --hub-token-file=/etc/podvitals/token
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
            - {name: pod-logs, mountPath: /var/log/pods, readOnly: true}
            - {name: state, mountPath: /var/lib/podvitals}
            - {name: hub, mountPath: /etc/podvitals, readOnly: true}
      volumes:
        - {name: cgroup, hostPath: {path: /sys/fs/cgroup, type: Directory}}
        # Only the links' names are read.
        - {name: container-names, hostPath: {path: /var/log/containers, type: DirectoryOrCreate}}
        - {name: pod-logs, hostPath: {path: /var/log/pods, type: DirectoryOrCreate}}
        - {name: state, hostPath: {path: "/var/lib/podvitals", type: DirectoryOrCreate}}
        - name: hub
          projected:
            sources:
              - configMap: {name: podvitals-hub}
              - serviceAccountToken: {audience: podvitals, path: token}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: podvitals-hub
  namespace: podvitals
  labels:
    app.kubernetes.io/name: podvitals
    app.kubernetes.io/component: hub
spec:
  # One writer for the store. Agents keep what they see while it is away.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      app.kubernetes.io/name: podvitals
      app.kubernetes.io/component: hub
  template:
    metadata:
      labels:
        app.kubernetes.io/name: podvitals
        app.kubernetes.io/component: hub
        # A mesh proxy would forward other pods' requests to the loopback listener, which asks for no token.
        sidecar.istio.io/inject: "false"
        istio.io/dataplane-mode: none
      annotations:
        linkerd.io/inject: disabled
        checksum/ca: "fd555559c363be757bcd5784435986fd116c07992a15f87b526bd3bcb0e9d399"
        prometheus.io/scrape: "true"
        prometheus.io/port: "9440"
    spec:
      serviceAccountName: podvitals-hub
      enableServiceLinks: false
      priorityClassName: system-cluster-critical
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: hub
          image: "localhost/podvitals:dev"
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 20m
              memory: 64Mi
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
            - hub
            - --retention=7d
            - --store-size=8Gi
            - --scrape-interval=30s
            - --state-dir=/var/lib/podvitals
            - --tls-cert=/etc/podvitals/tls.crt
            - --tls-key=/etc/podvitals/tls.key
            - --agent-service-account=podvitals/podvitals-agent
          env:
            - {name: SQLITE_TMPDIR, value: /var/lib/podvitals}
          ports:
            - {name: metrics, containerPort: 9440}
            - {name: https, containerPort: 9443}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: state, mountPath: /var/lib/podvitals}
            - {name: tls, mountPath: /etc/podvitals, readOnly: true}
      volumes:
        - {name: state, emptyDir: {sizeLimit: 10Gi}}
        - {name: tls, secret: {secretName: "podvitals-hub"}}
