# Generated from src/api by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: relations.billet.dev
spec:
  group: billet.dev
  scope: Namespaced
  names:
    kind: Relation
    plural: relations
    shortNames:
      - brel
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
        - name: Provider
          jsonPath: .status.endpoints[0].application
          type: string
        - name: Requirer
          jsonPath: .status.endpoints[1].application
          type: string
        - name: Interface
          jsonPath: .status.interface
          type: string
        - name: ID
          jsonPath: .status.id
          type: integer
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
          description: Lets the units of two Applications exchange data. It outlives them, and forms again when both exist.
          type: object
          properties:
            apiVersion:
              type: string
              description: billet.dev/v1alpha1
            kind:
              type: string
              description: Relation
            metadata:
              type: object
              properties:
                name:
                  type: string
                  maxLength: 253
            spec:
              type: object
              properties:
                endpoints:
                  minItems: 2
                  maxItems: 2
                  type: array
                  items:
                    type: object
                    properties:
                      application:
                        type: string
                        maxLength: 50
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        description: An Application in this namespace.
                      endpoint:
                        type: string
                        minLength: 1
                        maxLength: 255
                        description: One of its charm's endpoints. If absent, it is inferred.
                    required:
                      - application
                    description: One end.
                  description: The two ends.
              required:
                - endpoints
              description: What to relate. It is fixed.
              x-kubernetes-validations:
                - rule: self == oldSelf
                  message: a Relation's spec cannot be changed
                - rule: size(self.endpoints) != 2 || self.endpoints[0].application != self.endpoints[1].application
                  message: an Application cannot be related to itself; its peer relations form by themselves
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
                  type: integer
                  description: The id that charms know it by. It gets a new one each time that it forms.
                interface:
                  type: string
                  description: The interface that both ends speak.
                scope:
                  type: string
                  enum:
                    - global
                    - container
                  description: With container, a unit sees only the one beside it.
                endpoints:
                  type: array
                  items:
                    type: object
                    properties:
                      application:
                        type: string
                        description: The Application.
                      endpoint:
                        type: string
                        description: Its charm's endpoint.
                      role:
                        type: string
                        enum:
                          - provider
                          - requirer
                          - peer
                        description: Its side of the interface.
                    required:
                      - application
                      - endpoint
                      - role
                    description: One end.
                  description: The provider, then the requirer.
              description: What billet has observed.
              x-kubernetes-map-type: atomic
          required:
            - spec
          x-kubernetes-validations:
            - rule: size(self.metadata.name) <= 200
              message: a Relation's name has at most 200 characters
