---
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: timekeeping
resources: [namespace.yaml, daemonset.yaml]
images:
  - name: timekeeping
    newName: localhost/timekeeping  # put the name that you have pushed here
    newTag: 3.0.0
