"""Each kind of log is known by its content, and read in its own units."""

import json

import pytest
from logs import CLEAN, series, table
from support import MIB, left_out, mean, notes, refusal, report, run, status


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
    assert "cannot speak to throughput" in notes(result)["no-counters"]


def test_the_text_report_has_sparklines_and_the_waterfall(write):
    text = run("report", write(CLEAN)).stdout
    assert "▁▁▁▁▁▁▂▂" in text
    assert "52.5% ██████████▌" in text
    assert "gpusol stream" in text
    assert max(map(len, text.splitlines())) <= 80


def test_columns_names_the_fields_of_a_log_without_a_header(write):
    path = write(CLEAN.partition("\n")[2])
    assert "--columns" in refusal("report", path)
    fields = "timestamp,index,name,utilization.gpu,memory.used,power.draw"
    assert report(path, "--columns", fields)["gpus"] == report(write(CLEAN, "clean.csv"))["gpus"]
    assert "names 2 columns, but its rows have 6" in refusal("report", path, "--columns", "index,memory.used")
    swapped = "timestamp,index,name,memory.used,utilization.gpu,power.draw"
    assert "Check their order" in refusal("report", path, "--columns", swapped)


def test_a_log_without_times_is_taken_at_the_interval_and_says_so(write):
    path = write(table("0, 10", "0, 20", "0, 60", header="index, utilization.gpu [%]"))
    result = report(path, "--interval", "5s")
    assert (result["from"], result["clock"], result["duration_s"]) == (None, "assumed", 10)
    assert "5 s apart" in notes(result)["assumed-interval"]
    assert "assumed to be 1 s apart" in " ".join(run("report", path).stdout.split())


def test_throttle_columns_become_shares_of_time(write):
    header = "index, clocks_throttle_reasons.active, clocks_event_reasons.hw_thermal_slowdown"
    rows = ["0, 0x0000000000000004, Not Active", "0, 0x1, Not Active", "0, 0x4, Active", "0, 0x0, Not Active"]
    assert report(write(table(*rows, header=header)))["gpus"][0]["throttle_pct"] == {
        "power-cap": 50,
        "hardware-thermal": 25,
    }


def smi_table(date, busy):
    return f"""{date}
+-----------------------------------------------------------------------------+
| NVIDIA-SMI 470.82.01    Driver Version: 470.82.01    CUDA Version: 11.4     |
|-------------------------------+----------------------+----------------------+
| GPU  Name        Persistence-M| Bus-Id        Disp.A | Volatile Uncorr. ECC |
| Fan  Temp  Perf  Pwr:Usage/Cap|         Memory-Usage | GPU-Util  Compute M. |
|===============================+======================+======================|
|   0  Tesla T4            On   | 00000000:00:04.0 Off |                    0 |
| N/A   44C    P0    58W /  70W |   9000MiB / 15109MiB |    {busy:>3}%      Default |
+-------------------------------+----------------------+----------------------+
|   1  A100-SXM4-40GB      On   | 00000000:00:05.0 Off |                   On |
|100%   30C    P0    N/A /  N/A |     20MiB / 40536MiB |     N/A      Default |
|                               |                      |              Enabled |
+-----------------------------------------------------------------------------+
| MIG devices:                                                                |
|  1    3   0   0  |     11MiB / 20096MiB | 42      0 |  3   0    2    0    0 |
|                  |      0MiB / 32767MiB |           |                       |
+-----------------------------------------------------------------------------+
| Processes:                                                                  |
|    0   N/A  N/A     13598      C   a | b | c | d                    8997MiB |
+-----------------------------------------------------------------------------+
"""


def test_the_plain_table_in_a_loop(write):
    result = report(
        write(smi_table("Mon Jan  5 10:00:00 2026", 20) + smi_table("Mon Jan  5 10:01:00 2026", 100))
    )
    t4, a100 = result["gpus"]
    assert (result["duration_s"], t4["name"], t4["samples"], mean(t4, "busy_pct")) == (60, "Tesla T4", 2, 60)
    assert [mean(t4, key) for key in ("power_w", "power_limit_w", "memory.used_bytes")] == [
        58,
        70,
        9000 * MIB,
    ]
    assert [mean(a100, key) for key in ("busy_pct", "power_w", "fan_pct")] == [None, None, 100]
    assert [(s["instance_id"], mean(s, "memory.used_bytes")) for s in a100["slices"]] == [(3, 11 * MIB)]


def test_nvidia_smi_dmon_with_dates_and_past_midnight(write):
    header = "#Date Time gpu pwr sm mem fb\n#YYYYMMDD HH:MM:SS Idx W % % MB\n"
    rows = ["20260105 23:59:59 0 100 90 30 512\n", "20260106 00:00:01 0 - 70 10 512\n"]
    dated = report(write(header + rows[0] + header + rows[1]))
    [gpu] = dated["gpus"]
    assert [mean(gpu, key) for key in ("busy_pct", "memory_busy_pct", "memory.used_bytes")] == [
        80,
        20,
        512 * MIB,
    ]
    assert gpu["metrics"]["sol.memory_pct"] is None
    assert left_out(dated) == {"repeated-header": (1, 4), "not-available": (1, 6)}
    undated = report(write("#Time gpu pwr sm mem fb\n" + "".join(row[9:] for row in rows)))
    assert (dated["duration_s"], undated["duration_s"], undated["from"]) == (2, 2, None)


@pytest.mark.parametrize("header", ["#Entity GRACT SMACT TENSO DRAMA", "# Entity 1001 1002 1004 1005"])
@pytest.mark.parametrize("prefix", ["", "2026-01-05 10:00:0{} ", "176760720{} "])
def test_dcgmi_dmon_gives_real_sol(write, header, prefix):
    lines = [header, "ID", "GPU 1 0.900 0.600 0.250 0.400", "GPU 1 0.900 0.600 0.350 N/A"]
    result = report(write("".join(prefix.format(2 * i) + line + "\n" for i, line in enumerate(lines))))
    [gpu] = result["gpus"]
    assert [mean(gpu, key) for key in ("busy_pct", "sol.compute_pct", "sol.memory_pct")] == [90, 30, 40]
    assert (gpu["index"], gpu["sol"]) == (1, {"source": "dcgm", "compute_lower_bound": True})
    assert result["duration_s"] == (2 if prefix else 1)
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


def test_scrapes_without_dates_are_told_apart_in_one_file_or_several(write):
    scrapes = [series("DEV_GPU_UTIL", busy) + series("DEV_GPU_UTIL", 0, gpu=1) for busy in (10, 20, 60)]
    apart = [write(text, f"{i}.prom") for i, text in enumerate(scrapes)]
    for result in (report(write("".join(scrapes))), report(*apart)):
        assert [(gpu["samples"], mean(gpu, "busy_pct")) for gpu in result["gpus"]] == [(3, 30), (3, 0)]
        assert result["duration_s"] == 2


@pytest.mark.parametrize(
    "blank", [140737488355328, 0x7FFFFFF0, 0x7FFFFFF2, 0x7FFFFFFFFFFFFFF0, "9.223372036854776e+18"]
)
def test_dcgm_blanks_are_missing(write, blank):
    names = ("DEV_GPU_UTIL", "DEV_TOTAL_ENERGY_CONSUMPTION", "DEV_CLOCKS_EVENT_REASONS")
    result = report(write(series("DEV_GPU_TEMP", 40) + "".join(series(name, blank) for name in names)))
    assert [key for key, value in result["gpus"][0]["metrics"].items() if value] == ["temperature_c"]
    assert left_out(result) == {"blank-marker": (3, 2)}


@pytest.mark.parametrize(
    ("before", "value", "busy"),
    [
        ("", 85, 85),
        ("", 0.85, 85),
        (series("DEV_SM_CLOCK_HERTZ", 1.98e9), 1, 100),
        (series("DEV_GPU_TEMP", 40), 1, None),
    ],
)
def test_the_ratio_that_changed_its_unit_is_never_guessed(write, before, value, busy):
    assert status(write(before + series("DEV_GPU_UTIL_RATIO", value)))["gpus"][0]["busy_pct"] == busy


def test_mig_slices_have_their_own_figures_and_the_card_the_rest(write):
    text = "".join(
        series(name, value, labels=f',GPU_I_ID="{instance}",GPU_I_PROFILE="1g.5gb"')
        for instance, active in ((7, 0.4), (8, 0))
        for name, value in (("PROF_GR_ENGINE_ACTIVE", active), ("DEV_POWER_USAGE", 110))
    )
    [card] = status(write(text))["gpus"]
    assert (card["busy_pct"], card["power_w"]) == (None, 110)
    assert [(s["id"], s["name"], s["busy_pct"]) for s in card["slices"]] == [
        ("GPU-0/gi7", "1g.5gb", 40),
        ("GPU-0/gi8", "1g.5gb", 0),
    ]


def reply(name, node, values, **labels):
    metric = {"__name__": f"DCGM_FI_{name}", "gpu": "0", "Hostname": node, "pod": "dcgm-exporter-x"} | labels
    return {"metric": metric, "values": [[1767607200 + 30 * i, value] for i, value in enumerate(values)]}


@pytest.mark.parametrize("wrap", [list, lambda result: {"status": "success", "data": {"result": result}}])
def test_a_prometheus_reply_keeps_nodes_apart(write, wrap):
    results = [
        reply("DEV_GPU_UTIL", "a", ["100", "50", "NaN"], exported_pod="train", exported_namespace="ml"),
        reply("DEV_GPU_UTIL", "b", ["10", "10", "10"]),
        reply("PROF_PIPE_TENSOR_ACTIVE", "a", ["0.2", "0.3", "0.4"]),
    ]
    result = report(write(json.dumps(wrap(results), indent=2)))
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


def test_bits_are_not_bytes_and_an_unknown_unit_is_not_guessed(write):
    path = write("time,gpu,rx (Gb/s),used (pages)\n0,0,80,40000\n1,0,80,40000\n")
    maps = ("time=time:s", "gpu=gpu", "rx=pcie.rx_bytes_per_s", "used=memory.used_bytes")
    result = report(path, *(f"--map={mapping}" for mapping in maps))
    assert mean(result["gpus"][0], "pcie.rx_bytes_per_s") == 1e10
    assert "used (pages)" in notes(result)["unread-unit"]


def test_a_ratio_mapped_as_a_percentage_is_pointed_out(write):
    assert (
        ":ratio"
        in notes(report(write(OWN_TABLE), *OWN_MAP, "--map", "tensor=counters.tensor_pct"))[
            "unscaled-ratio-tensor"
        ]
    )


@pytest.mark.parametrize(
    ("mapping", "cause"),
    [
        ("tensor", "COLUMN=FIELD"),
        ("tensor=tensor", "counters.tensor_pct"),
        ("tensor=busy_pct:MiB", "no unit of busy_pct"),
        ("tenser=busy_pct", "no column 'tenser'"),
    ],
)
def test_a_wrong_map_is_explained(write, mapping, cause):
    assert cause in refusal("report", write(OWN_TABLE), "--map", mapping)
