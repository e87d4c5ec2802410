# Synthetic.
apiVersion: v1
kind: Namespace
metadata:
  name: prod
  labels: {precedent.dev/environment: production}
---
apiVersion: v1
kind: Namespace
metadata:
  name: staging
  labels: {precedent.dev/environment: staging}
---
apiVersion: precedent.dev/v1alpha1
kind: DeploymentExperience
metadata: {name: ledger-c81e55f0, namespace: staging}
spec:
  targetRef: {kind: Deployment, name: ledger}
  changedAt: 2026-03-10T10:00:00Z
  source: Observed
  images: [registry.example/ledger:4.1.0]
  changes:
    - {setting: env.POSTGRES_VERSION, container: app, from: "14", to: "16"}
  outcome: {result: Failed, symptom: CrashLoop, failedAfter: 45s}
  rootCause: The old driver cannot log in to the new server.
  lesson: Upgrade the driver to 42.7 with the database, or before it.
  cleared:
    at: 2026-03-11T09:10:00Z
    record: ledger-0d97b3c4
    fix:
      - {setting: env.DRIVER_VERSION, container: app, from: "42.2", to: "42.7"}
---
apiVersion: precedent.dev/v1alpha1
kind: DeploymentExperience
metadata: {name: ledger-0d97b3c4, namespace: staging}
spec:
  targetRef: {kind: Deployment, name: ledger}
  changedAt: 2026-03-11T09:00:00Z
  source: Observed
  images: [registry.example/ledger:4.1.0]
  changes:
    - {setting: env.DRIVER_VERSION, container: app, from: "42.2", to: "42.7"}
  outcome: {result: Succeeded}
