# Every flaw that a spec alone shows, once.
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports:
    - {name: http, port: 80, targetPort: http}
    - {name: admin, port: 9000}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 4
  selector:
    matchLabels: {app: web}
  strategy:
    rollingUpdate: {maxUnavailable: 75%}
  template:
    metadata:
      labels: {app: web}
    spec:
      initContainers:
        - name: migrate
          image: shop/migrate:1
          resources:
            requests: {cpu: 2, memory: 256Mi}
      containers:
        - name: app
          image: shop/web:1
          command: [sh, -c]
          args: ["java -Xmx512m -Dpassword=hunter2 -jar web.jar | tee /cache/log"]
          ports:
            - name: http
              containerPort: 8080
          resources:
            limits:
              cpu: 0.5
              memory: 512Mi
          livenessProbe:
            httpGet: {path: /health, port: http}
            initialDelaySeconds: 60
            failureThreshold: 1
          readinessProbe:
            httpGet: {path: /health, port: 8080}
          lifecycle:
            postStart:
              exec:
                command: [curl, "http://localhost:8080/warm?token=hunter2"]
            preStop:
              exec:
                command: [sh, -c, sleep 45]
          volumeMounts:
            - {name: cache, mountPath: /cache}
        - name: admin
          image: shop/admin:1
          ports:
            - containerPort: 9000
      volumes:
        - name: cache
          emptyDir: {medium: Memory}
