"""AMD GPUs, on fixture trees."""

import os

import pytest
from amd_trees import TABLES, AmdTree, metrics_table, tagged_table
from machines import procfs
from models import cached
from nvml_double import DRIVER_NOT_LOADED, h100
from support import GIB, Stream, parse, report, run, sol, status, why_no_sol

DEVICE = "class/drm/card0/device"


@pytest.fixture
def tree(tmp_path, driver):
    driver.set(faults={"*": DRIVER_NOT_LOADED})
    return AmdTree(tmp_path)


@pytest.mark.parametrize("version", [*TABLES, 9])
def test_an_instinct_has_memory_sol_and_says_why_it_has_no_compute_sol(tree, version):
    tree.card(files={"gpu_metrics": tagged_table() if version == 9 else metrics_table(version)})
    (gpu,) = status(*tree.options)["gpus"]
    assert (gpu["id"], gpu["name"], gpu["vendor"]) == ("GPU-000000000000abc0", "AMD Instinct MI300X", "amd")
    figures = {
        "busy_pct": 97,
        "power_w": 640,
        "power_limit_w": 750,
        "temperature_c": 71,
        "energy_total_j": 5000,
    }
    assert {key: gpu[key] for key in figures} == figures
    assert (gpu["sol"]["memory_pct"], gpu["sol"]["source"]) == (61, "amdgpu")
    assert (sol(gpu), why_no_sol(gpu)) == (None, "needs-rocm-profiler")


@pytest.mark.parametrize(
    ("table", "busy", "dram"),
    [
        (b"\x20\x01\x01\x63" + bytes(284), 12, None),
        (metrics_table()[:15], 12, None),
        (metrics_table()[:16], 12, 61),
        (b"", 12, None),
        (tagged_table()[:68], 12, None),
        (tagged_table()[:69], 12, 61),
    ],
    ids=["unknown-version", "cut-before", "cut-after", "empty", "tagged-cut-before", "tagged-cut-after"],
)
def test_an_unknown_or_short_table_costs_only_its_own_fields(tree, table, busy, dram):
    tree.card(files={"gpu_metrics": table, "gpu_busy_percent": 12})
    (gpu,) = status(*tree.options)["gpus"]
    assert (gpu["busy_pct"], gpu["sol"]["memory_pct"], gpu["energy_total_j"]) == (busy, dram, None)
    assert (gpu["state"], gpu["memory"]["used_bytes"]) == ("ok", 100 * GIB)


def test_a_table_of_version_1_9_shows_a_link_that_is_down_and_each_partitions_work(tree):
    tree.card(0, {"gpu_metrics": tagged_table(chiplets=[80] * 4 + [10] * 4)})
    tree.card(1, {"gpu_metrics": tagged_table(links=[0xFFFF, 0, *[1] * 6])})
    tree.kfd_node(1)
    tree.kfd_node(2, partition=1)
    assert [part["busy_pct"] for part in status(*tree.options)["gpus"][0]["slices"]] == [80, 10]
    gpus = parse(run("health", "--json", *tree.options, code=3).stdout)["gpus"]
    assert [[fault["id"] for fault in gpu["faults"]] for gpu in gpus] == [[], ["link-state"]]


def test_a_sleeping_gpu_is_not_woken(tree):
    tree.card(files={"power/runtime_status": "suspended"})
    # Opening one of these would hang the reader.
    for name in (
        "gpu_metrics",
        "gpu_busy_percent",
        "pcie_bw",
        "pp_dpm_sclk",
        "ras/umc_err_count",
        "hwmon/hwmon3/power1_cap",
    ):
        (tree.root / DEVICE / name).unlink(missing_ok=True)
        os.mkfifo(tree.root / DEVICE / name)
    (gpu,) = status(*tree.options)["gpus"]
    assert (gpu["state"], gpu["busy_pct"], gpu["missing"]["busy_pct"]) == ("ok", None, "asleep")
    assert "sleeps" in run("health", "--explain", *tree.options).stdout


def test_throttling_and_xgmi_traffic_come_from_the_growth_of_counters(tree):
    tree.card()
    with Stream(*tree.options) as stream:
        stream.next()
        tree.put({"gpu_metrics": metrics_table(xgmi_kb=1000, ticks=(1000, 0, 900, 0, 0, 500))}, DEVICE)
        frame = stream.until(lambda frame: frame["gpus"][0]["throttle"])
    (gpu,) = frame["gpus"]
    assert gpu["throttle"] == ["power-cap", "software-thermal"]
    assert gpu["xgmi"]["rx_bytes_per_s"] * gpu["interval_s"] == pytest.approx(8 * 1000 * 1024, rel=0.7)
    assert [fault["id"] for fault in frame["assessment"]["health"]] == ["thermal"]


def test_partitions_have_their_own_processes_memory_and_busy_time(tree, spawn):
    tree.card(files={"gpu_metrics": metrics_table(partitions=(90, 10))})
    first, second = spawn().pid, spawn().pid
    tree.kfd_node(2, processes={first: 3 * GIB, second: 0})
    tree.kfd_node(3, partition=1, processes={second: GIB})
    frame = status(*tree.options)
    slices = frame["gpus"][0]["slices"]
    assert [(own["busy_pct"], own["memory"]["used_bytes"]) for own in slices] == [(90, 3 * GIB), (10, GIB)]
    assert {own["pid"]: own["gpus"][0]["instance_id"] for own in frame["processes"]} == {first: 0, second: 1}
    assert (frame["gpus"][0]["sol"]["memory_pct"], sol(frame["gpus"][0])) == (61, None)


def test_a_radeons_clients_are_each_counted_once(tree, write):
    tree.card(device="744C", files={"product_name": "Radeon PRO W7900"})
    info = "drm-pdev:\t0000:40:00.0\ndrm-client-id:\t{}\ndrm-memory-vram:\t2048 KiB\ndrm-engine-gfx:\t5 ns\n"
    files = {f"100/fdinfo/{number}": info.format(client) for number, client in [(3, 7), (4, 7), (5, 8)]}
    options = procfs(write, programs=["game"], files=files)
    (options[1] / "100/fd").mkdir()
    for number in (3, 4, 5):
        (options[1] / f"100/fd/{number}").symlink_to("/dev/dri/renderD128")
    frame = status(*tree.options, *options)
    (use,) = frame["processes"][0]["gpus"]
    assert (frame["gpus"][0]["name"], use["memory_bytes"], use["busy_pct"]) == (
        "Radeon PRO W7900",
        4 << 20,
        0,
    )


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"ras/umc_err_count": "ue: 1\nce: 0"}, "ecc-uncorrected"),
        ({"ras/sdma_err_count": "ue: 2\nce: 0"}, "ras"),
        ({"ras/gpu_vram_bad_pages": "0x00000001 : 0x00001000 : R\n0x00000002 : 0x00001000 : F"}, "remapping"),
        ({"gpu_metrics": metrics_table(links=(1, 1, 1, 0, 1, 1, 1))}, "link-state"),
    ],
)
def test_health_fails_on_ras_errors_and_a_link_that_is_down(tree, files, expected):
    tree.card(0)
    tree.card(1, files)
    result = parse(run("health", "--json", *tree.options, code=3).stdout)
    assert ([gpu["status"] for gpu in result["gpus"]], [fault["id"] for fault in result["faults"]]) == (
        ["pass", "fail"],
        [expected],
    )


def test_a_card_that_leaves_its_driver_is_lost_until_it_is_back(tree):
    tree.card()
    with Stream(*tree.options) as stream:
        stream.next()
        tree.put({"uevent": "PCI_ID=1002:74A1"}, DEVICE)
        stream.until(lambda frame: frame["gpus"][0]["state"] == "lost")
        tree.card()
        stream.until(lambda frame: frame["gpus"][0]["busy_pct"] == 97 and not frame["assessment"]["health"])


def test_both_vendors_stand_side_by_side_in_every_command(tree, driver, tmp_path, agents):
    driver.set(h100())
    tree.card()
    path = tmp_path / "both.jsonl"
    run("stream", *tree.options, "--count", 3, "--interval", "150ms", "--output", path)
    gpus = status(path)["gpus"]
    assert [(gpu["index"], gpu["vendor"], sol(gpu)) for gpu in gpus] == [(0, "nvidia", 14), (1, "amd", None)]
    assert [gpu["metrics"]["sol.memory_pct"]["mean"] for gpu in report(path)["gpus"]] == [78, 61]
    assert status(*tree.options, "--devices", 1)["gpus"][0]["vendor"] == "amd"
    assert agents.start(*tree.options).values("gpusol_gpu_sol_compute_ratio") == [0.14]


def test_without_nvidia_nothing_asks_for_its_driver(tree):
    tree.card()
    assert "NVIDIA" not in run("status", *tree.options).stdout
    checkup = parse(run("doctor", "--json", *tree.options).stdout)
    assert checkup["checks"][0] == {
        "id": "driver",
        "status": "ok",
        "detail": "amdgpu answers, and shows 1 GPU",
    }
    assert "ROCm's profiler" in next(
        gap["detail"] for gap in checkup["gpus"][0]["missing"] if "sol.compute_pct" in gap["keys"]
    )


def test_a_server_on_an_instinct_has_its_mfu_and_mbu(tree, engines, write):
    engine = engines.start("vllm", "acme/Small-8B", env={"HF_HOME": str(cached(write, "acme/Small-8B"))})
    tree.card()
    tree.kfd_node(2, processes={engine.gpu_pid: 100 * GIB})
    with Stream(*tree.options, interval="1s") as stream:
        frame = stream.until(lambda frame: any(own["mfu_pct"] for own in frame["assessment"]["ceilings"]))
    (ceiling,) = frame["assessment"]["ceilings"]
    # 100 steps a second read 15 GB of weights and 1.3 GB of cache, of 5.3 TB/s.
    assert ceiling["mbu_pct"] == pytest.approx(31, rel=0.4)
