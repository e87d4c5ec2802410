# The default of `objects`, for values that an earlier release stored.
objects:
  - {group: "", resource: services}
  - {group: networking.k8s.io, resource: ingresses}
  - {group: networking.k8s.io, resource: networkpolicies}
  - {group: autoscaling, resource: horizontalpodautoscalers}
  - {group: rbac.authorization.k8s.io, resource: roles}
  - {group: rbac.authorization.k8s.io, resource: rolebindings}
