# A synthetic service that really fails: it exits when its timeout is under 12 s, and needs about 40 MiB.
apiVersion: v1
kind: ConfigMap
metadata: {name: payments}
data: {DATABASE_HOST: db}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: payments}
spec:
  replicas: 2
  selector: {matchLabels: {app: payments}}
  template:
    metadata: {labels: {app: payments}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: app
          image: localhost/app:1
          command:
            - sh
            - -c
            - |
              cache=$(head -c 20000000 /dev/zero | tr '\0' a)
              [ "$GATEWAY_RETRY_TIMEOUT_MS" -ge 12000 ] || { echo "gateway timed out"; exit 1; }
              echo ok >/index.html
              httpd -f -p 8080 -h / & wait
          env:
            - name: GATEWAY_RETRY_TIMEOUT_MS
              value: "30000"
            - name: DATABASE_HOST
              valueFrom: {configMapKeyRef: {name: payments, key: DATABASE_HOST}}
          readinessProbe: {httpGet: {port: 8080, path: /}, periodSeconds: 1}
          resources: {limits: {memory: 128Mi}}
