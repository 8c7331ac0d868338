"""A driver that is absent, wrong, stuck or crashing costs only its own figures."""

import os
import shutil
import signal
from pathlib import Path

import psutil
import pytest
from nvml_double import (
    DRIVER_NOT_LOADED,
    GPU_IS_LOST,
    NO_PERMISSION,
    UNKNOWN,
    VERSION_MISMATCH,
    gpm,
    h100,
    uuid,
)
from support import TIMEOUT_S, Stream, cannot_set_up, run, source, status, wait_until

NO_REAL_DRIVER = not Path("/proc/driver/nvidia").exists()


def states(frame):
    return [gpu["state"] for gpu in frame["gpus"]]


def compute_sol(frame):
    return frame["gpus"][0]["sol"]["compute_pct"]


@pytest.mark.skipif(not NO_REAL_DRIVER, reason=cannot_set_up("this machine has a real NVIDIA driver"))
def test_without_a_driver_the_host_is_shown_with_the_fix():
    frame = status(env={"LD_LIBRARY_PATH": ""})
    assert (frame["gpus"], source(frame, "nvml")["ok"]) == ([], False)
    assert frame["host"]["cpu"]["total_cores"] == os.cpu_count()
    assert "driver" in run("status", env={"LD_LIBRARY_PATH": ""}).stdout


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (DRIVER_NOT_LOADED, "modprobe nvidia"),
        (NO_PERMISSION, "/dev/nvidiactl"),
        (UNKNOWN, "error 999"),
        ("crash", "crashed (segmentation fault)"),
        ("exit", "exit code 7"),
        ("hang", "has not answered"),
    ],
)
def test_a_driver_that_does_not_start_is_explained(driver, fault, words):
    driver.set(h100(), faults={"nvmlInit_v2": fault})
    frame = status("--driver-timeout", "500ms" if fault == "hang" else "30s")
    assert words in source(frame, "nvml")["detail"]
    assert frame["gpus"] == []
    assert frame["host"]["memory"]["total_bytes"] > 0


def test_a_version_mismatch_names_both_versions_and_is_retried(driver, write):
    module = write(
        "NVRM version: NVIDIA UNIX x86_64 Kernel Module  550.54.15  Tue", "proc/driver/nvidia/version"
    )
    driver.set(h100(), faults={"nvmlInit_v2": VERSION_MISMATCH})
    with Stream("--procfs", module.parents[2]) as frames:
        detail = source(frames.next(), "nvml")["detail"]
        for words in ("is 580.95.05", "is 550.54.15", "Reboot"):
            assert words in detail
        driver.set(h100())
        assert source(frames.until(lambda frame: states(frame) == ["ok"]), "nvml")["ok"]


@pytest.mark.skipif(os.geteuid() != 0, reason=cannot_set_up("the rule applies to root only"))
def test_root_loads_no_library_that_others_can_change(driver, tmp_path):
    driver.set(h100())
    copy = Path(shutil.copy(driver.library, tmp_path))
    copy.chmod(0o666)
    assert "other users" in source(status(env={"LD_LIBRARY_PATH": str(tmp_path)}), "nvml")["detail"]
    assert states(status("--nvml", copy)) == ["ok"]


def test_a_lost_gpu_keeps_its_place(driver):
    driver.set(h100(0), h100(1), h100(2))
    with Stream() as frames:
        frames.next()
        driver.set(h100(0), h100(1, faults={"*": GPU_IS_LOST}), h100(2))
        frame = frames.until(lambda frame: states(frame) == ["ok", "lost", "ok"])
    assert [(gpu["index"], gpu["id"]) for gpu in frame["gpus"]] == [(i, uuid(i)) for i in range(3)]
    assert [gpu["busy_pct"] for gpu in frame["gpus"]] == [98, None, 98]
    assert frame["gpus"][1]["missing"]["busy_pct"] == "gpu-lost"


def test_nothing_is_renumbered_when_a_new_worker_sees_fewer_gpus(driver):
    driver.set(h100(0), h100(1, busy=11), h100(2, busy=22))
    with Stream() as frames:
        frames.next()
        driver.set(h100(0, faults={"*": "crash"}), h100(1), h100(2))
        frames.until(lambda frame: not source(frame, "nvml")["ok"])
        driver.set(h100(0), h100(2, busy=22))
        frame = frames.until(lambda frame: states(frame) == ["ok", "lost", "ok"])
    assert [(gpu["id"], gpu["busy_pct"]) for gpu in frame["gpus"]] == [
        (uuid(0), 98),
        (uuid(1), None),
        (uuid(2), 22),
    ]


def test_a_gpu_lost_before_the_start_has_a_row_and_a_refused_one_has_none(driver):
    handle = "nvmlDeviceGetHandleByIndex_v2"
    driver.set(h100(0, faults={handle: NO_PERMISSION}), h100(1, faults={handle: UNKNOWN}), h100(2))
    assert [(gpu["index"], gpu["state"]) for gpu in status()["gpus"]] == [(1, "lost"), (2, "ok")]


def test_a_hung_gpu_is_stalled_while_the_others_go_on_and_it_can_return(driver):
    driver.set(h100(0), h100(1))
    with Stream() as frames:
        frames.next()
        driver.set(h100(0, faults={"nvmlDeviceGetUtilizationRates": "hang"}), h100(1, busy=55))
        first = frames.until(lambda frame: states(frame) == ["stalled", "ok"])["gpus"][0]
        later = [frames.next() for _ in range(4)][-1]
        assert (first["busy_pct"], first["missing"]["busy_pct"]) == (None, "stalled")
        assert later["gpus"][0]["reading_age_s"] > first["reading_age_s"] > 0
        assert later["gpus"][1]["busy_pct"] == 55
        driver.set(h100(0), h100(1))
        assert frames.until(lambda frame: states(frame) == ["ok", "ok"])["gpus"][0]["busy_pct"] == 98


def test_status_ends_when_a_gpu_hangs_from_the_start(driver):
    driver.set(h100(0), h100(1, faults={"*": "hang"}))
    assert states(status()) == ["ok", "stalled"]


def test_a_slow_gpu_still_gives_readings(driver):
    driver.set(h100(faults={"nvmlDeviceGetFanSpeed": "slow"}))
    with Stream() as frames:
        frames.next()
        assert frames.until(lambda frame: states(frame) == ["ok"])["gpus"][0]["busy_pct"] == 98


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 0), (signal.SIGTERM, 0), (signal.SIGKILL, -9)])
def test_quitting_works_with_a_hung_gpu_and_leaves_no_worker(driver, stop, code):
    driver.set(h100(faults={"nvmlDeviceGetUtilizationRates": "hang"}))
    with Stream() as frames:
        frames.next()
        [worker] = psutil.Process(frames.process.pid).children()
        frames.process.send_signal(stop)
        assert frames.process.wait(TIMEOUT_S) == code

    def worker_is_gone():
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(worker_is_gone)


def test_a_crash_in_the_library_is_survived(driver):
    driver.set(h100())
    with Stream() as frames:
        frames.next()
        driver.set(h100(faults={"nvmlGpmMetricsGet": "crash"}))
        down = frames.until(lambda frame: not source(frame, "nvml")["ok"])
        assert (states(down), down["gpus"][0]["power_w"]) == (["stalled"], None)
        driver.set(h100())
        assert frames.until(lambda frame: compute_sol(frame) == 14)["gpus"][0]["id"] == uuid(0)


def test_impossible_values_are_missing_and_not_clamped(driver):
    driver.set(h100(busy=4294967295, temperature=5000, power_mw=4294967295, gpm=gpm(graphics=None, dram=-3)))
    [gpu] = status()["gpus"]
    for key in ("busy_pct", "temperature_c", "power_w", "counters.graphics_pct", "sol.memory_pct"):
        assert gpu["missing"][key] == "out-of-range"


def test_the_energy_total_never_falls(driver):
    driver.set(h100(energy_mj=22_000_000_000))
    with Stream() as frames:
        assert frames.next()["gpus"][0]["energy_total_j"] == 22e6
        for busy, energy_mj, total_j in ((1, 200_000, 22e6), (2, 250_000, 22e6 + 50)):
            driver.set(h100(busy=busy, energy_mj=energy_mj))
            frames.until(lambda frame, busy=busy: frame["gpus"][0]["busy_pct"] == busy)
            assert frames.next()["gpus"][0]["energy_total_j"] == total_j


def test_zeros_on_a_busy_gpu_are_missing_and_the_session_is_reopened(driver, tmp_path):
    zeros = dict.fromkeys(gpm(), 0)
    calls = tmp_path / "calls"
    driver.set(h100(0, gpm=zeros), h100(1, gpm=zeros, busy=0), call_log=str(calls))
    busy, idle = status()["gpus"]
    assert (busy["missing"]["sol.compute_pct"], idle["sol"]["compute_pct"]) == ("stuck-at-zero", 0)
    assert calls.read_text().split().count("nvmlGpmSampleFree") == 2


def test_gpm_can_fail_in_mid_run_and_come_back(driver):
    driver.set(h100())
    with Stream() as frames:
        frames.until(lambda frame: compute_sol(frame) == 14)
        driver.set(h100(faults={"nvmlGpmSampleGet": NO_PERMISSION}))
        frame = frames.until(
            lambda frame: frame["gpus"][0]["missing"].get("sol.compute_pct") == "no-permission"
        )
        assert (frame["gpus"][0]["busy_pct"], source(frame, "gpm")["ok"]) == (98, False)
        driver.set(h100(gpm=gpm(tensor=50)))
        assert source(frames.until(lambda frame: compute_sol(frame) == 50), "gpm")["ok"]


def test_outside_text_stays_text_in_every_output(driver, spawn):
    job = spawn("print(); time.sleep(600)", b"\x1b]0;owned\x07\xe6\x97", "a\nb\u009b")
    driver.set(h100(name='\xf8=cmd|"x"\x1b[2J', processes=[{"pid": job.pid}]), h100(1, name="=1+1"))
    assert status()["gpus"][0]["name"] == '\ufffd=cmd|"x"\ufffd[2J'
    for arguments in (["status"], ["status", "--json"], ["stream", "--csv", "--duration", "50ms"]):
        output = run(*arguments).stdout
        assert [line for line in output.split("\n") if not line.isprintable()] == []
    assert ",'=1+1," in output
