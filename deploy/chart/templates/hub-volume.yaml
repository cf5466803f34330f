{{- $storage := .Values.hub.storage }}
{{- if and .Values.hub.enabled (ne $storage.type "emptyDir") (not $storage.existingClaim) -}}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "podvitals.metadata" (list . "hub") | nindent 2 }}
    {{- include "podvitals.keep" . }}
spec:
  accessModes: [ReadWriteOnce]
  {{- with $storage.storageClassName }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ $storage.size }}
{{- if and (eq $storage.type "auto") (not $storage.storageClassName) }}
{{- $volume := list . "volume" }}
{{- $placeholder := printf "%s-hub-placeholder" .Release.Namespace }}
---
# A pod cannot start while its claim is unbound. If no volume comes, podvitals-volume binds the claim to this one, which
# holds nothing, and the hub keeps its store in an emptyDir. No provisioner or other claim has this class.
apiVersion: v1
kind: PersistentVolume
metadata:
  name: {{ $placeholder }}
  labels:
    {{- include "podvitals.selector" "volume" | nindent 4 }}
    {{- include "podvitals.keep" . }}
spec:
  storageClassName: podvitals-placeholder
  accessModes: [ReadWriteOnce]
  capacity: {storage: {{ $storage.size }}}
  hostPath: {path: /dev/null, type: CharDevice}
---
{{ include "podvitals.account" $volume }}
rules:
  # A volume's source cannot be changed, so this can only ever hand out /dev/null.
  - {apiGroups: [""], resources: [persistentvolumes], resourceNames: [{{ $placeholder }}], verbs: [patch]}
---
{{ include "podvitals.role" (append $volume "nonroot-v2") }}
  - {apiGroups: [""], resources: [persistentvolumeclaims], resourceNames: [podvitals-hub], verbs: [get]}
---
# Not a Job, which could not be applied again with another image, and would miss a claim that is made anew.
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "podvitals.metadata" $volume | nindent 2 }}
spec:
  replicas: 1
  selector:
    matchLabels:
      {{- include "podvitals.selector" "volume" | nindent 6 }}
  template:
    metadata:
      {{- include "podvitals.podMetadata" $volume | nindent 6 }}
    spec:
      {{- include "podvitals.podSpec" $volume | nindent 6 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: volume
          {{- include "podvitals.image" $volume | nindent 10 }}
          args: [volume, --claim=podvitals-hub, --placeholder={{ $placeholder }}, --wait={{ $storage.wait }}]
          resources:
            requests: {cpu: 1m, memory: 8Mi}
            limits: {memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
{{- end }}
{{- end }}
