apiVersion: v2
name: precedent
description: Remembers what each workload and ConfigMap change did, and stops the one that already failed.
type: application
version: 0.2.0
appVersion: "0.2.0"
kubeVersion: ">=1.30.0-0"
keywords: [admission, webhook, gitops]
