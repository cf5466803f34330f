{{/* The hub's ca, certificate and key, as YAML: those supplied, else those installed, else new ones. */}}
{{- define "podvitals.tls" -}}
{{- $tls := .Values.hub.tls -}}
{{- if or $tls.ca $tls.existingSecret $tls.certificate $tls.key -}}
  {{- if not (and $tls.ca (or $tls.existingSecret (and $tls.certificate $tls.key))) -}}
    {{- fail "hub.tls needs `ca`, and either `existingSecret` or both `certificate` and `key`" -}}
  {{- end -}}
{{- else -}}
  {{- $secret := (lookup "v1" "Secret" .Release.Namespace "podvitals-hub").data -}}
  {{- $public := (lookup "v1" "ConfigMap" .Release.Namespace "podvitals-hub").data -}}
  {{- /* Stored in the values, so that every template sees the same ones. */ -}}
  {{- if and $secret $public -}}
    {{- $_ := set $tls "ca" (get $public "ca.crt") -}}
    {{- $_ := set $tls "certificate" (get $secret "tls.crt" | b64dec) -}}
    {{- $_ := set $tls "key" (get $secret "tls.key" | b64dec) -}}
  {{- else -}}
    {{- $ca := genCA "podvitals" 3650 -}}
    {{- $names := list (printf "podvitals-hub.%s.svc" .Release.Namespace) "localhost" -}}
    {{- $leaf := genSignedCert "podvitals-hub" nil $names 3650 $ca -}}
    {{- $_ := set $tls "ca" $ca.Cert -}}
    {{- $_ := set $tls "certificate" $leaf.Cert -}}
    {{- $_ := set $tls "key" $leaf.Key -}}
  {{- end -}}
{{- end -}}
{{- toYaml $tls -}}
{{- end }}

{{/* The name of the claim that holds the hub's history, or nothing for an emptyDir. */}}
{{- define "podvitals.claim" -}}
{{- $storage := .Values.hub.storage -}}
{{- $wanted := ne $storage.type "emptyDir" -}}
{{- if and (eq $storage.type "auto") (not $storage.storageClassName) (not $storage.existingClaim) -}}
  {{- $wanted = lookup "v1" "PersistentVolumeClaim" .Release.Namespace "podvitals-hub" -}}
  {{- range (lookup "storage.k8s.io/v1" "StorageClass" "" "").items -}}
    {{- if eq (dig "annotations" "storageclass.kubernetes.io/is-default-class" "" .metadata) "true" -}}
      {{- $wanted = true -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- if $wanted }}{{ $storage.existingClaim | default "podvitals-hub" }}{{ end -}}
{{- end }}
