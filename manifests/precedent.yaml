# Generated from the chart by `make generate`.
---
# Source: precedent/templates/disruption-budget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: precedent
  namespace: precedent-system
  labels:
    app.kubernetes.io/name: precedent
    app.kubernetes.io/instance: precedent
    app.kubernetes.io/version: "0.1.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: precedent
      app.kubernetes.io/instance: precedent

---
# Source: precedent/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: precedent
  namespace: precedent-system
  labels:
    app.kubernetes.io/name: precedent
    app.kubernetes.io/instance: precedent
    app.kubernetes.io/version: "0.1.0"
---
# Source: precedent/templates/tls.yaml
# The operator fills this in, so no key is ever part of a render.
apiVersion: v1
kind: Secret
metadata:
  name: precedent-tls
  namespace: precedent-system
  labels:
    app.kubernetes.io/name: precedent
    app.kubernetes.io/instance: precedent
    app.kubernetes.io/version: "0.1.0"

---
# Source: precedent/templates/crds.yaml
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
                  kind:
                    description: The object's kind.
                    enum:
                    - Deployment
                    - ConfigMap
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
---
# Source: precedent/templates/crds.yaml
# Generated from src/api by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
  name: deploymentexperiences.precedent.dev
spec:
  group: precedent.dev
  names:
    categories:
    - precedent
    kind: DeploymentExperience
    plural: deploymentexperiences
    shortNames:
    - dexp
    singular: deploymentexperience
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.targetRef.name
      name: Target
      type: string
    - jsonPath: .spec.summary
      name: Change
      type: string
    - jsonPath: .spec.outcome.result
      name: Result
      type: string
    - jsonPath: .spec.outcome.symptom
      name: Symptom
      type: string
    - jsonPath: .spec.changedAt
      name: Age
      type: date
    - jsonPath: .spec.assessment.verdict
      name: Verdict
      priority: 1
      type: string
    - jsonPath: .spec.changedBy
      name: By
      priority: 1
      type: string
    - jsonPath: .spec.source
      name: Source
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          What one change to a Deployment or ConfigMap did. Precedent judges later
          changes by these records.
        properties:
          spec:
            description: One change, and what came of it.
            properties:
              app:
                description: The workload's app.kubernetes.io/name and component labels, as name/component.
                nullable: true
                type: string
              assessment:
                description: What Precedent said of the change before its outcome was known.
                nullable: true
                properties:
                  reason:
                    description: The main reason for a Hold or a Canary.
                    nullable: true
                    type: string
                  records:
                    description: The records that it cited, as namespace/name.
                    items:
                      type: string
                    type: array
                  score:
                    default: 0
                    description: The risk, from 0 to 100.
                    format: uint8
                    maximum: 100.0
                    minimum: 0.0
                    type: integer
                  verdict:
                    description: "Hold: it repeats a failure. Canary: it resembles one. Proceed: it ran well. Unknown: nothing is remembered."
                    enum:
                    - Proceed
                    - Unknown
                    - Canary
                    - Hold
                    type: string
                required:
                - verdict
                type: object
              blame:
                description: >-
                  The part of the change that is still blamed, once later rollouts have acquitted
                  the rest.
                nullable: true
                properties:
                  by:
                    description: The record that narrowed the blame.
                    nullable: true
                    type: string
                  settings:
                    description: The blamed settings.
                    items:
                      properties:
                        container:
                          description: The container that it belongs to.
                          nullable: true
                          type: string
                        setting:
                          description: The setting's name.
                          type: string
                      required:
                      - setting
                      type: object
                    type: array
                required:
                - settings
                type: object
              changedAt:
                description: When it was changed.
                format: date-time
                type: string
              changedBy:
                description: Who made the change.
                nullable: true
                type: string
              changes:
                description: The settings that differed. An incident known only in prose has none.
                items:
                  description: One setting that differed.
                  properties:
                    configMap:
                      description: The ConfigMap that the value comes from.
                      nullable: true
                      type: string
                    container:
                      description: The container that it belongs to. Without one, it matches any container.
                      nullable: true
                      type: string
                    from:
                      description: The value before. An addition has none.
                      maxLength: 1024
                      nullable: true
                      type: string
                    setting:
                      description: >-
                        Such as image, env.NAME, args.--flag, resources.limits.memory or
                        config.app.yaml:database.poolSize.
                      maxLength: 1024
                      minLength: 1
                      type: string
                    to:
                      description: The value after. A removal has none.
                      maxLength: 1024
                      nullable: true
                      type: string
                  required:
                  - setting
                  type: object
                maxItems: 100
                type: array
              cleared:
                description: >-
                  The blamed values later ran well on this workload, or a person said that they
                  are fine.
                nullable: true
                properties:
                  at:
                    description: When.
                    format: date-time
                    type: string
                  everywhere:
                    description: Nothing else changed, so the failure is cleared for every workload.
                    type: boolean
                  fix:
                    description: >-
                      What else the workload changed to get there. Elsewhere, a repeat without it is
                      still held.
                    items:
                      description: One setting that differed.
                      properties:
                        configMap:
                          description: The ConfigMap that the value comes from.
                          nullable: true
                          type: string
                        container:
                          description: The container that it belongs to. Without one, it matches any container.
                          nullable: true
                          type: string
                        from:
                          description: The value before. An addition has none.
                          maxLength: 1024
                          nullable: true
                          type: string
                        setting:
                          description: >-
                            Such as image, env.NAME, args.--flag, resources.limits.memory or
                            config.app.yaml:database.poolSize.
                          maxLength: 1024
                          minLength: 1
                          type: string
                        to:
                          description: The value after. A removal has none.
                          maxLength: 1024
                          nullable: true
                          type: string
                      required:
                      - setting
                      type: object
                    type: array
                  reason:
                    description: A person's reason.
                    nullable: true
                    type: string
                  record:
                    description: The record of the success. It is absent when a person cleared the failure.
                    nullable: true
                    type: string
                required:
                - at
                type: object
              cluster:
                description: The cluster's name, if the chart gives it one.
                nullable: true
                type: string
              decision:
                description: What people did with the assessment.
                nullable: true
                properties:
                  action:
                    description: Whether the advice was followed.
                    enum:
                    - Followed
                    - Overridden
                    type: string
                  by:
                    description: Who decided.
                    nullable: true
                    type: string
                  reason:
                    description: Why.
                    nullable: true
                    type: string
                  token:
                    description: The token that overrides, or overrode, the hold.
                    nullable: true
                    type: string
                required:
                - action
                type: object
              description:
                description: "What its author said of it: the change-cause annotation, or a commit's subject."
                maxLength: 8192
                nullable: true
                type: string
              dismissed:
                description: >-
                  A person's reason why the failure had nothing to do with the change. It then
                  counts for nothing.
                maxLength: 2048
                minLength: 1
                nullable: true
                type: string
              environment:
                description: >-
                  The namespace's environment at the time. Its labels prevail wherever they can
                  be read.
                nullable: true
                type: string
              fixes:
                description: What was tried on the failed workload.
                items:
                  description: Something that was tried on the failed workload.
                  properties:
                    action:
                      description: What was done.
                      maxLength: 2048
                      minLength: 1
                      type: string
                    effect:
                      description: Whether it helped.
                      enum:
                      - Worked
                      - Temporary
                      - Pending
                      - Failed
                      type: string
                    lasted:
                      description: How long a temporary fix helped for.
                      maxLength: 40
                      nullable: true
                      pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+$
                      type: string
                    record:
                      description: >-
                        The record of the attempt. A fix without one was written by a person, and is
                        never altered.
                      nullable: true
                      type: string
                  required:
                  - action
                  - effect
                  type: object
                maxItems: 50
                type: array
              images:
                description: The images that the workload ran after the change.
                items:
                  type: string
                type: array
              lesson:
                description: What the next person should know. A denial quotes it.
                maxLength: 8192
                nullable: true
                type: string
              origin:
                description: >-
                  Where a record from another cluster was made. It is believed only in the
                  operator's own namespace.
                nullable: true
                properties:
                  cluster:
                    description: The cluster's name.
                    type: string
                  environment:
                    description: That namespace's environment.
                    nullable: true
                    type: string
                  name:
                    description: The record's name there.
                    type: string
                  namespace:
                    description: The record's namespace there.
                    type: string
                  tenant:
                    description: That namespace's tenant.
                    nullable: true
                    type: string
                required:
                - cluster
                - name
                - namespace
                type: object
              outcome:
                description: What came of the change.
                properties:
                  at:
                    description: When the result became known.
                    format: date-time
                    nullable: true
                    type: string
                  detail:
                    description: What was seen, in words.
                    maxLength: 8192
                    nullable: true
                    type: string
                  doubt:
                    description: Why the change may not be the cause. Such a failure warns, and never holds.
                    enum:
                    - OldPodsFailed
                    - RollbackFailed
                    - SidecarFailed
                    - OthersFailed
                    - MissingSecret
                    - NeverRan
                    - NeverStarted
                    - null
                    nullable: true
                    type: string
                  failedAfter:
                    description: >-
                      How long pods ran with the change before it failed. A success must last longer
                      to clear it.
                    maxLength: 40
                    nullable: true
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+$
                    type: string
                  memoryLimit:
                    description: The limit of the container that ran out of memory.
                    nullable: true
                    type: string
                  result:
                    description: |-
                      Pending: nothing is known yet. Succeeded: its pods stayed healthy for the soak. Failed: see the symptom.
                      RolledBack: undone with no symptom seen. Superseded: replaced before anything was learnt. Held: denied.
                      Assessed: judged by `check --record`, and not applied.
                    enum:
                    - Pending
                    - Succeeded
                    - Failed
                    - RolledBack
                    - Superseded
                    - Held
                    - Assessed
                    type: string
                  symptom:
                    description: How it failed.
                    enum:
                    - CrashLoop
                    - OutOfMemory
                    - ConfigError
                    - NotReady
                    - ImagePull
                    - Unschedulable
                    - QuotaExceeded
                    - Alerted
                    - Reported
                    - null
                    nullable: true
                    type: string
                  undoneAt:
                    description: When the change was wholly undone.
                    format: date-time
                    nullable: true
                    type: string
                required:
                - result
                type: object
                x-kubernetes-validations:
                - message: only a Failed outcome has a symptom
                  rule: "!has(self.symptom) || self.result == 'Failed'"
              rollout:
                description: Where the change stands in its workload's life. The controller writes this.
                nullable: true
                properties:
                  after:
                    description: The state that the change made.
                    properties:
                      configMaps:
                        additionalProperties:
                          pattern: ^[0-9a-f]{16}$
                          type: string
                        description: Of each ConfigMap that it refers to, by name.
                        type: object
                      settings:
                        description: Of all that the pods get.
                        pattern: ^[0-9a-f]{16}$
                        type: string
                      template:
                        description: Of the Deployment's own part.
                        nullable: true
                        pattern: ^[0-9a-f]{16}$
                        type: string
                    required:
                    - settings
                    type: object
                  alreadyFailing:
                    description: The workload was failing before this change, which is therefore never blamed.
                    type: boolean
                  before:
                    description: The state that the change replaced.
                    nullable: true
                    properties:
                      configMaps:
                        additionalProperties:
                          pattern: ^[0-9a-f]{16}$
                          type: string
                        description: Of each ConfigMap that it refers to, by name.
                        type: object
                      settings:
                        description: Of all that the pods get.
                        pattern: ^[0-9a-f]{16}$
                        type: string
                      template:
                        description: Of the Deployment's own part.
                        nullable: true
                        pattern: ^[0-9a-f]{16}$
                        type: string
                    required:
                    - settings
                    type: object
                  earlier:
                    description: The states of a found workload's old ReplicaSets, newest first.
                    items:
                      description: Digests of a workload's settings. Secret values are no part of any of them.
                      properties:
                        configMaps:
                          additionalProperties:
                            pattern: ^[0-9a-f]{16}$
                            type: string
                          description: Of each ConfigMap that it refers to, by name.
                          type: object
                        settings:
                          description: Of all that the pods get.
                          pattern: ^[0-9a-f]{16}$
                          type: string
                        template:
                          description: Of the Deployment's own part.
                          nullable: true
                          pattern: ^[0-9a-f]{16}$
                          type: string
                      required:
                      - settings
                      type: object
                    type: array
                  mends:
                    description: The failure that this change tries to mend. Such an attempt is never blamed.
                    nullable: true
                    type: string
                  neverRan:
                    description: The workload had not yet run well, in any state.
                    type: boolean
                  revision:
                    description: The Deployment's revision, as `kubectl rollout history` numbers it.
                    format: uint32
                    minimum: 0.0
                    nullable: true
                    type: integer
                  trigger:
                    description: |-
                      Created: a new workload. Updated: a new pod template. ConfigEdit: a ConfigMap edited in place.
                      Found: the workload was already running.
                    enum:
                    - Created
                    - Updated
                    - ConfigEdit
                    - Found
                    type: string
                  undoes:
                    description: The record whose change this one wholly undoes.
                    nullable: true
                    type: string
                  untested:
                    description: >-
                      Earlier changes that no healthy pod had run yet. They share the blame if this
                      one fails.
                    items:
                      description: One setting that differed.
                      properties:
                        configMap:
                          description: The ConfigMap that the value comes from.
                          nullable: true
                          type: string
                        container:
                          description: The container that it belongs to. Without one, it matches any container.
                          nullable: true
                          type: string
                        from:
                          description: The value before. An addition has none.
                          maxLength: 1024
                          nullable: true
                          type: string
                        setting:
                          description: >-
                            Such as image, env.NAME, args.--flag, resources.limits.memory or
                            config.app.yaml:database.poolSize.
                          maxLength: 1024
                          minLength: 1
                          type: string
                        to:
                          description: The value after. A removal has none.
                          maxLength: 1024
                          nullable: true
                          type: string
                      required:
                      - setting
                      type: object
                    type: array
                required:
                - after
                - trigger
                type: object
              rootCause:
                description: Why it failed.
                maxLength: 8192
                nullable: true
                type: string
              rootCauseClass:
                description: >-
                  The kind of cause, in a word of your own such as capacity, dependency or
                  configuration.
                maxLength: 63
                nullable: true
                type: string
              service:
                description: The workload's precedent.dev/service label.
                nullable: true
                type: string
              severity:
                description: How bad the failure was.
                enum:
                - Low
                - Medium
                - High
                - Critical
                - null
                nullable: true
                type: string
              source:
                default: Manual
                description: >-
                  Where the record came from. Only an observed failure holds a change in another
                  namespace.
                enum:
                - Observed
                - Imported
                - Manual
                type: string
              summary:
                description: The change in one line, for `kubectl get`.
                nullable: true
                type: string
              targetRef:
                description: >-
                  The workload that was changed. An edit of a ConfigMap is a change to each
                  Deployment that reads it.
                properties:
                  kind:
                    description: The object's kind.
                    enum:
                    - Deployment
                    - ConfigMap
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
              tenant:
                description: >-
                  The namespace's tenant at the time. Its labels prevail wherever they can be
                  read.
                nullable: true
                type: string
              truncated:
                description: >-
                  The change had more settings than a record holds. Such a failure warns, and
                  never holds.
                type: boolean
            required:
            - changedAt
            - outcome
            - targetRef
            type: object
          status:
            description: A view of the spec for `kubectl wait`. No verdict depends on it.
            nullable: true
            properties:
              conditions:
                default: []
                description: Concluded is true once the result is known, and its reason is the result.
                items:
                  properties:
                    lastTransitionTime:
                      description: When it last changed.
                      format: date-time
                      type: string
                    reason:
                      description: Why, in one word.
                      type: string
                    status:
                      description: True or False.
                      type: string
                    type:
                      description: The condition's name.
                      type: string
                  required:
                  - lastTransitionTime
                  - reason
                  - status
                  - type
                  type: object
                type: array
              phase:
                default: ""
                description: Observing while the result is Pending, and then Concluded.
                type: string
            type: object
        required:
        - spec
        title: DeploymentExperience
        type: object
    selectableFields:
    - jsonPath: .spec.targetRef.name
    - jsonPath: .spec.outcome.result
    served: true
    storage: true


---
# Source: precedent/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: precedent
  labels:
    app.kubernetes.io/name: precedent
    app.kubernetes.io/instance: precedent
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list, watch, patch]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, patch]
  - apiGroups: [apps]
    resources: [replicasets]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [namespaces, pods, services]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [precedent.dev]
    resources: [deploymentexperiences]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [precedent.dev]
    resources: [consumerdependencies]
    verbs: [list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [precedent]
    verbs: [get, list, watch, patch]
---
# Source: precedent/templates/user-roles.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: precedent-view
  labels:
    app.kubernetes.io/name: precedent
    app.kubernetes.io/instance: precedent
    app.kubernetes.io/version: "0.1.0"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [precedent.dev]
    resources: [deploymentexperiences, consumerdependencies]
    verbs: [get, list, watch]
---
# Source: precedent/templates/user-roles.yaml
# Whoever has this role in a namespace can hold changes there. Nobody has it unless you bind it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: precedent-edit
  labels:
    app.kubernetes.io/name: precedent
    app.kubernetes.io/instance: precedent
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [precedent.dev]
    resources: [deploymentexperiences, consumerdependencies]
    verbs: [get, list, watch, create, update, patch, delete]

---
# Source: precedent/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: precedent
  labels:
    app.kubernetes.io/name: precedent
    app.kubernetes.io/instance: precedent
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: precedent
subjects:
  - kind: ServiceAccount
    name: precedent
    namespace: precedent-system
---
# Source: precedent/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: precedent
  namespace: precedent-system
  labels:
    app.kubernetes.io/name: precedent
    app.kubernetes.io/instance: precedent
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [precedent-tls]
    verbs: [get, list, watch, update]
  # In case the Secret is deleted. Kubernetes cannot limit this verb by name.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [precedent]
    verbs: [get, patch, update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
---
# Source: precedent/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: precedent
  namespace: precedent-system
  labels:
    app.kubernetes.io/name: precedent
    app.kubernetes.io/instance: precedent
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: precedent
subjects:
  - kind: ServiceAccount
    name: precedent
    namespace: precedent-system

---
# Source: precedent/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: precedent
  namespace: precedent-system
  labels:
    app.kubernetes.io/name: precedent
    app.kubernetes.io/instance: precedent
    app.kubernetes.io/version: "0.1.0"
  # The command line reads these, to judge as the gate does.
  annotations:
    precedent.dev/default-mode: "enforce"
    precedent.dev/default-environment: ""
    precedent.dev/trusted-clusters: ""
spec:
  selector:
    app.kubernetes.io/name: precedent
    app.kubernetes.io/instance: precedent
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
    - name: http
      port: 8080
      targetPort: http

---
# Source: precedent/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: precedent
  namespace: precedent-system
  labels:
    app.kubernetes.io/name: precedent
    app.kubernetes.io/instance: precedent
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: precedent
      app.kubernetes.io/instance: precedent
  strategy:
    rollingUpdate:
      # Two pods cannot share a node's ports.
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: precedent
        app.kubernetes.io/name: precedent
        app.kubernetes.io/version: 0.1.0
    spec:
      serviceAccountName: precedent
      enableServiceLinks: false
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: precedent
              app.kubernetes.io/instance: precedent
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: precedent
              app.kubernetes.io/instance: precedent
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: precedent
          image: "localhost/precedent:dev"
          imagePullPolicy: IfNotPresent
          args:
            - run
            - --name=precedent
            - --mode=enforce
            - --soak=10m
            - --rollback-window=24h
            - --records-per-workload=50
            - --records-per-cluster=20000
            - --port=10250
            - --http-port=8080
            - --certificate-lifetime=90d
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: PRECEDENT_LOG
              value: "warn,precedent=info,kube_client=off"
          ports:
            - name: webhook
              containerPort: 10250
            - name: http
              containerPort: 8080
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 5
          resources:
            limits:
              memory: 256Mi
            requests:
              cpu: 50m
              memory: 96Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]

---
# Source: precedent/templates/webhook.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: precedent
  labels:
    app.kubernetes.io/name: precedent
    app.kubernetes.io/instance: precedent
    app.kubernetes.io/version: "0.1.0"
webhooks:
  - name: gate.precedent.dev
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 3
    # The operator fills in caBundle.
    clientConfig:
      service:
        name: precedent
        namespace: precedent-system
        path: /validate
    rules:
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [deployments]
        operations: [CREATE, UPDATE, DELETE]
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [configmaps]
        operations: [CREATE, UPDATE, DELETE]
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","precedent-system"]
        - key: precedent.dev/mode
          operator: NotIn
          values: ["off"]
    # Leader election, scaling and relabelling never reach the gate.
    matchConditions:
      - name: changes-a-setting-or-an-override
        expression: >-
          request.operation != 'UPDATE'
          || object.metadata.?annotations[?'precedent.dev/override'].orValue('')
          != oldObject.metadata.?annotations[?'precedent.dev/override'].orValue('')
          || (request.kind.kind == 'ConfigMap'
          ? object.?data.orValue({}) != oldObject.?data.orValue({})
          || object.?binaryData.orValue({}) != oldObject.?binaryData.orValue({})
          : object.spec.template != oldObject.spec.template || object.spec.strategy != oldObject.spec.strategy)

---
# Source: precedent/templates/record-policy.yaml
# An observed failure can hold a change in another namespace. So only those who may write records in every namespace
# may say that one was observed, or alter what it says was changed.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: precedent-observed-records
  labels:
    app.kubernetes.io/name: precedent
    app.kubernetes.io/instance: precedent
    app.kubernetes.io/version: "0.1.0"
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [precedent.dev]
        apiVersions: ["*"]
        resources: [deploymentexperiences]
        operations: [CREATE, UPDATE]
  validations:
    - expression: >-
        object.spec.?source.orValue('') != 'Observed'
        || (oldObject != null && oldObject.spec.?source.orValue('') == 'Observed'
        && object.spec.?targetRef == oldObject.spec.?targetRef
        && object.spec.?changedAt == oldObject.spec.?changedAt
        && object.spec.?changes == oldObject.spec.?changes
        && object.spec.?truncated == oldObject.spec.?truncated
        && object.spec.?service == oldObject.spec.?service
        && object.spec.?app == oldObject.spec.?app
        && object.spec.?images == oldObject.spec.?images
        && object.spec.?environment == oldObject.spec.?environment
        && object.spec.?tenant == oldObject.spec.?tenant
        && object.spec.?rollout == oldObject.spec.?rollout)
        || authorizer.group('precedent.dev').resource('deploymentexperiences').check('create').allowed()
      reason: Forbidden
      message: >-
        only Precedent, or someone who may write records in every namespace, can write an Observed record
        or alter its change; leave out spec.source
---
# Source: precedent/templates/record-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: precedent-observed-records
  labels:
    app.kubernetes.io/name: precedent
    app.kubernetes.io/instance: precedent
    app.kubernetes.io/version: "0.1.0"
spec:
  policyName: precedent-observed-records
  validationActions: [Deny]
