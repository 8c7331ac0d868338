"""What a healthy driver says, through the real loader."""

import os
import pwd
import subprocess

import pytest
from nvml_double import NO_PERMISSION, NOT_SUPPORTED, Driver, gpm, h100, uuid
from support import DOUBLES, GIB, MIB, Stream, mean, parse, report, run, source, status, stream


def test_every_field_in_the_frames_units(driver):
    driver.set(h100(fan=41, pcie_generation=4, pcie_width=8, throttle=0x1 | 0x4 | 0x40 | 0x200))
    [gpu] = status()["gpus"]
    assert 5e6 <= gpu.pop("energy_total_j") < 5.1e6
    assert gpu.pop("interval_s") > 0.1
    assert (set(gpu.pop("errors").values()), set(gpu.pop("xgmi").values())) == ({None}, {None})
    gpu["missing"] = {
        key: why for key, why in gpu["missing"].items() if not key.startswith(("errors.", "xgmi."))
    }
    extremes = [f"{kind}_{end}_pct" for kind in ("compute", "memory") for end in ("min", "max")]
    unread = [f"counters.{name}_pct" for name in ("l2", "l1", "issue", "xu", "pcie")]
    assert gpu == {
        **{"id": uuid(0), "index": 0, "name": "NVIDIA H100 80GB HBM3", "vendor": "nvidia"},
        **{"pci_address": "00000000:1A:00.0", "state": "ok", "busy_pct": 98, "memory_busy_pct": 80},
        "sol": {
            **{"source": "gpm", "compute_pct": 14, "compute_limiter": "tensor", "compute_lower_bound": False},
            **{"compute_from": ["tensor", "fp16", "fp32", "fp64", "int"]},
            **{"memory_pct": 78, "memory_limiter": "dram", "memory_from": ["dram"]},
        },
        "counters": {
            **{"graphics_pct": 97, "sm_active_pct": 88, "occupancy_pct": 29, "tensor_pct": 14, "fp16_pct": 1},
            **{"fp32_pct": 3, "fp64_pct": 0, "int_pct": 2, "dram_pct": 78, "l2_pct": None, "l1_pct": None},
            **{"issue_pct": None, "xu_pct": None, "pcie_pct": None},
        },
        "absolute": {
            **{"estimated_tflops": pytest.approx(0.14 * 132 * 4096 * 1485e-6), "assumed_precision": "bf16"},
            **{"dram_bytes_per_s": 0.78 * 3352.32e9, "dram_peak_bytes_per_s": 3352.32e9},
        },
        "memory": {
            **{"used_bytes": 71680 * MIB, "free_bytes": 9399 * MIB, "reserved_bytes": 480 * MIB},
            **{"total_bytes": 81559 * MIB, "shared": False},
        },
        **{"power_w": 520, "power_limit_w": 650, "power_default_limit_w": 700},
        **{"temperature_c": 62, "memory_temperature_c": 54, "fan_pct": 41},
        **{"sm_clock_mhz": 1485, "sm_clock_max_mhz": 1980, "memory_clock_mhz": 2619},
        **{"encoder_pct": 5, "decoder_pct": 6},
        "pcie": {
            **{"rx_bytes_per_s": 20 * MIB, "tx_bytes_per_s": 10 * MIB},
            **{"generation": 4, "max_generation": 5, "width": 8, "max_width": 16},
        },
        "nvlink": {"rx_bytes_per_s": 300 * MIB, "tx_bytes_per_s": 400 * MIB, "total_bytes_per_s": 700 * MIB},
        "ecc": {"corrected_total": 2, "uncorrected_total": 0},
        "burst": {"busy_min_pct": 98, "busy_max_pct": 98, "power_min_w": 500, "power_max_w": 540}
        | dict.fromkeys(extremes),
        "throttle": ["power-cap", "hardware-thermal", "unknown-0x200"],
        "slices": [],
        "missing": dict.fromkeys(unread + [f"burst.{key}" for key in extremes], "not-supported"),
    }


def test_gpustat_reads_the_same_figures_from_the_double(driver, spawn):
    job = spawn()
    process = {"pid": job.pid, "memory": 7000 * MIB}
    driver.set(h100(0, fan=30, reserved=0, processes=[process]), h100(1, busy=7, reserved=0, temperature=40))
    theirs = parse(subprocess.check_output(["gpustat", "--json"]))["gpus"]
    frame = status()
    for ours, peer in zip(frame["gpus"], theirs, strict=True):
        assert (ours["index"], ours["id"], ours["name"]) == (peer["index"], peer["uuid"], peer["name"])
        assert (ours["busy_pct"], ours["fan_pct"]) == (peer["utilization.gpu"], peer["fan.speed"])
        assert (ours["encoder_pct"], ours["decoder_pct"]) == (
            peer["utilization.enc"],
            peer["utilization.dec"],
        )
        assert (ours["power_w"], ours["power_limit_w"]) == (peer["power.draw"], peer["enforced.power.limit"])
        assert ours["temperature_c"] == peer["temperature.gpu"]
        assert ours["memory"]["used_bytes"] == peer["memory.used"] * MIB
        assert ours["memory"]["total_bytes"] == peer["memory.total"] * MIB
    [ours], [peer] = frame["processes"], theirs[0]["processes"]
    assert (ours["pid"], ours["user"]) == (peer["pid"], peer["username"])
    assert ours["gpus"][0]["memory_bytes"] == peer["gpu_memory_usage"] * MIB == 7000 * MIB


def test_status_shows_busy_beside_both_sols_within_80_columns(driver, spawn):
    job = spawn("print(); time.sleep(600)", "--name", "日本語" * 60)
    processes = [{"pid": job.pid, "memory": 70 * GIB, "busy": 98}]
    driver.set(*(h100(i, processes=processes, throttle=4, name="NVIDIA " + "Long " * 12) for i in range(8)))
    lines = run().stdout.splitlines()
    assert max(len(line) + sum(c in "日本語" for c in line) for line in lines) <= 80
    assert lines[2] == "8 of 8 GPUs at work: 98% busy, 14% of peak arithmetic, 78% of peak bandwidth."
    assert lines[4].split()[:7] == ["GPU", "Name", "Busy", "Compute", "SOL", "Memory", "SOL"]
    assert lines[5].split()[-8:] == ["98%", "tensor", "14%", "dram", "78%", "70.0/79.6", "520/650", "62"]
    assert "power-cap" in lines[6]


def test_live_report_splits_off_the_lowered_clock(driver):
    driver.set(h100())
    [gpu] = report("--duration", "400ms", "--interval", "130ms")["gpus"]
    assert mean(gpu, "sol.compute_pct") == 14
    steps = {"idle": 2, "unfilled": 10, "waiting": 74, "clock": 3.5, "delivered": 10.5, "unknown": 0}
    assert gpu["waterfall"] == pytest.approx({f"{name}_pct": share for name, share in steps.items()})


def test_busy_time_is_the_mean_of_the_drivers_samples_and_bursts_show(driver):
    driver.set(h100(busy=100, busy_samples=[0, 100, 4294967295, 20]))
    [gpu] = status()["gpus"]
    assert (gpu["busy_pct"], gpu["burst"]["busy_min_pct"], gpu["burst"]["busy_max_pct"]) == (40, 0, 100)


def test_geforce_has_no_sol_and_says_why(driver):
    counters = {"197": {"per_s": 4e6}, "198": {"per_s": 8e6}, "82": 0}
    driver.set(h100(name="NVIDIA GeForce RTX 4090", gpm=None, fields=counters))
    frame = status("--interval", "1s", "--devices", 0)
    [gpu] = frame["gpus"]
    assert (gpu["busy_pct"], gpu["sol"]["source"], gpu["sol"]["compute_pct"]) == (98, "none", None)
    for key in ("sol.compute_pct", "sol.memory_pct", "ecc.corrected_total", "memory_temperature_c"):
        assert gpu["missing"][key] == "not-supported"
    assert gpu["pcie"]["rx_bytes_per_s"] == pytest.approx(8e6, rel=0.3)
    assert "Hopper" in source(frame, "gpm")["detail"]


def test_nvlink_counters_sum_all_links(driver):
    driver.set(h100(gpm=None, fields={"138": {"per_s": 1000}, "139": {"per_s": 3000}}))
    link = status("--interval", "1s")["gpus"][0]["nvlink"]
    assert (link["tx_bytes_per_s"], link["rx_bytes_per_s"]) == pytest.approx((1024e3, 3072e3), rel=0.3)


def test_a_vgpu_guest_gives_what_it_has(driver):
    keep = ("name", "uuid", "busy", "used", "total")
    driver.set({key: h100()[key] for key in keep})
    [gpu] = status()["gpus"]
    assert (gpu["busy_pct"], gpu["memory"]["used_bytes"]) == (98, 71680 * MIB)
    assert gpu["power_w"] is gpu["temperature_c"] is gpu["throttle"] is None
    assert {gpu["missing"][key] for key in ("power_w", "temperature_c", "throttle")} == {"not-supported"}


def test_an_old_driver_is_read_through_the_older_calls(tmp_path):
    old = Driver(DOUBLES, tmp_path, 470)
    old.set(h100(throttle=4, processes=[{"pid": 4000001, "memory": GIB}, {"pid": 4000002, "memory": MIB}]))
    frame = status(env=old.env)
    [gpu] = frame["gpus"]
    assert (gpu["temperature_c"], gpu["throttle"], gpu["sol"]["source"]) == (62, ["power-cap"], "none")
    assert (gpu["memory"]["used_bytes"], gpu["memory"]["reserved_bytes"]) == ((71680 + 480) * MIB, None)
    assert [process["gpus"][0]["memory_bytes"] for process in frame["processes"]] == [GIB, MIB]


def test_32_byte_process_records_are_read_whole(tmp_path):
    early = Driver(DOUBLES, tmp_path, 535)
    listed = [(4000000 + i, i * MIB) for i in range(100)]
    early.set(h100(processes=[{"pid": pid, "memory": memory} for pid, memory in listed]))
    assert [(p["pid"], p["gpus"][0]["memory_bytes"]) for p in status(env=early.env)["processes"]] == listed


def test_unified_memory_is_the_sum_over_processes_without_the_unknown_ones(driver):
    sizes = (3 * GIB, 2**64 - 1, GIB)
    driver.set(h100(total=None, processes=[{"pid": 4000001 + i, "memory": m} for i, m in enumerate(sizes)]))
    frame = status()
    memory = frame["gpus"][0]["memory"]
    assert (memory["used_bytes"], memory["shared"]) == (4 * GIB, True)
    assert memory["total_bytes"] == frame["host"]["memory"]["total_bytes"]
    unknown = frame["processes"][1]["gpus"][0]
    assert (unknown["memory_bytes"], unknown["missing"]["memory_bytes"]) == (None, "not-supported")


def test_a_mig_card_is_never_idle_and_its_slices_have_sol(driver):
    def part(instance, **rest):
        return {"instance": instance, "name": "NVIDIA H100 MIG 3g.40gb", "total": 40 * GIB} | rest

    first = part(1, used=GIB, gpm=gpm(graphics=60, tensor=33), processes=[{"pid": 4000001, "memory": GIB}])
    refused = {"nvmlDeviceGetComputeRunningProcesses_v3": NO_PERMISSION}
    driver.set(h100(busy=None, busy_samples=None, faults=refused, slices=[first, None, part(2), part(2)]))
    frame = status()
    [card] = frame["gpus"]
    assert (card["busy_pct"], card["missing"]["busy_pct"], card["power_w"]) == (None, "not-supported", 520)
    figures = [
        (s["id"], s["busy_pct"], s["sol"]["compute_pct"], s["memory"]["used_bytes"]) for s in card["slices"]
    ]
    assert figures == [(f"{uuid(0)}/gi1", 60, 33, GIB), (f"{uuid(0)}/gi2", None, None, 0)]
    assert [process["pid"] for process in frame["processes"]] == [4000001]


def test_a_process_is_named_once_across_gpus_and_lists(driver, spawn):
    job = spawn("print(); time.sleep(600)", "--api-key", "s3cret", "--max-tokens", "5")
    use = {"pid": job.pid, "memory": GIB, "busy": 40}
    driver.set(h100(0, processes=[use], graphics_processes=[use]), h100(1, mps_processes=[use]))
    frame = status()
    [process] = frame["processes"]
    assert process["user"] == pwd.getpwuid(os.getuid()).pw_name
    assert process["command"].endswith("--api-key *** --max-tokens 5")
    assert [(use["id"], use["memory_bytes"]) for use in process["gpus"]] == [(uuid(0), GIB), (uuid(1), GIB)]
    assert process["gpus"][0]["busy_pct"] == 40
    assert process["rss_bytes"] > MIB
    assert [(w["id"], w["gpus"]) for w in frame["workloads"]] == [(process["workload"], [uuid(0), uuid(1)])]
    assert "s3cret" not in run("status").stdout


def test_junk_in_process_utilization_is_left_out(driver):
    junk = [{"pid": 1000 + i, "busy": 4294967295 - i} for i in range(150)]
    busy = {4000001: 55, 4000002: 31337, 4000003: None}
    driver.set(h100(process_samples=junk, processes=[{"pid": pid, "busy": b} for pid, b in busy.items()]))
    found = {process["pid"]: process["gpus"][0]["busy_pct"] for process in status()["processes"]}
    assert found == {4000001: 55, 4000002: None, 4000003: 0}


def test_an_unlisted_process_list_is_not_passed_off_as_empty(driver):
    driver.set(h100(faults={"nvmlDeviceGetComputeRunningProcesses_v3": NOT_SUPPORTED}))
    frame = status()
    assert (frame["processes"], source(frame, "nvml-processes")["ok"]) == ([], False)


def test_a_process_that_exits_leaves_with_its_workload(driver, spawn):
    driver.set(h100(processes=[{"pid": spawn().pid, "memory": GIB}]))
    with Stream() as frames:
        assert len(frames.next()["workloads"]) == 1
        driver.set(h100())
        assert frames.until(lambda frame: not frame["processes"])["workloads"] == []


@pytest.mark.parametrize("name", ["2", uuid(2), uuid(2)[:8], "0000:1c:00.0", "1C:00.0"])
def test_devices_are_chosen_by_index_uuid_or_address(driver, name):
    driver.set(*(h100(i, processes=[{"pid": 4000000 + i}]) for i in range(3)))
    frame = status("--devices", name)
    assert ([gpu["id"] for gpu in frame["gpus"]], [p["pid"] for p in frame["processes"]]) == (
        [uuid(2)],
        [4000002],
    )


def test_counters_none_never_touches_gpm(driver):
    driver.set(h100(faults={"nvmlGpmQueryDeviceSupport": "crash"}))
    [gpu] = status("--counters", "none")["gpus"]
    assert (gpu["busy_pct"], gpu["missing"]["sol.compute_pct"]) == (98, "turned-off")


def test_frames_faster_than_gpm_never_misuse_it(driver):
    driver.set(h100())
    gpus = [frame["gpus"][0] for frame in stream("--interval", "30ms", "--count", "15")]
    assert {gpu["missing"].get("sol.compute_pct") for gpu in gpus} <= {None, "interval-too-short", "stalled"}
    assert 14 in [gpu["sol"]["compute_pct"] for gpu in gpus]
