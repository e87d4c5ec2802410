# Synthetic.
apiVersion: precedent.dev/v1alpha1
kind: ConsumerDependency
metadata: {name: e-learning-app, namespace: prod}
spec:
  consumer: E-Learning App
  targetRef: {kind: ConfigMap, name: course-api}
  setting: config.openapi.yaml:components.schemas.Course.properties.description
  contact: "#learning"
