# Captions a bucket on a cluster of its own, which is removed afterwards. A rerun resumes.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: scenetale-backfill
spec:
  entrypoint: scenetale backfill s3://my-photos s3://my-library/table --device cuda --workers 4
  backoffLimit: 2
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 120
  rayClusterSpec:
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
