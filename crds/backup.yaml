---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterbackups.rackwright.io
spec:
  group: rackwright.io
  names:
    categories:
    - rackwright
    kind: ClusterBackup
    plural: clusterbackups
    shortNames:
    - rwbk
    singular: clusterbackup
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.cluster.name
      name: Cluster
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.id
      name: Id
      type: string
    - jsonPath: .status.percentDone
      name: Percent
      type: integer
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
        description: >-
          A request for one backup. Deleting it ends one that runs, and deletes nothing
          that is complete.
        properties:
          metadata:
            type: object
          spec:
            description: What to back up. It cannot be edited.
            properties:
              cluster:
                description: The cluster, which must be in the same namespace and have `spec.backup`.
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
            required:
            - cluster
            type: object
            x-kubernetes-validations:
            - fieldPath: .cluster
              message: cannot be edited; create another backup
              rule: self.cluster == oldSelf.cluster
          status:
            description: How far it is.
            properties:
              bytesReused:
                description: How much the store had from earlier backups.
                format: int64
                type: integer
              bytesSent:
                description: How much of that was new.
                format: int64
                type: integer
              bytesStored:
                description: "Its size: what a restore reads."
                format: int64
                type: integer
              endTime:
                description: When it ended.
                format: date-time
                type: string
              id:
                description: What a restore names it by.
                type: string
              message:
                description: What it waits for, or why it failed.
                type: string
              percentDone:
                description: How much of it is in the store, in steps of 5.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              phase:
                description: Succeeded and Failed are final.
                enum:
                - Pending
                - Running
                - Succeeded
                - Failed
                type: string
              startTime:
                description: When it began. It has every write that was acknowledged before then.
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
