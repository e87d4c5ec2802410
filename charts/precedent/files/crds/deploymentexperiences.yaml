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
