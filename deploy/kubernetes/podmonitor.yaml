---
# For the Prometheus operator: kubectl apply -f deploy/kubernetes/podmonitor.yaml
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: timekeeping
  namespace: timekeeping
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: timekeeping}
  podMetricsEndpoints:
    - port: metrics
      relabelings:
        - {sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}
        - {action: labeldrop, regex: pod}  # or each new pod would look like a guard that has gone
