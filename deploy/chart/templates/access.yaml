{{- if .Values.hub.enabled }}
{{- /* crates/api/src/ticket.rs has the same names and the same form of a ticket. */}}
{{- $names := list }}
{{- range $group := until 16 }}{{ range $place := until 4 }}
  {{- $names = append $names (printf "podvitals-ticket-%d-%d" $group $place) }}
{{- end }}{{ end }}
{{- $hub := dict "kind" "ServiceAccount" "name" "podvitals-hub" "namespace" .Release.Namespace }}
{{- $labels := include "podvitals.selector" "hub" | fromYaml -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{ dict "name" "podvitals-hub-tickets" "namespace" .Release.Namespace "labels" $labels | toJson }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, delete], resourceNames: {{ toJson $names }}}
  # Only ever a dry run, which the policy must refuse.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, update], resourceNames: [podvitals-ticket-probe]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{ dict "name" "podvitals-hub-tickets" "namespace" .Release.Namespace "labels" $labels | toJson }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: podvitals-hub-tickets}
subjects: {{ list $hub | toJson }}
{{- if and .Values.access.enabled (semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version) }}
---
# Holds a ticket to whoever writes it. It judges no other object, and calls nothing outside the API server.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: podvitals-tickets
  labels:
    {{- include "podvitals.selector" "access" | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: {{ quote .Release.Namespace }}}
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
    {{- include "podvitals.selector" "access" | nindent 4 }}
  # Tells the plugin where the hub is.
  annotations: {podvitals/namespace: {{ quote .Release.Namespace }}}
spec:
  policyName: podvitals-tickets
  validationActions: [Deny]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: podvitals-access
  labels:
    {{- include "podvitals.selector" "access" | nindent 4 }}
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    resourceNames: [podvitals-tickets]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: podvitals-access
  labels:
    {{- include "podvitals.selector" "access" | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: podvitals-access}
subjects: {{ append .Values.access.subjects $hub | toJson }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "podvitals.metadata" (list . "access") | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [services/proxy], verbs: [get], resourceNames: ["https:podvitals-hub:9443"]}
  # A PUT creates a Lease by name, so these names bound the tickets. Nobody may read one.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, update], resourceNames: {{ toJson $names }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "podvitals.metadata" (list . "access") | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: podvitals-access}
subjects: {{ toJson .Values.access.subjects }}
{{- end }}
{{- end }}
