# The page and the API, at the Service scenetale-serve-svc, port 8000.
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: scenetale
spec:
  # A worker holds two encoders and two decoders. When replicas do not fit, Ray adds a worker.
  serveConfigV2: |
    applications:
      - name: scenetale
        import_path: scenetale_services.serving.application:from_config
        args:
          threads: 4
          capacity: 384
        deployments:
          - name: ingress
            # The head is the one node that scaling never removes.
            ray_actor_options:
              num_cpus: 0
              resources: {"node:__internal_head__": 0.01}
          - name: encoder
            ray_actor_options: {num_cpus: 3, num_gpus: 0.25}
            autoscaling_config:
              min_replicas: 1
              max_replicas: 8
              target_ongoing_requests: 8
              upscale_delay_s: 10
              downscale_delay_s: 300
          - name: decoder
            ray_actor_options: {num_cpus: 1, num_gpus: 0.25}
            autoscaling_config:
              min_replicas: 1
              max_replicas: 8
              target_ongoing_requests: 16
              upscale_delay_s: 10
              downscale_delay_s: 300
  rayClusterConfig:
    rayVersion: "2.61.0"
    enableInTreeAutoscaling: true
    authOptions:
      mode: token
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"
      template:
        spec:
          securityContext: &not-root
            runAsNonRoot: true
            runAsUser: 1000
          containers:
            - name: head
              image: scenetale:cuda
              envFrom: &secrets
                - secretRef:
                    name: scenetale
              ports:
                - {name: gcs-server, containerPort: 6379}
                - {name: dashboard, containerPort: 8265}
                - {name: metrics, containerPort: 8080}
                - {name: serve, containerPort: 8000}
              resources:
                limits: {cpu: "2", memory: 8Gi}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 1
        minReplicas: 1
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            securityContext: *not-root
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: worker
                image: scenetale:cuda
                envFrom: *secrets
                resources:
                  limits: {cpu: "8", memory: 24Gi, nvidia.com/gpu: "1"}
