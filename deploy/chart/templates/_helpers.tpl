{{/* Names are fixed, because a cluster has one podvitals. Each of these takes the component: agent, hub or volume. */}}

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
{{- $own := get $values (last .) | default $values.hub -}}
labels:
  {{- include "podvitals.selector" (last .) | nindent 2 }}
  # A mesh proxy would forward other pods' requests to the loopback listener, which asks for no token.
  sidecar.istio.io/inject: "false"
  istio.io/dataplane-mode: none
  {{- with $own.podLabels }}{{ toYaml . | nindent 2 }}{{ end }}
annotations:
  linkerd.io/inject: disabled
  {{- if and $values.metrics.scrapeAnnotations (not $values.podMonitor.enabled) (ne (last .) "volume") }}
  prometheus.io/scrape: "true"
  prometheus.io/port: "9440"
  {{- end }}
  {{- with $own.podAnnotations }}{{ toYaml . | nindent 2 }}{{ end }}
{{- end }}

{{- define "podvitals.podSpec" -}}
{{- $values := (first .).Values -}}
{{- $own := get $values (last .) | default $values.hub -}}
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

{{- define "podvitals.image" -}}
{{- $values := (first .).Values -}}
image: {{ required "set `image`: publish one with `cargo xtask image --push REF`" $values.image | quote }}
imagePullPolicy: {{ $values.imagePullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
{{- end }}

{{- define "podvitals.container" -}}
{{- $values := (first .).Values -}}
{{ include "podvitals.image" . }}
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

{{/* The same account's rules in its own namespace. Takes (list $ component SCC), and may be followed by more rules. */}}
{{- define "podvitals.role" -}}
{{- $own := initial . -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "podvitals.metadata" $own | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: podvitals-{{ last $own }}}
subjects:
  - {kind: ServiceAccount, name: podvitals-{{ last $own }}, namespace: {{ (first .).Release.Namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "podvitals.metadata" $own | nindent 2 }}
rules:
  # Lets OpenShift admit the pod, and means nothing elsewhere.
  - {apiGroups: [security.openshift.io], resources: [securitycontextconstraints], resourceNames: [{{ last . }}], verbs: [use]}
{{- end }}

{{/* Takes a text of alerts or dashboards, after $. OpenShift keeps `namespace` for the pod that is scraped. */}}
{{- define "podvitals.forPlatform" -}}
{{- if eq (first .).Values.metrics.platform "openshift" -}}
{{ regexReplaceAll `\bnamespace\b` (last .) "exported_namespace" }}
{{- else -}}
{{ last . }}
{{- end -}}
{{- end }}

{{/* The end of an object's metadata, from its last label on, so that an uninstall leaves it. */}}
{{- define "podvitals.keep" }}
    podvitals/keep: "true"
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
{{- end }}
