# Generated from src/api by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: applications.billet.dev
spec:
  group: billet.dev
  scope: Namespaced
  names:
    kind: Application
    plural: applications
    shortNames:
      - bapp
    categories:
      - billet
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
        scale:
          specReplicasPath: .spec.replicas
          statusReplicasPath: .status.replicas
          labelSelectorPath: .status.selector
      additionalPrinterColumns:
        - name: Ready
          jsonPath: .status.conditions[?(@.type=="Ready")].status
          type: string
        - name: Workload
          jsonPath: .status.workload.state
          type: string
        - name: Wanted
          jsonPath: .spec.replicas
          type: integer
        - name: Up
          jsonPath: .status.readyReplicas
          type: integer
        - name: Charm
          jsonPath: .spec.charmRef.name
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
          description: A charm, run as a number of units.
          type: object
          properties:
            apiVersion:
              type: string
              description: billet.dev/v1alpha1
            kind:
              type: string
              description: Application
            metadata:
              type: object
              properties:
                name:
                  type: string
                  maxLength: 253
            spec:
              type: object
              properties:
                charmRef:
                  type: object
                  properties:
                    name:
                      type: string
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      description: The name of a Charm in this namespace.
                  required:
                    - name
                  description: The Charm to run. Units upgrade in place when it changes.
                replicas:
                  default: 1
                  description: How many units to run. A subordinate ignores it.
                  type: integer
                  minimum: 0
                  maximum: 10000
                config:
                  type: object
                  description: Values for the charm's options, checked against its config.yaml.
                  x-kubernetes-preserve-unknown-fields: true
                placement:
                  maxItems: 10000
                  type: array
                  items:
                    type: object
                    properties:
                      machine:
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        description: A declared Machine. Without it, the unit gets a new one.
                      container:
                        type: string
                        enum:
                          - lxd
                        description: Put the unit in a new container on that machine.
                    description: Where one unit goes.
                  description: One entry a unit. Further units get new machines. A change never moves a unit that has run.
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
                updateStatusSeconds:
                  default: 300
                  description: How often an idle unit runs its update-status hook.
                  type: integer
                  minimum: 1
                  maximum: 86400
                expose:
                  type: object
                  properties:
                    cidrs:
                      minItems: 1
                      maxItems: 64
                      type: array
                      items:
                        type: string
                        maxLength: 49
                        format: cidr
                        description: A network in CIDR notation.
                      description: The networks that may connect.
                    spaces:
                      minItems: 1
                      maxItems: 64
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 63
                        description: A space of the Cloud.
                      description: The spaces whose subnets may connect.
                    endpoints:
                      type: object
                      additionalProperties:
                        type: object
                        properties:
                          cidrs:
                            minItems: 1
                            maxItems: 64
                            type: array
                            items:
                              type: string
                              maxLength: 49
                              format: cidr
                              description: A network in CIDR notation.
                            description: The networks that may connect.
                          spaces:
                            minItems: 1
                            maxItems: 64
                            type: array
                            items:
                              type: string
                              minLength: 1
                              maxLength: 63
                              description: A space of the Cloud.
                            description: The spaces whose subnets may connect.
                        description: Who may connect. With neither field, everyone.
                      description: Who may reach the ports of each endpoint. Other endpoints then need cidrs or spaces to be open.
                      minProperties: 1
                      maxProperties: 64
                  description: Opens the cloud's firewall for the ports that its units have opened. Empty, it opens them to everyone.
                upgrade:
                  default: {}
                  type: object
                  properties:
                    maxUnavailable:
                      default: 1
                      description: How many units may be upgrading at once.
                      type: integer
                      minimum: 1
                  description: "A new charm rolls: followers first and the leader last, stopping at the first unit that fails."
                trust:
                  type: boolean
                  description: Lets the charm read its Cloud's credentials, with credential-get.
                bindings:
                  type: object
                  additionalProperties:
                    type: string
                    description: A space of the Cloud.
                  description: The space that each endpoint takes its address from. The key "" sets the default.
                resources:
                  type: object
                  additionalProperties:
                    type: object
                    properties:
                      url:
                        type: string
                        maxLength: 2048
                        pattern: ^https?:\/\/[^/\s]+\S*$
                        description: Where to fetch the file.
                      sha256:
                        type: string
                        pattern: ^[0-9a-fA-F]{64}$
                        description: The SHA-256 of the file at url, in hex.
                      revision:
                        type: integer
                        minimum: 0
                        description: A revision on Charmhub, for a charm that comes from there.
                      upload:
                        type: object
                        properties:
                          sha256:
                            type: string
                            maxLength: 64
                            pattern: ^[0-9a-f]{64}$
                            description: The SHA-256 of the file, in hex.
                          size:
                            type: integer
                            minimum: 0
                            maximum: 268435456
                            description: Its size in bytes, at most 256 MiB.
                        required:
                          - sha256
                          - size
                        description: A file that billet has stored, for --resource or attach-resource.
                    description: Where one file comes from.
                    x-kubernetes-validations:
                      - rule: "[has(self.url), has(self.revision), has(self.upload)].exists_one(x, x)"
                        message: set exactly one of url, revision, upload
                      - rule: has(self.url) == has(self.sha256)
                        message: url and sha256 must be set together
                  description: The charm's file resources, by name. A change upgrades the units, as a new charm does.
                  maxProperties: 256
                storage:
                  type: object
                  additionalProperties:
                    type: object
                    properties:
                      count:
                        type: integer
                        minimum: 0
                        maximum: 100
                        description: How many a new unit gets.
                    required:
                      - count
                    description: One storage.
                  description: The charm's filesystem storage, by name. Each is a folder on the root disk.
                secretRefs:
                  maxItems: 256
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        description: The name of a Secret in this namespace.
                    required:
                      - name
                    description: A Secret that the charm may read, as secret:NAME.
                  description: Secrets granted to the charm.
              required:
                - charmRef
              description: What to run, how many times, and where.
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
                replicas:
                  type: integer
                  description: How many units exist, less those being deleted.
                readyReplicas:
                  type: integer
                  description: How many of them are Ready for the current charm and config.
                selector:
                  type: string
                  description: The label selector of its Units, for the scale subresource.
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
                  description: What the leader set, or else the worst workload state among its units.
                version:
                  type: string
                  description: The version of the workload, as the charm reports it.
                charmDigest:
                  type: string
                  description: The content of the Charm that this status takes into account.
                leader:
                  type: string
                  description: The unit that leads, such as web/0.
                subordinate:
                  type: boolean
                  description: Its units follow those of the applications that it is related to.
                peers:
                  type: array
                  items:
                    type: object
                    properties:
                      id:
                        type: integer
                        description: The relation id.
                      endpoint:
                        type: string
                        description: The charm's endpoint.
                      interface:
                        type: string
                        description: Its interface.
                    required:
                      - id
                      - endpoint
                      - interface
                    description: One peer relation.
                  description: Its peer relations, which form by themselves.
                handledRetry:
                  type: string
                  description: The value of billet.dev/retry that was last acted on.
              description: What billet has observed.
              x-kubernetes-map-type: atomic
          required:
            - spec
          x-kubernetes-validations:
            - rule: size(self.metadata.name) <= 50 && self.metadata.name.matches('^[a-z][a-z0-9]*(-[a-z0-9]*[a-z][a-z0-9]*)*$')
              message: an Application's name has at most 50 lower-case letters, digits and hyphens, begins with a letter, and has a letter in each part between hyphens
