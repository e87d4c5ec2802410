# A synthetic service that really fails: only its new driver can log in to PostgreSQL 16.
apiVersion: apps/v1
kind: Deployment
metadata: {name: ledger}
spec:
  selector: {matchLabels: {app: ledger}}
  template:
    metadata: {labels: {app: ledger}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: app
          image: localhost/app:1
          command:
            - sh
            - -c
            - |
              [ "$POSTGRES_VERSION" = 14 ] || [ "$DRIVER_VERSION" = 42.7 ] || exit 1
              echo ok >/index.html
              httpd -f -p 8080 -h / & wait
          env:
            - {name: POSTGRES_VERSION, value: "14"}
            - {name: DRIVER_VERSION, value: "42.2"}
          readinessProbe: {httpGet: {port: 8080, path: /}, periodSeconds: 1}
