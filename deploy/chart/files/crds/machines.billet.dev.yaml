# Generated from src/api by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: machines.billet.dev
spec:
  group: billet.dev
  scope: Namespaced
  names:
    kind: Machine
    plural: machines
    shortNames:
      - bmachine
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
        - name: ID
          jsonPath: .status.id
          type: string
        - name: Instance
          jsonPath: .status.instance.state
          type: string
        - name: Agent
          jsonPath: .status.agent.state
          type: string
        - name: Address
          jsonPath: .status.instance.addresses[0]
          type: string
        - name: Instance-ID
          jsonPath: .status.instance.id
          type: string
          priority: 1
        - name: Zone
          jsonPath: .status.instance.zone
          type: string
          priority: 1
        - name: Lock
          jsonPath: .status.lock.holder
          type: string
          priority: 1
        - name: Held
          jsonPath: .status.lock.since
          type: date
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
          description: One instance in a cloud, with an agent on it. A unit with no placement gets one made for it.
          type: object
          properties:
            apiVersion:
              type: string
              description: billet.dev/v1alpha1
            kind:
              type: string
              description: Machine
            metadata:
              type: object
              properties:
                name:
                  type: string
                  maxLength: 253
            spec:
              default: {}
              type: object
              properties:
                cloudRef:
                  default:
                    name: default
                  type: object
                  properties:
                    name:
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      description: The name of a Cloud in this namespace.
                  required:
                    - name
                  description: The Cloud that instances come from.
                constraints:
                  type: object
                  properties:
                    cores:
                      type: integer
                      minimum: 0
                      description: The least number of CPU cores.
                    memory:
                      type: string
                      maxLength: 20
                      pattern: ^[0-9]+(\.[0-9]+)?(k|M|G|T|Ki|Mi|Gi|Ti)$
                      description: The least memory, with a unit, such as 4Gi.
                    rootDisk:
                      type: string
                      maxLength: 20
                      pattern: ^[0-9]+(\.[0-9]+)?(k|M|G|T|Ki|Mi|Gi|Ti)$
                      description: The least size of the root disk, with a unit, such as 20Gi.
                    arch:
                      type: string
                      enum:
                        - amd64
                        - arm64
                        - ppc64el
                        - s390x
                        - riscv64
                      description: The CPU architecture.
                    instanceType:
                      type: string
                      maxLength: 255
                      description: The cloud's own name for a type of instance.
                    zones:
                      maxItems: 64
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 255
                        description: One name.
                      description: The availability zones that may be used.
                    spaces:
                      maxItems: 64
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 255
                        description: One name.
                      description: Spaces of the Cloud that the machine must be in. A leading ^ excludes one.
                    tags:
                      maxItems: 64
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 255
                        description: One name.
                      description: Tags that the machine must have. A leading ^ excludes one.
                  description: What an instance must have. Read when it is provisioned.
                base:
                  type: string
                  maxLength: 63
                  pattern: ^[a-z][a-z0-9-]*@[0-9a-z.]+$
                  description: The operating system, such as ubuntu@24.04. Read when an instance is provisioned.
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
                  description: Makes this a container in the LXD or Incus of that Machine. It belongs to the host's Cloud.
              description: What instance to provision. It may be empty.
              x-kubernetes-validations:
                - rule: has(self.hostRef) == has(oldSelf.hostRef) && (!has(self.hostRef) || self.hostRef == oldSelf.hostRef)
                  message: hostRef cannot be changed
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
                id:
                  type: string
                  description: The machine's Juju id, such as 0. It is never reused in a model.
                instance:
                  type: object
                  properties:
                    state:
                      type: string
                      enum:
                        - Pending
                        - Allocating
                        - Running
                        - Stopped
                        - ProvisioningError
                        - Gone
                        - Unknown
                      description: One of Pending, Allocating, Running, Stopped, ProvisioningError, Gone, Unknown.
                    message:
                      type: string
                      description: The detail or cause of the state.
                    lastTransitionTime:
                      type: string
                      format: date-time
                      description: When state last changed.
                    id:
                      type: string
                      description: The cloud's id of the instance.
                    zone:
                      type: string
                      description: The availability zone.
                    hardware:
                      type: object
                      properties:
                        arch:
                          type: string
                          description: The CPU architecture.
                        cores:
                          type: integer
                          description: The number of CPU cores.
                        memory:
                          type: string
                          description: The memory.
                        rootDisk:
                          type: string
                          description: The size of the root disk.
                        instanceType:
                          type: string
                          description: The cloud's name for the type of instance.
                      description: What the instance has.
                    addresses:
                      type: array
                      items:
                        type: string
                        description: An IP address.
                      description: Its addresses, the best first.
                  required:
                    - state
                    - message
                    - lastTransitionTime
                  description: The instance, as the cloud sees it.
                agent:
                  type: object
                  properties:
                    state:
                      type: string
                      enum:
                        - Pending
                        - Started
                        - Down
                        - Error
                      description: One of Pending, Started, Down, Error.
                    message:
                      type: string
                      description: The detail or cause of the state.
                    lastTransitionTime:
                      type: string
                      format: date-time
                      description: When state last changed.
                    version:
                      type: string
                      description: The version of the agent.
                    build:
                      type: string
                      description: The start of the SHA-256 of the agent's program.
                    failedUpgrade:
                      type: string
                      description: Names the upgrade that failed here, while that halts the model's others.
                  required:
                    - state
                    - message
                    - lastTransitionTime
                  description: The agent on the instance. It is Down only after it has joined.
                sshHostKeys:
                  type: array
                  items:
                    type: string
                    description: A type and a key, such as ssh-ed25519 AAAA….
                  description: The public keys of the machine's SSH server, as its agent reports them.
                lock:
                  type: object
                  properties:
                    holder:
                      type: string
                      description: The unit that holds the lock, such as web/0.
                    hook:
                      type: string
                      description: The hook that it runs.
                    since:
                      type: string
                      format: date-time
                      description: When it took the lock.
                    waiters:
                      type: array
                      items:
                        type: string
                        description: A unit.
                      description: The units that wait, the next one first.
                  required:
                    - holder
                    - hook
                    - since
                    - waiters
                  description: Who holds the lock that lets one hook run at a time. Absent when it is free.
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
              description: What billet has observed.
              x-kubernetes-map-type: atomic
          x-kubernetes-validations:
            - rule: size(self.metadata.name) <= 63
              message: a Machine's name has at most 63 characters
