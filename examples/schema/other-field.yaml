# Synthetic.
apiVersion: v1
kind: ConfigMap
metadata: {name: course-api, namespace: prod}
data:
  openapi.yaml: |
    openapi: 3.1.0
    components:
      schemas:
        Course:
          properties:
            id: {type: string}
            title: {type: string}
            description: {type: string}
