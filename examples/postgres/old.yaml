# Synthetic.
apiVersion: apps/v1
kind: Deployment
metadata: {name: ledger, namespace: prod}
spec:
  selector: {matchLabels: {app: ledger}}
  template:
    metadata: {labels: {app: ledger}}
    spec:
      containers:
        - name: app
          image: registry.example/ledger:4.1.0
          env:
            - {name: POSTGRES_VERSION, value: "14"}
            - {name: DRIVER_VERSION, value: "42.2"}
