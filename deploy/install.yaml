# Generated from deploy/chart by `npm run generate`. Do not edit.
---
# Source: billet/templates/namespace.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: "billet-system"
  labels:
    app.kubernetes.io/name: billet
    billet.dev/keep: "true"
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled

---
# Source: billet/templates/deployment.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: billet
  namespace: "billet-system"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: billet

---
# Source: billet/templates/operator-rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: billet
  namespace: "billet-system"
---
# Source: billet/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/name: billet
    billet.dev/keep: "true"
  name: applications.billet.dev
spec:
  group: billet.dev
  names:
    categories:
    - billet
    kind: Application
    plural: applications
    shortNames:
    - bapp
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.workload.state
      name: Workload
      type: string
    - jsonPath: .spec.replicas
      name: Wanted
      type: integer
    - jsonPath: .status.readyReplicas
      name: Up
      type: integer
    - jsonPath: .spec.charmRef.name
      name: Charm
      type: string
    - jsonPath: .status.version
      name: Version
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A charm, run as a number of units.
        properties:
          apiVersion:
            description: billet.dev/v1alpha1
            type: string
          kind:
            description: Application
            type: string
          metadata:
            properties:
              name:
                maxLength: 253
                type: string
            type: object
          spec:
            description: What to run, how many times, and where.
            properties:
              base:
                description: The operating system, such as ubuntu@24.04. Read when
                  an instance is provisioned.
                maxLength: 63
                pattern: ^[a-z][a-z0-9-]*@[0-9a-z.]+$
                type: string
              bindings:
                additionalProperties:
                  description: A space of the Cloud.
                  type: string
                description: The space that each endpoint takes its address from.
                  The key "" sets the default.
                type: object
              charmRef:
                description: The Charm to run. Units upgrade in place when it changes.
                properties:
                  name:
                    description: The name of a Charm in this namespace.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              cloudRef:
                default:
                  name: default
                description: The Cloud that instances come from.
                properties:
                  name:
                    description: The name of a Cloud in this namespace.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              config:
                description: Values for the charm's options, checked against its config.yaml.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              constraints:
                description: What an instance must have. Read when it is provisioned.
                properties:
                  arch:
                    description: The CPU architecture.
                    enum:
                    - amd64
                    - arm64
                    - ppc64el
                    - s390x
                    - riscv64
                    type: string
                  cores:
                    description: The least number of CPU cores.
                    minimum: 0
                    type: integer
                  instanceType:
                    description: The cloud's own name for a type of instance.
                    maxLength: 255
                    type: string
                  memory:
                    description: The least memory, with a unit, such as 4Gi.
                    maxLength: 20
                    pattern: ^[0-9]+(\.[0-9]+)?(k|M|G|T|Ki|Mi|Gi|Ti)$
                    type: string
                  rootDisk:
                    description: The least size of the root disk, with a unit, such
                      as 20Gi.
                    maxLength: 20
                    pattern: ^[0-9]+(\.[0-9]+)?(k|M|G|T|Ki|Mi|Gi|Ti)$
                    type: string
                  spaces:
                    description: Spaces of the Cloud that the machine must be in.
                      A leading ^ excludes one.
                    items:
                      description: One name.
                      maxLength: 255
                      minLength: 1
                      type: string
                    maxItems: 64
                    type: array
                  tags:
                    description: Tags that the machine must have. A leading ^ excludes
                      one.
                    items:
                      description: One name.
                      maxLength: 255
                      minLength: 1
                      type: string
                    maxItems: 64
                    type: array
                  zones:
                    description: The availability zones that may be used.
                    items:
                      description: One name.
                      maxLength: 255
                      minLength: 1
                      type: string
                    maxItems: 64
                    type: array
                type: object
              expose:
                description: Opens the cloud's firewall for the ports that its units
                  have opened. Empty, it opens them to everyone.
                properties:
                  cidrs:
                    description: The networks that may connect.
                    items:
                      description: A network in CIDR notation.
                      format: cidr
                      maxLength: 49
                      type: string
                    maxItems: 64
                    minItems: 1
                    type: array
                  endpoints:
                    additionalProperties:
                      description: Who may connect. With neither field, everyone.
                      properties:
                        cidrs:
                          description: The networks that may connect.
                          items:
                            description: A network in CIDR notation.
                            format: cidr
                            maxLength: 49
                            type: string
                          maxItems: 64
                          minItems: 1
                          type: array
                        spaces:
                          description: The spaces whose subnets may connect.
                          items:
                            description: A space of the Cloud.
                            maxLength: 63
                            minLength: 1
                            type: string
                          maxItems: 64
                          minItems: 1
                          type: array
                      type: object
                    description: Who may reach the ports of each endpoint. Other endpoints
                      then need cidrs or spaces to be open.
                    maxProperties: 64
                    minProperties: 1
                    type: object
                  spaces:
                    description: The spaces whose subnets may connect.
                    items:
                      description: A space of the Cloud.
                      maxLength: 63
                      minLength: 1
                      type: string
                    maxItems: 64
                    minItems: 1
                    type: array
                type: object
              placement:
                description: One entry a unit. Further units get new machines. A change
                  never moves a unit that has run.
                items:
                  description: Where one unit goes.
                  properties:
                    container:
                      description: Put the unit in a new container on that machine.
                      enum:
                      - lxd
                      type: string
                    machine:
                      description: A declared Machine. Without it, the unit gets a
                        new one.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                  type: object
                maxItems: 10000
                type: array
              replicas:
                default: 1
                description: How many units to run. A subordinate ignores it.
                maximum: 10000
                minimum: 0
                type: integer
              resources:
                additionalProperties:
                  description: Where one file comes from.
                  properties:
                    revision:
                      description: A revision on Charmhub, for a charm that comes
                        from there.
                      minimum: 0
                      type: integer
                    sha256:
                      description: The SHA-256 of the file at url, in hex.
                      pattern: ^[0-9a-fA-F]{64}$
                      type: string
                    upload:
                      description: A file that billet has stored, for --resource or
                        attach-resource.
                      properties:
                        sha256:
                          description: The SHA-256 of the file, in hex.
                          maxLength: 64
                          pattern: ^[0-9a-f]{64}$
                          type: string
                        size:
                          description: Its size in bytes, at most 256 MiB.
                          maximum: 268435456
                          minimum: 0
                          type: integer
                      required:
                      - sha256
                      - size
                      type: object
                    url:
                      description: Where to fetch the file.
                      maxLength: 2048
                      pattern: ^https?:\/\/[^/\s]+\S*$
                      type: string
                  type: object
                  x-kubernetes-validations:
                  - message: set exactly one of url, revision, upload
                    rule: '[has(self.url), has(self.revision), has(self.upload)].exists_one(x,
                      x)'
                  - message: url and sha256 must be set together
                    rule: has(self.url) == has(self.sha256)
                description: The charm's file resources, by name. A change upgrades
                  the units, as a new charm does.
                maxProperties: 256
                type: object
              secretRefs:
                description: Secrets granted to the charm.
                items:
                  description: A Secret that the charm may read, as secret:NAME.
                  properties:
                    name:
                      description: The name of a Secret in this namespace.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 256
                type: array
              storage:
                additionalProperties:
                  description: One storage.
                  properties:
                    count:
                      description: How many a new unit gets.
                      maximum: 100
                      minimum: 0
                      type: integer
                  required:
                  - count
                  type: object
                description: The charm's filesystem storage, by name. Each is a folder
                  on the root disk.
                type: object
              trust:
                description: Lets the charm read its Cloud's credentials, with credential-get.
                type: boolean
              updateStatusSeconds:
                default: 300
                description: How often an idle unit runs its update-status hook.
                maximum: 86400
                minimum: 1
                type: integer
              upgrade:
                default: {}
                description: 'A new charm rolls: followers first and the leader last,
                  stopping at the first unit that fails.'
                properties:
                  maxUnavailable:
                    default: 1
                    description: How many units may be upgrading at once.
                    minimum: 1
                    type: integer
                type: object
            required:
            - charmRef
            type: object
          status:
            default: {}
            description: What billet has observed.
            properties:
              charmDigest:
                description: The content of the Charm that this status takes into
                  account.
                type: string
              conditions:
                default: []
                description: Ready, Reconciling and Stalled by the kstatus rules.
                  Ready carries the root cause.
                items:
                  description: One condition.
                  properties:
                    lastTransitionTime:
                      description: When status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      type: string
                    observedGeneration:
                      description: The metadata.generation that it describes.
                      type: integer
                    reason:
                      description: The cause, as one word for programs.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: What the condition is about.
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - observedGeneration
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              handledRetry:
                description: The value of billet.dev/retry that was last acted on.
                type: string
              leader:
                description: The unit that leads, such as web/0.
                type: string
              observedGeneration:
                default: -1
                description: The metadata.generation that this status describes; -1
                  at first.
                type: integer
              peers:
                description: Its peer relations, which form by themselves.
                items:
                  description: One peer relation.
                  properties:
                    endpoint:
                      description: The charm's endpoint.
                      type: string
                    id:
                      description: The relation id.
                      type: integer
                    interface:
                      description: Its interface.
                      type: string
                  required:
                  - id
                  - endpoint
                  - interface
                  type: object
                type: array
              readyReplicas:
                description: How many of them are Ready for the current charm and
                  config.
                type: integer
              replicas:
                description: How many units exist, less those being deleted.
                type: integer
              selector:
                description: The label selector of its Units, for the scale subresource.
                type: string
              subordinate:
                description: Its units follow those of the applications that it is
                  related to.
                type: boolean
              version:
                description: The version of the workload, as the charm reports it.
                type: string
              workload:
                description: What the leader set, or else the worst workload state
                  among its units.
                properties:
                  lastTransitionTime:
                    description: When state last changed.
                    format: date-time
                    type: string
                  message:
                    description: The detail or cause of the state.
                    type: string
                  state:
                    description: One of Unknown, Maintenance, Waiting, Blocked, Active,
                      Terminated.
                    enum:
                    - Unknown
                    - Maintenance
                    - Waiting
                    - Blocked
                    - Active
                    - Terminated
                    type: string
                required:
                - state
                - message
                - lastTransitionTime
                type: object
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: an Application's name has at most 50 lower-case letters, digits
            and hyphens, begins with a letter, and has a letter in each part between
            hyphens
          rule: size(self.metadata.name) <= 50 && self.metadata.name.matches('^[a-z][a-z0-9]*(-[a-z0-9]*[a-z][a-z0-9]*)*$')
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
---
# Source: billet/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/name: billet
    billet.dev/keep: "true"
  name: charms.billet.dev
spec:
  group: billet.dev
  names:
    categories:
    - billet
    kind: Charm
    plural: charms
    shortNames:
    - bcharm
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.name
      name: Charm
      type: string
    - jsonPath: .status.charmhub.revision
      name: Revision
      type: integer
    - jsonPath: .status.digest
      name: Digest
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: 'A Juju machine charm: the code that installs and runs a workload.'
        properties:
          apiVersion:
            description: billet.dev/v1alpha1
            type: string
          kind:
            description: Charm
            type: string
          metadata:
            properties:
              name:
                maxLength: 253
                type: string
            type: object
          spec:
            description: Where the charm comes from.
            properties:
              charmhub:
                description: A charm on Charmhub. It is resolved once, and again only
                  when this field is edited.
                properties:
                  arch:
                    description: The CPU architecture that it must be built for; by
                      default, amd64.
                    enum:
                    - amd64
                    - arm64
                    - ppc64el
                    - s390x
                    - riscv64
                    type: string
                  base:
                    description: The system that it must be built for. By default,
                      Charmhub chooses.
                    maxLength: 63
                    pattern: ^[a-z][a-z0-9-]*@[0-9a-z.]+$
                    type: string
                  channel:
                    description: Such as 14/edge; by default, stable.
                    maxLength: 255
                    pattern: ^[\w.+-]+(\/[\w.+-]+){0,2}$
                    type: string
                  name:
                    description: Its name on Charmhub.
                    maxLength: 100
                    pattern: ^[a-z][a-z0-9-]*$
                    type: string
                  resources:
                    additionalProperties:
                      description: A revision of the resource.
                      minimum: 0
                      type: integer
                    description: Its file resources; by default, those in the channel.
                    type: object
                  revision:
                    description: By default, the channel's latest when it is first
                      resolved.
                    minimum: 0
                    type: integer
                required:
                - name
                type: object
              files:
                additionalProperties:
                  description: The text of the file.
                  type: string
                description: 'The charm itself, by path. dispatch, hooks, actions
                  and files that begin with #! are executable.'
                type: object
              resource:
                description: The upload is no charm, but a file that Applications
                  name in spec.resources.
                type: boolean
              sha256:
                description: The SHA-256 of the file at url, in hex.
                pattern: ^[0-9a-fA-F]{64}$
                type: string
              upload:
                description: A packed charm that billet deploy has stored in ConfigMaps.
                  They go when this Charm does.
                properties:
                  sha256:
                    description: The SHA-256 of the file, in hex.
                    maxLength: 64
                    pattern: ^[0-9a-f]{64}$
                    type: string
                  size:
                    description: Its size in bytes, at most 256 MiB.
                    maximum: 268435456
                    minimum: 0
                    type: integer
                required:
                - sha256
                - size
                type: object
              url:
                description: Where to fetch a packed charm (a .charm file).
                maxLength: 2048
                pattern: ^https?:\/\/[^/\s]+\S*$
                type: string
            type: object
            x-kubernetes-validations:
            - message: set exactly one of files, url, charmhub, upload
              rule: '[has(self.files), has(self.url), has(self.charmhub), has(self.upload)].exists_one(x,
                x)'
            - message: upload cannot be changed
              rule: has(self.upload) == has(oldSelf.upload) && (!has(self.upload)
                || self.upload == oldSelf.upload)
            - message: url and sha256 must be set together
              rule: has(self.url) == has(self.sha256)
            - message: resource needs an upload
              rule: '!has(self.resource) || has(self.upload)'
          status:
            default: {}
            description: What billet has observed.
            properties:
              charmhub:
                description: What spec.charmhub is pinned to.
                properties:
                  base:
                    description: The system that it was chosen for.
                    type: string
                  resources:
                    additionalProperties:
                      description: A revision of the resource.
                      minimum: 0
                      type: integer
                    description: The file resources that go with it.
                    type: object
                  revision:
                    description: The charm's revision.
                    minimum: 0
                    type: integer
                required:
                - revision
                - resources
                type: object
              conditions:
                default: []
                description: Ready, Reconciling and Stalled by the kstatus rules.
                  Ready carries the root cause.
                items:
                  description: One condition.
                  properties:
                    lastTransitionTime:
                      description: When status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      type: string
                    observedGeneration:
                      description: The metadata.generation that it describes.
                      type: integer
                    reason:
                      description: The cause, as one word for programs.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: What the condition is about.
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - observedGeneration
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              digest:
                description: Identifies the content. Units upgrade when it changes.
                type: string
              name:
                description: The name in metadata.yaml.
                type: string
              observedGeneration:
                default: -1
                description: The metadata.generation that this status describes; -1
                  at first.
                type: integer
              options:
                description: The options in config.yaml. Absent if they come to more
                  than 256 KiB.
                items:
                  description: One option.
                  properties:
                    default:
                      description: Its default, as text. Absent if it has none.
                      type: string
                    name:
                      description: The name of the option.
                      type: string
                    type:
                      description: The type of its values.
                      enum:
                      - string
                      - int
                      - float
                      - boolean
                      - secret
                      type: string
                  required:
                  - name
                  - type
                  type: object
                type: array
              resources:
                description: The names of its file resources.
                items:
                  description: One name.
                  type: string
                type: array
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
# Source: billet/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/name: billet
    billet.dev/keep: "true"
  name: clouds.billet.dev
spec:
  group: billet.dev
  names:
    categories:
    - billet
    kind: Cloud
    plural: clouds
    shortNames:
    - bcloud
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.provider
      name: Provider
      type: string
    - jsonPath: .status.instances
      name: Instances
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Where machines come from. A model may have several.
        properties:
          apiVersion:
            description: billet.dev/v1alpha1
            type: string
          kind:
            description: Cloud
            type: string
          metadata:
            properties:
              name:
                maxLength: 253
                type: string
            type: object
          spec:
            description: The provider, and how its instances boot.
            properties:
              authorizedKeys:
                description: Public SSH keys that may log in to every machine as ubuntu,
                  with sudo. Not on local instances.
                items:
                  description: 'A public key, as in a .pub file: its type, the key,
                    and perhaps a comment.'
                  maxLength: 4096
                  pattern: ^(ssh|ecdsa|sk)-[a-z0-9@.-]+ [A-Za-z0-9+/]+=*( [^\r\n]*)?\r?\n?$
                  type: string
                maxItems: 64
                type: array
              aws:
                description: Amazon EC2. The credentials Secret has AWS_ACCESS_KEY_ID
                  and AWS_SECRET_ACCESS_KEY.
                properties:
                  endpoints:
                    description: In place of the region's own. The Cloud then needs
                      a credentialsRef.
                    properties:
                      caCertificate:
                        description: The CA to trust for both, in PEM. By default,
                          public CAs.
                        maxLength: 16384
                        type: string
                      ec2:
                        description: Such as https://ec2-fips.us-east-1.amazonaws.com.
                        maxLength: 512
                        pattern: ^https:\/\/[^/?#@ ]+\/?$
                        type: string
                      sts:
                        description: Such as https://sts-fips.us-east-1.amazonaws.com.
                        maxLength: 512
                        pattern: ^https:\/\/[^/?#@ ]+\/?$
                        type: string
                    required:
                    - ec2
                    - sts
                    type: object
                  images:
                    description: Images to use in place of those that billet would
                      find.
                    items:
                      description: The image for one base and architecture. It must
                        run cloud-init.
                      properties:
                        arch:
                          default: amd64
                          description: The CPU architecture.
                          enum:
                          - amd64
                          - arm64
                          - ppc64el
                          - s390x
                          - riscv64
                          type: string
                        base:
                          description: The operating system, such as ubuntu@24.04.
                          maxLength: 63
                          pattern: ^[a-z][a-z0-9-]*@[0-9a-z.]+$
                          type: string
                        image:
                          description: The id of an AMI with an EBS root.
                          maxLength: 64
                          pattern: ^ami-[0-9a-f]+$
                          type: string
                      required:
                      - base
                      - image
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - base
                    - arch
                    x-kubernetes-list-type: map
                  instanceProfile:
                    description: The name of an IAM instance profile for new instances.
                      Every charm on them can use its role.
                    maxLength: 128
                    pattern: ^[A-Za-z0-9_+=,.@-]+$
                    type: string
                  publicAddresses:
                    description: Whether a new instance gets a public IPv4 address.
                      By default, its subnet's setting decides.
                    type: boolean
                  region:
                    description: The region, such as eu-west-1.
                    maxLength: 40
                    pattern: ^[a-z]{2,4}(-[a-z]+)+-[0-9]+$
                    type: string
                  subnetIds:
                    description: Use only these subnets. By default, all of the VPC.
                    items:
                      description: A subnet of the VPC.
                      maxLength: 64
                      pattern: ^subnet-[0-9a-f]+$
                      type: string
                    maxItems: 64
                    minItems: 1
                    type: array
                  tags:
                    additionalProperties:
                      description: The tag's value.
                      maxLength: 256
                      type: string
                    description: More tags for all that billet makes.
                    maxProperties: 40
                    type: object
                    x-kubernetes-validations:
                    - message: 'a tag may not be called Name, or begin with billet-
                        or aws:'
                      rule: self.all(name, name != 'Name' && !name.startsWith('billet-')
                        && !name.startsWith('aws:'))
                  vpcId:
                    description: The VPC. By default, the region's default VPC.
                    maxLength: 64
                    pattern: ^vpc-[0-9a-f]+$
                    type: string
                required:
                - region
                type: object
              azure:
                description: Azure virtual machines.
                properties:
                  diskType:
                    default: StandardSSD_LRS
                    description: The storage of the root disk.
                    enum:
                    - Standard_LRS
                    - StandardSSD_LRS
                    - StandardSSD_ZRS
                    - Premium_LRS
                    - Premium_ZRS
                    type: string
                  endpoints:
                    description: For a cloud other than global Azure.
                    properties:
                      caCertificate:
                        description: The CA to trust for both, in PEM. By default,
                          public CAs.
                        maxLength: 16384
                        type: string
                      login:
                        description: Such as https://login.microsoftonline.us.
                        maxLength: 512
                        pattern: ^(https:\/\/[^/?#@ ]+\/?)$
                        type: string
                      resourceManager:
                        description: Such as https://management.usgovcloudapi.net.
                        maxLength: 512
                        pattern: ^(https:\/\/[^/?#@ ]+\/?)$
                        type: string
                    required:
                    - resourceManager
                    - login
                    type: object
                  images:
                    description: Images to use in place of those that billet would
                      find.
                    items:
                      description: The image for one base and architecture. It must
                        run cloud-init.
                      properties:
                        arch:
                          default: amd64
                          description: The CPU architecture.
                          enum:
                          - amd64
                          - arm64
                          - ppc64el
                          - s390x
                          - riscv64
                          type: string
                        base:
                          description: The operating system, such as ubuntu@24.04.
                          maxLength: 63
                          pattern: ^[a-z][a-z0-9-]*@[0-9a-z.]+$
                          type: string
                        image:
                          description: publisher:offer:sku:version, or the id of an
                            image. Generation 2.
                          maxLength: 512
                          pattern: '^(\/[^ ]+|[^:/ ]+:[^: ]+:[^: ]+:[^: ]+)$'
                          type: string
                      required:
                      - base
                      - image
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - base
                    - arch
                    x-kubernetes-list-type: map
                  location:
                    description: The region, such as westeurope.
                    maxLength: 512
                    pattern: ^([a-z0-9]+)$
                    type: string
                  publicAddresses:
                    default: false
                    description: Gives each new instance a public IPv4 address.
                    type: boolean
                  resourceGroup:
                    description: An existing resource group, which gets all that billet
                      makes.
                    maxLength: 512
                    pattern: ^([-A-Za-z0-9_.()]*[-A-Za-z0-9_()])$
                    type: string
                  subscriptionId:
                    description: The id of the subscription.
                    maxLength: 512
                    pattern: ^([-0-9a-fA-F]{36})$
                    type: string
                  virtualNetwork:
                    description: 'An existing virtual network in that region: its
                      name if it is in the resource group, or else its resource id.'
                    maxLength: 512
                    pattern: ^((\/subscriptions\/[-0-9a-fA-F]{36}\/resource[Gg]roups\/[-A-Za-z0-9_.()]*[-A-Za-z0-9_()]\/providers\/Microsoft\.Network\/virtualNetworks\/)?[-A-Za-z0-9_.()]*[-A-Za-z0-9_()])$
                    type: string
                required:
                - subscriptionId
                - resourceGroup
                - location
                - virtualNetwork
                type: object
              bootScript:
                description: Runs on each new instance before the agent. If it fails,
                  so does provisioning, with its stderr.
                maxLength: 8192
                type: string
              constraints:
                description: Defaults for new instances. A Machine's own come first,
                  key by key.
                properties:
                  arch:
                    description: The CPU architecture.
                    enum:
                    - amd64
                    - arm64
                    - ppc64el
                    - s390x
                    - riscv64
                    type: string
                  cores:
                    description: The least number of CPU cores.
                    minimum: 0
                    type: integer
                  instanceType:
                    description: The cloud's own name for a type of instance.
                    maxLength: 255
                    type: string
                  memory:
                    description: The least memory, with a unit, such as 4Gi.
                    maxLength: 20
                    pattern: ^[0-9]+(\.[0-9]+)?(k|M|G|T|Ki|Mi|Gi|Ti)$
                    type: string
                  rootDisk:
                    description: The least size of the root disk, with a unit, such
                      as 20Gi.
                    maxLength: 20
                    pattern: ^[0-9]+(\.[0-9]+)?(k|M|G|T|Ki|Mi|Gi|Ti)$
                    type: string
                  spaces:
                    description: Spaces of the Cloud that the machine must be in.
                      A leading ^ excludes one.
                    items:
                      description: One name.
                      maxLength: 255
                      minLength: 1
                      type: string
                    maxItems: 64
                    type: array
                  tags:
                    description: Tags that the machine must have. A leading ^ excludes
                      one.
                    items:
                      description: One name.
                      maxLength: 255
                      minLength: 1
                      type: string
                    maxItems: 64
                    type: array
                  zones:
                    description: The availability zones that may be used.
                    items:
                      description: One name.
                      maxLength: 255
                      minLength: 1
                      type: string
                    maxItems: 64
                    type: array
                type: object
              containers:
                description: How containers are made on this Cloud's machines.
                properties:
                  defaultBase:
                    default: ubuntu@24.04
                    description: The base of a Machine that names none.
                    maxLength: 63
                    pattern: ^[a-z][a-z0-9-]*@[0-9a-z.]+$
                    type: string
                  images:
                    description: Images by base. Ubuntu and Debian that are not listed
                      come from their public image servers.
                    items:
                      description: The image for one base.
                      properties:
                        alias:
                          description: The image's alias. The image must have cloud-init.
                          maxLength: 255
                          minLength: 1
                          type: string
                        base:
                          description: The base that it stands for, such as ubuntu@24.04.
                          maxLength: 63
                          pattern: ^[a-z][a-z0-9-]*@[0-9a-z.]+$
                          type: string
                        server:
                          description: A simplestreams server. Without it, the alias
                            is one of LXD's own store.
                          maxLength: 2048
                          pattern: ^https:\/\/[^\s/?#@]+(\/[^\s?#]*)?$
                          type: string
                      required:
                      - base
                      - alias
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - base
                    x-kubernetes-list-type: map
                  profiles:
                    default:
                    - default
                    description: The profiles of each instance, in order. They give
                      it a root disk and a network.
                    items:
                      description: The name of a profile.
                      maxLength: 255
                      pattern: ^[^\s/.][^/]*$
                      type: string
                    maxItems: 32
                    type: array
                type: object
              credentialsRef:
                description: The Secret with the cloud's credentials.
                properties:
                  name:
                    description: The name of a Secret in this namespace.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              joinTimeoutSeconds:
                default: 1800
                description: How long an instance has to boot and for its agent to
                  join.
                maximum: 86400
                minimum: 1
                type: integer
              local:
                description: Instances are processes on the operator's host. For development.
                properties:
                  allowRemoteCharms:
                    default: false
                    description: Run charms that come from Charmhub or a URL. They
                      run unconfined, as the operator's own user.
                    type: boolean
                  maxInstances:
                    default: 20
                    description: The most instances that this Cloud may hold.
                    minimum: 0
                    type: integer
                type: object
              lxd:
                description: System containers on LXD or Incus. The credentials Secret
                  has tls.crt and tls.key, or a trust token as token.
                properties:
                  defaultBase:
                    default: ubuntu@24.04
                    description: The base of a Machine that names none.
                    maxLength: 63
                    pattern: ^[a-z][a-z0-9-]*@[0-9a-z.]+$
                    type: string
                  endpoint:
                    description: The API, such as https://lxd.example.com:8443.
                    maxLength: 2048
                    pattern: ^https:\/\/[^\s/?#@]+(\/[^\s?#]*)?$
                    type: string
                  images:
                    description: Images by base. Ubuntu and Debian that are not listed
                      come from their public image servers.
                    items:
                      description: The image for one base.
                      properties:
                        alias:
                          description: The image's alias. The image must have cloud-init.
                          maxLength: 255
                          minLength: 1
                          type: string
                        base:
                          description: The base that it stands for, such as ubuntu@24.04.
                          maxLength: 63
                          pattern: ^[a-z][a-z0-9-]*@[0-9a-z.]+$
                          type: string
                        server:
                          description: A simplestreams server. Without it, the alias
                            is one of LXD's own store.
                          maxLength: 2048
                          pattern: ^https:\/\/[^\s/?#@]+(\/[^\s?#]*)?$
                          type: string
                      required:
                      - base
                      - alias
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - base
                    x-kubernetes-list-type: map
                  profiles:
                    default:
                    - default
                    description: The profiles of each instance, in order. They give
                      it a root disk and a network.
                    items:
                      description: The name of a profile.
                      maxLength: 255
                      pattern: ^[^\s/.][^/]*$
                      type: string
                    maxItems: 32
                    type: array
                  project:
                    default: default
                    description: The project that instances are made in.
                    maxLength: 255
                    pattern: ^[^\s/.][^/]*$
                    type: string
                  serverCertificate:
                    description: The server's certificate, in PEM. Any other is refused.
                      A trust token names one, and can stand in.
                    maxLength: 16384
                    pattern: '-----BEGIN CERTIFICATE-----'
                    type: string
                required:
                - endpoint
                type: object
              maas:
                description: Machines of a MAAS. The credentials Secret has api-key.
                properties:
                  allowPlainHttp:
                    default: false
                    description: Allow an http endpoint, where anyone on the way can
                      read the API key and join tokens.
                    type: boolean
                  caCertificate:
                    description: The CA of the endpoint, in PEM, unless it is a public
                      one.
                    maxLength: 65536
                    type: string
                  endpoint:
                    description: The URL of MAAS, such as https://maas.example.com:5443/MAAS.
                    maxLength: 2048
                    pattern: ^https?:\/\/[^\s/?#@]+(\/[^\s?#]*)?$
                    type: string
                  erase:
                    description: How to erase a machine's disks when it is released.
                      By default, MAAS's own setting decides.
                    enum:
                    - Quick
                    - Secure
                    - Full
                    type: string
                  images:
                    additionalProperties:
                      maxLength: 255
                      minLength: 1
                      type: string
                    description: 'For each base that is no Ubuntu LTS, MAAS''s name
                      of its image, such as debian@12: custom/debian12.'
                    type: object
                  pool:
                    description: Take machines only from this resource pool.
                    maxLength: 256
                    minLength: 1
                    type: string
                required:
                - endpoint
                type: object
                x-kubernetes-validations:
                - message: the API key travels as it is, so use an https endpoint,
                    or set allowPlainHttp
                  rule: self.allowPlainHttp || self.endpoint.startsWith('https://')
              openstack:
                description: OpenStack Nova servers.
                properties:
                  cloud:
                    description: Which entry of clouds.yaml to use, if it has several.
                    maxLength: 255
                    minLength: 1
                    type: string
                  externalNetwork:
                    description: The name or id of a network from which each new instance
                      gets a floating IP.
                    maxLength: 255
                    minLength: 1
                    type: string
                  images:
                    description: Images to use in place of those that billet would
                      find.
                    items:
                      description: The image for one base and architecture. It must
                        run cloud-init.
                      properties:
                        arch:
                          default: amd64
                          description: The CPU architecture.
                          enum:
                          - amd64
                          - arm64
                          - ppc64el
                          - s390x
                          - riscv64
                          type: string
                        base:
                          description: The operating system, such as ubuntu@24.04.
                          maxLength: 63
                          pattern: ^[a-z][a-z0-9-]*@[0-9a-z.]+$
                          type: string
                        image:
                          description: The name or id of an image in Glance.
                          maxLength: 255
                          minLength: 1
                          type: string
                      required:
                      - base
                      - image
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-map-keys:
                    - base
                    - arch
                    x-kubernetes-list-type: map
                  network:
                    description: The name or id of an existing network, which instances
                      join.
                    maxLength: 255
                    minLength: 1
                    type: string
                  region:
                    description: By default, the region_name in clouds.yaml.
                    maxLength: 255
                    minLength: 1
                    type: string
                  rootVolume:
                    description: Boots from a new volume in place of the flavor's
                      disk. A flavor with no disk always does.
                    properties:
                      type:
                        description: A Cinder volume type. By default, the site's.
                        maxLength: 255
                        minLength: 1
                        type: string
                    type: object
                required:
                - network
                type: object
              peerCidrs:
                description: The networks that the cloud's firewall lets reach every
                  port. By default, the public addresses of the model's running machines
                  in other Clouds.
                items:
                  description: A network in CIDR notation.
                  format: cidr
                  maxLength: 49
                  type: string
                maxItems: 64
                type: array
              spaces:
                description: The network spaces that constraints may ask for.
                items:
                  description: A named set of subnets.
                  properties:
                    name:
                      description: The name that constraints use.
                      maxLength: 63
                      minLength: 1
                      type: string
                    subnets:
                      default: []
                      description: The subnets in this space.
                      items:
                        description: A subnet in CIDR notation.
                        format: cidr
                        maxLength: 49
                        type: string
                      maxItems: 256
                      type: array
                  required:
                  - name
                  type: object
                maxItems: 256
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              ssh:
                description: Existing hosts, reached over SSH. The credentials Secret
                  has ssh-privatekey.
                properties:
                  hosts:
                    description: The hosts that Machines may claim.
                    items:
                      description: One host. It holds one Machine at a time.
                      properties:
                        address:
                          description: A host name or an IP address, with no user
                            and no port.
                          maxLength: 253
                          pattern: ^[A-Za-z0-9:][A-Za-z0-9.:_-]*$
                          type: string
                        hostKey:
                          description: The host's public key, as in /etc/ssh/ssh_host_ed25519_key.pub.
                            Any other is refused.
                          maxLength: 2048
                          pattern: ^(ssh-ed25519|ecdsa-sha2-nistp(256|384|521)|ssh-rsa)
                            [A-Za-z0-9+/]+={0,2}( [^\n]*)?\s*$
                          type: string
                        port:
                          default: 22
                          description: The port of sshd.
                          maximum: 65535
                          minimum: 1
                          type: integer
                        tags:
                          description: For the tags constraint.
                          items:
                            description: One tag.
                            maxLength: 255
                            minLength: 1
                            type: string
                          maxItems: 64
                          type: array
                        user:
                          default: ubuntu
                          description: root, or a user who may run sudo with no password.
                          maxLength: 64
                          minLength: 1
                          type: string
                        zone:
                          description: The zone that the host is in, for constraints
                            and spreading.
                          maxLength: 255
                          minLength: 1
                          type: string
                      required:
                      - address
                      - hostKey
                      type: object
                    maxItems: 500
                    type: array
                    x-kubernetes-list-map-keys:
                    - address
                    - port
                    x-kubernetes-list-type: map
                required:
                - hosts
                type: object
              sshCidrs:
                description: The networks that the cloud's firewall lets reach port
                  22. By default, none.
                items:
                  description: A network in CIDR notation.
                  format: cidr
                  maxLength: 49
                  type: string
                maxItems: 64
                type: array
            type: object
            x-kubernetes-validations:
            - message: set exactly one of local, ssh, lxd, aws, azure, openstack,
                maas
              rule: '[has(self.local), has(self.ssh), has(self.lxd), has(self.aws),
                has(self.azure), has(self.openstack), has(self.maas)].exists_one(x,
                x)'
            - message: the provider of a Cloud cannot be changed
              rule: has(self.local) == has(oldSelf.local) && has(self.ssh) == has(oldSelf.ssh)
                && has(self.lxd) == has(oldSelf.lxd) && has(self.aws) == has(oldSelf.aws)
                && has(self.azure) == has(oldSelf.azure) && has(self.openstack) ==
                has(oldSelf.openstack) && has(self.maas) == has(oldSelf.maas)
          status:
            default: {}
            description: What billet has observed.
            properties:
              conditions:
                default: []
                description: Ready, Reconciling and Stalled by the kstatus rules.
                  Ready carries the root cause.
                items:
                  description: One condition.
                  properties:
                    lastTransitionTime:
                      description: When status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      type: string
                    observedGeneration:
                      description: The metadata.generation that it describes.
                      type: integer
                    reason:
                      description: The cause, as one word for programs.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: What the condition is about.
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - observedGeneration
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              credentialsSecret:
                description: The Secret that billet's finalizer holds for this Cloud.
                type: string
              instances:
                description: How many of this model's instances the cloud holds.
                type: integer
              observedGeneration:
                default: -1
                description: The metadata.generation that this status describes; -1
                  at first.
                type: integer
              provider:
                description: The provider in use.
                type: string
              unclaimedInstances:
                description: Up to 50 instances that no Machine claims. billet reports
                  them, and never destroys them.
                items:
                  description: The cloud's id of the instance.
                  type: string
                type: array
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
# Source: billet/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/name: billet
    billet.dev/keep: "true"
  name: machines.billet.dev
spec:
  group: billet.dev
  names:
    categories:
    - billet
    kind: Machine
    plural: machines
    shortNames:
    - bmachine
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.id
      name: ID
      type: string
    - jsonPath: .status.instance.state
      name: Instance
      type: string
    - jsonPath: .status.agent.state
      name: Agent
      type: string
    - jsonPath: .status.instance.addresses[0]
      name: Address
      type: string
    - jsonPath: .status.instance.id
      name: Instance-ID
      priority: 1
      type: string
    - jsonPath: .status.instance.zone
      name: Zone
      priority: 1
      type: string
    - jsonPath: .status.lock.holder
      name: Lock
      priority: 1
      type: string
    - jsonPath: .status.lock.since
      name: Held
      priority: 1
      type: date
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: One instance in a cloud, with an agent on it. A unit with no
          placement gets one made for it.
        properties:
          apiVersion:
            description: billet.dev/v1alpha1
            type: string
          kind:
            description: Machine
            type: string
          metadata:
            properties:
              name:
                maxLength: 253
                type: string
            type: object
          spec:
            default: {}
            description: What instance to provision. It may be empty.
            properties:
              base:
                description: The operating system, such as ubuntu@24.04. Read when
                  an instance is provisioned.
                maxLength: 63
                pattern: ^[a-z][a-z0-9-]*@[0-9a-z.]+$
                type: string
              cloudRef:
                default:
                  name: default
                description: The Cloud that instances come from.
                properties:
                  name:
                    description: The name of a Cloud in this namespace.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              constraints:
                description: What an instance must have. Read when it is provisioned.
                properties:
                  arch:
                    description: The CPU architecture.
                    enum:
                    - amd64
                    - arm64
                    - ppc64el
                    - s390x
                    - riscv64
                    type: string
                  cores:
                    description: The least number of CPU cores.
                    minimum: 0
                    type: integer
                  instanceType:
                    description: The cloud's own name for a type of instance.
                    maxLength: 255
                    type: string
                  memory:
                    description: The least memory, with a unit, such as 4Gi.
                    maxLength: 20
                    pattern: ^[0-9]+(\.[0-9]+)?(k|M|G|T|Ki|Mi|Gi|Ti)$
                    type: string
                  rootDisk:
                    description: The least size of the root disk, with a unit, such
                      as 20Gi.
                    maxLength: 20
                    pattern: ^[0-9]+(\.[0-9]+)?(k|M|G|T|Ki|Mi|Gi|Ti)$
                    type: string
                  spaces:
                    description: Spaces of the Cloud that the machine must be in.
                      A leading ^ excludes one.
                    items:
                      description: One name.
                      maxLength: 255
                      minLength: 1
                      type: string
                    maxItems: 64
                    type: array
                  tags:
                    description: Tags that the machine must have. A leading ^ excludes
                      one.
                    items:
                      description: One name.
                      maxLength: 255
                      minLength: 1
                      type: string
                    maxItems: 64
                    type: array
                  zones:
                    description: The availability zones that may be used.
                    items:
                      description: One name.
                      maxLength: 255
                      minLength: 1
                      type: string
                    maxItems: 64
                    type: array
                type: object
              hostRef:
                description: Makes this a container in the LXD or Incus of that Machine.
                  It belongs to the host's Cloud.
                properties:
                  name:
                    description: The name of a Machine in this namespace.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
            type: object
            x-kubernetes-validations:
            - message: hostRef cannot be changed
              rule: has(self.hostRef) == has(oldSelf.hostRef) && (!has(self.hostRef)
                || self.hostRef == oldSelf.hostRef)
          status:
            default: {}
            description: What billet has observed.
            properties:
              agent:
                description: The agent on the instance. It is Down only after it has
                  joined.
                properties:
                  build:
                    description: The start of the SHA-256 of the agent's program.
                    type: string
                  failedUpgrade:
                    description: Names the upgrade that failed here, while that halts
                      the model's others.
                    type: string
                  lastTransitionTime:
                    description: When state last changed.
                    format: date-time
                    type: string
                  message:
                    description: The detail or cause of the state.
                    type: string
                  state:
                    description: One of Pending, Started, Down, Error.
                    enum:
                    - Pending
                    - Started
                    - Down
                    - Error
                    type: string
                  version:
                    description: The version of the agent.
                    type: string
                required:
                - state
                - message
                - lastTransitionTime
                type: object
              conditions:
                default: []
                description: Ready, Reconciling and Stalled by the kstatus rules.
                  Ready carries the root cause.
                items:
                  description: One condition.
                  properties:
                    lastTransitionTime:
                      description: When status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      type: string
                    observedGeneration:
                      description: The metadata.generation that it describes.
                      type: integer
                    reason:
                      description: The cause, as one word for programs.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: What the condition is about.
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - observedGeneration
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              handledRetry:
                description: The value of billet.dev/retry that was last acted on.
                type: string
              id:
                description: The machine's Juju id, such as 0. It is never reused
                  in a model.
                type: string
              instance:
                description: The instance, as the cloud sees it.
                properties:
                  addresses:
                    description: Its addresses, the best first.
                    items:
                      description: An IP address.
                      type: string
                    type: array
                  hardware:
                    description: What the instance has.
                    properties:
                      arch:
                        description: The CPU architecture.
                        type: string
                      cores:
                        description: The number of CPU cores.
                        type: integer
                      instanceType:
                        description: The cloud's name for the type of instance.
                        type: string
                      memory:
                        description: The memory.
                        type: string
                      rootDisk:
                        description: The size of the root disk.
                        type: string
                    type: object
                  id:
                    description: The cloud's id of the instance.
                    type: string
                  lastTransitionTime:
                    description: When state last changed.
                    format: date-time
                    type: string
                  message:
                    description: The detail or cause of the state.
                    type: string
                  state:
                    description: One of Pending, Allocating, Running, Stopped, ProvisioningError,
                      Gone, Unknown.
                    enum:
                    - Pending
                    - Allocating
                    - Running
                    - Stopped
                    - ProvisioningError
                    - Gone
                    - Unknown
                    type: string
                  zone:
                    description: The availability zone.
                    type: string
                required:
                - state
                - message
                - lastTransitionTime
                type: object
              lastFailure:
                description: The latest failure. It stays after recovery.
                properties:
                  message:
                    description: The failure, in the words of the cloud or the hook.
                    type: string
                  reason:
                    description: The kind of failure, as one word.
                    type: string
                  time:
                    description: When billet learned of it.
                    format: date-time
                    type: string
                required:
                - reason
                - message
                - time
                type: object
              lock:
                description: Who holds the lock that lets one hook run at a time.
                  Absent when it is free.
                properties:
                  holder:
                    description: The unit that holds the lock, such as web/0.
                    type: string
                  hook:
                    description: The hook that it runs.
                    type: string
                  since:
                    description: When it took the lock.
                    format: date-time
                    type: string
                  waiters:
                    description: The units that wait, the next one first.
                    items:
                      description: A unit.
                      type: string
                    type: array
                required:
                - holder
                - hook
                - since
                - waiters
                type: object
              observedGeneration:
                default: -1
                description: The metadata.generation that this status describes; -1
                  at first.
                type: integer
              sshHostKeys:
                description: The public keys of the machine's SSH server, as its agent
                  reports them.
                items:
                  description: A type and a key, such as ssh-ed25519 AAAA….
                  type: string
                type: array
            type: object
            x-kubernetes-map-type: atomic
        type: object
        x-kubernetes-validations:
        - message: a Machine's name has at most 63 characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
---
# Source: billet/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/name: billet
    billet.dev/keep: "true"
  name: relations.billet.dev
spec:
  group: billet.dev
  names:
    categories:
    - billet
    kind: Relation
    plural: relations
    shortNames:
    - brel
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.endpoints[0].application
      name: Provider
      type: string
    - jsonPath: .status.endpoints[1].application
      name: Requirer
      type: string
    - jsonPath: .status.interface
      name: Interface
      type: string
    - jsonPath: .status.id
      name: ID
      priority: 1
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Lets the units of two Applications exchange data. It outlives
          them, and forms again when both exist.
        properties:
          apiVersion:
            description: billet.dev/v1alpha1
            type: string
          kind:
            description: Relation
            type: string
          metadata:
            properties:
              name:
                maxLength: 253
                type: string
            type: object
          spec:
            description: What to relate. It is fixed.
            properties:
              endpoints:
                description: The two ends.
                items:
                  description: One end.
                  properties:
                    application:
                      description: An Application in this namespace.
                      maxLength: 50
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                    endpoint:
                      description: One of its charm's endpoints. If absent, it is
                        inferred.
                      maxLength: 255
                      minLength: 1
                      type: string
                  required:
                  - application
                  type: object
                maxItems: 2
                minItems: 2
                type: array
            required:
            - endpoints
            type: object
            x-kubernetes-validations:
            - message: a Relation's spec cannot be changed
              rule: self == oldSelf
            - message: an Application cannot be related to itself; its peer relations
                form by themselves
              rule: size(self.endpoints) != 2 || self.endpoints[0].application !=
                self.endpoints[1].application
          status:
            default: {}
            description: What billet has observed.
            properties:
              conditions:
                default: []
                description: Ready, Reconciling and Stalled by the kstatus rules.
                  Ready carries the root cause.
                items:
                  description: One condition.
                  properties:
                    lastTransitionTime:
                      description: When status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      type: string
                    observedGeneration:
                      description: The metadata.generation that it describes.
                      type: integer
                    reason:
                      description: The cause, as one word for programs.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: What the condition is about.
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - observedGeneration
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              endpoints:
                description: The provider, then the requirer.
                items:
                  description: One end.
                  properties:
                    application:
                      description: The Application.
                      type: string
                    endpoint:
                      description: Its charm's endpoint.
                      type: string
                    role:
                      description: Its side of the interface.
                      enum:
                      - provider
                      - requirer
                      - peer
                      type: string
                  required:
                  - application
                  - endpoint
                  - role
                  type: object
                type: array
              id:
                description: The id that charms know it by. It gets a new one each
                  time that it forms.
                type: integer
              interface:
                description: The interface that both ends speak.
                type: string
              observedGeneration:
                default: -1
                description: The metadata.generation that this status describes; -1
                  at first.
                type: integer
              scope:
                description: With container, a unit sees only the one beside it.
                enum:
                - global
                - container
                type: string
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: a Relation's name has at most 200 characters
          rule: size(self.metadata.name) <= 200
    served: true
    storage: true
    subresources:
      status: {}
---
# Source: billet/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/name: billet
    billet.dev/keep: "true"
  name: tasks.billet.dev
spec:
  group: billet.dev
  names:
    categories:
    - billet
    kind: Task
    plural: tasks
    shortNames:
    - btask
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .spec.unitRef.name
      name: Unit
      type: string
    - jsonPath: .spec.action
      name: Action
      type: string
    - jsonPath: .spec.machineRef.name
      name: Machine
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: An action or a command, run at most once. It is Ready if it exits
          0, and Stalled if it ends otherwise.
        properties:
          apiVersion:
            description: billet.dev/v1alpha1
            type: string
          kind:
            description: Task
            type: string
          metadata:
            properties:
              name:
                maxLength: 253
                type: string
            type: object
          spec:
            description: What to run, and where.
            properties:
              action:
                description: One of the charm's actions.
                maxLength: 200
                minLength: 1
                type: string
              cancel:
                description: Set it to take the task out of the queue, or to kill
                  it.
                type: boolean
              command:
                description: A command line for bash.
                maxLength: 65536
                minLength: 1
                type: string
              machineRef:
                description: The Machine to run a command on.
                properties:
                  name:
                    description: The name of a Machine in this namespace.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              params:
                description: The action's parameters, checked against the charm's
                  actions.yaml. Read once, before it is queued.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              timeoutSeconds:
                description: Kills it this long after it has started.
                exclusiveMinimum: true
                maximum: 604800
                minimum: 0
                type: number
              unitRef:
                description: The Unit to run on, with its hook tools.
                properties:
                  name:
                    description: The name of a Unit in this namespace.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
            type: object
            x-kubernetes-validations:
            - message: set exactly one of unitRef, machineRef
              rule: '[has(self.unitRef), has(self.machineRef)].exists_one(x, x)'
            - message: set exactly one of action, command
              rule: '[has(self.action), has(self.command)].exists_one(x, x)'
            - message: an action needs a unitRef
              rule: '!has(self.action) || has(self.unitRef)'
            - message: params are for an action
              rule: '!has(self.params) || has(self.action)'
            - message: unitRef cannot be changed
              rule: has(self.unitRef) == has(oldSelf.unitRef) && (!has(self.unitRef)
                || self.unitRef == oldSelf.unitRef)
            - message: machineRef cannot be changed
              rule: has(self.machineRef) == has(oldSelf.machineRef) && (!has(self.machineRef)
                || self.machineRef == oldSelf.machineRef)
            - message: action cannot be changed
              rule: has(self.action) == has(oldSelf.action) && (!has(self.action)
                || self.action == oldSelf.action)
            - message: command cannot be changed
              rule: has(self.command) == has(oldSelf.command) && (!has(self.command)
                || self.command == oldSelf.command)
            - message: timeoutSeconds cannot be changed
              rule: has(self.timeoutSeconds) == has(oldSelf.timeoutSeconds) && (!has(self.timeoutSeconds)
                || self.timeoutSeconds == oldSelf.timeoutSeconds)
          status:
            default: {}
            description: What billet has observed.
            properties:
              conditions:
                default: []
                description: Ready, Reconciling and Stalled by the kstatus rules.
                  Ready carries the root cause.
                items:
                  description: One condition.
                  properties:
                    lastTransitionTime:
                      description: When status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      type: string
                    observedGeneration:
                      description: The metadata.generation that it describes.
                      type: integer
                    reason:
                      description: The cause, as one word for programs.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: What the condition is about.
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - observedGeneration
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              exitCode:
                description: How the action or command exited.
                type: integer
              finishedAt:
                description: When it ended.
                format: date-time
                type: string
              observedGeneration:
                default: -1
                description: The metadata.generation that this status describes; -1
                  at first.
                type: integer
              resultRef:
                description: The Secret that holds its output and results.
                properties:
                  name:
                    description: The name of a Secret in this namespace.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              startedAt:
                description: When it was first seen to run.
                format: date-time
                type: string
              state:
                description: One of Pending, Waiting, Running, Completed, Failed,
                  Cancelled, TimedOut. Waiting means for the machine lock.
                enum:
                - Pending
                - Waiting
                - Running
                - Completed
                - Failed
                - Cancelled
                - TimedOut
                type: string
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: a Task's name has at most 200 characters
          rule: size(self.metadata.name) <= 200
    served: true
    storage: true
    subresources:
      status: {}
---
# Source: billet/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/name: billet
    billet.dev/keep: "true"
  name: units.billet.dev
spec:
  group: billet.dev
  names:
    categories:
    - billet
    kind: Unit
    plural: units
    shortNames:
    - bunit
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.workload.state
      name: Workload
      type: string
    - jsonPath: .status.agent.state
      name: Agent
      type: string
    - jsonPath: .spec.machineRef.name
      name: Machine
      type: string
    - jsonPath: .status.version
      name: Version
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: 'One copy of an Application on one Machine. The operator makes
          Units: web/0 is named web-0.'
        properties:
          apiVersion:
            description: billet.dev/v1alpha1
            type: string
          kind:
            description: Unit
            type: string
          metadata:
            properties:
              name:
                maxLength: 253
                type: string
            type: object
          spec:
            description: Set by the operator, and fixed.
            properties:
              hostRef:
                description: The Machine that is made for this unit is a container
                  on this one.
                properties:
                  name:
                    description: The name of a Machine in this namespace.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              incarnation:
                description: Tells its Application apart from an earlier one of the
                  same name.
                maxLength: 63
                type: string
              machineRef:
                description: The Machine that it runs on.
                properties:
                  name:
                    description: The name of a Machine in this namespace.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              ownsHost:
                description: That host is made for this unit too.
                type: boolean
              ownsMachine:
                default: false
                description: The Machine is made for this unit, and goes when it is
                  empty.
                type: boolean
              principalRef:
                description: 'For a subordinate: the Unit that it serves.'
                properties:
                  name:
                    description: The name of a Unit in this namespace.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
            required:
            - incarnation
            - machineRef
            type: object
            x-kubernetes-validations:
            - message: a Unit's spec cannot be changed
              rule: self == oldSelf
          status:
            default: {}
            description: What billet has observed.
            properties:
              agent:
                description: What the agent does for this unit. Executing means that
                  it holds its machine's lock.
                properties:
                  lastTransitionTime:
                    description: When state last changed.
                    format: date-time
                    type: string
                  message:
                    description: The detail or cause of the state.
                    type: string
                  state:
                    description: One of Allocating, Waiting, Executing, Idle, Error,
                      Lost.
                    enum:
                    - Allocating
                    - Waiting
                    - Executing
                    - Idle
                    - Error
                    - Lost
                    type: string
                required:
                - state
                - message
                - lastTransitionTime
                type: object
              charmDigest:
                description: The charm whose install or upgrade-charm hook it has
                  run.
                type: string
              conditions:
                default: []
                description: Ready, Reconciling and Stalled by the kstatus rules.
                  Ready carries the root cause.
                items:
                  description: One condition.
                  properties:
                    lastTransitionTime:
                      description: When status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      type: string
                    observedGeneration:
                      description: The metadata.generation that it describes.
                      type: integer
                    reason:
                      description: The cause, as one word for programs.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: What the condition is about.
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - observedGeneration
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              configHash:
                description: Identifies the config whose config-changed hook it has
                  run.
                type: string
              handledRetry:
                description: The value of billet.dev/retry that was last acted on.
                type: string
              handledSkipHook:
                description: The value of billet.dev/skip-hook that was last acted
                  on.
                type: string
              lastFailure:
                description: The latest failure. It stays after recovery.
                properties:
                  message:
                    description: The failure, in the words of the cloud or the hook.
                    type: string
                  reason:
                    description: The kind of failure, as one word.
                    type: string
                  time:
                    description: When billet learned of it.
                    format: date-time
                    type: string
                required:
                - reason
                - message
                - time
                type: object
              observedGeneration:
                default: -1
                description: The metadata.generation that this status describes; -1
                  at first.
                type: integer
              passedOver:
                description: It has waited for its turn at another charm since it
                  took this one, so it holds up no rollback.
                type: boolean
              portEndpoints:
                additionalProperties:
                  description: Its endpoints.
                  items:
                    description: An endpoint.
                    type: string
                  type: array
                description: Of those ports, the ones that were opened only for some
                  endpoints.
                type: object
              ports:
                description: The ports that the charm has opened.
                items:
                  description: Such as 80/tcp.
                  type: string
                type: array
              version:
                description: The version of the workload, as the charm reports it.
                type: string
              workload:
                description: What the charm last said with status-set.
                properties:
                  lastTransitionTime:
                    description: When state last changed.
                    format: date-time
                    type: string
                  message:
                    description: The detail or cause of the state.
                    type: string
                  state:
                    description: One of Unknown, Maintenance, Waiting, Blocked, Active,
                      Terminated.
                    enum:
                    - Unknown
                    - Maintenance
                    - Waiting
                    - Blocked
                    - Active
                    - Terminated
                    type: string
                required:
                - state
                - message
                - lastTransitionTime
                type: object
            type: object
            x-kubernetes-map-type: atomic
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: a Unit's name is that of its Application, a hyphen and a number
          rule: size(self.metadata.name) <= 63 && self.metadata.name.matches('^[a-z][a-z0-9-]*-(0|[1-9][0-9]{0,8})$')
    served: true
    storage: true
    subresources:
      status: {}

---
# Source: billet/templates/operator-rbac.yaml
# What the operator does in a model.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: billet-operator
rules:
  - apiGroups: [billet.dev]
    resources: [clouds, charms, applications, relations, tasks]
    verbs: [get, list, watch, patch]
  # Only those that `billet deploy` made, once nothing uses them.
  - apiGroups: [billet.dev]
    resources: [charms]
    verbs: [delete]
  - apiGroups: [billet.dev]
    resources: [machines, units]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [billet.dev]
    resources:
      [clouds/status, charms/status, machines/status, applications/status, units/status, relations/status, tasks/status]
    verbs: [update]
  # Its own records, and the credentials that Clouds name.
  - apiGroups: ['']
    resources: [secrets]
    verbs: [get, list, watch, create, patch, delete]
  # The parts of uploaded charms.
  - apiGroups: ['']
    resources: [configmaps]
    verbs: [get, delete]
  - apiGroups: ['']
    resources: [events]
    verbs: [create, patch]
---
# Source: billet/templates/operator-rbac.yaml
# What it needs that is in no namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: billet-cluster
rules:
  - apiGroups: ['']
    resources: [namespaces]
    verbs: [list, watch]
  # To say so when they are older than the operator.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames:
      - applications.billet.dev
      - charms.billet.dev
      - clouds.billet.dev
      - machines.billet.dev
      - relations.billet.dev
      - tasks.billet.dev
      - units.billet.dev
    verbs: [get]
  # The gateway asks who a caller is, and what they may see.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
# Source: billet/templates/user-rbac.yaml
# For people: bind these three in a model. docs/security.md says what each allows.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: billet-viewer
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [billet.dev]
    resources: [clouds, charms, machines, applications, units, relations, tasks]
    verbs: [get, list, watch]
  - apiGroups: ['']
    resources: [events]
    verbs: [list]
---
# Source: billet/templates/user-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: billet-log-reader
rules:
  - apiGroups: [billet.dev]
    resources: [units/log]
    verbs: [get]
---
# Source: billet/templates/user-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: billet-editor
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [billet.dev]
    resources: [clouds, charms, machines, applications, relations, tasks]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  # Only the operator makes Units.
  - apiGroups: [billet.dev]
    resources: [units]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [billet.dev]
    resources: [applications/scale]
    verbs: [get, update, patch]
  - apiGroups: [billet.dev]
    resources: [units/log]
    verbs: [get]
  # Credentials, user secrets and the results of Tasks; the parts of uploaded charms.
  - apiGroups: ['']
    resources: [secrets, configmaps]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: ['']
    resources: [events]
    verbs: [list]

---
# Source: billet/templates/operator-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: billet-operator
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: billet-operator }
subjects:
  - { kind: ServiceAccount, name: billet, namespace: "billet-system" }
---
# Source: billet/templates/operator-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: billet-cluster
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: billet-cluster }
subjects:
  - { kind: ServiceAccount, name: billet, namespace: "billet-system" }
---
# Source: billet/templates/operator-rbac.yaml
# Its own state. Kubernetes cannot limit `create` to a name.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: billet-state
  namespace: "billet-system"
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, patch]
  - apiGroups: ['']
    resources: [configmaps, events]
    verbs: [create]
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames: [billet-gateway]
    verbs: [get, patch]
  - apiGroups: ['']
    resources: [secrets]
    verbs: [get, list, watch, create, patch]
  # The address that the load balancer was given.
  - apiGroups: ['']
    resources: [services]
    resourceNames: [billet-gateway]
    verbs: [get]
---
# Source: billet/templates/operator-rbac.yaml
# Which operator holds which namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: billet-shard-claimer
  namespace: kube-public
rules:
  - apiGroups: ['']
    resources: [configmaps]
    verbs: [create]
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames: [billet-shards]
    verbs: [get, list, watch, patch]
---
# Source: billet/templates/user-rbac.yaml
# How the CLI finds the gateway, and sees whether an operator runs. None of this is secret.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: billet-gateway-finder
  namespace: "billet-system"
rules:
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames: [billet-gateway]
    verbs: [get]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [billet-operator]
    verbs: [get]
---
# Source: billet/templates/user-rbac.yaml
# How the CLI finds a model's shard. The names of models are hashed there.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: billet-shard-finder
  namespace: kube-public
rules:
  - apiGroups: ['']
    resources: [configmaps]
    resourceNames: [billet-shards]
    verbs: [get]
---
# Source: billet/templates/operator-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: billet-state
  namespace: "billet-system"
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: billet-state }
subjects:
  - { kind: ServiceAccount, name: billet, namespace: "billet-system" }
---
# Source: billet/templates/operator-rbac.yaml
# The CA of the cluster's client certificates. Kubernetes itself defines the Role.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: billet-client-ca-reader
  namespace: kube-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader }
subjects:
  - { kind: ServiceAccount, name: billet, namespace: "billet-system" }
---
# Source: billet/templates/operator-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: billet-shard-claimer
  namespace: kube-public
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: billet-shard-claimer }
subjects:
  - { kind: ServiceAccount, name: billet, namespace: "billet-system" }

---
# Source: billet/templates/user-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: billet-gateway-finder
  namespace: "billet-system"
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: billet-gateway-finder }
subjects:
  - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: 'system:authenticated' }
---
# Source: billet/templates/user-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: billet-shard-finder
  namespace: kube-public
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: billet-shard-finder }
subjects:
  - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: 'system:authenticated' }
---
# Source: billet/templates/gateway.yaml
apiVersion: v1
kind: Service
metadata:
  name: billet-gateway
  namespace: "billet-system"
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  labels:
    app.kubernetes.io/name: billet
    billet.dev/keep: "true"
spec:
  type: LoadBalancer
  selector:
    app.kubernetes.io/name: billet
  ports:
    - name: gateway
      port: 17070
      targetPort: gateway

---
# Source: billet/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: billet
  namespace: "billet-system"
  labels:
    app.kubernetes.io/name: billet
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: billet
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  template:
    metadata:
      labels:
        app.kubernetes.io/name: billet
    spec:
      serviceAccountName: billet
      # They would be named BILLET_…, as the operator's own settings are.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: operator
          image: "localhost/billet:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - operator
            - --listen=:17070
            - --health-listen=:8081
            - --metrics-listen=:8080
            - --peer-address=[$(POD_IP)]:17070
            - --runtimes-dir=/opt/billet/runtimes
            - --cache-dir=/tmp
            - --system-namespace=billet-system
            - --log-level=info
            - --advertise-service=billet-gateway
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: { fieldPath: status.podIP }
          ports:
            - { name: gateway, containerPort: 17070 }
            - { name: metrics, containerPort: 8080 }
            - { name: health, containerPort: 8081 }
          startupProbe:
            httpGet: { path: /healthz, port: health }
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: { path: /healthz, port: health }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: health }
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 5
          resources:
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            # The cache of charms and resources.
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: tmp, emptyDir: {} }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: billet
      nodeSelector:
        kubernetes.io/os: linux
---
# Source: billet/templates/policies.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: billet-keep
  labels:
    app.kubernetes.io/name: billet
    billet.dev/keep: 'true'
  annotations:
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: [v1]
        operations: [DELETE]
        resources: [customresourcedefinitions]
      - apiGroups: ['']
        apiVersions: [v1]
        operations: [DELETE]
        resources: [namespaces]
  matchConditions:
    - name: is-billets
      expression: >-
        request.resource.resource == 'namespaces'
        ? oldObject.metadata.?labels[?'billet.dev/keep'].orValue('') == 'true'
        : oldObject.metadata.name.endsWith('.billet.dev')
    # Kubernetes finishes a deletion that has begun with a second one.
    - name: not-begun
      expression: '!has(oldObject.metadata.deletionTimestamp)'
  validations:
    - expression: oldObject.metadata.?annotations[?'billet.dev/allow-delete'].orValue('') == 'true'
      reason: Forbidden
      messageExpression: >-
        (request.resource.resource == 'namespaces'
        ? 'this namespace holds the keys that every agent trusts; to delete it all the same: kubectl annotate namespace '
        : 'deleting this CRD deletes all its objects, which can destroy instances; to do that: kubectl annotate crd ')
        + oldObject.metadata.name + ' billet.dev/allow-delete=true'
---
# Source: billet/templates/policies.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: billet-no-orphan
  labels:
    app.kubernetes.io/name: billet
    billet.dev/keep: 'true'
  annotations:
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [billet.dev]
        apiVersions: [v1alpha1]
        operations: [DELETE]
        resources: [clouds, charms, machines, applications, units, relations, tasks]
  validations:
    - expression: >-
        request.options.?propagationPolicy.orValue('') != 'Orphan' && !request.options.?orphanDependents.orValue(false)
      reason: Forbidden
      message: >-
        billet sets no owner references, so --cascade=orphan would keep nothing; to leave an instance running, annotate
        its Machine with billet.dev/keep-instance=true, then delete without that flag
---
# Source: billet/templates/policies.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: billet-keep
  labels:
    app.kubernetes.io/name: billet
    billet.dev/keep: 'true'
  annotations:
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  policyName: billet-keep
  validationActions: [Deny]
---
# Source: billet/templates/policies.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: billet-no-orphan
  labels:
    app.kubernetes.io/name: billet
    billet.dev/keep: 'true'
  annotations:
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  policyName: billet-no-orphan
  validationActions: [Deny]
