{{/* Names are fixed, because a cluster has one podvitals. Each of these takes the component: agent or hub. */}}

{{- define "podvitals.selector" -}}
app.kubernetes.io/name: podvitals
app.kubernetes.io/component: {{ . }}
{{- end }}

{{/* The rest take (list $ component). */}}

{{- define "podvitals.metadata" -}}
name: podvitals-{{ last . }}
namespace: {{ (first .).Release.Namespace }}
labels:
  {{- include "podvitals.selector" (last .) | nindent 2 }}
{{- end }}

{{- define "podvitals.podMetadata" -}}
{{- $values := (first .).Values -}}
{{- $own := get $values (last .) -}}
labels:
  {{- include "podvitals.selector" (last .) | nindent 2 }}
  # A mesh proxy would forward other pods' requests to the loopback listener, which asks for no token.
  sidecar.istio.io/inject: "false"
  istio.io/dataplane-mode: none
  {{- with $own.podLabels }}{{ toYaml . | nindent 2 }}{{ end }}
annotations:
  linkerd.io/inject: disabled
  {{- if $values.hub.enabled }}
  checksum/ca: {{ (include "podvitals.tls" (first .) | fromYaml).ca | sha256sum | quote }}
  {{- end }}
  {{- if and $values.metrics.scrapeAnnotations (not $values.podMonitor.enabled) }}
  prometheus.io/scrape: "true"
  prometheus.io/port: "9440"
  {{- end }}
  {{- with $own.podAnnotations }}{{ toYaml . | nindent 2 }}{{ end }}
{{- end }}

{{- define "podvitals.podSpec" -}}
{{- $values := (first .).Values -}}
{{- $own := get $values (last .) -}}
serviceAccountName: podvitals-{{ last . }}
enableServiceLinks: false
{{- with $own.priorityClassName }}
priorityClassName: {{ . }}
{{- end }}
nodeSelector:
  {{- merge (dict "kubernetes.io/os" "linux") $own.nodeSelector | toYaml | nindent 2 }}
{{- with $own.tolerations }}
tolerations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- with $values.imagePullSecrets }}
imagePullSecrets:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "podvitals.container" -}}
{{- $values := (first .).Values -}}
image: {{ required "set `image`: publish one with `cargo xtask image --push REF`" $values.image | quote }}
imagePullPolicy: {{ $values.imagePullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
resources:
  {{- (get $values (last .)).resources | toYaml | nindent 2 }}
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
{{- end }}

{{- define "podvitals.args" -}}
{{- $values := (first .).Values -}}
{{- $own := get $values (last .) -}}
- {{ last . }}
- --retention={{ $own.retention }}
- --store-size={{ $own.storeSize }}
- --scrape-interval={{ $values.metrics.scrapeInterval }}
{{- range $values.excludeNamespaces }}
- --exclude-namespace={{ . }}
{{- end }}
{{- if $values.metrics.podLabel }}
- --pod-label
{{- end }}
{{- if $values.metrics.histogramWorkloadLabels }}
- --histogram-workload-labels
{{- end }}
{{- with $values.metrics.maxSeries }}
- --max-series={{ int64 . }}
{{- end }}
{{- end }}

{{/* A service account with cluster-wide rules. Takes (list $ component), and is followed by the rules. */}}
{{- define "podvitals.account" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "podvitals.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: podvitals-{{ last . }}
  labels:
    {{- include "podvitals.selector" (last .) | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: podvitals-{{ last . }}}
subjects:
  - {kind: ServiceAccount, name: podvitals-{{ last . }}, namespace: {{ (first .).Release.Namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: podvitals-{{ last . }}
  labels:
    {{- include "podvitals.selector" (last .) | nindent 4 }}
{{- end }}
