{{- /* Helm never upgrades a chart's crds/ folder, so these are templates. They are marked to outlive the release. */}}
{{- if .Values.crds.install }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
---
{{ $.Files.Get $path }}
{{- end }}
{{- end }}
