# Synthetic.
apiVersion: v1
kind: Namespace
metadata:
  name: prod
  labels: {precedent.dev/environment: production}
---
apiVersion: precedent.dev/v1alpha1
kind: DeploymentExperience
metadata: {name: payments-2f6b41aa, namespace: prod}
spec:
  targetRef: {kind: Deployment, name: payments}
  changedAt: 2026-01-14T09:10:00Z
  changes:
    - {setting: env.GATEWAY_RETRY_TIMEOUT_MS, from: "30000", to: "10000"}
  outcome: {result: Failed, symptom: Reported, detail: Checkout errors rose at the evening peak.}
  severity: Medium
  rootCause: Calls to the processor timed out, and their retries used up the connection pool.
  fixes:
    - {action: Restart the gateway, effect: Temporary, lasted: 216h}
---
apiVersion: precedent.dev/v1alpha1
kind: DeploymentExperience
metadata: {name: payments-7c1d9e02, namespace: prod}
spec:
  targetRef: {kind: Deployment, name: payments}
  changedAt: 2026-03-06T17:40:00Z
  changes:
    - {setting: env.GATEWAY_RETRY_TIMEOUT_MS, from: "30000", to: "8000"}
  outcome: {result: Failed, symptom: Reported, detail: Customers were debited twice.}
  severity: Critical
  rootCause: The processor takes 12 s at peak, so retries overlapped.
  lesson: Keep the timeout at 25 s or more.
  fixes:
    - {action: Raise retries from 3 to 5, effect: Failed}
    - {action: Restore 30 s and send an idempotency key, effect: Worked}
