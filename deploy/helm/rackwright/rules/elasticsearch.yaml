rules:
- apiGroups:
  - rackwright.io
  resources:
  - elasticsearchclusters
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - rackwright.io
  resources:
  - elasticsearchclusters/status
  verbs:
  - patch
- apiGroups:
  - rackwright.io
  resources:
  - elasticsearchclusters/finalizers
  verbs:
  - update
- apiGroups:
  - rackwright.io
  resources:
  - clusteroperations
  verbs:
  - list
  - watch
  - create
  - delete
- apiGroups:
  - rackwright.io
  resources:
  - clusteroperations/status
  verbs:
  - patch
- apiGroups:
  - rackwright.io
  resources:
  - clusterbackups
  verbs:
  - list
  - watch
  - create
  - delete
- apiGroups:
  - rackwright.io
  resources:
  - clusterbackups/status
  verbs:
  - patch
- apiGroups:
  - apps
  resources:
  - statefulsets
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - list
  - watch
  - patch
  - delete
- apiGroups:
  - ""
  resources:
  - persistentvolumeclaims
  verbs:
  - get
  - list
  - watch
  - patch
  - delete
- apiGroups:
  - ""
  resources:
  - configmaps
  - secrets
  - services
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - networking.k8s.io
  resources:
  - networkpolicies
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
