# Synthetic.
apiVersion: precedent.dev/v1alpha1
kind: DeploymentExperience
metadata: {name: orders-51c0e7d3, namespace: prod}
spec:
  targetRef: {kind: Deployment, name: orders}
  changedAt: 2026-02-02T14:00:00Z
  description: Migration that builds an index on the order_items table
  outcome: {result: RolledBack, detail: Writes waited on the table lock for four minutes.}
  rootCause: The index was built in one transaction, at midday.
---
apiVersion: precedent.dev/v1alpha1
kind: DeploymentExperience
metadata: {name: orders-9ab4f210, namespace: prod}
spec:
  targetRef: {kind: Deployment, name: orders}
  changedAt: 2026-02-16T05:00:00Z
  description: Staged index migration, built concurrently on one replica at a time
  outcome: {result: Succeeded}
  lesson: Build indexes concurrently, in stages, off peak.
