image:
  # `make image` builds this one. Push it to a registry of yours, and name that here.
  repository: localhost/precedent
  tag: dev
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Every replica answers, and one records.
replicas: 2

# For a namespace with no precedent.dev/mode label: enforce, warn or off.
mode: enforce
# For a namespace with no precedent.dev/environment label, such as production.
environment: ""
# The cluster's name in its records. Hindsight needs one.
clusterName: ""
# Neither judged nor recorded. kube-system and Precedent's own namespace never are.
excludeNamespaces: []

# How long pods must stay healthy for a change to succeed.
soak: 10m
# How long an undo counts as a rollback, and a crash as the change's.
rollbackWindow: 24h
# Annotate risky objects. When false, Precedent has no write access to workloads.
annotateWorkloads: true
# Accounts whose dry runs are warned and not denied. A denied dry run stops Argo CD comparing a whole application.
# For example: system:serviceaccount:argocd:argocd-application-controller
warnDryRunsOf: []

retention:
  perWorkload: 50
  perCluster: 20000

crds:
  # The definitions, and so the records, stay when the chart is uninstalled.
  install: true

rbac:
  # Whoever has the view role may read records.
  aggregateToView: true
  # Whoever has the edit role may write records, and so hold changes in their namespace.
  aggregateToEdit: false

webhook:
  # Ignore admits changes while Precedent is down.
  failurePolicy: Ignore
  timeoutSeconds: 3
  # Private GKE clusters let the API server reach 443 and 10250 alone.
  port: 10250
  # Further matchExpressions that a namespace must meet.
  namespaceExpressions: []
  objectSelector: {}

tls:
  # Of the certificate that Precedent makes and renews by itself.
  lifetime: 90d
  # Use this Secret instead. It has tls.crt and tls.key for NAME.NAMESPACE.svc, and ca.crt.
  existingSecret: ""
  certManager:
    # Have cert-manager issue the certificate instead.
    enabled: false
    # The default is a self-signed authority for this purpose alone.
    issuerRef: {}

# Health, metrics and alerts.
httpPort: 8080

# For a network that the API server cannot reach into, such as an overlay on EKS.
hostNetwork: false
# With hostNetwork these replace webhook.port and httpPort: the kubelet has 10250.
hostPorts:
  webhook: 10261
  http: 10262

alerts:
  # Take Alertmanager's webhook at /alerts. The Secret has the bearer token under the key `token`.
  enabled: false
  tokenSecret: ""

hindsight:
  # Share records with other clusters through this Hindsight server.
  url: ""
  bank: precedent
  # A Secret with the API key under the key `key`.
  keySecret: ""
  # The least cosine at which a record counts as recalled. This suits the embedding model all-MiniLM-L6-v2.
  similarity: 0.36
  # Clusters whose failures may hold a change here. Those of any other only warn.
  trustedClusters: []

monitoring:
  # These two need the Prometheus operator.
  serviceMonitor: false
  rules: false
  # A ConfigMap that Grafana's sidecar picks up.
  dashboard: false
  labels: {}

networkPolicy:
  enabled: false
  # Who may reach the gate: the API server's addresses. Empty means anyone.
  webhookFrom: []
  # Who may reach metrics and alerts. Empty means anyone.
  httpFrom: []

logFilter: warn,precedent=info,kube_client=off

# The request suits 2,000 Deployments and 10,000 records. docs/figures.md says how memory grows.
resources:
  requests:
    cpu: 50m
    memory: 96Mi
  limits:
    memory: 256Mi

podDisruptionBudget: true
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# The default spreads replicas over nodes and zones where it can.
topologySpreadConstraints: []
podAnnotations: {}
podLabels: {}
