# A pod that gets no traffic while one of its GPUs is unfit. Its image needs gpusol on the PATH.
# A liveness probe would be of no use: a restart does not mend hardware.
apiVersion: v1
kind: Pod
metadata:
  name: inference
spec:
  containers:
    - name: server
      image: your-server
      resources:
        limits: {nvidia.com/gpu: 1}
      readinessProbe:
        exec:
          command: [gpusol, health, --expect-gpus, "1"]
        periodSeconds: 30
        timeoutSeconds: 20
        failureThreshold: 2
