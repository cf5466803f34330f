# A healthy look-alike of every flaw, in the YAML that charts produce.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
  labels:
    app: web
    app: web
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 1}
  template:
    metadata:
      creationTimestamp: null
    spec:
      terminationGracePeriodSeconds: 60
      initContainers:
        - name: migrate
          image: shop/migrate:1
          command: [sh, -c, "migrate | tee log"]
          resources:
      containers:
        - name: app
          image: shop/web:1
          command: [sh, -c, "prepare && exec java -jar web.jar"]
          env:
            - {name: JAVA_TOOL_OPTIONS, value: "-XX:MaxRAMPercentage=75"}
          ports: [{containerPort: 8080}]
          resources: &small
            limits: {cpu: 500m, memory: 1.5Gi}
          startupProbe: &probe
            httpGet: {path: "/health?shallow", port: 8080}
            initialDelaySeconds: 30
          livenessProbe:
            <<: *probe
            periodSeconds: 5
          readinessProbe:
            httpGet: {path: /health, port: 8080}
          lifecycle:
            postStart:
              exec:
                command: [sh, -c, "until curl localhost:8080/warm; do sleep 1; done"]
            preStop:
              sleep: {seconds: 30}
        - name: metrics
          image: shop/metrics:1
          ports: [{containerPort: 9100}]
          resources: *small
      volumes:
        - name: cache
          emptyDir: {medium: Memory, sizeLimit: 64Mi}
        - name: settings
          configMap: {name: settings, defaultMode: 0644}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: report}
spec:
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          resources:
            requests: {cpu: 1, memory: 1Gi}
          containers:
            - name: report
              image: shop/report:1
              command: [sh, -c, "dump | gzip > out"]
              ports: [{containerPort: 9100}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data:
  8080: default/web:80
  alert: "{{ $labels.pod }}"
