{{- $name := include "precedent.name" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "precedent.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "precedent.labels" . | nindent 4 }}
rules:
  {{- range include "precedent.kinds" . | fromYaml }}
  - apiGroups: [{{ .group }}]
    resources: [{{ .resource }}]
    verbs: [get, list, watch{{ if $.Values.annotateWorkloads }}, patch{{ end }}{{ if and ($.Values.rollback).enabled (not .neverRolledBack) }}, update{{ end }}]
  - apiGroups: [{{ .revisionsGroup | default .group }}]
    resources: [{{ .revisions }}]
    verbs: [get, list, watch]
  {{- end }}
  {{- if include "precedent.hearsFlagger" . }}
  - apiGroups: [flagger.app]
    resources: [canaries]
    verbs: [list, watch]
  {{- end }}
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch{{ if .Values.annotateWorkloads }}, patch{{ end }}{{ if (.Values.rollback).enabled }}, create, update, delete{{ end }}]
  {{- if include "precedent.readsLogs" . }}
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  {{- end }}
  - apiGroups: [""]
    resources: [pods, services, resourcequotas, limitranges]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [namespaces, nodes]
    verbs: [list, watch]
  # These show a failure before it happens. Without one of them, only its own check is off.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, serviceaccounts]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get, list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [get, list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [get, list, watch]
  {{- range include "precedent.objects" . | fromYaml }}
  - apiGroups: [{{ .group | quote }}]
    resources: [{{ .resource | quote }}]
    verbs: [list, watch]
  {{- end }}
  - apiGroups: [metrics.k8s.io]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [events]
    # Events say why pods are refused, except for a Deployment, what a failing probe answered, and why Flagger rolled back.
    verbs: [create{{ if or (include "precedent.readsLogs" .) (include "precedent.hearsFlagger" .) (ne (include "precedent.kindNames" .) "Deployment") }}, list, watch{{ end }}]
  - apiGroups: [precedent.dev]
    resources: [deploymentexperiences]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [precedent.dev]
    resources: [consumerdependencies]
    verbs: [list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [{{ $name }}]
    verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "precedent.metadata" . | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ include "precedent.tlsSecret" . }}]
    verbs: [get, list, watch{{ if include "precedent.makesCertificate" . }}, update{{ end }}]
  {{- if include "precedent.makesCertificate" . }}
  # In case the Secret is deleted. Kubernetes cannot limit this verb by name.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  {{- end }}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ $name }}]
    verbs: [get, patch, update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
{{- range $kind := list "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $name }}
  {{- if eq $kind "Role" }}
  namespace: {{ $.Release.Namespace }}
  {{- end }}
  labels:
    {{- include "precedent.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ $.Release.Namespace }}
{{- end }}
