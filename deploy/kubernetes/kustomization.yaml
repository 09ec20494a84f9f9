---
# The guard on every node. It only reports: act/ may change the clocksource.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [base]
