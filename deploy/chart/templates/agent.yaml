{{- $agent := list . "agent" -}}
{{ include "podvitals.account" $agent }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
---
{{ include "podvitals.role" (append $agent "privileged") }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "podvitals.metadata" $agent | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "podvitals.selector" "agent" | nindent 6 }}
  updateStrategy:
    rollingUpdate:
      maxUnavailable: {{ .Values.agent.maxUnavailable }}
  template:
    metadata:
      {{- include "podvitals.podMetadata" $agent | nindent 6 }}
    spec:
      {{- include "podvitals.podSpec" $agent | nindent 6 }}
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
        seccompProfile: {{ toJson .Values.agent.seccompProfile }}
        {{- with .Values.agent.seLinuxOptions }}
        seLinuxOptions: {{ toJson . }}
        {{- end }}
      containers:
        - name: agent
          {{- include "podvitals.container" $agent | nindent 10 }}
          args:
            {{- include "podvitals.args" $agent | nindent 12 }}
            {{- if .Values.agent.captureArgs }}
            - --capture-args
            {{- end }}
            {{- if not .Values.agent.lastWords }}
            - --no-last-words
            {{- end }}
            {{- if .Values.agent.readyWithoutProbe }}
            - --ready-without-probe
            {{- end }}
            {{- if .Values.agent.requireProbe }}
            - --probe=required
            {{- end }}
            {{- if .Values.hub.enabled }}
            - --hub-url=https://podvitals-hub.{{ .Release.Namespace }}.svc:9443
            - --hub-ca=/etc/podvitals/ca.crt
            - --hub-token-file=/etc/podvitals/token
            {{- end }}
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}}}
            - {name: SQLITE_TMPDIR, value: /var/lib/podvitals}
            {{- with include "podvitals.otlpEnv" . }}{{ trim . | nindent 12 }}{{ end }}
            {{- with .Values.agent.env }}{{ toYaml . | nindent 12 }}{{ end }}
          ports:
            - {name: metrics, containerPort: 9440}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [{{ join ", " .Values.agent.capabilities }}]
          volumeMounts:
            - name: cgroup
              mountPath: /host/cgroup
              readOnly: true
              {{- if semverCompare ">=1.31.0-0" .Capabilities.KubeVersion.Version }}
              # On cgroup v1 each controller is a mount of its own, which readOnly alone does not reach.
              recursiveReadOnly: IfPossible
              {{- end }}
            - {name: container-names, mountPath: /host/log/containers, readOnly: true}
            {{- if .Values.agent.lastWords }}
            - {name: pod-logs, mountPath: /var/log/pods, readOnly: true}
            {{- end }}
            - {name: state, mountPath: /var/lib/podvitals}
            {{- if .Values.hub.enabled }}
            - {name: hub, mountPath: /etc/podvitals, readOnly: true}
            {{- end }}
            {{- with include "podvitals.exportMounts" $agent }}{{ trim . | nindent 12 }}{{ end }}
      volumes:
        - {name: cgroup, hostPath: {path: /sys/fs/cgroup, type: Directory}}
        # Only the links' names are read.
        - {name: container-names, hostPath: {path: /var/log/containers, type: DirectoryOrCreate}}
        {{- if .Values.agent.lastWords }}
        - {name: pod-logs, hostPath: {path: /var/log/pods, type: DirectoryOrCreate}}
        {{- end }}
        - {name: state, hostPath: {path: {{ quote .Values.agent.hostPath }}, type: DirectoryOrCreate}}
        {{- if .Values.hub.enabled }}
        - name: hub
          projected:
            sources:
              # Optional, since the hub may not have published it yet.
              - configMap: {name: podvitals-hub, items: [{key: ca.crt, path: ca.crt}], optional: true}
              - serviceAccountToken: {audience: podvitals, path: token, expirationSeconds: 3600}
        {{- end }}
        {{- with include "podvitals.exportVolumes" $agent }}{{ trim . | nindent 8 }}{{ end }}
