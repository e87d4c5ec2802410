# Generated from src/api by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
  name: consumerdependencies.precedent.dev
spec:
  group: precedent.dev
  names:
    categories:
    - precedent
    kind: ConsumerDependency
    plural: consumerdependencies
    shortNames:
    - cdep
    singular: consumerdependency
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.consumer
      name: Consumer
      type: string
    - jsonPath: .spec.targetRef.kind
      name: Kind
      type: string
    - jsonPath: .spec.targetRef.name
      name: Target
      type: string
    - jsonPath: .spec.setting
      name: Setting
      type: string
    - jsonPath: .spec.contact
      name: Contact
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Declares that a consumer needs a setting. Precedent holds a change that removes
          it.
        properties:
          spec:
            description: Who needs an object or a setting, where Kubernetes cannot see it.
            properties:
              consumer:
                description: The consumer's name, as people know it.
                maxLength: 253
                minLength: 1
                type: string
              contact:
                description: Where to reach its owners.
                maxLength: 253
                nullable: true
                type: string
              setting:
                description: >-
                  The setting that it needs, with all below it. Without one, it needs every
                  setting of the object.
                maxLength: 1024
                nullable: true
                type: string
              targetRef:
                description: The object that it depends on.
                properties:
                  apiGroup:
                    description: >-
                      The kind's API group. Kubernetes' own workloads, a ConfigMap and a Service need
                      none.
                    maxLength: 253
                    nullable: true
                    type: string
                  kind:
                    description: The object's kind.
                    maxLength: 63
                    minLength: 1
                    type: string
                  name:
                    description: The object's name.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - kind
                - name
                type: object
                x-kubernetes-validations:
                - message: >-
                    the kind is Deployment, StatefulSet, DaemonSet, CronJob, ConfigMap or Service,
                    or has an apiGroup
                  rule: >-
                    has(self.apiGroup) || self.kind in ['Deployment', 'StatefulSet', 'DaemonSet',
                    'CronJob', 'ConfigMap', 'Service']
            required:
            - consumer
            - targetRef
            type: object
        required:
        - spec
        title: ConsumerDependency
        type: object
    served: true
    storage: true
