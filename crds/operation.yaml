---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusteroperations.rackwright.io
spec:
  group: rackwright.io
  names:
    categories:
    - rackwright
    kind: ClusterOperation
    plural: clusteroperations
    shortNames:
    - rwop
    singular: clusteroperation
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.cluster.name
      name: Cluster
      type: string
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A request that runs once on one cluster, such as a restart.
        properties:
          metadata:
            type: object
          spec:
            description: What to do. Only `cancel` and `ttlSecondsAfterFinished` can be edited.
            properties:
              cancel:
                description: >-
                  Ends the operation. A task is stopped on the server; a restart or a replacement
                  that has begun finishes first.
                type: boolean
              cluster:
                description: The cluster, which must be in the same namespace.
                properties:
                  kind:
                    description: The cluster's kind.
                    maxLength: 63
                    type: string
                  name:
                    description: The cluster's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - kind
                - name
                type: object
              group:
                description: Only this group's members.
                maxLength: 63
                type: string
              members:
                description: Only these members, by their pods' names.
                items:
                  maxLength: 63
                  type: string
                maxItems: 1000
                minItems: 1
                type: array
              parameters:
                additionalProperties:
                  maxLength: 4096
                  type: string
                description: What the type takes, such as Unlock's `check`.
                maxProperties: 16
                type: object
              rack:
                description: Only this rack's members.
                maxLength: 63
                type: string
              ttlSecondsAfterFinished:
                description: "Deletes the operation this long after its end. Default: never, since Git would bring it back to run again."
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              type:
                description: >-
                  Restart, Replace, Unlock, Recover, TakeOver, or one of the engine's tasks. Case
                  does not matter.
                maxLength: 63
                minLength: 1
                type: string
            required:
            - cluster
            - type
            type: object
            x-kubernetes-validations:
            - fieldPath: .cluster
              message: cannot be edited; cancel this operation, and create another
              rule: >-
                has(self.cluster) == has(oldSelf.cluster) && (!has(self.cluster) ||
                self.cluster == oldSelf.cluster)
            - fieldPath: .type
              message: cannot be edited; cancel this operation, and create another
              rule: >-
                has(self.type) == has(oldSelf.type) && (!has(self.type) || self.type ==
                oldSelf.type)
            - fieldPath: .group
              message: cannot be edited; cancel this operation, and create another
              rule: >-
                has(self.group) == has(oldSelf.group) && (!has(self.group) || self.group ==
                oldSelf.group)
            - fieldPath: .rack
              message: cannot be edited; cancel this operation, and create another
              rule: >-
                has(self.rack) == has(oldSelf.rack) && (!has(self.rack) || self.rack ==
                oldSelf.rack)
            - fieldPath: .members
              message: cannot be edited; cancel this operation, and create another
              rule: >-
                has(self.members) == has(oldSelf.members) && (!has(self.members) ||
                self.members == oldSelf.members)
            - fieldPath: .parameters
              message: cannot be edited; cancel this operation, and create another
              rule: >-
                has(self.parameters) == has(oldSelf.parameters) && (!has(self.parameters) ||
                self.parameters == oldSelf.parameters)
          status:
            description: How far it is.
            properties:
              endTime:
                description: When it ended.
                format: date-time
                type: string
              members:
                description: The members that it acts on, sorted by name.
                items:
                  properties:
                    message:
                      description: Why it failed, or was passed over.
                      type: string
                    name:
                      description: The member's pod name.
                      type: string
                    state:
                      description: How far the operation is on it.
                      enum:
                      - Pending
                      - Running
                      - Done
                      - Failed
                      - Cancelled
                      type: string
                  required:
                  - name
                  - state
                  type: object
                type: array
              message:
                description: What it waits for, or why it failed.
                type: string
              phase:
                description: Succeeded, Failed and Cancelled are final.
                enum:
                - Pending
                - Running
                - Succeeded
                - Failed
                - Cancelled
                type: string
              startTime:
                description: When its turn came.
                format: date-time
                type: string
            type: object
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .spec.cluster.kind
    - jsonPath: .spec.cluster.name
    served: true
    storage: true
    subresources:
      status: {}
