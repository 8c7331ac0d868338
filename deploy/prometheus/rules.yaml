# Add this file to rule_files. Each rule gives one series for a GPU, however often that is scraped.
groups:
  - name: gpusol-records
    rules:
      - record: gpusol:gpu_busy:mean5m
        expr: >
          avg by (node, gpu, uuid) (
            rate(gpusol_gpu_busy_seconds_total[5m]) / (rate(gpusol_gpu_busy_measured_seconds_total[5m]) > 0))
      - record: gpusol:gpu_sm_active:mean5m
        expr: >
          avg by (node, gpu, uuid) (
            rate(gpusol_gpu_sm_active_seconds_total[5m]) / (rate(gpusol_gpu_sm_active_measured_seconds_total[5m]) > 0))
      - record: gpusol:gpu_sol_compute:mean5m
        expr: >
          avg by (node, gpu, uuid) (
            rate(gpusol_gpu_sol_compute_seconds_total[5m]) / (rate(gpusol_gpu_sol_compute_measured_seconds_total[5m]) > 0))
      - record: gpusol:gpu_sol_memory:mean5m
        expr: >
          avg by (node, gpu, uuid) (
            rate(gpusol_gpu_sol_memory_seconds_total[5m]) / (rate(gpusol_gpu_sol_memory_measured_seconds_total[5m]) > 0))
      # What `gpusol plan` takes for the load, and what its autoscaler settings go by.
      - record: gpusol:workload_gpu_load:gpus
        expr: >
          sum by (node, workload, namespace, pod) (
            max by (node, workload, namespace, pod, uuid) (gpusol_workload_gpu_allocated_ratio)
            * on (node, uuid) group_left () (gpusol:gpu_sm_active:mean5m or gpusol:gpu_busy:mean5m))
      - record: gpusol:server_load:ratio
        expr: >
          max by (node, server, namespace, pod) (
            avg_over_time(gpusol_server_kv_cache_ratio[2m])
            or label_replace(
              avg_over_time(gpusol_server_output_tokens_per_second[2m]) / ignoring (batch, level)
              (0.6 * gpusol_server_ceiling_tokens_per_second{batch="full", level="typical"}), "by", "tokens", "", ""))

  - name: gpusol-alerts
    rules:
      - alert: GpuDown
        expr: max by (node, gpu) (gpusol_gpu_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "GPU {{ $labels.gpu }} of {{ $labels.node }} is lost, or its driver does not answer."}
      # GpuDown has the check "presence".
      - alert: GpuHealthFails
        expr: max by (node, gpu, check, xid) (gpusol_health_fault{status="fail", check!="presence"})
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.check }} fails on {{ $labels.node }}. `gpusol health` there says what to do."}
      - alert: GpuHealthWarns
        expr: max by (node, gpu, check, xid) (gpusol_health_fault{status="warn", cause!="application"})
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.check }} warns on {{ $labels.node }}. `gpusol health` there says what to do."}
      - alert: GpuCriticalFinding
        expr: max by (node, gpu, finding) (gpusol_finding{severity="critical"})
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.finding }} on GPU {{ $labels.gpu }} of {{ $labels.node }}."}
      - alert: GpuHeldAndIdle
        expr: >
          max by (node, gpu, workload) (gpusol_workload_gpu_allocated_ratio)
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
