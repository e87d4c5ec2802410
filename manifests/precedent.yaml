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
    app.kubernetes.io/version: "0.2.0"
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
    app.kubernetes.io/version: "0.2.0"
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
    app.kubernetes.io/version: "0.2.0"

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
    - jsonPath: .spec.concerns[0].dependent.name
      name: Concern
      type: string
    - jsonPath: .spec.changedAt
      name: Age
      type: date
    - jsonPath: .spec.targetRef.kind
      name: Kind
      priority: 1
      type: string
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
          What one change to a workload, a ConfigMap or another object did. Precedent
          judges later changes by these records.
        properties:
          spec:
            description: One change, and what came of it.
            properties:
              affects:
                description: Whom a change reaches, where the live objects may not show that afterwards.
                nullable: true
                properties:
                  wholeNamespace:
                    description: There were too many to list, so every workload in the namespace counts.
                    type: boolean
                  workloads:
                    description: The workloads that were tied to the object, before the change or after it.
                    items:
                      properties:
                        tie:
                          description: What the workload is to the object.
                          enum:
                          - Owned
                          - Caller
                          - Declared
                          - Scaled
                          - Authorised
                          - Selected
                          - RoutedTo
                          - NamesIt
                          - Inferred
                          type: string
                        workload:
                          description: An object anywhere in the cluster.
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
                              type: string
                            namespace:
                              description: The object's namespace.
                              type: string
                          required:
                          - kind
                          - name
                          - namespace
                          type: object
                      required:
                      - tie
                      - workload
                      type: object
                    type: array
                type: object
              app:
                description: The workload's app.kubernetes.io/name and component labels, as name/component.
                nullable: true
                type: string
              assessment:
                description: What Precedent said of the change before its outcome was known.
                nullable: true
                properties:
                  foreseen:
                    description: >-
                      The kinds of failure that it foresaw, from the live objects or from what
                      healthy pods had needed.
                    items:
                      description: A kind of warning that needs no earlier failure.
                      enum:
                      - MissingObject
                      - Scheduling
                      - Quota
                      - Port
                      - Service
                      - Autoscaler
                      - Memory
                      - Startup
                      type: string
                    type: array
                  reason:
                    description: The main reason for a Hold or a Canary.
                    nullable: true
                    type: string
                  records:
                    description: The records that it cited, as namespace/name.
                    items:
                      type: string
                    type: array
                  restore:
                    description: How to take those parts out again.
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
                  stored:
                    description: The parts of a failed change that a ConfigMap already had, in sentences.
                    items:
                      type: string
                    type: array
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
                    description: >-
                      The record that narrowed the blame. It is absent when a person named the
                      settings.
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
                    excerpt:
                      description: The part that differs, where a value is too long to be kept whole.
                      nullable: true
                      properties:
                        from:
                          description: Of the value before.
                          maxLength: 1024
                          type: string
                        to:
                          description: Of the value after.
                          maxLength: 1024
                          type: string
                      required:
                      - from
                      - to
                      type: object
                    from:
                      description: The value before. An addition has none.
                      maxLength: 1024
                      nullable: true
                      type: string
                    item:
                      description: >-
                        The setting is a list or a repeated flag, and this one value was added to it or
                        removed from it.
                      type: boolean
                    respelt:
                      description: The value before was written in another way, so this way had not yet run.
                      type: boolean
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
                    written:
                      description: >-
                        What is particular about how or where the new value is written. The same value
                        written otherwise may be the fix.
                      maxLength: 1024
                      nullable: true
                      type: string
                  required:
                  - setting
                  type: object
                maxItems: 100
                type: array
              circumstances:
                description: What the workload depends on, and was failing or had changed when it failed.
                items:
                  description: >-
                    Something that the workload depends on, and that may explain its failure as
                    well as its own change does.
                  properties:
                    dependency:
                      description: An object anywhere in the cluster.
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
                          type: string
                        namespace:
                          description: The object's namespace.
                          type: string
                      required:
                      - kind
                      - name
                      - namespace
                      type: object
                    record:
                      description: The record of that change.
                      nullable: true
                      type: string
                    settings:
                      description: The digest of its settings after that change.
                      nullable: true
                      pattern: ^[0-9a-f]{16}$
                      type: string
                    was:
                      description: |-
                        Failing: it was failing too. Changed: it had just changed. ChangedEarlier: it had changed since the workload's
                        pods last started well.
                      enum:
                      - Failing
                      - Changed
                      - ChangedEarlier
                      type: string
                  required:
                  - dependency
                  - was
                  type: object
                maxItems: 20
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
                        excerpt:
                          description: The part that differs, where a value is too long to be kept whole.
                          nullable: true
                          properties:
                            from:
                              description: Of the value before.
                              maxLength: 1024
                              type: string
                            to:
                              description: Of the value after.
                              maxLength: 1024
                              type: string
                          required:
                          - from
                          - to
                          type: object
                        from:
                          description: The value before. An addition has none.
                          maxLength: 1024
                          nullable: true
                          type: string
                        item:
                          description: >-
                            The setting is a list or a repeated flag, and this one value was added to it or
                            removed from it.
                          type: boolean
                        respelt:
                          description: The value before was written in another way, so this way had not yet run.
                          type: boolean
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
                        written:
                          description: >-
                            What is particular about how or where the new value is written. The same value
                            written otherwise may be the fix.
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
                  respelt:
                    description: >-
                      The values ran well only in another spelling, order or place. As they were
                      written, they are still held.
                    type: boolean
                required:
                - at
                type: object
              cluster:
                description: The cluster's name, if the chart gives it one.
                nullable: true
                type: string
              concerns:
                description: "Harm that left its own pods healthy: dependents that failed soon after it, and new errors in its log."
                items:
                  description: Harm that was seen beside a change, while its own pods were healthy.
                  properties:
                    dependent:
                      description: The workload that failed. With new errors, that is the changed workload itself.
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
                          type: string
                        namespace:
                          description: The object's namespace.
                          type: string
                      required:
                      - kind
                      - name
                      - namespace
                      type: object
                    endedAt:
                      description: When it was well again.
                      format: date-time
                      nullable: true
                      type: string
                    errors:
                      description: >-
                        Errors became clearly and lastingly more frequent in the log of the changed
                        workload.
                      nullable: true
                      properties:
                        after:
                          description: Its log with the change.
                          properties:
                            errors:
                              description: The errors among them.
                              format: uint32
                              minimum: 0.0
                              type: integer
                            lines:
                              description: The lines that were read. A stack trace counts as one.
                              format: uint32
                              minimum: 0.0
                              type: integer
                            plain:
                              description: Those with neither a level nor a status.
                              format: uint32
                              minimum: 0.0
                              type: integer
                            requests:
                              description: Those that tell of a request that did not fail.
                              format: uint32
                              minimum: 0.0
                              type: integer
                            seconds:
                              description: The time in which they were written, added up over the pods.
                              format: float
                              type: number
                          required:
                          - errors
                          - lines
                          - plain
                          - requests
                          - seconds
                          type: object
                        before:
                          description: Its log in the last good state.
                          properties:
                            errors:
                              description: The errors among them.
                              format: uint32
                              minimum: 0.0
                              type: integer
                            lines:
                              description: The lines that were read. A stack trace counts as one.
                              format: uint32
                              minimum: 0.0
                              type: integer
                            plain:
                              description: Those with neither a level nor a status.
                              format: uint32
                              minimum: 0.0
                              type: integer
                            requests:
                              description: Those that tell of a request that did not fail.
                              format: uint32
                              minimum: 0.0
                              type: integer
                            seconds:
                              description: The time in which they were written, added up over the pods.
                              format: float
                              type: number
                          required:
                          - errors
                          - lines
                          - plain
                          - requests
                          - seconds
                          type: object
                        beforeIsOld:
                          description: >-
                            The old pods could not be read, and the last good soak was long before. The
                            errors may have begun in between.
                          type: boolean
                        container:
                          description: The container that logged them.
                          type: string
                        lastSeenAt:
                          description: When they were last seen to go on.
                          format: date-time
                          type: string
                      required:
                      - after
                      - before
                      - container
                      - lastSeenAt
                      type: object
                    fix:
                      description: That other change.
                      nullable: true
                      properties:
                        record:
                          description: The record's name, in that object's namespace.
                          type: string
                        target:
                          description: An object anywhere in the cluster.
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
                              type: string
                            namespace:
                              description: The object's namespace.
                              type: string
                          required:
                          - kind
                          - name
                          - namespace
                          type: object
                      required:
                      - record
                      - target
                      type: object
                    inferred:
                      description: >-
                        Nothing shows that the workload depends on the changed object. Its address may
                        be in a Secret.
                      type: boolean
                    logs:
                      description: >-
                        The commonest new errors, or the lines that say why the dependent died if it is
                        in the same namespace.
                      items:
                        type: string
                      maxItems: 10
                      type: array
                    phase:
                      description: |-
                        Open: the harm lasts. Confirmed: undoing this change alone ended it, so the change has failed.
                        Unconfirmed: an undo ended it, but that does not prove the cause. Fixed: it ended after another change.
                      enum:
                      - Open
                      - Confirmed
                      - Unconfirmed
                      - Fixed
                      type: string
                    record:
                      description: The record of that failure, in the dependent's namespace.
                      type: string
                    since:
                      description: When it began to fail.
                      format: date-time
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
                      - JobFailed
                      - BrokeDependent
                      - Degraded
                      - Alerted
                      - Reported
                      type: string
                  required:
                  - dependent
                  - phase
                  - record
                  - since
                  - symptom
                  type: object
                maxItems: 20
                type: array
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
              dismissedBy:
                description: Who dismissed it.
                nullable: true
                type: string
              document:
                description: >-
                  The whole text of the postmortem or row that it was imported from. It is
                  searched, and decides nothing.
                maxLength: 100000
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
              harm:
                description: >-
                  The workload began to fail with no change of its own, soon after changes to
                  other objects.
                nullable: true
                properties:
                  causes:
                    description: The changes that may be the cause, likeliest first.
                    items:
                      description: A record, and the object that it is about.
                      properties:
                        record:
                          description: The record's name, in that object's namespace.
                          type: string
                        suspicion:
                          description: |-
                            Likeliest: no other is likelier. Possible: another is. Inferred: it was the only change in the namespace,
                            though the workload is not known to depend on it.
                          enum:
                          - Likeliest
                          - Possible
                          - Inferred
                          type: string
                        target:
                          description: An object anywhere in the cluster.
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
                              type: string
                            namespace:
                              description: The object's namespace.
                              type: string
                          required:
                          - kind
                          - name
                          - namespace
                          type: object
                      required:
                      - record
                      - suspicion
                      - target
                      type: object
                    maxItems: 20
                    type: array
                  endedAfter:
                    description: >-
                      The changes to the workload, and to what it depends on, that may have ended it.
                      The newest is first.
                    items:
                      description: A record, and the object that it is about.
                      properties:
                        record:
                          description: The record's name, in that object's namespace.
                          type: string
                        target:
                          description: An object anywhere in the cluster.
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
                              type: string
                            namespace:
                              description: The object's namespace.
                              type: string
                          required:
                          - kind
                          - name
                          - namespace
                          type: object
                      required:
                      - record
                      - target
                      type: object
                    maxItems: 20
                    type: array
                  endedAt:
                    description: When it was well again.
                    format: date-time
                    nullable: true
                    type: string
                  since:
                    description: When it began to fail.
                    format: date-time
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
                    - JobFailed
                    - BrokeDependent
                    - Degraded
                    - Alerted
                    - Reported
                    type: string
                required:
                - since
                - symptom
                type: object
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
              log:
                description: >-
                  What the change's pods logged during its soak. The next change's log is
                  compared with it.
                nullable: true
                properties:
                  containers:
                    description: The containers that were read.
                    items:
                      properties:
                        container:
                          description: The container's name.
                          type: string
                        errors:
                          description: The errors among them.
                          format: uint32
                          minimum: 0.0
                          type: integer
                        lines:
                          description: The lines that were read. A stack trace counts as one.
                          format: uint32
                          minimum: 0.0
                          type: integer
                        patterns:
                          description: The commonest errors and warnings.
                          items:
                            description: Lines that differ only in their numbers, paths and addresses.
                            properties:
                              count:
                                description: How many there were.
                                format: uint32
                                minimum: 0.0
                                type: integer
                              digest:
                                description: Of their first words. It has 16 bits, which is too few to give a word away.
                                format: uint16
                                maximum: 65535.0
                                minimum: 0.0
                                type: integer
                              warning:
                                description: They are warnings, and not errors.
                                type: boolean
                            required:
                            - count
                            - digest
                            type: object
                          maxItems: 50
                          type: array
                        plain:
                          description: Those with neither a level nor a status.
                          format: uint32
                          minimum: 0.0
                          type: integer
                        requests:
                          description: Those that tell of a request that did not fail.
                          format: uint32
                          minimum: 0.0
                          type: integer
                        seconds:
                          description: The time in which they were written, added up over the pods.
                          format: float
                          type: number
                      required:
                      - container
                      - errors
                      - lines
                      - plain
                      - requests
                      - seconds
                      type: object
                    maxItems: 10
                    type: array
                  finding:
                    description: >-
                      NoNewErrors or NewErrors, if it could be compared. Any other value says why the
                      log is no evidence.
                    enum:
                    - Unread
                    - Silent
                    - NothingToCompare
                    - OtherFormat
                    - NoNewErrors
                    - TooBusy
                    - DependencyFailing
                    - NewErrors
                    type: string
                required:
                - finding
                type: object
              notified:
                description: The notices that have been sent about it, such as failure or rollback.
                items:
                  type: string
                type: array
              origin:
                description: >-
                  Where a record from another cluster, or from a deleted namespace, was made. It
                  is believed only in the operator's own namespace.
                nullable: true
                properties:
                  cluster:
                    description: >-
                      The cluster's name. It is empty for a namespace of this cluster that has been
                      deleted.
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
                    - MissingObject
                    - UnknownCause
                    - NodeFailed
                    - FewPodsFailed
                    - AlertIsAmbiguous
                    - ConfigMapDenied
                    - InitContainerFailed
                    - DependencyRefused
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
                  logs:
                    description: The few lines that say why it died, with secrets masked.
                    items:
                      type: string
                    maxItems: 10
                    type: array
                  memoryLimit:
                    description: The limit of the container that ran out of memory.
                    nullable: true
                    type: string
                  named:
                    description: >-
                      The settings of which those lines may speak. A copy of a record has this in
                      place of the lines.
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
                  signal:
                    description: A few points of the Prometheus signal that moved most, for a plot.
                    nullable: true
                    properties:
                      after:
                        description: Evenly spread over the soak.
                        items:
                          format: double
                          type: number
                        maxItems: 50
                        type: array
                      before:
                        description: Evenly spread over the time before the change.
                        items:
                          format: double
                          type: number
                        maxItems: 50
                        type: array
                      name:
                        description: The signal's name.
                        type: string
                    required:
                    - after
                    - before
                    - name
                    type: object
                  soakedAt:
                    description: When the change passed its soak, if it has since failed or been rolled back.
                    format: date-time
                    nullable: true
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
                    - JobFailed
                    - BrokeDependent
                    - Degraded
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
              rollback:
                description: >-
                  What Precedent did about this failure, where it was asked to roll back by
                  itself.
                nullable: true
                properties:
                  at:
                    description: When it started, or declined.
                    format: date-time
                    type: string
                  holdsUntil:
                    description: "Until then the gate holds on the strength of this rollback: a Degraded failure, or a ConfigMap that arrives alone."
                    format: date-time
                    nullable: true
                    type: string
                  mayReturn:
                    description: The gate may only warn of the failed change, so a sync can bring it back.
                    type: boolean
                  phase:
                    description: "Started: its writes are being sent. Done: all have arrived. Declined: it wrote nothing. Abandoned: it stopped partway."
                    enum:
                    - Started
                    - Done
                    - Declined
                    - Abandoned
                    type: string
                  reason:
                    description: Why it declined or stopped.
                    nullable: true
                    type: string
                  to:
                    description: The record of the good state that it returns to.
                    nullable: true
                    type: string
                required:
                - at
                - phase
                type: object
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
                      reading:
                        description: The rules by which objects were read into these settings. Without it, V1.
                        enum:
                        - V1
                        - V2
                        - V3
                        type: string
                      settings:
                        description: Of all that the pods get.
                        pattern: ^[0-9a-f]{16}$
                        type: string
                      spelling:
                        description: >-
                          Of the order and the spelling of the settings, which the other digests leave
                          out.
                        nullable: true
                        pattern: ^[0-9a-f]{16}$
                        type: string
                      template:
                        description: Of the workload's own part.
                        nullable: true
                        pattern: ^[0-9a-f]{16}$
                        type: string
                      text:
                        description: Of that, and of the comments and blank lines in its files.
                        nullable: true
                        pattern: ^[0-9a-f]{16}$
                        type: string
                    required:
                    - settings
                    type: object
                  alreadyFailing:
                    description: >-
                      The workload was failing before this change, which is therefore not blamed.
                      Only release 0.1 wrote this.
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
                      reading:
                        description: The rules by which objects were read into these settings. Without it, V1.
                        enum:
                        - V1
                        - V2
                        - V3
                        type: string
                      settings:
                        description: Of all that the pods get.
                        pattern: ^[0-9a-f]{16}$
                        type: string
                      spelling:
                        description: >-
                          Of the order and the spelling of the settings, which the other digests leave
                          out.
                        nullable: true
                        pattern: ^[0-9a-f]{16}$
                        type: string
                      template:
                        description: Of the workload's own part.
                        nullable: true
                        pattern: ^[0-9a-f]{16}$
                        type: string
                      text:
                        description: Of that, and of the comments and blank lines in its files.
                        nullable: true
                        pattern: ^[0-9a-f]{16}$
                        type: string
                    required:
                    - settings
                    type: object
                  checksums:
                    description: The checksums on the template that moved with the change.
                    items:
                      description: A checksum that moved, which shows that a ConfigMap or a Secret did.
                      properties:
                        alwaysMoves:
                          description: It moved in each of the three good releases before, and so says nothing.
                          type: boolean
                        bits:
                          description: >-
                            Only 16 bits of its new value, since that may be a password's hash. Exports
                            leave them out.
                          format: uint16
                          maximum: 65535.0
                          minimum: 0.0
                          nullable: true
                          type: integer
                        name:
                          description: >-
                            Its annotation or variable, or secret/NAME for a Secret that has its hash in
                            its name.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                  earlier:
                    description: The states of a found workload's old revisions, newest first.
                    items:
                      description: Digests of a workload's settings. Secret values are no part of any of them.
                      properties:
                        configMaps:
                          additionalProperties:
                            pattern: ^[0-9a-f]{16}$
                            type: string
                          description: Of each ConfigMap that it refers to, by name.
                          type: object
                        reading:
                          description: The rules by which objects were read into these settings. Without it, V1.
                          enum:
                          - V1
                          - V2
                          - V3
                          type: string
                        settings:
                          description: Of all that the pods get.
                          pattern: ^[0-9a-f]{16}$
                          type: string
                        spelling:
                          description: >-
                            Of the order and the spelling of the settings, which the other digests leave
                            out.
                          nullable: true
                          pattern: ^[0-9a-f]{16}$
                          type: string
                        template:
                          description: Of the workload's own part.
                          nullable: true
                          pattern: ^[0-9a-f]{16}$
                          type: string
                        text:
                          description: Of that, and of the comments and blank lines in its files.
                          nullable: true
                          pattern: ^[0-9a-f]{16}$
                          type: string
                      required:
                      - settings
                      type: object
                    type: array
                  editedKeys:
                    description: The keys that the change edited in ConfigMaps that the workload was reading.
                    items:
                      description: One whole key of a ConfigMap, and what a rollback needs to know of it.
                      properties:
                        configMap:
                          description: The ConfigMap's name.
                          type: string
                        isNew:
                          description: The key did not exist before.
                          type: boolean
                        key:
                          description: The key's name.
                          type: string
                        was:
                          description: >-
                            All of its value before, byte for byte. A file, a secret or a long value is not
                            kept.
                          maxLength: 1024
                          nullable: true
                          type: string
                      required:
                      - configMap
                      - key
                      type: object
                    type: array
                  followsDenial:
                    description: >-
                      The record of a denied edit to one of its ConfigMaps, just before. Only part of
                      the release arrived.
                    nullable: true
                    type: string
                  hasReachedPods:
                    description: |-
                      Pods have been healthy with this edit of a ConfigMap, so it is no longer only stored. Of a new template: they
                      had been healthy for a while when a dependent was failing, or it was undone.
                    type: boolean
                  inherits:
                    description: >-
                      The fault of that failure is still in this state. If its pods show this
                      symptom, the change is not blamed.
                    enum:
                    - CrashLoop
                    - OutOfMemory
                    - ConfigError
                    - NotReady
                    - ImagePull
                    - Unschedulable
                    - QuotaExceeded
                    - JobFailed
                    - BrokeDependent
                    - Degraded
                    - Alerted
                    - Reported
                    - null
                    nullable: true
                    type: string
                  mends:
                    description: The failure that this change tries to mend.
                    nullable: true
                    type: string
                  neverRan:
                    description: The workload had not yet run well, in any state.
                    type: boolean
                  reverses:
                    description: Every record whose change this one reverses, the undos among them included.
                    items:
                      type: string
                    type: array
                  revision:
                    description: >-
                      The workload's revision, as `kubectl rollout history` numbers it. For a
                      success, the last that passed a soak.
                    format: uint32
                    minimum: 0.0
                    nullable: true
                    type: integer
                  trigger:
                    description: |-
                      Created: a new workload. Updated: a new pod template. ConfigEdit: a ConfigMap edited in place.
                      Found: the workload was already running. Restarted: pods failed with settings that had run well, or recovered.
                      Added and Deleted: an object that has no pods came or went.
                    enum:
                    - Created
                    - Updated
                    - ConfigEdit
                    - Found
                    - Restarted
                    - Added
                    - Deleted
                    type: string
                  undoPatch:
                    description: |-
                      For an object that is no workload, the JSON merge patch that puts back exactly what it had. There is none if
                      that would be long, or would hold a secret.
                    maxLength: 2048
                    nullable: true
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
                        excerpt:
                          description: The part that differs, where a value is too long to be kept whole.
                          nullable: true
                          properties:
                            from:
                              description: Of the value before.
                              maxLength: 1024
                              type: string
                            to:
                              description: Of the value after.
                              maxLength: 1024
                              type: string
                          required:
                          - from
                          - to
                          type: object
                        from:
                          description: The value before. An addition has none.
                          maxLength: 1024
                          nullable: true
                          type: string
                        item:
                          description: >-
                            The setting is a list or a repeated flag, and this one value was added to it or
                            removed from it.
                          type: boolean
                        respelt:
                          description: The value before was written in another way, so this way had not yet run.
                          type: boolean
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
                        written:
                          description: >-
                            What is particular about how or where the new value is written. The same value
                            written otherwise may be the fix.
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
                  The object that was changed. An edit of a ConfigMap is a change to each
                  workload that reads it.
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
              usage:
                description: What each container needed while it was healthy.
                items:
                  description: What one container needed while it was healthy.
                  properties:
                    container:
                      description: The container's name.
                      type: string
                    exitsAfter:
                      description: >-
                        How long it ran before it exited with status 0, as a worker that recycles
                        itself does.
                      maxLength: 40
                      nullable: true
                      pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+$
                      type: string
                    memory:
                      description: The highest working set that metrics.k8s.io showed.
                      nullable: true
                      type: string
                    startup:
                      description: How long it took to become ready.
                      maxLength: 40
                      nullable: true
                      pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h|d))+$
                      type: string
                  required:
                  - container
                  type: object
                type: array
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
    app.kubernetes.io/version: "0.2.0"
rules:
  - apiGroups: [batch]
    resources: [cronjobs]
    verbs: [get, list, watch, patch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [get, list, watch, patch]
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, list, watch, patch]
  - apiGroups: [apps]
    resources: [replicasets]
    verbs: [get, list, watch]
  - apiGroups: [argoproj.io]
    resources: [rollouts]
    verbs: [get, list, watch, patch]
  - apiGroups: [apps]
    resources: [replicasets]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [get, list, watch, patch]
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: [get, list, watch]
  - apiGroups: [flagger.app]
    resources: [canaries]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, patch]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods, services, resourcequotas, limitranges]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [namespaces, nodes]
    verbs: [list, watch]
  # These show a failure before it happens. Without one of them, only its own check is off.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, serviceaccounts]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get, list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [get, list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [get, list, watch]
  - apiGroups: ["autoscaling"]
    resources: ["horizontalpodautoscalers"]
    verbs: [list, watch]
  - apiGroups: ["networking.k8s.io"]
    resources: ["ingresses"]
    verbs: [list, watch]
  - apiGroups: ["networking.k8s.io"]
    resources: ["networkpolicies"]
    verbs: [list, watch]
  - apiGroups: ["rbac.authorization.k8s.io"]
    resources: ["rolebindings"]
    verbs: [list, watch]
  - apiGroups: ["rbac.authorization.k8s.io"]
    resources: ["roles"]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: ["services"]
    verbs: [list, watch]
  - apiGroups: [metrics.k8s.io]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [events]
    # Events say why pods are refused, except for a Deployment, what a failing probe answered, and why Flagger rolled back.
    verbs: [create, list, watch]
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
    app.kubernetes.io/version: "0.2.0"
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
    app.kubernetes.io/version: "0.2.0"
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
    app.kubernetes.io/version: "0.2.0"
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
    app.kubernetes.io/version: "0.2.0"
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
    app.kubernetes.io/version: "0.2.0"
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
    app.kubernetes.io/version: "0.2.0"
  # The command line reads these, to judge as the gate does.
  annotations:
    precedent.dev/default-mode: "enforce"
    precedent.dev/default-environment: ""
    precedent.dev/excluded-namespaces: ""
    precedent.dev/kinds: "CronJob,DaemonSet,Deployment,Rollout,StatefulSet"
    precedent.dev/objects: "horizontalpodautoscalers.autoscaling,ingresses.networking.k8s.io,networkpolicies.networking.k8s.io,rolebindings.rbac.authorization.k8s.io,roles.rbac.authorization.k8s.io,services"
    precedent.dev/rollback-enabled: "false"
    precedent.dev/share-logs: "false"
    precedent.dev/signals: "false"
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
    app.kubernetes.io/version: "0.2.0"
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
        app.kubernetes.io/version: 0.2.0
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
            - --kinds=CronJob,DaemonSet,Deployment,Rollout,StatefulSet
            - --flagger
            - --objects=horizontalpodautoscalers.autoscaling,ingresses.networking.k8s.io,networkpolicies.networking.k8s.io,rolebindings.rbac.authorization.k8s.io,roles.rbac.authorization.k8s.io,services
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
              memory: 160Mi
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
    app.kubernetes.io/version: "0.2.0"
  annotations:
    # Without this, AKS rewrites the namespace selector, and fights Helm and Argo CD over it.
    admissions.enforcer/disabled: "true"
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
      - apiGroups: [batch]
        apiVersions: [v1]
        resources: [cronjobs]
        operations: [CREATE, UPDATE, DELETE]
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [daemonsets]
        operations: [CREATE, UPDATE, DELETE]
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [deployments]
        operations: [CREATE, UPDATE, DELETE]
      - apiGroups: [argoproj.io]
        apiVersions: [v1alpha1]
        resources: [rollouts]
        operations: [CREATE, UPDATE, DELETE]
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [statefulsets]
        operations: [CREATE, UPDATE, DELETE]
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [configmaps]
        operations: [CREATE, UPDATE, DELETE]
      - apiGroups: ["autoscaling"]
        apiVersions: ["*"]
        resources: ["horizontalpodautoscalers"]
        operations: [CREATE, UPDATE, DELETE]
        scope: Namespaced
      - apiGroups: ["networking.k8s.io"]
        apiVersions: ["*"]
        resources: ["ingresses"]
        operations: [CREATE, UPDATE, DELETE]
        scope: Namespaced
      - apiGroups: ["networking.k8s.io"]
        apiVersions: ["*"]
        resources: ["networkpolicies"]
        operations: [CREATE, UPDATE, DELETE]
        scope: Namespaced
      - apiGroups: ["rbac.authorization.k8s.io"]
        apiVersions: ["*"]
        resources: ["rolebindings"]
        operations: [CREATE, UPDATE, DELETE]
        scope: Namespaced
      - apiGroups: ["rbac.authorization.k8s.io"]
        apiVersions: ["*"]
        resources: ["roles"]
        operations: [CREATE, UPDATE, DELETE]
        scope: Namespaced
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: ["services"]
        operations: [CREATE, UPDATE, DELETE]
        scope: Namespaced
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","precedent-system"]
        - key: precedent.dev/mode
          operator: NotIn
          values: ["off"]
    matchConditions:
      # A selector cannot match a prefix.
      - name: is-not-openshifts
        expression: "!request.namespace.startsWith('openshift-')"
      # Leader election, scaling and relabelling never reach the gate.
      - name: changes-a-setting-or-an-override
        expression: >-
          request.operation != 'UPDATE'
          || object.metadata.?annotations[?'precedent.dev/override'].orValue('')
          != oldObject.metadata.?annotations[?'precedent.dev/override'].orValue('')
          || (request.kind.kind == 'ConfigMap' && (object.?data.orValue({}) != oldObject.?data.orValue({})
          || object.?binaryData.orValue({}) != oldObject.?binaryData.orValue({})))
          || (request.kind.kind == 'Service' && object.spec != oldObject.spec)
          || (request.resource.group == 'autoscaling' && request.resource.resource == 'horizontalpodautoscalers')
          || (request.resource.group == 'networking.k8s.io' && request.resource.resource == 'ingresses')
          || (request.resource.group == 'networking.k8s.io' && request.resource.resource == 'networkpolicies')
          || (request.resource.group == 'rbac.authorization.k8s.io' && request.resource.resource == 'rolebindings')
          || (request.resource.group == 'rbac.authorization.k8s.io' && request.resource.resource == 'roles')
          || (request.resource.group == '' && request.resource.resource == 'services')
          || (request.kind.kind == 'CronJob' && object.?spec.?jobTemplate.orValue({}) != oldObject.?spec.?jobTemplate.orValue({}))
          || (request.kind.kind == 'DaemonSet' && object.?spec.?template.orValue({}) != oldObject.?spec.?template.orValue({}))
          || (request.kind.kind == 'DaemonSet' && object.?spec.?updateStrategy.orValue({}) != oldObject.?spec.?updateStrategy.orValue({}))
          || (request.kind.kind == 'Deployment' && object.?spec.?template.orValue({}) != oldObject.?spec.?template.orValue({}))
          || (request.kind.kind == 'Deployment' && object.?spec.?strategy.orValue({}) != oldObject.?spec.?strategy.orValue({}))
          || (request.kind.kind == 'Rollout' && object.?spec.?template.orValue({}) != oldObject.?spec.?template.orValue({}))
          || (request.kind.kind == 'StatefulSet' && object.?spec.?template.orValue({}) != oldObject.?spec.?template.orValue({}))
          || (request.kind.kind == 'StatefulSet' && object.?spec.?updateStrategy.orValue({}) != oldObject.?spec.?updateStrategy.orValue({}))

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
    app.kubernetes.io/version: "0.2.0"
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
    app.kubernetes.io/version: "0.2.0"
spec:
  policyName: precedent-observed-records
  validationActions: [Deny]
