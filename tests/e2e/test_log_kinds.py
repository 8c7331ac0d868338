"""Each kind of log reaches the report. tests/sources/logs checks the readers value by value."""

import json

import pytest
from logs import CLEAN, series, table
from support import MIB, left_out, mean, notes, refusal, report, run


def test_nvidia_smi_csv_gives_statistics_and_admits_its_limits(write):
    result = report(write(CLEAN))
    first, second = result["gpus"]
    assert (result["from"], result["to"]) == ("2026-01-25T10:00:00.000Z", "2026-01-25T10:00:19.000Z")
    assert (first["index"], first["name"], first["samples"], result["warnings"]) == (0, "NVIDIA A100", 20, [])
    assert first["metrics"]["busy_pct"] == {
        "mean": 47.5,
        "min": 0,
        "p50": 45,
        "p95": 90,
        "max": 95,
        "covered_s": 20,
    }
    assert (second["metrics"]["memory.used_bytes"]["max"], mean(second, "power_w")) == (1100 * MIB, 200.5)
    assert (first["metrics"]["sol.compute_pct"], first["missing"]["sol.compute_pct"]) == (
        None,
        "not-in-source",
    )
    steps = first["waterfall"]
    assert (steps["idle_pct"], steps["delivered_pct"], steps["unknown_pct"]) == (52.5, None, 47.5)
    assert "cannot say how well the GPUs were used" in notes(result)["no-counters"]


def test_the_text_report_has_sparklines_and_the_waterfall(write):
    text = run("report", write(CLEAN)).stdout
    assert "▁▁▁▁▁▁▂▂" in text
    assert "52.5% ██████████▌" in text
    assert "gpusol stream" in text
    assert max(map(len, text.splitlines())) <= 80


def test_columns_names_the_fields_of_a_log_without_a_header(write):
    path = write(CLEAN.partition("\n")[2])
    fields = "timestamp,index,name,utilization.gpu,memory.used,power.draw"
    assert report(path, "--columns", fields)["gpus"] == report(write(CLEAN, "clean.csv"))["gpus"]


def test_a_log_without_times_is_taken_at_the_interval_and_says_so(write):
    path = write(table("0, 10", "0, 20", "0, 60", header="index, utilization.gpu [%]"))
    result = report(path, "--interval", "5s")
    assert (result["from"], result["clock"], result["duration_s"]) == (None, "assumed", 10)
    assert "5 s apart" in notes(result)["assumed-interval"]
    assert "assumed to be 1 s apart" in " ".join(run("report", path).stdout.split())


def test_without_times_or_an_interval_there_is_no_duration_energy_or_cost(write):
    path = write(table("0, 10, 100", "0, 20, 100", header="index, utilization.gpu [%], power.draw [W]"))

    def figures(*more):
        result = report(path, "--price", "3600", *more)
        return [result["duration_s"], *(result["cost"][key] for key in ("energy_j", "gpu_hours", "total"))]

    assert figures() == [None] * 4
    assert figures("--interval", "9s") == pytest.approx([9, 1800, 0.005, 18])


def test_lost_rows_stand_in_the_verdict_and_leave_no_finding_sure(write):
    rows = [f"{second}, 0, {100 * (second % 10 < 3)}, 30000" for second in range(300)]
    header = "time, index, utilization.gpu, memory.used"
    assert any(finding["sure"] for finding in report(write(table(*rows, header=header)))["findings"])
    result = report(write(table(*rows, *(f"{second}, 0" for second in range(300, 400)), header=header)))
    assert "100 of the 400 rows" in result["verdict"]
    assert {finding["sure"] for finding in result["findings"]} == {False}


def test_throttle_columns_become_shares_of_time(write):
    header = "index, clocks_throttle_reasons.active, clocks_event_reasons.hw_thermal_slowdown"
    rows = ["0, 0x0000000000000004, Not Active", "0, 0x1, Not Active", "0, 0x4, Active", "0, 0x0, Not Active"]
    assert report(write(table(*rows, header=header)))["gpus"][0]["throttle_pct"] == {
        "power-cap": 50,
        "hardware-thermal": 25,
    }


def test_the_plain_table_with_a_mig_slice(write):
    text = """Mon Jan  5 10:00:00 2026
| NVIDIA-SMI 470.82.01    Driver Version: 470.82.01    CUDA Version: 11.4     |
|===============================+======================+======================|
|   1  A100-SXM4-40GB      On   | 00000000:00:05.0 Off |                   On |
|100%   30C    P0    N/A /  N/A |     20MiB / 40536MiB |     N/A      Default |
+-----------------------------------------------------------------------------+
| MIG devices:                                                                |
|  1    3   0   0  |     11MiB / 20096MiB | 42      0 |  3   0    2    0    0 |
"""
    [gpu] = report(write(text))["gpus"]
    assert [mean(gpu, key) for key in ("busy_pct", "power_w", "fan_pct")] == [None, None, 100]
    assert [(s["instance_id"], mean(s, "memory.used_bytes")) for s in gpu["slices"]] == [(3, 11 * MIB)]


def test_nvidia_smi_dmon_without_dates_has_a_duration_and_no_start(write):
    result = report(write("#Time gpu pwr sm mem fb\n23:59:59 0 100 90 30 512\n00:00:01 0 - 70 10 512\n"))
    assert (result["from"], result["duration_s"], mean(result["gpus"][0], "busy_pct")) == (None, 2, 80)
    assert left_out(result) == {"not-available": (1, 3)}


def test_dcgmi_dmon_gives_real_sol(write):
    lines = ["ID", "GPU 1 0.900 0.600 0.250 0.400", "GPU 1 0.900 0.600 0.350 N/A"]
    [gpu] = report(write(table(*lines, header="#Entity GRACT SMACT TENSO DRAMA")))["gpus"]
    assert [mean(gpu, key) for key in ("busy_pct", "sol.compute_pct", "sol.memory_pct")] == [90, 30, 40]
    assert (gpu["index"], gpu["sol"]) == (1, {"source": "dcgm", "compute_lower_bound": True})
    steps = {"idle": 10, "unfilled": 30, "waiting": 30, "clock": None, "delivered": 30, "unknown": 0}
    assert gpu["waterfall"] == {f"{name}_pct": share for name, share in steps.items()}


def test_scrapes_in_a_loop_with_a_shared_gpu(write):
    def scrape(date, busy, link):
        pods = (f',pod="{pod}",namespace="ml"' for pod in ("a", 'b\\"}'))
        shared = "".join(series("DEV_GPU_UTIL", busy, labels=labels) for labels in pods)
        return f"{date}\n# TYPE x counter\n{shared}{series('DEV_NVLINK_BANDWIDTH_TOTAL', link)}"

    result = report(
        write(scrape("Mon Jan  5 10:00:00 UTC 2026", 70, 57) + scrape("Mon Jan  5 10:00:30 UTC 2026", 30, 21))
    )
    [gpu] = result["gpus"]
    assert (gpu["id"], gpu["node"], gpu["samples"], mean(gpu, "busy_pct")) == ("GPU-0", "n1", 2, 50)
    assert mean(gpu, "nvlink.total_bytes_per_s") == 39 * 1024e3
    assert [(w["name"], w["gpus"]) for w in result["workloads"]] == [("a", ["GPU-0"]), ('b"}', ["GPU-0"])]


def reply(name, node, values, **labels):
    metric = {"__name__": f"DCGM_FI_{name}", "gpu": "0", "Hostname": node, "pod": "dcgm-exporter-x"} | labels
    return {"metric": metric, "values": [[1767607200 + 30 * i, value] for i, value in enumerate(values)]}


def test_a_prometheus_reply_keeps_nodes_apart(write):
    results = [
        reply("DEV_GPU_UTIL", "a", ["100", "50", "NaN"], exported_pod="train", exported_namespace="ml"),
        reply("DEV_GPU_UTIL", "b", ["10", "10", "10"]),
        reply("PROF_PIPE_TENSOR_ACTIVE", "a", ["0.2", "0.3", "0.4"]),
    ]
    result = report(write(json.dumps(results, indent=2)))
    figures = [
        (g["id"], g["samples"], mean(g, "busy_pct"), mean(g, "sol.compute_pct")) for g in result["gpus"]
    ]
    assert figures == [("a/0", 3, 75, 30), ("b/0", 3, 10, None)]
    assert [(w["id"], w["node"]) for w in result["workloads"]] == [("pod/ml/train", "a")]


OWN_TABLE = table(
    *(f"{1767607200 + s},{card},0.{card + 2}5,2048,x" for card in (0, 1) for s in range(4)),
    header="ts,card,tensor,used,note",
)
OWN_MAP = ["--map", "ts=time", "--map", "card=gpu", "--map", "used=memory.used_bytes:MiB"]


def test_any_table_is_read_with_a_map(write):
    result = report(write(OWN_TABLE), *OWN_MAP, "--map", "Tensor=counters.tensor_pct:ratio")
    figures = [
        (g["index"], g["samples"], mean(g, "sol.compute_pct"), mean(g, "memory.used_bytes"))
        for g in result["gpus"]
    ]
    assert figures == [(0, 4, 25, 2048 * MIB), (1, 4, 35, 2048 * MIB)]
    assert (result["duration_s"], result["warnings"]) == (3, [])
    assert "note" in notes(result)["unread-columns"]


def test_a_wrong_map_is_refused(write):
    assert "COLUMN=FIELD" in refusal("report", write(OWN_TABLE), "--map", "tensor")
