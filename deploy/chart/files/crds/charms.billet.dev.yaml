# Generated from src/api by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: charms.billet.dev
spec:
  group: billet.dev
  scope: Namespaced
  names:
    kind: Charm
    plural: charms
    shortNames:
      - bcharm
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
        - name: Charm
          jsonPath: .status.name
          type: string
        - name: Revision
          jsonPath: .status.charmhub.revision
          type: integer
        - name: Digest
          jsonPath: .status.digest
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
          description: "A Juju machine charm: the code that installs and runs a workload."
          type: object
          properties:
            apiVersion:
              type: string
              description: billet.dev/v1alpha1
            kind:
              type: string
              description: Charm
            metadata:
              type: object
              properties:
                name:
                  type: string
                  maxLength: 253
            spec:
              type: object
              properties:
                files:
                  type: object
                  additionalProperties:
                    type: string
                    description: The text of the file.
                  description: "The charm itself, by path. dispatch, hooks, actions and files that begin with #! are executable."
                url:
                  type: string
                  maxLength: 2048
                  pattern: ^https?:\/\/[^/\s]+\S*$
                  description: Where to fetch a packed charm (a .charm file).
                sha256:
                  type: string
                  pattern: ^[0-9a-fA-F]{64}$
                  description: The SHA-256 of the file at url, in hex.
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
                  description: A packed charm that billet deploy has stored in ConfigMaps. They go when this Charm does.
                resource:
                  type: boolean
                  description: The upload is no charm, but a file that Applications name in spec.resources.
                charmhub:
                  type: object
                  properties:
                    name:
                      type: string
                      maxLength: 100
                      pattern: ^[a-z][a-z0-9-]*$
                      description: Its name on Charmhub.
                    channel:
                      type: string
                      maxLength: 255
                      pattern: ^[\w.+-]+(\/[\w.+-]+){0,2}$
                      description: Such as 14/edge; by default, stable.
                    revision:
                      type: integer
                      minimum: 0
                      description: By default, the channel's latest when it is first resolved.
                    base:
                      description: The system that it must be built for. By default, Charmhub chooses.
                      type: string
                      maxLength: 63
                      pattern: ^[a-z][a-z0-9-]*@[0-9a-z.]+$
                    arch:
                      description: The CPU architecture that it must be built for; by default, amd64.
                      type: string
                      enum:
                        - amd64
                        - arm64
                        - ppc64el
                        - s390x
                        - riscv64
                    resources:
                      type: object
                      additionalProperties:
                        type: integer
                        minimum: 0
                        description: A revision of the resource.
                      description: Its file resources; by default, those in the channel.
                  required:
                    - name
                  description: A charm on Charmhub. It is resolved once, and again only when this field is edited.
              description: Where the charm comes from.
              x-kubernetes-validations:
                - rule: "[has(self.files), has(self.url), has(self.charmhub), has(self.upload)].exists_one(x, x)"
                  message: set exactly one of files, url, charmhub, upload
                - rule: has(self.upload) == has(oldSelf.upload) && (!has(self.upload) || self.upload == oldSelf.upload)
                  message: upload cannot be changed
                - rule: has(self.url) == has(self.sha256)
                  message: url and sha256 must be set together
                - rule: "!has(self.resource) || has(self.upload)"
                  message: resource needs an upload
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
                name:
                  type: string
                  description: The name in metadata.yaml.
                digest:
                  type: string
                  description: Identifies the content. Units upgrade when it changes.
                charmhub:
                  type: object
                  properties:
                    revision:
                      type: integer
                      minimum: 0
                      description: The charm's revision.
                    base:
                      type: string
                      description: The system that it was chosen for.
                    resources:
                      type: object
                      additionalProperties:
                        type: integer
                        minimum: 0
                        description: A revision of the resource.
                      description: The file resources that go with it.
                  required:
                    - revision
                    - resources
                  description: What spec.charmhub is pinned to.
                resources:
                  type: array
                  items:
                    type: string
                    description: One name.
                  description: The names of its file resources.
                options:
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        description: The name of the option.
                      type:
                        type: string
                        enum:
                          - string
                          - int
                          - float
                          - boolean
                          - secret
                        description: The type of its values.
                      default:
                        type: string
                        description: Its default, as text. Absent if it has none.
                    required:
                      - name
                      - type
                    description: One option.
                  description: The options in config.yaml. Absent if they come to more than 256 KiB.
              description: What billet has observed.
              x-kubernetes-map-type: atomic
          required:
            - spec
