apiVersion: v1
kind: Service
metadata:
  {{- include "precedent.metadata" . | nindent 2 }}
  # The command line reads these, to judge as the gate does.
  annotations:
    precedent.dev/default-mode: {{ include "precedent.mode" . | quote }}
    precedent.dev/default-environment: {{ .Values.environment | quote }}
    precedent.dev/excluded-namespaces: {{ join "," .Values.excludeNamespaces | quote }}
    precedent.dev/kinds: {{ include "precedent.kindNames" . | quote }}
    precedent.dev/objects: {{ include "precedent.objectNames" . | quote }}
    precedent.dev/rollback-enabled: {{ (.Values.rollback).enabled | default false | quote }}
    precedent.dev/share-logs: {{ (.Values.logs).share | default false | quote }}
    precedent.dev/signals: {{ not (empty (.Values.prometheus).url) | quote }}
    precedent.dev/trusted-clusters: {{ join "," .Values.hindsight.trustedClusters | quote }}
spec:
  selector:
    {{- include "precedent.selector" . | nindent 4 }}
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
    - name: http
      port: 8080
      targetPort: http
