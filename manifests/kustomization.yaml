# The chart with its default values. Set your image with `kustomize edit set image localhost/precedent=...`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - precedent.yaml
