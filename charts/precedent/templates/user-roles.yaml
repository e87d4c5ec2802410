apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "precedent.name" . }}-view
  labels:
    {{- include "precedent.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: {{ .Values.rbac.aggregateToView | quote }}
rules:
  - apiGroups: [precedent.dev]
    resources: [deploymentexperiences, consumerdependencies]
    verbs: [get, list, watch]
---
# Whoever has this role in a namespace can hold changes there. Nobody has it unless you bind it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "precedent.name" . }}-edit
  labels:
    {{- include "precedent.labels" . | nindent 4 }}
    {{- if .Values.rbac.aggregateToEdit }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    {{- end }}
rules:
  - apiGroups: [precedent.dev]
    resources: [deploymentexperiences, consumerdependencies]
    verbs: [get, list, watch, create, update, patch, delete]
