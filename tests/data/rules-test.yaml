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
      - {series: 'gpusol_workload_gpu_allocated_ratio{node="n", gpu="0", uuid="u0", workload="w0", job="a"}', values: 1+0x200}
      - {series: 'gpusol_workload_gpu_allocated_ratio{node="n", gpu="0", uuid="u0", workload="w0", job="b"}', values: 1+0x200}
      - {series: 'gpusol_workload_gpu_allocated_ratio{node="n", gpu="1", uuid="u1", workload="w1", job="a"}', values: 1+0x200}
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
          - {labels: 'gpusol:workload_gpu_load:gpus{node="n", workload="w0"}', value: 0.5}
          - {labels: 'gpusol:workload_gpu_load:gpus{node="n", workload="w1"}', value: 0}
    alert_rule_test:
      - {alertname: GpuHeldAndIdle, eval_time: 1h}
      - alertname: GpuHeldAndIdle
        eval_time: 3h
        exp_alerts:
          - exp_labels: {severity: warning, node: n, gpu: "1", workload: w1}
            exp_annotations: {summary: "w1 holds GPU 1 of n, and runs nothing."}
      - alertname: GpuDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, node: n, gpu: "2"}
            exp_annotations: {summary: "GPU 2 of n is lost, or its driver does not answer."}
      - alertname: GpuCriticalFinding
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, node: n, gpu: "0", finding: hung}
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
          - exp_labels: {severity: critical, node: n, gpu: "0", check: xid, xid: "48"}
            exp_annotations: {summary: "xid fails on n. `gpusol health` there says what to do."}
      - alertname: GpuHealthWarns
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, node: n, gpu: "1", check: thermal}
            exp_annotations: {summary: "thermal warns on n. `gpusol health` there says what to do."}
