"""Real logs from ../shared/samples, against figures that were worked out without gpusol."""

import csv

import pytest
from samples import SAMPLES, report_on
from support import MIB, mean

with (SAMPLES / "expected.tsv").open() as table:
    EXPECTED = list(csv.DictReader(table, delimiter="\t"))


# expected.tsv has plain means. These logs are spaced unevenly enough for weighting to show.
UNEVEN = {
    "nvidia-smi-csv/llm-subsecond.csv": 0.5,
    "nvidia-smi-csv/8xh100-no-index.csv": 0.5,
    "nvidia-smi-csv/epoch-nounits.csv": 1.0,
}


def devices_by_label(result):
    """Each slice, or else each GPU, under the label that expected.tsv gives it."""
    several_nodes = len({gpu["node"] for gpu in result["gpus"]}) > 1
    devices = {}
    for gpu in result["gpus"]:
        label = gpu["id"][:8] if gpu["index"] is None else str(gpu["index"])
        label = f"{gpu['node']}/{label}" if several_nodes else label
        card = "" if gpu["index"] is None else f"{label}/"
        devices |= {f"{card}gi{s['instance_id']}": s for s in gpu["slices"]} or {label: gpu}
    return devices


@pytest.mark.parametrize("expected", EXPECTED, ids=lambda row: row["file"])
def test_figures_match(expected):
    result = report_on(expected["file"])
    devices = devices_by_label(result)
    labels = expected["gpu_ids"].split(",")
    assert sorted(devices) == sorted(labels)
    if expected["duration_s"] != "-":
        assert result["duration_s"] == pytest.approx(float(expected["duration_s"]), abs=0.01)

    def each(column):
        cells = expected[column].split(",") * (len(labels) if expected[column] == "-" else 1)
        return [(devices[k], None if v == "-" else float(v)) for k, v in zip(labels, cells, strict=True)]

    for device, samples in each("samples_per_gpu"):
        assert device["samples"] == samples
    for device, peak in each("max_mem_used_mib"):
        used = device["metrics"]["memory.used_bytes"]
        assert (used and round(used["max"] / MIB)) == peak
    tolerance = UNEVEN.get(expected["file"], 0.1)
    for device, busy in each("mean_util_pct"):
        stand_in = mean(device, "counters.graphics_pct")
        assert mean(device, "busy_pct") == pytest.approx(stand_in if busy is None else busy, abs=tolerance)
    for column, key in {"gr": "graphics", "sm": "sm_active", "tensor": "tensor", "dram": "dram"}.items():
        for device, ratio in each(f"mean_{column}_active"):
            assert mean(device, f"counters.{key}_pct") == pytest.approx(ratio and ratio * 100, abs=tolerance)


@pytest.mark.parametrize(
    ("name", "steps"),
    [
        ("dcgm-csv/h100-train-3b-compute-bound.csv", (0, 11.9, 29.4, 58.7)),
        ("dcgm-csv/h100-train-136m-small.csv", (18.5, 19.8, 42.6, 19.0)),
        ("dcgm-csv/h100-train-fsdp-cpu-offload.csv", (83.2, 7.1, 4.2, 5.5)),
        ("dcgm-csv/h100-infer-speculative-decoding.csv", (30.5, 45.6, 20.1, 3.7)),
        ("dcgm-csv/h100-train-tensor-pipeline-parallel.csv", (0.8, 58.0, 30.4, 10.7)),
        ("dcgmi-dmon/2gpu-busy-no-tensor.txt", (1.0, 28.1, 71.0, 0)),
        ("dcgmi-dmon/a5000-numeric-header.txt", (0.8, 91.6, 7.6, 0)),
    ],
)
def test_waterfall_matches(name, steps):
    waterfall = report_on(name)["gpus"][0]["waterfall"]
    found = tuple(waterfall[f"{step}_pct"] for step in ("idle", "unfilled", "waiting", "delivered"))
    assert found == pytest.approx(steps, abs=0.15)
    assert waterfall["clock_pct"] is None


def test_three_replies_make_one_gpu():
    names = (f"dcgm-prometheus/range-{name}.json" for name in ("gpu-util", "tensor-active", "dram-active"))
    result = report_on(*names)
    [gpu] = result["gpus"]
    assert gpu["samples"] == 9
    figures = [mean(gpu, key) for key in ("busy_pct", "sol.compute_pct", "sol.memory_pct")]
    assert figures == pytest.approx([33.22, 2.29, 9.06], abs=0.01)
    assert [workload["namespace"] for workload in result["workloads"]] == ["llm-d-user"]


def test_two_tools_on_one_run_make_one_gpu():
    result = report_on(
        "nvidia-smi-csv/vllm-llama13b-batch32.csv", "nvidia-smi-dmon/vllm-llama13b-batch32-commas.csv"
    )
    [gpu] = result["gpus"]
    assert gpu["samples"] == 743
    assert gpu["metrics"]["memory.used_bytes"]["max"] == 59440 * MIB
    assert gpu["metrics"]["sm_clock_mhz"]["max"] == 1980
