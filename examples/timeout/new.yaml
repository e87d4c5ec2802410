# Synthetic.
apiVersion: apps/v1
kind: Deployment
metadata: {name: payments, namespace: prod}
spec:
  selector: {matchLabels: {app: payments}}
  template:
    metadata: {labels: {app: payments}}
    spec:
      containers:
        - name: app
          image: registry.example/payments:2.5.0
          env:
            - {name: GATEWAY_RETRY_TIMEOUT_MS, value: "8000"}
