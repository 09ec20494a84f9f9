---
apiVersion: v1
kind: Namespace
metadata:
  name: timekeeping
  labels:
    pod-security.kubernetes.io/enforce: restricted
