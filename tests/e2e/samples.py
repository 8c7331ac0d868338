"""Real logs in ../shared/samples. A test module that imports this is skipped when they are absent."""

import pytest
from support import ROOT, cannot_set_up, report

SAMPLES = ROOT.parent / "shared" / "samples"
if not (SAMPLES / "expected.tsv").exists():
    pytest.skip(cannot_set_up("the real sample logs are absent (../shared/samples)"), allow_module_level=True)


def maps(*mappings):
    return [word for mapping in mappings for word in ("--map", mapping)]


POD = maps("timestamp_anon=time", "container_ip=gpu")
OPTIONS = {
    "nvidia-smi-csv/no-header": [
        "--columns",
        "timestamp,utilization.gpu,utilization.memory,memory.used,memory.total,temperature.gpu,power.draw",
    ],
    "dcgm-csv/": maps(
        "gpu_util_pct=busy_pct",
        "mem_used_mib=memory.used_bytes:MiB",
        "sm_active=counters.sm_active_pct:ratio",
        "tensor_active=counters.tensor_pct:ratio",
        "fp16_active=counters.fp16_pct:ratio",
        "dram_active=counters.dram_pct:ratio",
        "throttle_reasons=throttle",
        "nvlink_tx_bytes_s=nvlink.tx_bytes_per_s",
        "nvlink_rx_bytes_s=nvlink.rx_bytes_per_s",
    ),
    "long-traces/genai-pods-duty": POD + maps("value=busy_pct"),
    "long-traces/genai-pods-memory": POD + maps("value=memory.used_bytes"),
}


def report_on(*names, more=()):
    options = next((words for start, words in OPTIONS.items() if names[0].startswith(start)), [])
    return report(*(SAMPLES / name for name in names), *options, *more)
