"""Watching leaves alone what is not the user's: others' GPUs, DCGM, profilers and a GPU that sleeps."""

import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from machines import procfs
from nvml_double import a100, h100
from support import (
    GIB,
    GPUSOL,
    Stream,
    cannot_set_up,
    mean,
    parse,
    run,
    sol,
    source,
    status,
    wait_until,
    why_no_sol,
)

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason=cannot_set_up("it takes root to be another user"))
HOW_TO_GET_IT = "name the GPU with --devices, or give `--counters pm-sampling`"
PCI = "sys/bus/pci/devices/0000:1a:00.0"


@pytest.fixture
def stranger(spawn):
    return {"pid": spawn("os.setuid(65534); print(); time.sleep(600)").pid}


def touched(driver):
    """The GPUs that CUDA was started on."""
    path = driver.side_file(".cuda")
    return set(map(int, path.read_text().split())) if path.exists() else set()


def holds_counters(driver):
    lock = driver.side_file(".counters0")
    return lock.exists() and f":{lock.stat().st_ino} " in Path("/proc/locks").read_text()


def has_nvml_open(process):
    family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    return any("libnvidia-ml" in Path(f"/proc/{member.pid}/maps").read_text() for member in family)


@needs_root
def test_pm_sampling_opens_only_on_a_gpu_that_works_for_the_caller_alone(driver, stranger):
    own = {"pid": os.getpid()}
    idle = {"busy": 0, "busy_samples": [0]}
    driver.set(
        a100(0),
        a100(1, processes=[stranger]),
        a100(2, processes=[own, stranger]),
        a100(3, **idle),
        a100(4, processes=[], **idle),
        a100(5, processes=[]),
        a100(6, processes=[{"pid": 4000001}]),
    )
    frame = status()
    assert [why_no_sol(gpu) for gpu in frame["gpus"]] == [None] + ["turned-off"] * 6
    assert "GPU 1, 2: PM sampling holds" in source(frame, "pm-sampling")["detail"]
    assert HOW_TO_GET_IT in " ".join(run("status").stdout.split())
    assert touched(driver) == {0}
    run("doctor")
    assert touched(driver) == {0, 3, 4}
    assert [sol(gpu) for gpu in status("--devices", "1,4")["gpus"]] == [41, 41]
    assert [sol(gpu) for gpu in status("--counters", "pm-sampling")["gpus"]] == [41] * 7


@needs_root
def test_under_sudo_the_caller_is_who_called_sudo(driver, stranger):
    driver.set(a100(0), a100(1, processes=[stranger]))
    assert [sol(gpu) for gpu in status(env={"SUDO_UID": "65534"})["gpus"]] == [None, 41]


@needs_root
def test_the_counters_are_given_back_when_another_users_process_comes(driver, stranger):
    driver.set(a100())
    with Stream() as frames:
        frames.until(lambda frame: sol(frame["gpus"][0]) == 41)
        assert holds_counters(driver)
        driver.set(a100(processes=[{"pid": os.getpid()}, stranger]))
        wait_until(lambda: not holds_counters(driver))


def test_an_idle_gpu_without_sol_is_no_fault(driver):
    driver.set(a100(busy=0, busy_samples=[0], used=0, processes=[]))
    assert "!" not in run("status").stdout


def test_run_samples_only_the_jobs_own_gpu(driver, tmp_path):
    driver.set(a100(0), a100(1, processes=[{"pid": 4000001}]))
    job = f"""
import os, pathlib, time
scenario = pathlib.Path({str(driver.path)!r})
draft = scenario.with_suffix(".job")
draft.write_text(scenario.read_text().replace("4000001", str(os.getpid())))
draft.replace(scenario)
while not pathlib.Path({str(driver.side_file(".counters1"))!r}).exists():
    time.sleep(0.1)
time.sleep(1.5)
"""
    run("run", "--report", tmp_path / "report.json", "--", sys.executable, "-c", job)
    gpus = parse((tmp_path / "report.json").read_text())["gpus"]
    assert (mean(gpus[-1], "sol.compute_pct"), touched(driver)) == (41, {1})


def test_the_agent_samples_only_when_asked(agents, driver):
    driver.set(a100())
    agent = agents.start()
    assert HOW_TO_GET_IT in source(agent.api("frame"), "pm-sampling")["detail"]
    assert touched(driver) == set()


def test_a_gpu_that_starts_later_or_beside_a_mig_card_gets_its_counters(driver):
    mig = a100(2, busy=None, slices=[{"instance": 1, "name": "MIG 7g.80gb", "total": GIB, "used": 0}])
    driver.set(a100(0), a100(1, processes=[]), mig)
    with Stream() as frames:
        frames.until(lambda frame: sol(frame["gpus"][0]) == 41)
        driver.set(a100(0), a100(1), mig)
        frames.until(lambda frame: [sol(gpu) for gpu in frame["gpus"]] == [41, 41, None])


@pytest.mark.parametrize("program", ["nv-hostengine", "dcgm-exporter"])
def test_it_opens_beside_dcgm_only_by_name(driver, write, program):
    driver.set(a100())
    machine = procfs(write, programs=[program])
    frame = status("--devices", 0, *machine)
    assert (why_no_sol(frame["gpus"][0]), touched(driver)) == ("in-use", set())
    assert "--dcgm-url" in source(frame, "pm-sampling")["detail"]
    assert sol(status("--counters", "pm-sampling", *machine)["gpus"][0]) == 41


@pytest.mark.parametrize("profiler", ["ncu", "nsys"])
def test_it_lets_go_for_a_profiler_without_waiting_for_a_frame(driver, write, profiler):
    driver.set(a100())
    machine = procfs(write)
    with Stream("--counters", "pm-sampling", *machine, interval="1h"):
        wait_until(lambda: holds_counters(driver))
        # The stream ends with the test's patience, and would let go then.
        deadline = time.monotonic() + 20
        procfs(write, programs=[profiler])
        wait_until(lambda: not holds_counters(driver))
        assert time.monotonic() < deadline


@pytest.mark.parametrize(("programs", "reason"), [([], "read-failed"), (["dynolog"], "in-use")])
def test_an_unknown_error_is_blamed_on_another_program_only_if_one_shows(driver, write, programs, reason):
    driver.set(a100(faults={"cuptiPmSamplingEnable": 999}))
    assert why_no_sol(status("--devices", 0, *procfs(write, programs=programs))["gpus"][0]) == reason


def test_pause_releases_the_driver_and_health_neither_passes_nor_fails_meanwhile(agents, driver):
    driver.set(h100())
    agent = agents.start()
    run("pause", "1h")
    agent.until(lambda frame: why_no_sol(frame["gpus"][0]) == "in-use" and frame["gpus"][0]["busy_pct"] == 98)
    assert has_nvml_open(agent.process)
    run("pause", "--driver", "1h")
    assert not has_nvml_open(agent.process)
    agent.until(lambda frame: frame["gpus"][0]["missing"].get("busy_pct") == "in-use")
    assert agent.api("frame")["assessment"]["health"] == []
    [gpu] = parse(subprocess.run([GPUSOL, "health", "--json"], capture_output=True, check=False).stdout)[
        "gpus"
    ]
    assert "presence" not in gpu["passed"]
    run("pause", "--resume")
    agent.until(lambda frame: sol(frame["gpus"][0]) == 14)


def laptop(write, state):
    files = {"vendor": "0x10de", "class": "0x030000", "uevent": "DRIVER=nvidia", "power/control": "auto"}
    files |= {"power/runtime_suspended_time": "5000", "power/runtime_status": state}
    for name, text in files.items():
        path = write(text + "\n", f"{PCI}/{name}")
    return ["--sysfs", path.parents[5]]


def test_a_sleeping_gpu_is_not_woken_and_an_idle_one_is_left_to_sleep(driver, write, tmp_path):
    driver.set(h100(busy=0, busy_samples=[0], used=0), call_log=str(tmp_path / "calls"))
    with Stream(*laptop(write, "suspended")) as frames:
        [gpu] = frames.next()["gpus"]
        assert (gpu["missing"]["busy_pct"], (tmp_path / "calls").exists()) == ("asleep", False)
        laptop(write, "active")
        frames.until(lambda frame: frame["gpus"][0]["busy_pct"] == 0)
        frames.until(lambda frame: frame["gpus"][0]["busy_pct"] is None)
        assert not has_nvml_open(frames.process)
