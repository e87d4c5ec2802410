apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "precedent.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "precedent.selector" . | nindent 6 }}
  strategy:
    rollingUpdate:
      # Two pods cannot share a node's ports.
      maxSurge: {{ ternary 0 1 .Values.hostNetwork }}
      maxUnavailable: {{ ternary 1 0 .Values.hostNetwork }}
  template:
    metadata:
      labels:
        {{- merge (include "precedent.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "precedent.name" . }}
      enableServiceLinks: false
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- if not .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "precedent.selector" $ | nindent 14 }}
        {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: precedent
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - run
            - --name={{ include "precedent.name" . }}
            - --mode={{ include "precedent.mode" . }}
            - --kinds={{ include "precedent.kindNames" . }}
            {{- if include "precedent.hearsFlagger" . }}
            - --flagger
            {{- end }}
            {{- with include "precedent.objectNames" . }}
            - --objects={{ . }}
            {{- end }}
            - --soak={{ .Values.soak }}
            - --rollback-window={{ .Values.rollbackWindow }}
            - --records-per-workload={{ int .Values.retention.perWorkload }}
            - --records-per-cluster={{ int .Values.retention.perCluster }}
            - --port={{ include "precedent.webhookPort" . }}
            - --http-port={{ include "precedent.httpPort" . }}
            {{- if include "precedent.makesCertificate" . }}
            - --certificate-lifetime={{ .Values.tls.lifetime }}
            {{- else }}
            - --tls-secret={{ include "precedent.tlsSecret" . }}
            {{- end }}
            {{- if .Values.webhook.clientCAConfigMap }}
            - --client-ca-file=/etc/precedent/clients/ca.crt
            {{- range .Values.webhook.clientNames }}
            - {{ printf "--client-name=%s" . | quote }}
            {{- end }}
            {{- end }}
            {{- with .Values.environment }}
            - {{ printf "--environment=%s" . | quote }}
            {{- end }}
            {{- with .Values.help }}
            - {{ printf "--denial-help=%s" . | quote }}
            {{- end }}
            {{- with .Values.clusterName }}
            - --cluster-name={{ . }}
            {{- end }}
            {{- range .Values.excludeNamespaces }}
            - {{ printf "--exclude=%s" . | quote }}
            {{- end }}
            {{- range .Values.warnDryRunsOf }}
            - {{ printf "--warn-dry-runs-of=%s" . | quote }}
            {{- end }}
            {{- if not .Values.annotateWorkloads }}
            - --no-annotations
            {{- end }}
            {{- if not (include "precedent.readsLogs" .) }}
            - --no-logs
            {{- end }}
            {{- if (.Values.logs).share }}
            - --share-logs
            {{- end }}
            {{- if (.Values.rollback).enabled }}
            - --rollback
            {{- end }}
            {{- if (.Values.notify).urlSecret }}
            - --notify-format={{ .Values.notify.format | default "slack" }}
            {{- with .Values.notify.events }}
            - --notify-events={{ join "," . }}
            {{- end }}
            {{- end }}
            {{- with (.Values.prometheus).url }}
            {{- $prometheus := $.Values.prometheus }}
            - {{ printf "--prometheus-url=%s" . | quote }}
            {{- range $prometheus.signals }}
            - {{ printf "--signal=%s" (toRawJson .) | toRawJson }}
            {{- end }}
            {{- if not (dig "readyMade" true $prometheus) }}
            - --no-ready-made-signals
            {{- end }}
            {{- if $prometheus.caConfigMap }}
            - --prometheus-ca-file=/etc/precedent/prometheus/ca.crt
            {{- end }}
            {{- with $prometheus.tenant }}
            - {{ printf "--prometheus-header=%s: %s" ($prometheus.tenantHeader | default "X-Scope-OrgID") . | quote }}
            {{- end }}
            {{- end }}
            {{- if .Values.hindsight.url }}
            {{- $_ := required "hindsight.url needs a clusterName" .Values.clusterName }}
            - {{ printf "--hindsight-url=%s" .Values.hindsight.url | quote }}
            - {{ printf "--hindsight-bank=%s" .Values.hindsight.bank | quote }}
            - --hindsight-similarity={{ .Values.hindsight.similarity }}
            {{- range .Values.hindsight.trustedClusters }}
            - {{ printf "--trust-cluster=%s" . | quote }}
            {{- end }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: PRECEDENT_LOG
              value: {{ .Values.logFilter | quote }}
            {{- if .Values.alerts.enabled }}
            - name: PRECEDENT_ALERT_TOKEN
              valueFrom:
                secretKeyRef:
                  name: {{ required "alerts.enabled needs alerts.tokenSecret" .Values.alerts.tokenSecret }}
                  key: token
            {{- end }}
            {{- with (.Values.notify).urlSecret }}
            - name: PRECEDENT_NOTIFY_URL
              valueFrom:
                secretKeyRef:
                  name: {{ . }}
                  key: url
            {{- end }}
            {{- $basic := (.Values.prometheus).basicAuthSecret }}
            {{- range $key, $secret := dict "token" (.Values.prometheus).tokenSecret "username" $basic "password" $basic }}
            {{- if $secret }}
            - name: PRECEDENT_PROMETHEUS_{{ upper $key }}
              valueFrom:
                secretKeyRef:
                  name: {{ $secret }}
                  key: {{ $key }}
            {{- end }}
            {{- end }}
            {{- with .Values.hindsight.keySecret }}
            - name: PRECEDENT_HINDSIGHT_KEY
              valueFrom:
                secretKeyRef:
                  name: {{ . }}
                  key: key
            {{- end }}
          ports:
            - name: webhook
              containerPort: {{ include "precedent.webhookPort" . }}
            - name: http
              containerPort: {{ include "precedent.httpPort" . }}
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          {{- $authorities := dict }}
          {{- range $name, $configMap := dict "clients" .Values.webhook.clientCAConfigMap "prometheus" (.Values.prometheus).caConfigMap }}
          {{- if $configMap }}{{ $_ := set $authorities $name $configMap }}{{ end }}
          {{- end }}
          {{- with $authorities }}
          volumeMounts:
            {{- range $name, $_ := . }}
            - name: {{ $name }}
              mountPath: /etc/precedent/{{ $name }}
              readOnly: true
            {{- end }}
      volumes:
        {{- range $name, $configMap := . }}
        - name: {{ $name }}
          configMap:
            name: {{ $configMap }}
        {{- end }}
          {{- end }}
