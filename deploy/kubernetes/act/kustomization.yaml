---
# A guard that may switch to tsc at each boot, and fall back from it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base]
patches:
  - target: {kind: Namespace}
    patch: |  # no lower level admits a hostPath. The pod itself is not privileged
      - {op: replace, path: /metadata/labels/pod-security.kubernetes.io~1enforce, value: privileged}
  - target: {kind: DaemonSet}
    path: daemonset.yaml
