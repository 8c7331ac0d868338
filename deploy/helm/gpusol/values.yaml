# Built from deploy/Containerfile, and pushed to a registry of yours.
image: gpusol:0.1.0

port: 8079

# A Secret with the key "token", which Prometheus sends too:
#   kubectl create secret generic gpusol --from-literal=token="$(openssl rand -hex 24)"
tokenSecret: gpusol

tls:
  # A Secret with tls.crt, tls.key and ca.crt, as cert-manager makes them. If it is empty, the chart makes a
  # certificate of its own, and keeps that across upgrades.
  secret: ""
  # The name in that certificate. By default it is the Service's, RELEASE.NAMESPACE.svc.
  serverName: ""

# Turns TLS off, so that the token crosses the cluster's network unencrypted.
tokenInClear: false

# "auto" gives SOL on Hopper and newer. Older GPUs need "pm-sampling", with `privileged` and a copy of CUPTI. That
# holds the counters of every GPU, so where DCGM runs, put --dcgm-url in extraArgs instead.
counters: auto

# Adds SYS_ADMIN, SETUID and SETGID. They are needed for the counters before Hopper, for MIG slices, and for
# inference servers in other pods.
privileged: false

# A folder on the node. Empty keeps no history.
historyFolder: /var/lib/gpusol

# Its device-plugins/ says which pod has which GPU, so that one with no process has an owner too. That folder also
# has the sockets of the device plugins, which the agent never opens. Empty mounts nothing.
kubeletDir: /var/lib/kubelet

dcgmNames: false
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# These are added to the container's security context, and replace what the chart sets under the same keys.
securityContext: {}
podSecurityContext: {}

# The agent has the driver open, which would hold up its upgrade. So it leaves a node for as long as the GPU
# Operator upgrades that. Before a GPU reset, or an upgrade by hand, run this for the node's pod:
#   kubectl exec POD -- gpusol pause --driver 30m
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        - matchExpressions:
            - {key: nvidia.com/gpu.deploy.operator-validator, operator: NotIn, values: [paused-for-driver-upgrade]}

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
