apiVersion: v1
kind: Namespace
metadata:
  name: precedent-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
