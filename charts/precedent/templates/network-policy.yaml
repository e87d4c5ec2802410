{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "precedent.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "precedent.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: webhook}]
      from: {{ toJson .Values.networkPolicy.webhookFrom }}
    - ports: [{port: http}]
      from: {{ toJson .Values.networkPolicy.httpFrom }}
{{- end }}
