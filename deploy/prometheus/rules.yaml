# Add this file to rule_files. Each rule gives one series for a GPU, however often that is scraped.
# A GPU that no agent reports is taken from dcgm-exporter's series. Alerts have the user and namespace of a GPU's holder.
groups:
  - name: gpusol-records
    rules:
      # dcgm-exporter's GPUs under gpusol's labels, for the rules below to join with.
      - record: gpusol:dcgm_gpu:info
        expr: >
          topk by (UUID) (1, group by (UUID, uuid, node, gpu) (
            label_replace(label_replace(
              label_join(DCGM_FI_DEV_FB_USED or DCGM_FI_DEV_GPU_UTIL, "names", ",", "kubernetes_node", "node", "Hostname", "instance"),
              "node", "$1", "names", ",*([^,:]+).*"), "uuid", "$1", "UUID", "(.+)")))
          unless on (uuid) gpusol_gpu_up
      - record: gpusol:gpu_busy:mean5m
        expr: >
          avg by (node, gpu, uuid) (
            rate(gpusol_gpu_busy_seconds_total[5m]) / (rate(gpusol_gpu_busy_measured_seconds_total[5m]) > 0))
          or on (uuid) sum without (UUID) (gpusol:dcgm_gpu:info * on (UUID) group_left () (
            avg by (UUID) (avg_over_time(DCGM_FI_DEV_GPU_UTIL[5m])) / 100
            or avg by (UUID) (avg_over_time(DCGM_FI_PROF_GR_ENGINE_ACTIVE[5m]))))
      - record: gpusol:gpu_sm_active:mean5m
        expr: >
          avg by (node, gpu, uuid) (
            rate(gpusol_gpu_sm_active_seconds_total[5m]) / (rate(gpusol_gpu_sm_active_measured_seconds_total[5m]) > 0))
          or on (uuid) sum without (UUID) (gpusol:dcgm_gpu:info * on (UUID) group_left ()
            avg by (UUID) (avg_over_time(DCGM_FI_PROF_SM_ACTIVE[5m])))
      - record: gpusol:gpu_sol_compute:mean5m
        expr: >
          avg by (node, gpu, uuid) (
            rate(gpusol_gpu_sol_compute_seconds_total[5m]) / (rate(gpusol_gpu_sol_compute_measured_seconds_total[5m]) > 0))
          or on (uuid) sum without (UUID) (gpusol:dcgm_gpu:info * on (UUID) group_left () max by (UUID) (
            avg by (UUID) (avg_over_time(DCGM_FI_PROF_PIPE_TENSOR_ACTIVE{GPU_I_ID=""}[5m]))
            or label_replace(avg by (UUID) (avg_over_time(DCGM_FI_PROF_PIPE_FP16_ACTIVE{GPU_I_ID=""}[5m])), "pipe", "fp16", "", "")
            or label_replace(avg by (UUID) (avg_over_time(DCGM_FI_PROF_PIPE_FP32_ACTIVE{GPU_I_ID=""}[5m])), "pipe", "fp32", "", "")
            or label_replace(avg by (UUID) (avg_over_time(DCGM_FI_PROF_PIPE_FP64_ACTIVE{GPU_I_ID=""}[5m])), "pipe", "fp64", "", "")))
      - record: gpusol:gpu_sol_memory:mean5m
        expr: >
          avg by (node, gpu, uuid) (
            rate(gpusol_gpu_sol_memory_seconds_total[5m]) / (rate(gpusol_gpu_sol_memory_measured_seconds_total[5m]) > 0))
          or on (uuid) sum without (UUID) (gpusol:dcgm_gpu:info * on (UUID) group_left ()
            avg by (UUID) (avg_over_time(DCGM_FI_PROF_DRAM_ACTIVE{GPU_I_ID=""}[5m])))
      # Prometheus may have moved a workload's labels to exported_*. It gives a free GPU the exporter's own pod, which `up` has too.
      - record: gpusol:dcgm_holder:info
        expr: >
          group by (UUID, workload, user, namespace, pod) (
            label_replace(label_replace(
              DCGM_FI_DEV_FB_USED{hpc_job!=""} or DCGM_FI_DEV_GPU_UTIL{hpc_job!=""},
              "workload", "slurm/$1", "hpc_job", "(.+)"), "pod", "", "", "")
            or label_replace(label_join(
              label_replace(label_replace(
                DCGM_FI_DEV_FB_USED{exported_pod!="", hpc_job=""} or DCGM_FI_DEV_GPU_UTIL{exported_pod!="", hpc_job=""}
                or ((DCGM_FI_DEV_FB_USED{pod!="", pod!~".*dcgm-exporter.*", hpc_job=""}
                     or DCGM_FI_DEV_GPU_UTIL{pod!="", pod!~".*dcgm-exporter.*", hpc_job=""})
                    unless on (job, instance, pod) up),
                "pod", "$1", "exported_pod", "(.+)"), "namespace", "$1", "exported_namespace", "(.+)"),
              "workload", "/", "namespace", "pod"), "workload", "pod/$1", "workload", "(.+)"))
      # Each holder's share of a GPU.
      - record: gpusol:workload_gpu:ratio
        expr: >
          max by (node, gpu, uuid, workload, user, namespace, pod) (
            label_replace(label_replace(gpusol_workload_gpu_allocated_ratio,
              "pod", "$1", "exported_pod", "(.+)"), "namespace", "$1", "exported_namespace", "(.+)"))
          or on (uuid) sum without (UUID) (
            gpusol:dcgm_holder:info / on (UUID) group_left () count by (UUID) (gpusol:dcgm_holder:info)
            * on (UUID) group_left (node, gpu, uuid) gpusol:dcgm_gpu:info)
      # One holder of each GPU, whose labels its alerts get.
      - record: gpusol:gpu_owner:info
        expr: topk by (node, gpu) (1, group by (node, gpu, workload, user, namespace, pod) (gpusol:workload_gpu:ratio))
      # What `gpusol plan` takes for the load, and what its autoscaler settings go by.
      - record: gpusol:workload_gpu_load:gpus
        expr: >
          sum by (node, workload, user, namespace, pod) (
            gpusol:workload_gpu:ratio
            * on (node, uuid) group_left () (gpusol:gpu_sm_active:mean5m or gpusol:gpu_busy:mean5m))
      # dcgm-exporter has only a GPU's last Xid, and keeps it.
      - record: gpusol:dcgm_xid:info
        expr: group by (UUID, xid) (count_values by (UUID) ("xid", DCGM_FI_DEV_XID_ERRORS > 0))
      # The Xids are those that fail `gpusol health`.
      - record: gpusol:gpu_fault:info
        expr: >
          max by (node, gpu, check, xid, status) (
            gpusol_health_fault{status="fail", check!="presence"} or gpusol_health_fault{status="warn", cause!="application"})
          or label_replace(group by (node, gpu, check, xid) (
            (label_replace(max by (UUID) (DCGM_FI_DEV_ROW_REMAP_FAILURE) > 0, "check", "remapping", "", "")
             or label_replace(max by (UUID) (DCGM_FI_DEV_ECC_DBE_VOL_TOTAL) > 0, "check", "ecc-uncorrected", "", "")
             or label_replace(gpusol:dcgm_xid:info{xid=~"46|48|62|64|74|79|95|109|110|119|120|136|140|143|151|155|156|158|171|172"}, "check", "xid", "", ""))
            * on (UUID) group_left (node, gpu) gpusol:dcgm_gpu:info), "status", "fail", "", "")
      - record: gpusol:server_load:ratio
        expr: >
          max by (node, server, user, namespace, pod) (
            avg_over_time(gpusol_server_kv_cache_ratio[2m])
            or label_replace(
              avg_over_time(gpusol_server_output_tokens_per_second[2m]) / ignoring (batch, level)
              (0.6 * gpusol_server_ceiling_tokens_per_second{batch="full", level="typical"}), "by", "tokens", "", ""))

  - name: gpusol-alerts
    rules:
      - alert: GpuDown
        expr: >
          (max by (node, gpu) (gpusol_gpu_up) == 0)
            * on (node, gpu) group_left (workload, user, namespace, pod) gpusol:gpu_owner:info
          or (max by (node, gpu) (gpusol_gpu_up) == 0) unless on (node, gpu) gpusol:gpu_owner:info
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "GPU {{ $labels.gpu }} of {{ $labels.node }} is lost, or its driver does not answer."}
      # GpuDown has the check "presence".
      - alert: GpuHealthFails
        expr: >
          max without (status) (gpusol:gpu_fault:info{status="fail"})
            * on (node, gpu) group_left (workload, user, namespace, pod) gpusol:gpu_owner:info
          or max without (status) (gpusol:gpu_fault:info{status="fail"}) unless on (node, gpu) gpusol:gpu_owner:info
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.check }} fails on {{ $labels.node }}. `gpusol health` there says what to do."}
      - alert: GpuHealthWarns
        expr: >
          max without (status) (gpusol:gpu_fault:info{status="warn"})
            * on (node, gpu) group_left (workload, user, namespace, pod) gpusol:gpu_owner:info
          or max without (status) (gpusol:gpu_fault:info{status="warn"}) unless on (node, gpu) gpusol:gpu_owner:info
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.check }} warns on {{ $labels.node }}. `gpusol health` there says what to do."}
      - alert: GpuCriticalFinding
        expr: >
          max by (node, gpu, finding) (gpusol_finding{severity="critical"})
            * on (node, gpu) group_left (workload, user, namespace, pod) gpusol:gpu_owner:info
          or max by (node, gpu, finding) (gpusol_finding{severity="critical"}) unless on (node, gpu) gpusol:gpu_owner:info
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.finding }} on GPU {{ $labels.gpu }} of {{ $labels.node }}."}
      - alert: GpuHeldAndIdle
        expr: >
          max without (uuid) (gpusol:workload_gpu:ratio)
          and on (node, gpu) gpusol:gpu_busy:mean5m < 0.01
        for: 2h
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.workload }} holds GPU {{ $labels.gpu }} of {{ $labels.node }}, and runs nothing."}
      - alert: InferenceServerTooHot
        expr: gpusol:server_load:ratio > 0.9
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.server }} on {{ $labels.node }} has under 10% of headroom."}
      - alert: GpusolSourceFault
        expr: max by (node, source) (gpusol_source_up{source=~"nvml|amdgpu|host|history"}) == 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The source {{ $labels.source }} has a fault on {{ $labels.node }}. `gpusol status` there says why."}
      # An agent whose frames are overdue answers no scrape. A node that has left Kubernetes has no agent to miss.
      - alert: GpusolAgentSilent
        expr: >
          group by (node) (last_over_time(gpusol_build_info[1d]))
          unless on (node) gpusol_build_info
          unless on (node) (last_over_time(kube_node_info[1d]) unless on (node) kube_node_info)
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "The agent on {{ $labels.node }} has gone silent, so no other alert can fire for that node."}
