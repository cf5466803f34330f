{{- $options := .Values.prometheusRule }}
{{- if $options.enabled }}
{{- $file := .Files.Get "files/alerts.yaml" | fromYaml }}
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
{{- end }}
{{- with $unknown }}{{ fail (printf "prometheusRule.disabled: there is no alert %s" (first .)) }}{{ end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: podvitals
  namespace: {{ .Release.Namespace }}
  labels:
    {{- merge (dict "app.kubernetes.io/name" "podvitals") $options.labels | toYaml | nindent 4 }}
spec:
  {{- toYaml $file | nindent 2 }}
{{- end }}
