{{- define "precedent.name" -}}
{{- ternary .Release.Name (printf "%s-precedent" .Release.Name) (contains "precedent" .Release.Name) | trunc 50 | trimSuffix "-" -}}
{{- end -}}

{{- define "precedent.selector" -}}
app.kubernetes.io/name: precedent
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end -}}

{{- define "precedent.labels" -}}
{{ include "precedent.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end -}}

{{/* The metadata of a namespaced resource that has the release's name. */}}
{{- define "precedent.metadata" -}}
name: {{ include "precedent.name" . }}
namespace: {{ .Release.Namespace }}
labels:
  {{- include "precedent.labels" . | nindent 2 }}
{{- end -}}

{{/* YAML reads a bare `off` as false. */}}
{{- define "precedent.mode" -}}
{{- .Values.mode | default "off" -}}
{{- end -}}

{{- define "precedent.tlsSecret" -}}
{{- .Values.tls.existingSecret | default (printf "%s-%s" (include "precedent.name" .) (ternary "issued-tls" "tls" .Values.tls.certManager.enabled)) -}}
{{- end -}}

{{- define "precedent.makesCertificate" -}}
{{- if not (or .Values.tls.existingSecret .Values.tls.certManager.enabled) }}true{{ end -}}
{{- end -}}

{{- define "precedent.webhookPort" -}}
{{- ternary .Values.hostPorts.webhook .Values.webhook.port .Values.hostNetwork -}}
{{- end -}}

{{- define "precedent.httpPort" -}}
{{- ternary .Values.hostPorts.http .Values.httpPort .Values.hostNetwork -}}
{{- end -}}

{{/* The entries of files/kinds.yaml that are in use. Values that an earlier release stored have no `flagger`, and
either no `kinds` or, by default, all four that there were. */}}
{{- define "precedent.kinds" -}}
{{- $all := or (not .Values.kinds) (and (not (hasKey .Values "flagger")) (eq (len (without (.Values.kinds | default list) "Rollout")) 4)) }}
{{- range $kind, $entry := .Files.Get "files/kinds.yaml" | fromYaml }}
{{- if or $all (has $kind $.Values.kinds) }}
{{ $kind }}: {{ toJson $entry }}
{{- end }}
{{- end }}
{{- end -}}

{{- define "precedent.kindNames" -}}
{{- include "precedent.kinds" . | fromYaml | keys | sortAlpha | join "," -}}
{{- end -}}

{{/* The entries of `objects`, by their names as RESOURCE.GROUP. */}}
{{- define "precedent.objects" -}}
{{- $own := list "configmaps" "pods" }}
{{- range .Files.Get "files/kinds.yaml" | fromYaml }}
{{- $own = concat $own (list (printf "%s.%s" .resource .group) (printf "%s.%s" .revisions .group)) }}
{{- end }}
{{- $entries := dict }}
{{- range ternary .Values (.Files.Get "files/objects.yaml" | fromYaml) (hasKey .Values "objects") | pluck "objects" | first }}
{{- $group := .group | default "" }}
{{- $name := printf "%s.%s" .resource $group | trimSuffix "." }}
{{- if eq $name "secrets" }}
{{- fail "objects: Secrets are never read, since even their metadata may hold their data" }}
{{- else if eq $name "rollouts.argoproj.io" }}
{{- /* It may have been listed here before it became one of the `kinds`, and is passed over. */}}
{{- else if or (has $name $own) (eq $group "precedent.dev") }}
{{- fail (printf "objects: Precedent already reads %s in its own way" $name) }}
{{- else }}
{{- $_ := set $entries $name (dict "group" $group "resource" .resource) }}
{{- end }}
{{- end }}
{{- toYaml $entries -}}
{{- end -}}

{{- define "precedent.objectNames" -}}
{{- include "precedent.objects" . | fromYaml | keys | sortAlpha | join "," -}}
{{- end -}}

{{- define "precedent.hearsFlagger" -}}
{{- if dig "enabled" true (.Values.flagger | default dict) }}true{{ end -}}
{{- end -}}

{{- define "precedent.readsLogs" -}}
{{- if dig "enabled" true (.Values.logs | default dict) }}true{{ end -}}
{{- end -}}
