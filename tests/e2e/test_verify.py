"""`verify`, on a simulated GPU that works at a quarter of its peak at most."""

import os
import subprocess

import pytest
from machines import scrape
from nvml_double import idle_h100, uuid
from support import GIB, parse, run

LOADS = ["tf32-256", "tf32-1024", "tf32-4096", "fp32", "copy", "fp32-half-duty"]


@pytest.fixture
def verify(driver):
    def run_verify(*options, code=0, as_json=True):
        usual = ["--duration", "400ms", "--cublas", driver.toolkit, *["--json"] * as_json]
        done = run("verify", *usual, *options, code=code)
        return parse(done.stdout) if as_json and done.stdout else done

    return run_verify


def test_true_counters_pass_on_each_route(driver, verify):
    driver.set(idle_h100(0, busy=90, simulated=None), idle_h100(1))
    result = verify("--tolerance", "6")
    [gpu] = result["gpus"]
    assert (result["ok"], gpu["id"], gpu["not_checked"]) == (True, uuid(1), [])
    assert [(t["route"], t["load"]) for t in gpu["trials"]] == [
        (r, load) for r in ("gpm", "pm-sampling") for load in LOADS
    ]
    # Both come from the same work, so a wrong peak or count of FLOPs would show as a factor.
    large = [trial for trial in gpu["trials"] if trial["load"] != "tf32-256"]
    for load in LOADS[1:]:
        both = [sum(t[key] for t in large if t["load"] == load) for key in ("reading_pct", "arithmetic_pct")]
        assert both[0] == pytest.approx(both[1], rel=0.3)
    assembled = subprocess.run(
        ["ptxas", "-arch=sm_90", "-o", os.devnull, driver.side_file(".ptx")], check=False
    )
    assert assembled.returncode == 0


def test_the_arithmetic_goes_by_the_clock_that_the_gpu_counted(driver, verify):
    gpu = idle_h100(sm_clock=1980)
    gpu["simulated"]["clock"] = 990
    driver.set(gpu)
    trials = verify("--counters", "gpm", "--tolerance", "6")["gpus"][0]["trials"]
    assert {(trial["sm_clock_mhz"], round(trial["measured_clock_mhz"])) for trial in trials} == {(1980, 990)}


def test_a_route_that_reads_wrong_fails_with_exit_code_3(driver, verify):
    driver.set(idle_h100(pm_error=30))
    done = verify("--tolerance", "10", code=3, as_json=False)
    rows = [line.split() for line in done.stdout.splitlines() if line.endswith(("ok", "FAILED"))]
    assert [(row[-6], row[-1]) for row in rows] == [("gpm", "ok"), ("pm-sampling", "FAILED")] * 6
    assert "6 of 12 readings" in done.stderr


def test_what_cannot_be_checked_is_listed_and_not_passed(driver, verify, tmp_path):
    driver.set(idle_h100(bus_bits=None, name="NVIDIA H9000", faults={"cuptiPmSamplingEnable": 35}))
    [gpu] = verify("--tolerance", "10")["gpus"]
    assert [trial["load"] for trial in gpu["trials"]] == ["fp32", "fp32-half-duty"]
    assert [entry["what"] for entry in gpu["not_checked"]] == [
        "TF32 products",
        "Device copy by gpm",
        "pm-sampling",
    ]
    driver.set(idle_h100(faults={"cuptiPmSamplingEnable": 35}))
    result = verify("--counters", "pm-sampling", "--cublas", tmp_path, code=1)
    assert result["ok"] is False
    assert "--cublas" in result["gpus"][0]["not_checked"][0]["why"]


def test_an_exporter_that_does_not_follow_the_load_fails(driver, verify, exporter):
    driver.set(idle_h100())
    exporter.body = scrape(DRAM_ACTIVE=0.9)
    options = [
        "--counters",
        "dcgm",
        "--dcgm-url",
        exporter.url,
        "--dcgm-refresh",
        "1ms",
        "--duration",
        "130ms",
    ]
    [trial] = verify(*options, code=3)["gpus"][0]["trials"]
    assert (trial["load"], trial["reading_pct"], trial["ok"]) == ("copy", 90, False)


@pytest.mark.parametrize("use", [{"processes": [{"pid": 4000001}]}, {"busy": 40}, {"used": 30 * GIB}])
def test_a_gpu_in_use_is_refused_untouched(driver, verify, use):
    driver.set(idle_h100(0, simulated=None, **use), idle_h100(1))
    done = verify("--devices", "0", code=1)
    assert "GPU 0 is in use" in done.stderr
    assert "--force" in done.stderr


def test_force_runs_beside_others(driver, verify):
    driver.set(idle_h100(processes=[{"pid": 4000001}, {"pid": 4000002}]))
    assert verify("--force", "--counters", "gpm", "--tolerance", "50", "--duration", "130ms")["ok"]


@pytest.mark.parametrize(
    ("faults", "words"),
    [({"cuMemAlloc_v2": 2}, "cuMemAlloc gave error 2"), ({"cuCtxSynchronize": "crash"}, "CUDA crashed")],
)
def test_a_load_that_cannot_run_is_an_error(driver, verify, faults, words):
    driver.set(idle_h100(faults=faults))
    assert words in verify(code=1).stderr
