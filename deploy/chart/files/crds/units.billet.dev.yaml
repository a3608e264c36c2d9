# Generated from src/api by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: units.billet.dev
spec:
  group: billet.dev
  scope: Namespaced
  names:
    kind: Unit
    plural: units
    shortNames:
      - bunit
    categories:
      - billet
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          jsonPath: .status.conditions[?(@.type=="Ready")].status
          type: string
        - name: Workload
          jsonPath: .status.workload.state
          type: string
        - name: Agent
          jsonPath: .status.agent.state
          type: string
        - name: Machine
          jsonPath: .spec.machineRef.name
          type: string
        - name: Version
          jsonPath: .status.version
          type: string
          priority: 1
        - name: Age
          jsonPath: .metadata.creationTimestamp
          type: date
        - name: Reason
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
          type: string
          priority: 1
        - name: Message
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          type: string
      schema:
        openAPIV3Schema:
          description: "One copy of an Application on one Machine. The operator makes Units: web/0 is named web-0."
          type: object
          properties:
            apiVersion:
              type: string
              description: billet.dev/v1alpha1
            kind:
              type: string
              description: Unit
            metadata:
              type: object
              properties:
                name:
                  type: string
                  maxLength: 253
            spec:
              type: object
              properties:
                incarnation:
                  type: string
                  maxLength: 63
                  description: Tells its Application apart from an earlier one of the same name.
                machineRef:
                  type: object
                  properties:
                    name:
                      type: string
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      description: The name of a Machine in this namespace.
                  required:
                    - name
                  description: The Machine that it runs on.
                principalRef:
                  type: object
                  properties:
                    name:
                      type: string
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      description: The name of a Unit in this namespace.
                  required:
                    - name
                  description: "For a subordinate: the Unit that it serves."
                ownsMachine:
                  default: false
                  description: The Machine is made for this unit, and goes when it is empty.
                  type: boolean
                hostRef:
                  type: object
                  properties:
                    name:
                      type: string
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      description: The name of a Machine in this namespace.
                  required:
                    - name
                  description: The Machine that is made for this unit is a container on this one.
                ownsHost:
                  type: boolean
                  description: That host is made for this unit too.
              required:
                - incarnation
                - machineRef
              description: Set by the operator, and fixed.
              x-kubernetes-validations:
                - rule: self == oldSelf
                  message: a Unit's spec cannot be changed
            status:
              default: {}
              type: object
              properties:
                observedGeneration:
                  default: -1
                  description: The metadata.generation that this status describes; -1 at first.
                  type: integer
                conditions:
                  default: []
                  description: Ready, Reconciling and Stalled by the kstatus rules. Ready carries the root cause.
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        description: What the condition is about.
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                        description: Whether it holds.
                      reason:
                        type: string
                        description: The cause, as one word for programs.
                      message:
                        type: string
                        description: The cause, for people.
                      observedGeneration:
                        type: integer
                        description: The metadata.generation that it describes.
                      lastTransitionTime:
                        type: string
                        format: date-time
                        description: When status last changed.
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - observedGeneration
                      - lastTransitionTime
                    description: One condition.
                agent:
                  type: object
                  properties:
                    state:
                      type: string
                      enum:
                        - Allocating
                        - Waiting
                        - Executing
                        - Idle
                        - Error
                        - Lost
                      description: One of Allocating, Waiting, Executing, Idle, Error, Lost.
                    message:
                      type: string
                      description: The detail or cause of the state.
                    lastTransitionTime:
                      type: string
                      format: date-time
                      description: When state last changed.
                  required:
                    - state
                    - message
                    - lastTransitionTime
                  description: What the agent does for this unit. Executing means that it holds its machine's lock.
                workload:
                  type: object
                  properties:
                    state:
                      type: string
                      enum:
                        - Unknown
                        - Maintenance
                        - Waiting
                        - Blocked
                        - Active
                        - Terminated
                      description: One of Unknown, Maintenance, Waiting, Blocked, Active, Terminated.
                    message:
                      type: string
                      description: The detail or cause of the state.
                    lastTransitionTime:
                      type: string
                      format: date-time
                      description: When state last changed.
                  required:
                    - state
                    - message
                    - lastTransitionTime
                  description: What the charm last said with status-set.
                version:
                  type: string
                  description: The version of the workload, as the charm reports it.
                charmDigest:
                  type: string
                  description: The charm whose install or upgrade-charm hook it has run.
                passedOver:
                  type: boolean
                  description: It has waited for its turn at another charm since it took this one, so it holds up no rollback.
                configHash:
                  type: string
                  description: Identifies the config whose config-changed hook it has run.
                ports:
                  type: array
                  items:
                    type: string
                    description: Such as 80/tcp.
                  description: The ports that the charm has opened.
                portEndpoints:
                  type: object
                  additionalProperties:
                    type: array
                    items:
                      type: string
                      description: An endpoint.
                    description: Its endpoints.
                  description: Of those ports, the ones that were opened only for some endpoints.
                lastFailure:
                  type: object
                  properties:
                    reason:
                      type: string
                      description: The kind of failure, as one word.
                    message:
                      type: string
                      description: The failure, in the words of the cloud or the hook.
                    time:
                      type: string
                      format: date-time
                      description: When billet learned of it.
                  required:
                    - reason
                    - message
                    - time
                  description: The latest failure. It stays after recovery.
                handledRetry:
                  type: string
                  description: The value of billet.dev/retry that was last acted on.
                handledSkipHook:
                  type: string
                  description: The value of billet.dev/skip-hook that was last acted on.
              description: What billet has observed.
              x-kubernetes-map-type: atomic
          required:
            - spec
          x-kubernetes-validations:
            - rule: size(self.metadata.name) <= 63 && self.metadata.name.matches('^[a-z][a-z0-9-]*-(0|[1-9][0-9]{0,8})$')
              message: a Unit's name is that of its Application, a hyphen and a number
