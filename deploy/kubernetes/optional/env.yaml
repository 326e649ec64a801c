# For rules that use `.Env`. It lets Gleaner read any ConfigMap or Secret of a namespace by name, so it names no
# namespace: apply it to each one that needs it, with `kubectl apply --namespace NAME`.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gleaner-env
rules:
  - apiGroups: [""]
    resources: [configmaps, secrets]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gleaner-env
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: gleaner-env
subjects:
  - kind: ServiceAccount
    name: gleaner
    namespace: gleaner
