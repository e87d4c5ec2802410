# An observed failure can hold a change in another namespace. So only those who may write records in every namespace
# may say that one was observed, or alter what it says was changed.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ include "precedent.name" . }}-observed-records
  labels:
    {{- include "precedent.labels" . | nindent 4 }}
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [precedent.dev]
        apiVersions: ["*"]
        resources: [deploymentexperiences]
        operations: [CREATE, UPDATE]
  validations:
    - expression: >-
        object.spec.?source.orValue('') != 'Observed'
        || (oldObject != null && oldObject.spec.?source.orValue('') == 'Observed'
        {{- range list "targetRef" "changedAt" "changes" "truncated" "service" "app" "images" "environment" "tenant" "rollout" }}
        && object.spec.?{{ . }} == oldObject.spec.?{{ . }}
        {{- end }})
        || authorizer.group('precedent.dev').resource('deploymentexperiences').check('create').allowed()
      reason: Forbidden
      message: >-
        only Precedent, or someone who may write records in every namespace, can write an Observed record
        or alter its change; leave out spec.source
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ include "precedent.name" . }}-observed-records
  labels:
    {{- include "precedent.labels" . | nindent 4 }}
spec:
  policyName: {{ include "precedent.name" . }}-observed-records
  validationActions: [Deny]
