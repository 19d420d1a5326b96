---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: cassandraclusters.rackwright.io
spec:
  group: rackwright.io
  names:
    categories:
    - rackwright
    kind: CassandraCluster
    plural: cassandraclusters
    shortNames:
    - rwcass
    singular: cassandracluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.readyOfDesired
      name: Ready
      type: string
    - jsonPath: .status.currentVersion
      name: Version
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.lastAction.name
      name: Action
      type: string
    - jsonPath: .status.lastAction.state
      name: State
      type: string
    - jsonPath: .status.conditions[?(@.type=="Accepted")].reason
      name: Spec
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.waiting.message
      name: Waiting
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: An Apache Cassandra cluster, run datacenter by datacenter and rack by rack.
        properties:
          metadata:
            type: object
          spec:
            description: The cluster that you want.
            properties:
              allowSharedHosts:
                description: "Lets several members run on one host. Default: false. Changing it restarts the members."
                type: boolean
              autoUpdateSeedList:
                description: "Default: true. With false, the seed list stays as it was once the cluster had come up."
                type: boolean
              backup:
                description: Backups to a bucket or a shared claim.
                properties:
                  caSecretName:
                    description: A Secret whose `ca.crt` has the authority of the endpoint's certificate.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  claimName:
                    description: "In place of `url`: a PersistentVolumeClaim that every member can mount at once."
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  endpoint:
                    description: "The server, such as `https://s3.example.com`. Default: the cloud's own."
                    maxLength: 512
                    type: string
                  keep:
                    description: "A backup stays while either of these holds, and the newest always does. Default: all stay."
                    properties:
                      days:
                        description: Those of this many days.
                        format: int32
                        maximum: 36500
                        minimum: 1
                        type: integer
                      last:
                        description: This many of the newest.
                        format: int32
                        maximum: 2147483647
                        minimum: 1
                        type: integer
                    type: object
                  region:
                    description: "An S3 bucket's region. Default: the pods' `AWS_REGION`, or else us-east-1."
                    maxLength: 64
                    pattern: ^[-A-Za-z0-9_]+$
                    type: string
                  schedule:
                    description: "When to take one: a cron line of five fields, as in a CronJob. Default: only when a ClusterBackup asks."
                    maxLength: 256
                    type: string
                  secretName:
                    description: "A Secret with the bucket's keys, such as `AWS_ACCESS_KEY_ID`. Default: the pods' workload identity."
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  timeZone:
                    description: "The schedule's, such as Europe/Berlin. Default: UTC."
                    maxLength: 64
                    type: string
                  url:
                    description: "A bucket and a path in it: `s3://bucket/path`, `gs://bucket/path` or `az://container/path`."
                    maxLength: 512
                    type: string
                type: object
              bootstrap:
                description: "How the cluster begins. It counts only until then. Default: empty."
                properties:
                  join:
                    description: >-
                      As more members of a cluster that runs elsewhere. Until a TakeOver, deleting
                      this resource has them leave it.
                    properties:
                      addresses:
                        description: "Where its clients connect, each as `host:port`. One is enough. Default port: the database's."
                        items:
                          maxLength: 300
                          type: string
                        maxItems: 16
                        minItems: 1
                        type: array
                      caSecretName:
                        description: "A Secret whose `ca.crt` has signed the certificate at those addresses. Default: they take plaintext."
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      credentialsSecretName:
                        description: >-
                          A Secret with its administrator's `username` and `password`, or with one key
                          that is named after that user.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - addresses
                    type: object
                  restore:
                    description: With the data of a backup.
                    properties:
                      caSecretName:
                        description: A Secret whose `ca.crt` has the authority of the endpoint's certificate.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      claimName:
                        description: "In place of `url`: a PersistentVolumeClaim that every member can mount at once."
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      cluster:
                        description: "The name of the cluster that was backed up. Default: this one's."
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      endpoint:
                        description: "The server, such as `https://s3.example.com`. Default: the cloud's own."
                        maxLength: 512
                        type: string
                      id:
                        description: A backup's id, or `latest`, which is the default.
                        pattern: ^(latest|[0-9]{8}-[0-9]{6})$
                        type: string
                      namespace:
                        description: >-
                          That cluster's namespace. It is needed only if clusters of that name in several
                          have backups in the store.
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      region:
                        description: "An S3 bucket's region. Default: the pods' `AWS_REGION`, or else us-east-1."
                        maxLength: 64
                        pattern: ^[-A-Za-z0-9_]+$
                        type: string
                      secretName:
                        description: "A Secret with the bucket's keys, such as `AWS_ACCESS_KEY_ID`. Default: the pods' workload identity."
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      url:
                        description: "A bucket and a path in it: `s3://bucket/path`, `gs://bucket/path` or `az://container/path`."
                        maxLength: 512
                        type: string
                    type: object
                type: object
              clusterName:
                description: "Cassandra's `cluster_name`. Default: the resource's name. It can never change."
                maxLength: 128
                minLength: 1
                pattern: ^[^\x00-\x1f\x7f]*$
                type: string
              commonMetadata:
                description: >-
                  Labels and annotations for every object that the operator makes. A change
                  restarts nothing.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations.
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels, such as for cost reports.
                    type: object
                type: object
              config:
                additionalProperties:
                  x-kubernetes-preserve-unknown-fields: true
                description: >-
                  The database's own settings, by their own names, merged by key. `${NAME}` takes
                  a variable of `podTemplate`.
                maxProperties: 256
                type: object
              credentials:
                description: "The database's administrator. Default: generated."
                properties:
                  secretName:
                    description: >-
                      A Secret with the keys `username` and `password`. A change of either takes
                      effect.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                required:
                - secretName
                type: object
              datacenters:
                description: "The datacenters, which fill in this order. Default: one, `dc1`, with the top-level `replicas`."
                items:
                  description: One datacenter.
                  properties:
                    config:
                      additionalProperties:
                        x-kubernetes-preserve-unknown-fields: true
                      description: >-
                        The database's own settings, by their own names, merged by key. `${NAME}` takes
                        a variable of `podTemplate`.
                      maxProperties: 256
                      type: object
                    heap:
                      description: "The JVM's heap, such as 2Gi. Default: half of the memory limit, else of the request, up to 31Gi."
                      pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][+-]?[0-9]+)?$
                      x-kubernetes-preserve-unknown-fields: true
                    jvmOptions:
                      description: JVM options, one argument each, appended to wider settings.
                      items:
                        type: string
                      maxItems: 256
                      type: array
                    name:
                      description: Part of each pod's name.
                      maxLength: 40
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    nativeName:
                      description: "Cassandra's name for it, where that is no DNS label. Default: `name`. It can never change."
                      maxLength: 63
                      pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                      type: string
                    podTemplate:
                      description: A pod template, merged over the generated one as a strategic merge.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    racks:
                      description: "The group's racks, which take what they lack from the cluster's rack of that name. Default: the cluster's."
                      items:
                        description: One failure domain.
                        properties:
                          config:
                            additionalProperties:
                              x-kubernetes-preserve-unknown-fields: true
                            description: >-
                              The database's own settings, by their own names, merged by key. `${NAME}` takes
                              a variable of `podTemplate`.
                            maxProperties: 256
                            type: object
                          heap:
                            description: "The JVM's heap, such as 2Gi. Default: half of the memory limit, else of the request, up to 31Gi."
                            pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-preserve-unknown-fields: true
                          jvmOptions:
                            description: JVM options, one argument each, appended to wider settings.
                            items:
                              type: string
                            maxItems: 256
                            type: array
                          name:
                            description: Part of each pod's name. A rename is a removal and an addition.
                            maxLength: 48
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          nativeName:
                            description: "Cassandra's name for it, where that is no DNS label. Default: `name`. It can never change."
                            maxLength: 63
                            pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                            type: string
                          nodeSelector:
                            additionalProperties:
                              type: string
                            description: Further labels that the rack's nodes must have.
                            type: object
                          podTemplate:
                            description: A pod template, merged over the generated one as a strategic merge.
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          replicas:
                            description: >-
                              Pins this rack's size; the other racks share the rest. Only for a rack that
                              serves one group.
                            format: int32
                            maximum: 1000
                            minimum: 0
                            type: integer
                          resources:
                            description: The database container's CPU and memory, merged by key over wider settings.
                            properties:
                              limits:
                                additionalProperties:
                                  pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-preserve-unknown-fields: true
                                description: What the container may use at most.
                                type: object
                              requests:
                                additionalProperties:
                                  pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][+-]?[0-9]+)?$
                                  x-kubernetes-preserve-unknown-fields: true
                                description: What the scheduler reserves.
                                type: object
                            type: object
                          storage:
                            description: Each member's volume, where it differs from the cluster's.
                            properties:
                              log:
                                description: A second volume, for the commit log or the transaction log.
                                properties:
                                  size:
                                    description: Its size, such as 10Gi.
                                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][+-]?[0-9]+)?$
                                    x-kubernetes-preserve-unknown-fields: true
                                  storageClassName:
                                    description: "Its class. Default: that of the data's volume."
                                    maxLength: 253
                                    type: string
                                required:
                                - size
                                type: object
                              size:
                                description: The volume's size, such as 10Gi.
                                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][+-]?[0-9]+)?$
                                x-kubernetes-preserve-unknown-fields: true
                              storageClassName:
                                description: The volume's class.
                                maxLength: 253
                                type: string
                            type: object
                          zone:
                            description: The nodes' `topology.kubernetes.io/zone`. Fixed once the rack has volumes.
                            maxLength: 63
                            pattern: ^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                            type: string
                        required:
                        - name
                        type: object
                      maxItems: 16
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    replicas:
                      description: How many members, spread evenly over the racks with the remainder on the first.
                      format: int32
                      maximum: 1000
                      minimum: 0
                      type: integer
                    resources:
                      description: The database container's CPU and memory, merged by key over wider settings.
                      properties:
                        limits:
                          additionalProperties:
                            pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-preserve-unknown-fields: true
                          description: What the container may use at most.
                          type: object
                        requests:
                          additionalProperties:
                            pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-preserve-unknown-fields: true
                          description: What the scheduler reserves.
                          type: object
                      type: object
                    storage:
                      description: Each member's volume, where it differs from the cluster's.
                      properties:
                        log:
                          description: A second volume, for the commit log or the transaction log.
                          properties:
                            size:
                              description: Its size, such as 10Gi.
                              pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][+-]?[0-9]+)?$
                              x-kubernetes-preserve-unknown-fields: true
                            storageClassName:
                              description: "Its class. Default: that of the data's volume."
                              maxLength: 253
                              type: string
                          required:
                          - size
                          type: object
                        size:
                          description: The volume's size, such as 10Gi.
                          pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][+-]?[0-9]+)?$
                          x-kubernetes-preserve-unknown-fields: true
                        storageClassName:
                          description: The volume's class.
                          maxLength: 253
                          type: string
                      type: object
                  required:
                  - name
                  - replicas
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              disruptionBudget:
                description: The budget that keeps node drains to one member at a time.
                properties:
                  enabled:
                    description: "Default: true."
                    type: boolean
                type: object
              finalizedVersion:
                description: >-
                  Set this to "5.0" after an upgrade from 4.1 to adopt the new formats. There is
                  then no going back.
                enum:
                - "5.0"
                type: string
              healing:
                description: What the operator mends unasked.
                properties:
                  replaceLostMembers:
                    description: "Replaces a member whose volume has gone with its Node, after the progress deadline. Default: true."
                    type: boolean
                type: object
              heap:
                description: "The JVM's heap, such as 2Gi. Default: half of the memory limit, else of the request, up to 31Gi."
                pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][+-]?[0-9]+)?$
                x-kubernetes-preserve-unknown-fields: true
              image:
                description: "The image to run. Default: the official one for `version`."
                maxLength: 512
                minLength: 1
                pattern: ^\S+$
                type: string
              joinKeyspaces:
                description: "The keyspaces that get copies here once the members of `bootstrap.join` have joined. Default: all, as for a TakeOver."
                items:
                  maxLength: 222
                  type: string
                maxItems: 1000
                type: array
              jvmOptions:
                description: JVM options, one argument each, appended to wider settings.
                items:
                  type: string
                maxItems: 256
                type: array
              maintenanceWindows:
                description: "Restarts that an edit causes begin only inside one of these. Healing and operations never wait. Default: always."
                items:
                  description: A time in which restarts may begin.
                  properties:
                    duration:
                      description: How long it stays open, such as `4h` or `90m`.
                      maxLength: 64
                      type: string
                    schedule:
                      description: "When it opens: a cron line of five fields, as in a CronJob."
                      maxLength: 256
                      type: string
                    timeZone:
                      description: "Such as Europe/Berlin. Default: UTC."
                      maxLength: 64
                      type: string
                  required:
                  - schedule
                  - duration
                  type: object
                maxItems: 16
                type: array
              memberServices:
                description: >-
                  A Service for each member. Cassandra tells clients their addresses, and
                  restarts for that.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Each Service's annotations.
                    type: object
                  spec:
                    description: "A Service spec, without a selector. Default ports: the database's client port."
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
              metrics:
                description: What each member tells Prometheus.
                properties:
                  byTable:
                    description: "Adds ten series for each table. Default: false. Changing it restarts the members."
                    type: boolean
                type: object
              networkPolicy:
                description: Which pods may reach the members.
                properties:
                  clients:
                    description: "Who may reach the client port, as in a NetworkPolicy's `from`. Default: anyone. An empty list is nobody."
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    maxItems: 64
                    type: array
                  enabled:
                    description: "Default: true, but false for a cluster that was founded before this field existed."
                    type: boolean
                  metrics:
                    description: The same for the metrics port.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    maxItems: 64
                    type: array
                  outsiders:
                    description: The same for the ports between members, while the cluster has outsiders.
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    maxItems: 64
                    type: array
                type: object
              passwordOverlapSeconds:
                description: "How long a user's former password still works once its Secret has the new one. Default: 600."
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              paused:
                description: >-
                  Stops the operator acting, while status stays current. The annotation
                  `rackwright.io/paused` does too.
                type: boolean
              podTemplate:
                description: A pod template, merged over the generated one as a strategic merge.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              racks:
                description: "The failure domains. Default: one rack, `default`."
                items:
                  description: One failure domain.
                  properties:
                    config:
                      additionalProperties:
                        x-kubernetes-preserve-unknown-fields: true
                      description: >-
                        The database's own settings, by their own names, merged by key. `${NAME}` takes
                        a variable of `podTemplate`.
                      maxProperties: 256
                      type: object
                    heap:
                      description: "The JVM's heap, such as 2Gi. Default: half of the memory limit, else of the request, up to 31Gi."
                      pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][+-]?[0-9]+)?$
                      x-kubernetes-preserve-unknown-fields: true
                    jvmOptions:
                      description: JVM options, one argument each, appended to wider settings.
                      items:
                        type: string
                      maxItems: 256
                      type: array
                    name:
                      description: Part of each pod's name. A rename is a removal and an addition.
                      maxLength: 48
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    nativeName:
                      description: "Cassandra's name for it, where that is no DNS label. Default: `name`. It can never change."
                      maxLength: 63
                      pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                      type: string
                    nodeSelector:
                      additionalProperties:
                        type: string
                      description: Further labels that the rack's nodes must have.
                      type: object
                    podTemplate:
                      description: A pod template, merged over the generated one as a strategic merge.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    replicas:
                      description: >-
                        Pins this rack's size; the other racks share the rest. Only for a rack that
                        serves one group.
                      format: int32
                      maximum: 1000
                      minimum: 0
                      type: integer
                    resources:
                      description: The database container's CPU and memory, merged by key over wider settings.
                      properties:
                        limits:
                          additionalProperties:
                            pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-preserve-unknown-fields: true
                          description: What the container may use at most.
                          type: object
                        requests:
                          additionalProperties:
                            pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][+-]?[0-9]+)?$
                            x-kubernetes-preserve-unknown-fields: true
                          description: What the scheduler reserves.
                          type: object
                      type: object
                    storage:
                      description: Each member's volume, where it differs from the cluster's.
                      properties:
                        log:
                          description: A second volume, for the commit log or the transaction log.
                          properties:
                            size:
                              description: Its size, such as 10Gi.
                              pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][+-]?[0-9]+)?$
                              x-kubernetes-preserve-unknown-fields: true
                            storageClassName:
                              description: "Its class. Default: that of the data's volume."
                              maxLength: 253
                              type: string
                          required:
                          - size
                          type: object
                        size:
                          description: The volume's size, such as 10Gi.
                          pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][+-]?[0-9]+)?$
                          x-kubernetes-preserve-unknown-fields: true
                        storageClassName:
                          description: The volume's class.
                          maxLength: 253
                          type: string
                      type: object
                    zone:
                      description: The nodes' `topology.kubernetes.io/zone`. Fixed once the rack has volumes.
                      maxLength: 63
                      pattern: ^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              refusedChanges:
                description: "`Hold` (the default) leaves a refused spec as it is. `Revert` writes the accepted values back."
                enum:
                - Hold
                - Revert
                type: string
              repair:
                description: Continuous repair, which is on by default.
                properties:
                  enabled:
                    description: "Default: true. With false, rows that were deleted can come back unless something else repairs them."
                    type: boolean
                  excludeKeyspaces:
                    description: Keyspaces that get no cycles.
                    items:
                      pattern: ^[A-Za-z0-9_]+$
                      type: string
                    maxItems: 1000
                    type: array
                  intensity:
                    description: "The share of the time that a cycle is busy. Default: 0.25, or 0.5 while the keyspace's copies are not known to be filled. One that is running late takes no pauses."
                    format: double
                    maximum: 1
                    minimum: 0.01
                    type: number
                  interval:
                    description: "From the start of one cycle to the start of the next, such as `3d` or `12h`. Default, and at most: half of each table's `gc_grace_seconds`."
                    maxLength: 64
                    type: string
                type: object
              replicas:
                description: How many members, spread evenly over the racks with the remainder on the first.
                format: int32
                maximum: 1000
                minimum: 0
                type: integer
                x-kubernetes-validations:
                - message: "a cluster needs at least one member; to stop its pods, set stopped: true"
                  rule: self > 0
              resources:
                description: The database container's CPU and memory, merged by key over wider settings.
                properties:
                  limits:
                    additionalProperties:
                      pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][+-]?[0-9]+)?$
                      x-kubernetes-preserve-unknown-fields: true
                    description: What the container may use at most.
                    type: object
                  requests:
                    additionalProperties:
                      pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][+-]?[0-9]+)?$
                      x-kubernetes-preserve-unknown-fields: true
                    description: What the scheduler reserves.
                    type: object
                type: object
              rollout:
                description: How members are restarted.
                properties:
                  limit:
                    description: >-
                      Stops a rollout after this many members, as a canary. Broken members are still
                      replaced.
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  minReadySeconds:
                    description: "How long a restarted member must stay healthy before the next round. Default: 0."
                    format: int32
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                  progressDeadlineSeconds:
                    description: "How long a rollout may go without progress before `Error` is set. Default: 600."
                    format: int32
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  strategy:
                    description: "`Member` (the default) restarts one member at a time, and `Rack` as many of one rack as is safe."
                    enum:
                    - Member
                    - Rack
                    type: string
                type: object
              services:
                description: Extra client Services, such as a load balancer.
                items:
                  description: An extra Service for clients.
                  properties:
                    annotations:
                      additionalProperties:
                        type: string
                      description: The Service's annotations.
                      type: object
                    group:
                      description: "The group whose members it selects. Default: those that serve clients."
                      type: string
                    name:
                      description: The Service's name, exactly.
                      maxLength: 63
                      pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    spec:
                      description: "A Service spec, without a selector. Default ports: the database's client ports."
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - name
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              stopped:
                description: Stops every pod, and keeps the members and their volumes.
                type: boolean
              storage:
                description: Each member's volume.
                properties:
                  allowRefill:
                    description: "Carries another class or a smaller size out by replacing the members one at a time. Default: false."
                    type: boolean
                  log:
                    description: >-
                      A second volume, for the commit log or the transaction log. A rack that has
                      volumes cannot gain or lose it.
                    properties:
                      size:
                        description: Its size, such as 10Gi.
                        pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][+-]?[0-9]+)?$
                        x-kubernetes-preserve-unknown-fields: true
                      storageClassName:
                        description: "Its class. Default: that of the data's volume."
                        maxLength: 253
                        type: string
                    required:
                    - size
                    type: object
                  retention:
                    description: What happens to volumes that are no longer used.
                    properties:
                      whenDeleted:
                        description: "For the claims, the record and the generated Secrets when the resource is deleted. Default: `Retain`."
                        enum:
                        - Retain
                        - Delete
                        type: string
                      whenScaled:
                        description: "For the claim of a member that has left. Default: `Delete`."
                        enum:
                        - Retain
                        - Delete
                        type: string
                    type: object
                  size:
                    description: >-
                      The volume's size, such as 10Gi. It can grow where the class allows expansion.
                      Less needs `allowRefill`.
                    pattern: ^\+?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[mkMGTPE]|[eE][+-]?[0-9]+)?$
                    x-kubernetes-preserve-unknown-fields: true
                  storageClassName:
                    description: "The volume's class. Default: the Kubernetes cluster's. A change needs `allowRefill`."
                    maxLength: 253
                    type: string
                required:
                - size
                type: object
              tls:
                description: Encryption between the members, and for clients.
                properties:
                  client:
                    description: "For clients. Default mode: `Required`. A cluster that was founded with the default `Disabled` keeps that."
                    properties:
                      mode:
                        description: "`Optional` takes plaintext too. A change restarts the members, and must go through `Optional`."
                        enum:
                        - Disabled
                        - Optional
                        - Required
                        type: string
                      secretName:
                        description: "A Secret with `tls.crt`, `tls.key` and `ca.crt`, as cert-manager makes. Default: issued by the operator."
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      trustedCASecretName:
                        description: A Secret whose `ca.crt` has further authorities to trust.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    type: object
                  extraNames:
                    description: >-
                      Further DNS names and IP addresses for the certificates that the operator
                      issues, such as a load balancer's.
                    items:
                      maxLength: 253
                      pattern: ^(\*\.)?[A-Za-z0-9:]([-A-Za-z0-9.:]*[A-Za-z0-9:])?$
                      type: string
                    maxItems: 64
                    type: array
                  lifetimeSeconds:
                    description: "How long the certificates that the operator issues last. They are renewed halfway. Default: a year."
                    format: int32
                    maximum: 315360000
                    minimum: 120
                    type: integer
                  peer:
                    description: "Between the members. Default mode: `Required`."
                    properties:
                      mode:
                        description: "`Optional` takes plaintext too. A change restarts the members, and must go through `Optional`."
                        enum:
                        - Disabled
                        - Optional
                        - Required
                        type: string
                      secretName:
                        description: "A Secret with `tls.crt`, `tls.key` and `ca.crt`, as cert-manager makes. Default: issued by the operator."
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      trustedCASecretName:
                        description: A Secret whose `ca.crt` has further authorities to trust.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    type: object
                type: object
              users:
                description: >-
                  Logins for applications. Each gets a Secret with the keys of the connection
                  Secret.
                items:
                  description: A login for an application.
                  properties:
                    access:
                      description: What it may do with the data.
                      items:
                        description: What a user may do with one part of the data.
                        properties:
                          level:
                            description: "`Read`, `Write` or `Admin`. Each includes those before it."
                            enum:
                            - Read
                            - Write
                            - Admin
                            type: string
                          resource:
                            description: A keyspace, an index pattern, or a znode with all that is under it.
                            maxLength: 255
                            minLength: 1
                            type: string
                        required:
                        - resource
                        - level
                        type: object
                      maxItems: 32
                      type: array
                    name:
                      description: Its name in the database, and the end of its Secret's name.
                      maxLength: 40
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    roles:
                      description: >-
                        The database's own roles that it has besides, such as the one for the server of
                        Kibana or OpenSearch Dashboards.
                      items:
                        type: string
                      maxItems: 8
                      type: array
                    secretName:
                      description: "A Secret of your own with the key `password`. Default: generated."
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              version:
                description: >-
                  The database's version, in full, such as 3.9.5. Changing it upgrades member by
                  member.
                pattern: ^[0-9]{1,4}\.[0-9]{1,4}\.[0-9]{1,4}$
                type: string
            required:
            - version
            - storage
            type: object
          status:
            description: What the operator last saw and what it is doing.
            properties:
              backup:
                description: "Where the spec has `backup`: the last one, and the next."
                properties:
                  lastId:
                    description: Its id.
                    type: string
                  lastSuccessTime:
                    description: >-
                      When the last backup that succeeded began. It has every write that was
                      acknowledged before then.
                    format: date-time
                    type: string
                  nextTime:
                    description: When the schedule asks for the next.
                    format: date-time
                    type: string
                type: object
              certificatesExpireAt:
                description: When the first of the certificates in use expires.
                format: date-time
                type: string
              conditions:
                description: >-
                  Ready, Available, Accepted, Progressing, PodsReady, Upgrading, Error, Paused,
                  and warnings.
                items:
                  properties:
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      type: string
                    lastUpdateTime:
                      description: When `status`, `reason` or `message` last changed.
                      format: date-time
                      type: string
                    message:
                      description: Why, for a person.
                      type: string
                    observedGeneration:
                      description: The generation of the spec that was judged.
                      format: int64
                      type: integer
                    reason:
                      description: Why, in one word.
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
                  - lastUpdateTime
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              currentVersion:
                description: The last version that every member ran.
                type: string
              externalClientEndpoint:
                description: The address of the first extra Service that has an external one.
                type: string
              groups:
                description: Each group with its racks and members.
                items:
                  properties:
                    name:
                      description: The group's name.
                      type: string
                    racks:
                      description: Its racks, in declared order.
                      items:
                        properties:
                          lastAction:
                            description: What the operator does, or last did, in this rack.
                            properties:
                              endTime:
                                description: When it ended.
                                format: date-time
                                type: string
                              name:
                                description: >-
                                  Such as Initialize, ScaleUp, ScaleDown, UpdateVersion, UpdateResources,
                                  UpdateConfig or CorrectConfig.
                                type: string
                              startTime:
                                description: When it began.
                                format: date-time
                                type: string
                              state:
                                description: How far it is.
                                enum:
                                - ToDo
                                - Configuring
                                - Ongoing
                                - Finalizing
                                - Done
                                type: string
                            required:
                            - name
                            - state
                            type: object
                          members:
                            description: Its members, by ordinal.
                            items:
                              properties:
                                name:
                                  description: The member's pod name.
                                  type: string
                                role:
                                  description: Its role, as the database reports it.
                                  type: string
                                state:
                                  description: Where it stands in the cluster.
                                  enum:
                                  - Pending
                                  - Joining
                                  - Joined
                                  - Replacing
                                  - Leaving
                                  - Left
                                  type: string
                                version:
                                  description: The version that it runs.
                                  type: string
                              required:
                              - name
                              - state
                              type: object
                            type: array
                          name:
                            description: The rack's name.
                            type: string
                          phase:
                            description: "`Initializing` until the rack has first come up."
                            enum:
                            - Initializing
                            - Running
                            - Degraded
                            - Stopped
                            type: string
                        required:
                        - name
                        - phase
                        - members
                        type: object
                      type: array
                  required:
                  - name
                  - racks
                  type: object
                type: array
              inProgress:
                description: The members that are joining, restarting or leaving.
                properties:
                  downscale:
                    description: The members that have yet to leave.
                    properties:
                      lastUpdatedTime:
                        description: When the list last changed.
                        format: date-time
                        type: string
                      nodes:
                        description: The members, sorted by name.
                        items:
                          properties:
                            explanation:
                              description: What it waits for.
                              type: string
                            name:
                              description: The member's pod name.
                              type: string
                            shutdownStatus:
                              description: How far it has handed over its data and its vote.
                              enum:
                              - NotStarted
                              - InProgress
                              - Stalled
                              - Complete
                              type: string
                          required:
                          - name
                          - shutdownStatus
                          type: object
                        type: array
                      stalled:
                        description: True while any member's departure is stalled.
                        type: boolean
                    required:
                    - lastUpdatedTime
                    - nodes
                    type: object
                  upgrade:
                    description: The members that have yet to restart.
                    properties:
                      lastUpdatedTime:
                        description: When the list last changed.
                        format: date-time
                        type: string
                      nodes:
                        description: The members, sorted by name.
                        items:
                          properties:
                            message:
                              description: Why that check fails.
                              type: string
                            name:
                              description: The member's pod name.
                              type: string
                            predicate:
                              description: The check that holds its restart.
                              type: string
                            status:
                              description: "`Pending` still runs its old pod. `Deleted` is on its way back."
                              enum:
                              - Pending
                              - Deleted
                              type: string
                          required:
                          - name
                          - status
                          type: object
                        type: array
                    required:
                    - lastUpdatedTime
                    - nodes
                    type: object
                  upscale:
                    description: The members that have yet to join.
                    properties:
                      lastUpdatedTime:
                        description: When the list last changed.
                        format: date-time
                        type: string
                      nodes:
                        description: The members, sorted by name.
                        items:
                          properties:
                            message:
                              description: What it waits for.
                              type: string
                            name:
                              description: The member's pod name.
                              type: string
                            status:
                              description: "`Pending` has no permit yet. `Expected` has one, and has not joined."
                              enum:
                              - Pending
                              - Expected
                              type: string
                          required:
                          - name
                          - status
                          type: object
                        type: array
                    required:
                    - lastUpdatedTime
                    - nodes
                    type: object
                type: object
              internalClientEndpoint:
                description: Where clients inside Kubernetes connect.
                type: string
              jobs:
                description: The long work that the database is doing for the operator, such as a cleanup.
                items:
                  properties:
                    description:
                      description: What it does.
                      type: string
                    id:
                      description: No other job of this cluster has had this number.
                      format: int64
                      type: integer
                    lastProgressTime:
                      description: >-
                        When its progress was last written down. That is done about twice in each
                        deadline.
                      format: date-time
                      type: string
                    member:
                      description: The member that runs it.
                      type: string
                    startTime:
                      description: When it was asked for.
                      format: date-time
                      type: string
                    stopping:
                      description: Why it is being stopped, if it is.
                      type: string
                  required:
                  - id
                  - member
                  - description
                  - startTime
                  - lastProgressTime
                  type: object
                type: array
              lastAction:
                description: Rolled up from the racks' actions.
                properties:
                  endTime:
                    description: When it ended.
                    format: date-time
                    type: string
                  name:
                    description: >-
                      Such as Initialize, ScaleUp, ScaleDown, UpdateVersion, UpdateResources,
                      UpdateConfig or CorrectConfig.
                    type: string
                  startTime:
                    description: When it began.
                    format: date-time
                    type: string
                  state:
                    description: How far it is.
                    enum:
                    - ToDo
                    - Configuring
                    - Ongoing
                    - Finalizing
                    - Done
                    type: string
                required:
                - name
                - state
                type: object
              members:
                description: The members' pod names.
                properties:
                  ready:
                    description: Those whose pod is ready.
                    items:
                      type: string
                    type: array
                  unready:
                    description: The others.
                    items:
                      type: string
                    type: array
                type: object
              observedGeneration:
                description: The generation of the spec that this status describes.
                format: int64
                type: integer
              outsiders:
                description: The database's members that the operator does not manage.
                items:
                  description: A member of the database that the operator does not manage.
                  properties:
                    address:
                      description: Where its peers reach it.
                      type: string
                    group:
                      description: Its datacenter, or its role.
                      type: string
                    name:
                      description: What the database calls it.
                      type: string
                    state:
                      description: Whether it serves.
                      enum:
                      - Up
                      - Down
                      - Unknown
                      type: string
                  required:
                  - name
                  - address
                  - state
                  type: object
                type: array
              phase:
                description: Rolled up from the racks' phases.
                enum:
                - Initializing
                - Running
                - Degraded
                - Stopped
                type: string
              readyOfDesired:
                description: Ready members of desired ones, as `kubectl get` shows them.
                type: string
              readyReplicas:
                description: How many members are ready.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              repair:
                description: "Where the database needs repair: how recently it has had it."
                properties:
                  keyspaces:
                    description: Each keyspace that has several copies.
                    items:
                      description: One keyspace's repair.
                      properties:
                        failure:
                          description: The ranges that fail in the present run, and why.
                          type: string
                        lastRepairTime:
                          description: When the last run began that repaired all of it.
                          format: date-time
                          type: string
                        name:
                          description: The keyspace.
                          type: string
                        percentDone:
                          description: How far the present run is.
                          format: int32
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                      type: object
                    type: array
                  oldestRangeTime:
                    description: >-
                      Every range has been repaired since then, but for keyspaces that are excluded
                      or that the operator found later.
                    format: date-time
                    type: string
                type: object
              replicas:
                description: How many members there are, ready or not.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              restoredFrom:
                description: The backup that the cluster was founded from.
                type: string
              targetVersion:
                description: The version that the cluster is moving to, during a version change.
                type: string
              waiting:
                description: What the operator is waiting for.
                properties:
                  advice:
                    description: What to try, once the wait has lasted longer than a healthy step's.
                    type: string
                  check:
                    description: The check that does not pass.
                    type: string
                  member:
                    description: The member that it is about.
                    type: string
                  message:
                    description: The cause.
                    type: string
                  since:
                    description: When this check began to hold things up.
                    format: date-time
                    type: string
                  until:
                    description: When it will end, if that is known.
                    format: date-time
                    type: string
                required:
                - check
                - message
                - since
                type: object
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - fieldPath: .metadata
          message: >-
            metadata.name becomes a Service's name, so it must start with a letter and have
            no dots
          rule: self.metadata.name.matches('^[a-z]([-a-z0-9]*[a-z0-9])?$')
        - fieldPath: .spec.replicas
          message: give either `replicas` or `datacenters`
          rule: >-
            has(self.spec.replicas) != (has(self.spec.datacenters) &&
            size(self.spec.datacenters) > 0)
        - fieldPath: .spec.datacenters
          message: "a cluster needs at least one member; to stop its pods, set stopped: true"
          rule: "!(has(self.spec.datacenters) && size(self.spec.datacenters) > 0) || self.spec.datacenters.exists(group, group.replicas > 0)"
        - fieldPath: .spec.datacenters
          message: the datacenters together are over the limit of 1000 members
          rule: "!(has(self.spec.datacenters) && size(self.spec.datacenters) > 0) || self.spec.datacenters.map(group, group.replicas).sum() <= 1000"
        - fieldPath: .spec.racks
          message: "metadata.name, a datacenter's name and a rack's are too long together: <cluster>-cass-<datacenter>-<rack> has at most 52 characters"
          rule: "(has(self.spec.datacenters) && size(self.spec.datacenters) > 0) ? self.spec.datacenters.all(group, (has(group.racks) && size(group.racks) > 0 ? group.racks.all(rack, size(self.metadata.name) + size(rack.name) <= 52 - size('-cass--' + group.name)) : (has(self.spec.racks) && size(self.spec.racks) > 0 ? self.spec.racks.all(rack, size(self.metadata.name) + size(rack.name) <= 52 - size('-cass--' + group.name)) : size(self.metadata.name) + size('default') <= 52 - size('-cass--' + group.name)))) : (has(self.spec.racks) && size(self.spec.racks) > 0 ? self.spec.racks.all(rack, size(self.metadata.name) + size(rack.name) <= 52 - size('-cass-dc1-')) : size(self.metadata.name) + size('default') <= 52 - size('-cass-dc1-'))"
    served: true
    storage: true
    subresources:
      scale:
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
