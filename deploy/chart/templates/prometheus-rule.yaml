{{- $options := .Values.prometheusRule }}
{{- if $options.enabled }}
{{- $platform := .Values.metrics.platform }}
{{- if eq $platform "azure" }}
  {{- fail "Azure's Prometheus reads no rules from a cluster: make a rule group of files/alerts.yaml" }}
{{- end }}
{{- $file := include "podvitals.forPlatform" (list . (.Files.Get "files/alerts.yaml")) | fromYaml }}
{{- $unknown := $options.disabled }}
{{- range $group := $file.groups }}
  {{- $kept := list }}
  {{- range $rule := $group.rules }}
    {{- $unknown = without $unknown $rule.alert }}
    {{- with $options.runbookUrl }}
      {{- $_ := set $rule.annotations "runbook_url" (printf "%s#%s" . (lower $rule.alert)) }}
    {{- end }}
    {{- if not (has $rule.alert $options.disabled) }}
      {{- $kept = append $kept $rule }}
    {{- end }}
  {{- end }}
  {{- $_ := set $group "rules" $kept }}
  {{- if eq $platform "google" }}{{ $_ := set $group "interval" "1m" }}{{ end }}
{{- end }}
{{- with $unknown }}{{ fail (printf "prometheusRule.disabled: there is no alert %s" (first .)) }}{{ end }}
{{- if eq $platform "google" }}
apiVersion: monitoring.googleapis.com/v1
kind: ClusterRules
metadata:
  name: podvitals
{{- else }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: podvitals
  namespace: {{ .Release.Namespace }}
{{- end }}
  labels:
    {{- merge (dict "app.kubernetes.io/name" "podvitals") $options.labels | toYaml | nindent 4 }}
spec:
  {{- toYaml $file | nindent 2 }}
{{- end }}
