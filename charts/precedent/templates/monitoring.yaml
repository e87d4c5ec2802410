{{- $metadata := include "precedent.metadata" . | fromYaml }}
{{- $_ := merge $metadata.labels .Values.monitoring.labels }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "precedent.selector" . | nindent 6 }}
  endpoints:
    - port: http
{{- end }}
{{- if .Values.monitoring.rules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  {{- .Files.Get "files/rules.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- merge (dict "labels" (dict "grafana_dashboard" "1")) $metadata | toYaml | nindent 2 }}
data:
  precedent.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
