# Two nodes on one PostgreSQL. docs/deploying.md shows how to make the image and the secret `pawl`.
apiVersion: v1
kind: ConfigMap
metadata: {name: pawl}
data:
  pawl.yaml: |
    store: ${file:/run/secrets/pawl/store}
    listen: 0.0.0.0:7295
    webhook_listen: 0.0.0.0:7296
    admin_token: ${file:/run/secrets/pawl/admin_token}
    shutdown_timeout: 30s
    log: {format: json}

    pipelines:
      orders:
        source:
          webhook: /orders
          verify: {bearer: "${file:/run/secrets/pawl/webhook_token}"}
        fields: {id: text, city: text, cents: int}
        dedupe: id
        sink: {table: orders}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: pawl}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: pawl}
  template:
    metadata:
      labels: {app.kubernetes.io/name: pawl}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "7295"}
    spec:
      # Keep this above the preStop hook's wait plus shutdown_timeout.
      terminationGracePeriodSeconds: 45
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: pawl
          image: pawl:0.1.0
          args: [run, -c, /etc/pawl/pawl.yaml]
          ports:
            - {name: admin, containerPort: 7295}
            - {name: webhooks, containerPort: 7296}
          # The port opens after the migrations and each `setup`, for which this allows ten minutes.
          startupProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 5
            timeoutSeconds: 3
          # Webhooks still arrive until the Service has dropped this pod.
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/pawl, readOnly: true}
            - {name: secrets, mountPath: /run/secrets/pawl, readOnly: true}
      volumes:
        - name: settings
          configMap: {name: pawl}
        - name: secrets
          secret:
            secretName: pawl
            defaultMode: 0440
            items:
              - {key: store, path: store}
              - {key: admin_token, path: admin_token}
              - {key: webhook_token, path: webhook_token}
---
apiVersion: v1
kind: Service
metadata: {name: pawl}
spec:
  selector: {app.kubernetes.io/name: pawl}
  ports:
    - {name: admin, port: 7295, targetPort: admin}
    - {name: webhooks, port: 7296, targetPort: webhooks}
