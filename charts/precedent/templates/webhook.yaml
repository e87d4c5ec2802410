apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ include "precedent.name" . }}
  labels:
    {{- include "precedent.labels" . | nindent 4 }}
  annotations:
    # Without this, AKS rewrites the namespace selector, and fights Helm and Argo CD over it.
    admissions.enforcer/disabled: "true"
webhooks:
  - name: gate.precedent.dev
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: {{ .Values.webhook.failurePolicy }}
    timeoutSeconds: {{ .Values.webhook.timeoutSeconds }}
    # The operator fills in caBundle.
    clientConfig:
      service:
        name: {{ include "precedent.name" . }}
        namespace: {{ .Release.Namespace }}
        path: /validate
    rules:
      {{- range include "precedent.kinds" . | fromYaml }}
      - apiGroups: [{{ .group }}]
        apiVersions: [{{ .version | default "v1" }}]
        resources: [{{ .resource }}]
        operations: [CREATE, UPDATE, DELETE]
      {{- end }}
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [configmaps]
        operations: [CREATE, UPDATE, DELETE]
      {{- $objects := include "precedent.objects" . | fromYaml }}
      {{- if not $objects.services }}
      # The live objects can show that an edit of a Service will fail, whether or not it is recorded.
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [services]
        operations: [UPDATE, DELETE]
      {{- end }}
      {{- range $objects }}
      - apiGroups: [{{ .group | quote }}]
        apiVersions: ["*"]
        resources: [{{ .resource | quote }}]
        operations: [CREATE, UPDATE, DELETE]
        scope: Namespaced
      {{- end }}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: {{ concat (list "kube-system" .Release.Namespace) .Values.excludeNamespaces | uniq | toJson }}
        - key: precedent.dev/mode
          {{- if eq (include "precedent.mode" .) "off" }}
          operator: In
          values: [enforce, warn]
          {{- else }}
          operator: NotIn
          values: ["off"]
          {{- end }}
        {{- with .Values.webhook.namespaceExpressions }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    {{- with .Values.webhook.objectSelector }}
    objectSelector:
      {{- toYaml . | nindent 6 }}
    {{- end }}
    matchConditions:
      # A selector cannot match a prefix.
      - name: is-not-openshifts
        expression: "!request.namespace.startsWith('openshift-')"
      # Leader election, scaling and relabelling never reach the gate.
      - name: changes-a-setting-or-an-override
        expression: >-
          request.operation != 'UPDATE'
          || object.metadata.?annotations[?'precedent.dev/override'].orValue('')
          != oldObject.metadata.?annotations[?'precedent.dev/override'].orValue('')
          || (request.kind.kind == 'ConfigMap' && (object.?data.orValue({}) != oldObject.?data.orValue({})
          || object.?binaryData.orValue({}) != oldObject.?binaryData.orValue({})))
          || (request.kind.kind == 'Service' && object.spec != oldObject.spec)
          {{- range $objects }}
          || (request.resource.group == '{{ .group }}' && request.resource.resource == '{{ .resource }}')
          {{- end }}
          {{- range $kind, $entry := include "precedent.kinds" . | fromYaml }}
          {{- range $entry.settings }}
          || (request.kind.kind == '{{ $kind }}' && object.?spec.?{{ . }}.orValue({}) != oldObject.?spec.?{{ . }}.orValue({}))
          {{- end }}
          {{- end }}
