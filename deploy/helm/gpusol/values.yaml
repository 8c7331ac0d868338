# Built from deploy/Containerfile, and pushed to a registry of yours.
image: gpusol:0.1.0

port: 8079

# A Secret with the key "token", which Prometheus sends too:
#   kubectl create secret generic gpusol --from-literal=token="$(openssl rand -hex 24)"
tokenSecret: gpusol

# Adds SYS_ADMIN, SETUID and SETGID. They are needed for the counters before Hopper, for MIG slices, and for
# inference servers in other pods.
privileged: false

# A folder on the node. Empty keeps no history.
historyFolder: /var/lib/gpusol

dcgmNames: false
extraArgs: []

# Null where NVIDIA's runtime is the default.
runtimeClassName: nvidia
nodeSelector:
  nvidia.com/gpu.present: "true"
tolerations:
  - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
resources:
  requests: {cpu: 20m, memory: 64Mi}
  limits: {memory: 1Gi}

serviceMonitor:
  enabled: true
  interval: 30s
  labels: {}
