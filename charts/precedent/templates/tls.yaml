{{- $name := include "precedent.name" . }}
{{- if include "precedent.makesCertificate" . }}
# The operator fills this in, so no key is ever part of a render.
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "precedent.tlsSecret" . }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "precedent.labels" . | nindent 4 }}
{{- else if not .Values.tls.existingSecret }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "precedent.metadata" . | nindent 2 }}
spec:
  secretName: {{ include "precedent.tlsSecret" . }}
  dnsNames: [{{ $name }}.{{ .Release.Namespace }}.svc]
  issuerRef:
    {{- .Values.tls.certManager.issuerRef | default (dict "name" (printf "%s-ca" $name)) | toYaml | nindent 4 }}
{{- if not .Values.tls.certManager.issuerRef }}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $name }}-self-signed
  namespace: {{ .Release.Namespace }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}-ca
  namespace: {{ .Release.Namespace }}
spec:
  isCA: true
  commonName: {{ $name }}-ca
  secretName: {{ $name }}-ca
  duration: 87600h
  issuerRef:
    name: {{ $name }}-self-signed
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $name }}-ca
  namespace: {{ .Release.Namespace }}
spec:
  ca:
    secretName: {{ $name }}-ca
{{- end }}
{{- end }}
