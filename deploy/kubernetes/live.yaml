# Captions live video from Kafka. Replicas share the topic's partitions; each embeds its own Ray.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: scenetale-live
spec:
  replicas: 2
  selector:
    matchLabels: {app: scenetale-live}
  template:
    metadata:
      labels: {app: scenetale-live}
    spec:
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
      containers:
        - name: live
          image: scenetale:cpu
          command:
            - scenetale
            - live
            - --bootstrap=kafka:9092
            - --kafka-config=/secrets/kafka.toml
            - --threads=4
            - --metrics-host=0.0.0.0
            - --metrics-port=9400
          ports:
            - {name: metrics, containerPort: 9400}
          resources:
            limits: {cpu: "4", memory: 6Gi}
          volumeMounts:
            - {name: kafka, mountPath: /secrets, readOnly: true}
            - {name: shared-memory, mountPath: /dev/shm}
      volumes:
        - name: kafka
          secret: {secretName: scenetale-kafka}
        - name: shared-memory
          emptyDir: {medium: Memory}
