---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: timekeeping
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: timekeeping}
  template:
    metadata:
      labels: {app.kubernetes.io/name: timekeeping}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9753"}
    spec:
      automountServiceAccountToken: false
      nodeSelector: {kubernetes.io/os: linux}
      tolerations:
        - operator: Exists
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: guard
          image: timekeeping
          args: [guard, --every=5, "--listen=:9753", --name=$(NODE_NAME), --state-dir=/run/timekeeping/pod]
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          ports:
            - {name: metrics, containerPort: 9753}
          # No limit on the CPU: a test that is throttled shows nothing.
          resources:
            requests: {cpu: 10m, memory: 40Mi}
            limits: {memory: 128Mi}
          # The server answers with 503 before the first round, and while the latest is over two minutes late.
          readinessProbe:
            httpGet: {path: /metrics, port: metrics}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /metrics, port: metrics}
            periodSeconds: 30
            timeoutSeconds: 5
            failureThreshold: 8
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: run, mountPath: /run/timekeeping}
      volumes:
        - name: run
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
