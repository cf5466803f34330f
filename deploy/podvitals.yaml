# Generated from deploy/chart by `cargo xtask manifest`.
# `podvitals manifest --image REF` prints it with your image.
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
    podvitals/keep: "true"
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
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
    - ports: [{port: 9440, protocol: TCP}]
      from:
        - namespaceSelector:
            matchExpressions:
            - key: kubernetes.io/metadata.name
              operator: In
              values:
              - alloy
              - amazon-cloudwatch
              - cattle-monitoring-system
              - datadog
              - gke-gmp-system
              - gmp-system
              - grafana
              - kube-prometheus-stack
              - kube-system
              - monitoring
              - newrelic
              - observability
              - openshift-monitoring
              - openshift-user-workload-monitoring
              - opentelemetry
              - prometheus
              - victoria-metrics
        - namespaceSelector:
            matchLabels:
              podvitals/metrics: "true"
    - ports: [{port: 9443, protocol: TCP}]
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
  name: podvitals-volume
  namespace: podvitals
  labels:
    app.kubernetes.io/name: podvitals
    app.kubernetes.io/component: volume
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
# What agents trust. Unless it is given here, the hub writes ca.crt, and applying this again leaves it alone.
apiVersion: v1
kind: ConfigMap
metadata:
  name: podvitals-hub
  namespace: podvitals
  labels:
    app.kubernetes.io/name: podvitals
    app.kubernetes.io/component: hub
---
# A pod cannot start while its claim is unbound. If no volume comes, podvitals-volume binds the claim to this one, which
# holds nothing, and the hub keeps its store in an emptyDir. No provisioner or other claim has this class.
apiVersion: v1
kind: PersistentVolume
metadata:
  name: podvitals-hub-placeholder
  labels:
    app.kubernetes.io/name: podvitals
    app.kubernetes.io/component: volume
    podvitals/keep: "true"
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  storageClassName: podvitals-placeholder
  accessModes: [ReadWriteOnce]
  capacity: {storage: 10Gi}
  hostPath: {path: /dev/null, type: CharDevice}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: podvitals-hub
  namespace: podvitals
  labels:
    app.kubernetes.io/name: podvitals
    app.kubernetes.io/component: hub
    podvitals/keep: "true"
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 10Gi
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: podvitals-access
  labels:
    app.kubernetes.io/name: podvitals
    app.kubernetes.io/component: access
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    resourceNames: [podvitals-tickets]
    verbs: [get]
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
  name: podvitals-volume
  labels:
    app.kubernetes.io/name: podvitals
    app.kubernetes.io/component: volume
rules:
  # A volume's source cannot be changed, so this can only ever hand out /dev/null.
  - {apiGroups: [""], resources: [persistentvolumes], resourceNames: [podvitals-hub-placeholder], verbs: [patch]}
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
  # Looked up only for a pod in trouble.
  - {apiGroups: [""], resources: [persistentvolumeclaims, persistentvolumes], verbs: [get, list]}
  - {apiGroups: [apps], resources: [daemonsets, deployments, replicasets, statefulsets], verbs: [get]}
  - {apiGroups: [batch], resources: [cronjobs, jobs], verbs: [get]}
  - {apiGroups: [apps], resources: [deployments, statefulsets, replicasets, controllerrevisions], verbs: [list]}
  - {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list]}
  - {apiGroups: [""], resources: [limitranges, serviceaccounts], verbs: [list]}
  - {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [list]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
  # To write findings as Events.
  - {apiGroups: [""], resources: [events], verbs: [get, create, patch]}
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: podvitals-access
  labels:
    app.kubernetes.io/name: podvitals
    app.kubernetes.io/component: access
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: podvitals-access}
subjects: [{"apiGroup":"rbac.authorization.k8s.io","kind":"Group","name":"system:authenticated"},{"kind":"ServiceAccount","name":"podvitals-hub","namespace":"podvitals"}]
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
  name: podvitals-volume
  labels:
    app.kubernetes.io/name: podvitals
    app.kubernetes.io/component: volume
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: podvitals-volume}
subjects:
  - {kind: ServiceAccount, name: podvitals-volume, namespace: podvitals}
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
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {"labels":{"app.kubernetes.io/component":"hub","app.kubernetes.io/name":"podvitals"},"name":"podvitals-hub-tickets","namespace":"podvitals"}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, delete], resourceNames: ["podvitals-ticket-0-0","podvitals-ticket-0-1","podvitals-ticket-0-2","podvitals-ticket-0-3","podvitals-ticket-1-0","podvitals-ticket-1-1","podvitals-ticket-1-2","podvitals-ticket-1-3","podvitals-ticket-2-0","podvitals-ticket-2-1","podvitals-ticket-2-2","podvitals-ticket-2-3","podvitals-ticket-3-0","podvitals-ticket-3-1","podvitals-ticket-3-2","podvitals-ticket-3-3","podvitals-ticket-4-0","podvitals-ticket-4-1","podvitals-ticket-4-2","podvitals-ticket-4-3","podvitals-ticket-5-0","podvitals-ticket-5-1","podvitals-ticket-5-2","podvitals-ticket-5-3","podvitals-ticket-6-0","podvitals-ticket-6-1","podvitals-ticket-6-2","podvitals-ticket-6-3","podvitals-ticket-7-0","podvitals-ticket-7-1","podvitals-ticket-7-2","podvitals-ticket-7-3","podvitals-ticket-8-0","podvitals-ticket-8-1","podvitals-ticket-8-2","podvitals-ticket-8-3","podvitals-ticket-9-0","podvitals-ticket-9-1","podvitals-ticket-9-2","podvitals-ticket-9-3","podvitals-ticket-10-0","podvitals-ticket-10-1","podvitals-ticket-10-2","podvitals-ticket-10-3","podvitals-ticket-11-0","podvitals-ticket-11-1","podvitals-ticket-11-2","podvitals-ticket-11-3","podvitals-ticket-12-0","podvitals-ticket-12-1","podvitals-ticket-12-2","podvitals-ticket-12-3","podvitals-ticket-13-0","podvitals-ticket-13-1","podvitals-ticket-13-2","podvitals-ticket-13-3","podvitals-ticket-14-0","podvitals-ticket-14-1","podvitals-ticket-14-2","podvitals-ticket-14-3","podvitals-ticket-15-0","podvitals-ticket-15-1","podvitals-ticket-15-2","podvitals-ticket-15-3"]}
  # Only ever a dry run, which the policy must refuse.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, update], resourceNames: [podvitals-ticket-probe]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: podvitals-access
  namespace: podvitals
  labels:
    app.kubernetes.io/name: podvitals
    app.kubernetes.io/component: access
rules:
  - {apiGroups: [""], resources: [services/proxy], verbs: [get], resourceNames: ["https:podvitals-hub:9443"]}
  # A PUT creates a Lease by name, so these names bound the tickets. Nobody may read one.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, update], resourceNames: ["podvitals-ticket-0-0","podvitals-ticket-0-1","podvitals-ticket-0-2","podvitals-ticket-0-3","podvitals-ticket-1-0","podvitals-ticket-1-1","podvitals-ticket-1-2","podvitals-ticket-1-3","podvitals-ticket-2-0","podvitals-ticket-2-1","podvitals-ticket-2-2","podvitals-ticket-2-3","podvitals-ticket-3-0","podvitals-ticket-3-1","podvitals-ticket-3-2","podvitals-ticket-3-3","podvitals-ticket-4-0","podvitals-ticket-4-1","podvitals-ticket-4-2","podvitals-ticket-4-3","podvitals-ticket-5-0","podvitals-ticket-5-1","podvitals-ticket-5-2","podvitals-ticket-5-3","podvitals-ticket-6-0","podvitals-ticket-6-1","podvitals-ticket-6-2","podvitals-ticket-6-3","podvitals-ticket-7-0","podvitals-ticket-7-1","podvitals-ticket-7-2","podvitals-ticket-7-3","podvitals-ticket-8-0","podvitals-ticket-8-1","podvitals-ticket-8-2","podvitals-ticket-8-3","podvitals-ticket-9-0","podvitals-ticket-9-1","podvitals-ticket-9-2","podvitals-ticket-9-3","podvitals-ticket-10-0","podvitals-ticket-10-1","podvitals-ticket-10-2","podvitals-ticket-10-3","podvitals-ticket-11-0","podvitals-ticket-11-1","podvitals-ticket-11-2","podvitals-ticket-11-3","podvitals-ticket-12-0","podvitals-ticket-12-1","podvitals-ticket-12-2","podvitals-ticket-12-3","podvitals-ticket-13-0","podvitals-ticket-13-1","podvitals-ticket-13-2","podvitals-ticket-13-3","podvitals-ticket-14-0","podvitals-ticket-14-1","podvitals-ticket-14-2","podvitals-ticket-14-3","podvitals-ticket-15-0","podvitals-ticket-15-1","podvitals-ticket-15-2","podvitals-ticket-15-3"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: podvitals-agent
  namespace: podvitals
  labels:
    app.kubernetes.io/name: podvitals
    app.kubernetes.io/component: agent
rules:
  # Lets OpenShift admit the pod, and means nothing elsewhere.
  - {apiGroups: [security.openshift.io], resources: [securitycontextconstraints], resourceNames: [privileged], verbs: [use]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: podvitals-volume
  namespace: podvitals
  labels:
    app.kubernetes.io/name: podvitals
    app.kubernetes.io/component: volume
rules:
  # Lets OpenShift admit the pod, and means nothing elsewhere.
  - {apiGroups: [security.openshift.io], resources: [securitycontextconstraints], resourceNames: [nonroot-v2], verbs: [use]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], resourceNames: [podvitals-hub], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: podvitals-hub
  namespace: podvitals
  labels:
    app.kubernetes.io/name: podvitals
    app.kubernetes.io/component: hub
rules:
  # Lets OpenShift admit the pod, and means nothing elsewhere.
  - {apiGroups: [security.openshift.io], resources: [securitycontextconstraints], resourceNames: [nonroot-v2], verbs: [use]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [podvitals-hub], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {"labels":{"app.kubernetes.io/component":"hub","app.kubernetes.io/name":"podvitals"},"name":"podvitals-hub-tickets","namespace":"podvitals"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: podvitals-hub-tickets}
subjects: [{"kind":"ServiceAccount","name":"podvitals-hub","namespace":"podvitals"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: podvitals-access
  namespace: podvitals
  labels:
    app.kubernetes.io/name: podvitals
    app.kubernetes.io/component: access
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: podvitals-access}
subjects: [{"apiGroup":"rbac.authorization.k8s.io","kind":"Group","name":"system:authenticated"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: podvitals-agent
  namespace: podvitals
  labels:
    app.kubernetes.io/name: podvitals
    app.kubernetes.io/component: agent
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: podvitals-agent}
subjects:
  - {kind: ServiceAccount, name: podvitals-agent, namespace: podvitals}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: podvitals-volume
  namespace: podvitals
  labels:
    app.kubernetes.io/name: podvitals
    app.kubernetes.io/component: volume
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: podvitals-volume}
subjects:
  - {kind: ServiceAccount, name: podvitals-volume, namespace: podvitals}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: podvitals-hub
  namespace: podvitals
  labels:
    app.kubernetes.io/name: podvitals
    app.kubernetes.io/component: hub
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: podvitals-hub}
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
        seccompProfile: {"type":"RuntimeDefault"}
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
            - {name: NODE_NAME, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}}}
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
              # Optional, since the hub may not have published it yet.
              - configMap: {name: podvitals-hub, items: [{key: ca.crt, path: ca.crt}], optional: true}
              - serviceAccountToken: {audience: podvitals, path: token, expirationSeconds: 3600}
---
# Not a Job, which could not be applied again with another image, and would miss a claim that is made anew.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: podvitals-volume
  namespace: podvitals
  labels:
    app.kubernetes.io/name: podvitals
    app.kubernetes.io/component: volume
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: podvitals
      app.kubernetes.io/component: volume
  template:
    metadata:
      labels:
        app.kubernetes.io/name: podvitals
        app.kubernetes.io/component: volume
        # A mesh proxy would forward other pods' requests to the loopback listener, which asks for no token.
        sidecar.istio.io/inject: "false"
        istio.io/dataplane-mode: none
      annotations:
        linkerd.io/inject: disabled
    spec:
      serviceAccountName: podvitals-volume
      enableServiceLinks: false
      priorityClassName: system-cluster-critical
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: volume
          image: "localhost/podvitals:dev"
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          args: [volume, --claim=podvitals-hub, --placeholder=podvitals-hub-placeholder, --wait=2m]
          resources:
            requests: {cpu: 1m, memory: 8Mi}
            limits: {memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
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
            - --tls-name=podvitals-hub.podvitals.svc
            - --ca-config-map=podvitals-hub
            - --agent-service-account=podvitals/podvitals-agent
          env:
            - {name: SQLITE_TMPDIR, value: /var/cache/podvitals}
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
            - {name: fallback, mountPath: /var/cache/podvitals}
      volumes:
        - {name: state, persistentVolumeClaim: {claimName: "podvitals-hub"}}
        # Holds the store if the claim has got only the placeholder.
        - {name: fallback, emptyDir: {sizeLimit: 10Gi}}
---
# Holds a ticket to whoever writes it. It judges no other object, and calls nothing outside the API server.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: podvitals-tickets
  labels:
    app.kubernetes.io/name: podvitals
    app.kubernetes.io/component: access
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: "podvitals"}
    resourceRules:
      - {apiGroups: [coordination.k8s.io], apiVersions: [v1], resources: [leases], operations: [CREATE, UPDATE]}
  matchConditions:
    - name: is-a-ticket
      expression: object.metadata.name.startsWith('podvitals-ticket-')
    - name: is-not-being-deleted
      expression: oldObject == null || !has(oldObject.metadata.deletionTimestamp)
  variables:
    - {name: ticket, expression: "has(object.metadata.annotations) ? object.metadata.annotations : {}"}
    - {name: uid, expression: "has(request.userInfo.uid) ? request.userInfo.uid : ''"}
    - {name: groups, expression: "has(request.userInfo.groups) ? request.userInfo.groups : []"}
    - {name: extra, expression: "has(request.userInfo.extra) ? request.userInfo.extra : {}"}
  validations:
    - reason: Forbidden
      message: a ticket must name its author
      expression: >-
        object.spec.?holderIdentity.orValue('') == request.userInfo.username &&
        variables.ticket[?'podvitals/uid'].orValue('') == variables.uid &&
        variables.ticket[?'podvitals/groups'].orValue('') == variables.groups.join('\n') &&
        sets.equivalent(
          variables.ticket[?'podvitals/extra'].orValue('').split('\n').filter(line, line != ''),
          variables.extra.map(key, ([key] + variables.extra[key]).join('\t')))
    - reason: Forbidden
      message: a ticket cannot hold an identity with a line break or a tab
      expression: >-
        !variables.groups.exists(group, group.contains('\n')) &&
        !variables.extra.exists(key, ([key] + variables.extra[key]).exists(text, text.contains('\t')))
    - reason: Forbidden
      message: that name is for the tickets of other users
      expression: object.metadata.name.startsWith('podvitals-ticket-' + string(size(request.userInfo.username) % 16) + '-')
    - reason: Forbidden
      message: a ticket is written once, with no owner and no finalizer
      expression: oldObject == null && !has(object.metadata.ownerReferences) && !has(object.metadata.finalizers)
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: podvitals-tickets
  labels:
    app.kubernetes.io/name: podvitals
    app.kubernetes.io/component: access
  # Tells the plugin where the hub is.
  annotations: {podvitals/namespace: "podvitals"}
spec:
  policyName: podvitals-tickets
  validationActions: [Deny]
