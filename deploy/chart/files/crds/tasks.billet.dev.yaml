# Generated from src/api by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: tasks.billet.dev
spec:
  group: billet.dev
  scope: Namespaced
  names:
    kind: Task
    plural: tasks
    shortNames:
      - btask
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
        - name: State
          jsonPath: .status.state
          type: string
        - name: Unit
          jsonPath: .spec.unitRef.name
          type: string
        - name: Action
          jsonPath: .spec.action
          type: string
        - name: Machine
          jsonPath: .spec.machineRef.name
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
          description: An action or a command, run at most once. It is Ready if it exits 0, and Stalled if it ends otherwise.
          type: object
          properties:
            apiVersion:
              type: string
              description: billet.dev/v1alpha1
            kind:
              type: string
              description: Task
            metadata:
              type: object
              properties:
                name:
                  type: string
                  maxLength: 253
            spec:
              type: object
              properties:
                unitRef:
                  type: object
                  properties:
                    name:
                      type: string
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      description: The name of a Unit in this namespace.
                  required:
                    - name
                  description: The Unit to run on, with its hook tools.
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
                  description: The Machine to run a command on.
                action:
                  type: string
                  minLength: 1
                  maxLength: 200
                  description: One of the charm's actions.
                params:
                  type: object
                  description: The action's parameters, checked against the charm's actions.yaml. Read once, before it is queued.
                  x-kubernetes-preserve-unknown-fields: true
                command:
                  type: string
                  minLength: 1
                  maxLength: 65536
                  description: A command line for bash.
                timeoutSeconds:
                  type: number
                  minimum: 0
                  exclusiveMinimum: true
                  maximum: 604800
                  description: Kills it this long after it has started.
                cancel:
                  type: boolean
                  description: Set it to take the task out of the queue, or to kill it.
              description: What to run, and where.
              x-kubernetes-validations:
                - rule: "[has(self.unitRef), has(self.machineRef)].exists_one(x, x)"
                  message: set exactly one of unitRef, machineRef
                - rule: "[has(self.action), has(self.command)].exists_one(x, x)"
                  message: set exactly one of action, command
                - rule: "!has(self.action) || has(self.unitRef)"
                  message: an action needs a unitRef
                - rule: "!has(self.params) || has(self.action)"
                  message: params are for an action
                - rule: has(self.unitRef) == has(oldSelf.unitRef) && (!has(self.unitRef) || self.unitRef == oldSelf.unitRef)
                  message: unitRef cannot be changed
                - rule: has(self.machineRef) == has(oldSelf.machineRef) && (!has(self.machineRef) || self.machineRef == oldSelf.machineRef)
                  message: machineRef cannot be changed
                - rule: has(self.action) == has(oldSelf.action) && (!has(self.action) || self.action == oldSelf.action)
                  message: action cannot be changed
                - rule: has(self.command) == has(oldSelf.command) && (!has(self.command) || self.command == oldSelf.command)
                  message: command cannot be changed
                - rule: has(self.timeoutSeconds) == has(oldSelf.timeoutSeconds) && (!has(self.timeoutSeconds) || self.timeoutSeconds == oldSelf.timeoutSeconds)
                  message: timeoutSeconds cannot be changed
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
                state:
                  type: string
                  enum:
                    - Pending
                    - Waiting
                    - Running
                    - Completed
                    - Failed
                    - Cancelled
                    - TimedOut
                  description: One of Pending, Waiting, Running, Completed, Failed, Cancelled, TimedOut. Waiting means for the machine lock.
                exitCode:
                  type: integer
                  description: How the action or command exited.
                startedAt:
                  type: string
                  format: date-time
                  description: When it was first seen to run.
                finishedAt:
                  type: string
                  format: date-time
                  description: When it ended.
                resultRef:
                  type: object
                  properties:
                    name:
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      description: The name of a Secret in this namespace.
                  required:
                    - name
                  description: The Secret that holds its output and results.
              description: What billet has observed.
              x-kubernetes-map-type: atomic
          required:
            - spec
          x-kubernetes-validations:
            - rule: size(self.metadata.name) <= 200
              message: a Task's name has at most 200 characters
