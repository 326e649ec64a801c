# All that the pipeline in config.yaml needs. Further grants are in optional/.
apiVersion: v1
kind: Namespace
metadata:
  name: gleaner
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: gleaner
  namespace: gleaner
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gleaner-pods
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gleaner-pods
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gleaner-pods
subjects:
  - kind: ServiceAccount
    name: gleaner
    namespace: gleaner
