# For `promtool test rules`.
rule_files: [../../deploy/prometheus/rules.yaml]
tests:
  - interval: 1m
    input_series:
      # GPU 0 is scraped twice. GPU 1 is held and idle. GPU 2 is lost, so nothing is measured.
      - {series: 'gpusol_gpu_busy_seconds_total{node="n", gpu="0", uuid="u0", job="a"}', values: 0+30x200}
      - {series: 'gpusol_gpu_busy_measured_seconds_total{node="n", gpu="0", uuid="u0", job="a"}', values: 0+60x200}
      - {series: 'gpusol_gpu_busy_seconds_total{node="n", gpu="0", uuid="u0", job="b"}', values: 0+30x200}
      - {series: 'gpusol_gpu_busy_measured_seconds_total{node="n", gpu="0", uuid="u0", job="b"}', values: 0+60x200}
      - {series: 'gpusol_gpu_busy_seconds_total{node="n", gpu="1", uuid="u1", job="a"}', values: 0+0x200}
      - {series: 'gpusol_gpu_busy_measured_seconds_total{node="n", gpu="1", uuid="u1", job="a"}', values: 0+60x200}
      - {series: 'gpusol_gpu_busy_seconds_total{node="n", gpu="2", uuid="u2", job="a"}', values: 9+0x200}
      - {series: 'gpusol_gpu_busy_measured_seconds_total{node="n", gpu="2", uuid="u2", job="a"}', values: 9+0x200}
      - {series: 'gpusol_workload_gpu_allocated_ratio{node="n", gpu="0", uuid="u0", workload="w0", user="ann", job="a"}', values: 1+0x200}
      - {series: 'gpusol_workload_gpu_allocated_ratio{node="n", gpu="0", uuid="u0", workload="w0", user="ann", job="b"}', values: 1+0x200}
      - {series: 'gpusol_workload_gpu_allocated_ratio{node="n", gpu="1", uuid="u1", workload="w1", user="bob", namespace="ml", job="a"}', values: 1+0x200}
      - {series: 'gpusol_workload_gpu_allocated_ratio{node="n", gpu="2", uuid="u2", workload="w2", job="a"}', values: 1+0x200}
      - {series: 'gpusol_gpu_up{node="n", gpu="0"}', values: 1+0x200}
      - {series: 'gpusol_gpu_up{node="n", gpu="2"}', values: 0+0x200}
      - {series: 'gpusol_finding{node="n", gpu="0", finding="hung", severity="critical"}', values: 1+0x200}
      - {series: 'gpusol_finding{node="n", gpu="1", finding="underfilled", severity="warning"}', values: 1+0x200}
      - {series: 'gpusol_server_kv_cache_ratio{node="n", server="s"}', values: 0.2+0x200}
      - {series: 'gpusol_server_output_tokens_per_second{node="n", server="s"}', values: 600+0x200}
      - {series: 'gpusol_server_ceiling_tokens_per_second{node="n", server="s", batch="full", level="typical"}', values: 1000+0x200}
      - {series: 'gpusol_server_kv_cache_ratio{node="n", server="t"}', values: 0.5+0x200}
      - {series: 'gpusol_source_up{node="n", source="history"}', values: 0+0x200}
      - {series: 'gpusol_health_fault{node="n", gpu="0", check="xid", xid="48", status="fail", cause="hardware"}', values: 1+0x200}
      - {series: 'gpusol_health_fault{node="n", gpu="0", check="xid", xid="31", status="warn", cause="application"}', values: 1+0x200}
      - {series: 'gpusol_health_fault{node="n", gpu="1", check="thermal", status="warn"}', values: 1+0x200}
      - {series: 'gpusol_health_fault{node="n", gpu="2", check="presence", status="fail"}', values: 1+0x200}
    promql_expr_test:
      - expr: gpusol:workload_gpu_load:gpus
        eval_time: 10m
        exp_samples:
          - {labels: 'gpusol:workload_gpu_load:gpus{node="n", workload="w0", user="ann"}', value: 0.5}
          - {labels: 'gpusol:workload_gpu_load:gpus{node="n", workload="w1", user="bob", namespace="ml"}', value: 0}
    alert_rule_test:
      - {alertname: GpuHeldAndIdle, eval_time: 1h}
      - alertname: GpuHeldAndIdle
        eval_time: 3h
        exp_alerts:
          - exp_labels: {severity: warning, node: n, gpu: "1", workload: w1, user: bob, namespace: ml}
            exp_annotations: {summary: "w1 holds GPU 1 of n, and runs nothing."}
      - alertname: GpuDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, node: n, gpu: "2", workload: w2}
            exp_annotations: {summary: "GPU 2 of n is lost, or its driver does not answer."}
      - alertname: GpuCriticalFinding
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, node: n, gpu: "0", finding: hung, workload: w0, user: ann}
            exp_annotations: {summary: "hung on GPU 0 of n."}
      - alertname: InferenceServerTooHot
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, node: n, server: s}
            exp_annotations: {summary: "s on n has under 10% of headroom."}
      - alertname: GpusolSourceFault
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, node: n, source: history}
            exp_annotations: {summary: "The source history has a fault on n. `gpusol status` there says why."}
      - alertname: GpuHealthFails
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, node: n, gpu: "0", check: xid, xid: "48", workload: w0, user: ann}
            exp_annotations: {summary: "xid fails on n. `gpusol health` there says what to do."}
      - alertname: GpuHealthWarns
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, node: n, gpu: "1", check: thermal, workload: w1, user: bob, namespace: ml}
            exp_annotations: {summary: "thermal warns on n. `gpusol health` there says what to do."}

  # dcgm-exporter alone. Its pod is called metrics-x, and Prometheus gives that name to GPU 2, which is free.
  - interval: 1m
    input_series:
      - {series: 'up{job="j", instance="i", namespace="mon", pod="metrics-x"}', values: 1+0x200}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{job="j", instance="i", Hostname="n", gpu="0", UUID="u0", namespace="mon", pod="metrics-x", exported_namespace="ml", exported_pod="llm-0"}', values: 40+0x200}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{job="j", instance="i", Hostname="n", gpu="1", UUID="u1", namespace="lab", pod="notebook"}', values: 0+0x200}
      - {series: 'DCGM_FI_DEV_FB_USED{job="j", instance="i", Hostname="n", gpu="1", UUID="u1", namespace="lab", pod="notebook"}', values: 0+0x200}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{job="j", instance="i", Hostname="n", gpu="2", UUID="u2", namespace="mon", pod="metrics-x"}', values: 0+0x200}
      - {series: 'DCGM_FI_DEV_GPU_UTIL{job="k", instance="s1:9400", gpu="0", UUID="u3", hpc_job="77", user="ann"}', values: 0+0x200}
      - {series: 'DCGM_FI_PROF_PIPE_TENSOR_ACTIVE{UUID="u0"}', values: 0.125+0x200}
      - {series: 'DCGM_FI_PROF_PIPE_FP32_ACTIVE{UUID="u0"}', values: 0.25+0x200}
      - {series: 'DCGM_FI_DEV_XID_ERRORS{UUID="u0"}', values: 79+0x200}
      - {series: 'DCGM_FI_DEV_XID_ERRORS{UUID="u1"}', values: 31+0x200}
      - {series: 'DCGM_FI_DEV_ROW_REMAP_FAILURE{UUID="u2"}', values: 1+0x200}
    promql_expr_test:
      - expr: gpusol:workload_gpu_load:gpus > 0
        eval_time: 10m
        exp_samples:
          - {labels: 'gpusol:workload_gpu_load:gpus{node="n", workload="pod/ml/llm-0", namespace="ml", pod="llm-0"}', value: 0.4}
      - expr: gpusol:gpu_sol_compute:mean5m
        eval_time: 10m
        exp_samples:
          - {labels: 'gpusol:gpu_sol_compute:mean5m{node="n", gpu="0", uuid="u0"}', value: 0.25}
    alert_rule_test:
      - alertname: GpuHeldAndIdle
        eval_time: 3h
        exp_alerts:
          - exp_labels: {severity: warning, node: n, gpu: "1", workload: pod/lab/notebook, namespace: lab, pod: notebook}
            exp_annotations: {summary: "pod/lab/notebook holds GPU 1 of n, and runs nothing."}
          - exp_labels: {severity: warning, node: s1, gpu: "0", workload: slurm/77, user: ann}
            exp_annotations: {summary: "slurm/77 holds GPU 0 of s1, and runs nothing."}
      - alertname: GpuHealthFails
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, node: n, gpu: "0", check: xid, xid: "79", workload: pod/ml/llm-0, namespace: ml, pod: llm-0}
            exp_annotations: {summary: "xid fails on n. `gpusol health` there says what to do."}
          - exp_labels: {severity: critical, node: n, gpu: "2", check: remapping}
            exp_annotations: {summary: "remapping fails on n. `gpusol health` there says what to do."}

  # After ten minutes, one agent stops answering, one is upgraded, and one's node leaves the cluster.
  - interval: 1m
    input_series:
      - {series: 'gpusol_build_info{node="silent", version="1"}', values: 1+0x10 stale}
      - {series: 'kube_node_info{node="silent"}', values: 1+0x200}
      - {series: 'gpusol_build_info{node="upgraded", version="1"}', values: 1+0x10 stale}
      - {series: 'gpusol_build_info{node="upgraded", version="2"}', values: _x13 1+0x187}
      - {series: 'gpusol_build_info{node="removed", version="1"}', values: 1+0x10 stale}
      - {series: 'kube_node_info{node="removed"}', values: 1+0x11 stale}
    alert_rule_test:
      - {alertname: GpusolAgentSilent, eval_time: 14m}
      - alertname: GpusolAgentSilent
        eval_time: 3h
        exp_alerts:
          - exp_labels: {severity: critical, node: silent}
            exp_annotations: {summary: "The agent on silent has gone silent, so no other alert can fire for that node."}
