# Two synthetic services. The catalog stays ready whatever its FORMAT is, and the storefront exits unless it is json.
apiVersion: v1
kind: Service
metadata: {name: catalog}
spec:
  selector: {app: catalog}
  ports: [{port: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: catalog}
spec:
  selector: {matchLabels: {app: catalog}}
  template:
    metadata: {labels: {app: catalog}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: app
          image: localhost/app:1
          command: [sh, -c, 'echo "$FORMAT" >/index.html; httpd -f -p 8080 -h / & wait']
          env: [{name: FORMAT, value: json}]
          readinessProbe: {httpGet: {port: 8080, path: /}, periodSeconds: 1}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: storefront}
spec:
  selector: {matchLabels: {app: storefront}}
  template:
    metadata: {labels: {app: storefront}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: app
          image: localhost/app:1
          command:
            - sh
            - -c
            - |
              while sleep 1; do
                format=$(wget -q -O - "$CATALOG_URL" 2>/dev/null) || continue
                [ "$format" = json ] || { echo "fatal: cannot parse the catalog's $format"; exit 1; }
              done
          env: [{name: CATALOG_URL, value: "http://$(CATALOG_SERVICE_HOST):8080"}]
