{{- if .Values.hub.enabled }}
{{- $hub := list . "hub" }}
{{- $storage := .Values.hub.storage }}
{{- $tls := .Values.hub.tls }}
{{- $secret := $tls.existingSecret | default (ternary "podvitals-hub" "" (or $tls.certificate $tls.issuerRef | empty | not)) -}}
{{ include "podvitals.account" $hub }}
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
  {{- if .Values.hub.events }}
  # To write findings as Events.
  - {apiGroups: [""], resources: [events], verbs: [get, create, patch]}
  {{- end }}
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
---
{{ include "podvitals.role" (append $hub "nonroot-v2") }}
  {{- if not $tls.ca }}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [podvitals-hub], verbs: [patch]}
  {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "podvitals.metadata" $hub | nindent 2 }}
spec:
  selector:
    {{- include "podvitals.selector" "hub" | nindent 4 }}
  ports:
    - {name: https, port: 9443, targetPort: https}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "podvitals.metadata" $hub | nindent 2 }}
spec:
  # One writer for the store. Agents keep what they see while it is away.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "podvitals.selector" "hub" | nindent 6 }}
  template:
    metadata:
      {{- include "podvitals.podMetadata" $hub | nindent 6 }}
    spec:
      {{- include "podvitals.podSpec" $hub | nindent 6 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: hub
          {{- include "podvitals.container" $hub | nindent 10 }}
          args:
            {{- include "podvitals.args" $hub | nindent 12 }}
            - --state-dir=/var/lib/podvitals
            {{- if eq $storage.type "emptyDir" }}
            - --ephemeral-store
            {{- end }}
            {{- if $secret }}
            - --tls-cert=/etc/podvitals/tls.crt
            - --tls-key=/etc/podvitals/tls.key
            {{- if not $tls.ca }}
            - --tls-ca=/etc/podvitals/ca.crt
            {{- end }}
            {{- else }}
            - --tls-name=podvitals-hub.{{ .Release.Namespace }}.svc
            {{- end }}
            {{- if not $tls.ca }}
            - --ca-config-map=podvitals-hub
            {{- end }}
            - --agent-service-account={{ .Release.Namespace }}/podvitals-agent
            {{- with include "podvitals.notifyArgs" . }}{{ trim . | nindent 12 }}{{ end }}
          env:
            - {name: SQLITE_TMPDIR, value: /var/cache/podvitals}
            {{- with include "podvitals.otlpEnv" . }}{{ trim . | nindent 12 }}{{ end }}
            {{- with .Values.hub.env }}{{ toYaml . | nindent 12 }}{{ end }}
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
            {{- if $secret }}
            - {name: tls, mountPath: /etc/podvitals, readOnly: true}
            {{- end }}
            {{- with include "podvitals.exportMounts" $hub }}{{ trim . | nindent 12 }}{{ end }}
      volumes:
        {{- if ne $storage.type "emptyDir" }}
        - {name: state, persistentVolumeClaim: {claimName: {{ $storage.existingClaim | default "podvitals-hub" | quote }}}}
        {{- else }}
        - {name: state, emptyDir: {sizeLimit: {{ $storage.size }}}}
        {{- end }}
        # Holds the store if the claim has got only the placeholder.
        - {name: fallback, emptyDir: {sizeLimit: {{ $storage.size }}}}
        {{- with $secret }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- with include "podvitals.exportVolumes" $hub }}{{ trim . | nindent 8 }}{{ end }}
{{- end }}
