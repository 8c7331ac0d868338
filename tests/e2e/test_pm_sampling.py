"""The sampling loop, against a double of CUPTI that complains of any call out of order."""

import os
import re
import shutil
from pathlib import Path

import psutil
import pytest
from machines import procfs
from nvml_double import PM_METRICS, a100, h100, pm
from support import DOUBLES, Stream, cannot_set_up, mean, report, run, sol, source, status, stream, why_no_sol

ON_THE_GPU = (
    *("cuptiDeviceGetChipName", "cuptiPmSamplingGetCounterAvailability", "cuptiPmSamplingEnable"),
    *("cuptiPmSamplingSetConfig", "cuptiPmSamplingGetCounterDataSize", "cuptiPmSamplingStart"),
    *("cuptiPmSamplingCounterDataImageInitialize", "cuptiPmSamplingDecodeData"),
    *("cuptiPmSamplingCounterDataGetSampleInfo", "cuptiProfilerHostEvaluateToGpuValues"),
)
ON_NO_GPU = (
    *("cuInit", "cuptiProfilerInitialize", "cuptiProfilerHostInitialize", "cuptiProfilerHostGetBaseMetrics"),
    *(
        "cuptiProfilerHostConfigAddMetrics",
        "cuptiProfilerHostGetConfigImage",
        "cuptiPmSamplingGetCounterDataInfo",
    ),
)
HARDWARE_ERROR = 9


def test_an_a100_gets_sol_with_the_cache_levels(driver):
    driver.set(a100())
    frame = status()
    [gpu] = frame["gpus"]
    assert gpu["sol"] == {
        **{
            "source": "pm-sampling",
            "compute_pct": 41,
            "compute_limiter": "tensor",
            "compute_lower_bound": False,
        },
        **{"compute_from": ["tensor", "fp32", "fp64", "int"]},
        **{"memory_pct": 45, "memory_limiter": "l2", "memory_from": ["dram", "l2", "l1"]},
    }
    assert gpu["counters"] == {
        **{"graphics_pct": 96, "sm_active_pct": 90, "occupancy_pct": 33, "tensor_pct": 41, "fp16_pct": None},
        **{"fp32_pct": 5, "fp64_pct": 0, "int_pct": 4, "dram_pct": 30, "l2_pct": 45, "l1_pct": 20},
        **{"issue_pct": 25, "xu_pct": 2, "pcie_pct": 1},
    }
    assert source(frame, "gpm")["replaced"] is True, source(frame, "gpm")
    assert source(frame, "pm-sampling")["ok"] is True, source(frame, "pm-sampling")
    assert "!" not in run("status").stdout


@pytest.mark.parametrize("quirk", [{}, {"repeats": True}, {"image_room": 3}])
def test_every_sample_counts_once_by_its_length_and_bursts_show(driver, quirk):
    driver.set(a100(pm=pm(lengths_ms=(5, 15), tensor=[90, 10], l2=[20, 60]) | quirk))
    with Stream(interval="300ms") as frames:
        gpus = [frames.until(lambda frame: sol(frame["gpus"][0]) is not None)["gpus"][0] for _ in range(3)]
    for gpu in gpus:
        assert (gpu["sol"]["compute_pct"], gpu["sol"]["memory_pct"]) == (30, 50)
        extremes = [
            gpu["burst"][f"{kind}_{end}_pct"] for kind in ("compute", "memory") for end in ("min", "max")
        ]
        assert extremes == [10, 90, 20, 60]


def test_gpus_are_joined_by_uuid_whatever_cuda_is_told_to_show(driver):
    driver.set(*(a100(i, pm=pm(chip, tensor=10 + i)) for i, chip in enumerate(("GA100", "TU104", "AD102"))))
    assert [sol(gpu) for gpu in status(env={"CUDA_VISIBLE_DEVICES": "-1"})["gpus"]] == [10, 11, 12]


def test_a_role_that_needs_a_second_pass_is_left_out(driver):
    driver.set(a100(), second_pass=[PM_METRICS["tensor"]])
    [gpu] = status()["gpus"]
    assert (sol(gpu), gpu["sol"]["compute_lower_bound"]) == (5, True)
    assert (
        gpu["missing"]["counters.tensor_pct"]
        == gpu["missing"]["absolute.estimated_tflops"]
        == "not-supported"
    )


def test_an_impossible_counter_is_missing_and_not_the_mean_of_its_lower_samples(driver):
    driver.set(a100(pm=pm(lengths_ms=(10, 10), fp32=[200, 60])))
    [gpu] = status()["gpus"]
    assert (sol(gpu), gpu["missing"]["counters.fp32_pct"]) == (41, "out-of-range")


def test_the_session_is_ended_in_order(driver, tmp_path):
    driver.set(a100(), call_log=str(tmp_path / "calls"))
    assert sol(status()["gpus"][0]) == 41
    calls = [name for name in (tmp_path / "calls").read_text().split() if name.startswith("cupti")]
    ending = ["PmSamplingDecodeData", "PmSamplingStop", "PmSamplingDisable", "ProfilerHostDeinitialize"]
    assert calls[-5:] == [f"cupti{name}" for name in (*ending, "ProfilerDeInitialize")]


@pytest.mark.parametrize("fault", [HARDWARE_ERROR, "crash"])
@pytest.mark.parametrize("call", ON_THE_GPU + ON_NO_GPU)
def test_each_step_can_fail_or_crash_and_the_session_comes_back(driver, call, fault):
    faults = {"faults": {call: fault}}
    driver.set(a100(**faults)) if call in ON_THE_GPU else driver.set(a100(), **faults)
    with Stream() as frames:
        frame = frames.until(lambda frame: not source(frame, "pm-sampling")["ok"])
        assert (frame["gpus"][0]["busy_pct"], sol(frame["gpus"][0])) == (98, None)
        assert why_no_sol(frame["gpus"][0]) == "read-failed"
        assert ("crashed" if fault == "crash" else "error 9") in source(frame, "pm-sampling")["detail"]
        driver.set(a100())
        assert sol(frames.until(lambda frame: sol(frame["gpus"][0]) is not None)["gpus"][0]) == 41


@pytest.mark.parametrize(
    ("broken", "reason"),
    [
        ({"faults": {"cuptiPmSamplingDecodeData": HARDWARE_ERROR}}, "read-failed"),
        ({"faults": {"cuptiPmSamplingDecodeData": "hang"}}, "stalled"),
        ({"faults": {"cuptiPmSamplingDecodeData": 8}}, "samples-lost"),
        ({"pm": pm() | {"overflows": True}}, "samples-lost"),
        ({"pm": pm(lengths_ms=())}, "read-failed"),
        ({"pm": pm(**dict.fromkeys(PM_METRICS, 0))}, "stuck-at-zero"),
    ],
)
def test_a_fault_in_mid_run_is_never_stale_or_zero(driver, broken, reason):
    driver.set(a100())
    with Stream() as frames:
        frames.until(lambda frame: sol(frame["gpus"][0]) == 41)
        driver.set(a100(**broken))
        frames.until(lambda frame: why_no_sol(frame["gpus"][0]) == reason)
        assert [sol(frames.next()["gpus"][0]) for _ in range(6)] == [None] * 6
        driver.set(a100(pm=pm(tensor=60)))
        frames.until(lambda frame: sol(frame["gpus"][0]) == 60)


def test_one_gpus_failure_leaves_the_other_alone_and_is_retried_ever_less_often(driver, tmp_path):
    driver.set(
        a100(0), a100(1, faults={"cuptiPmSamplingEnable": HARDWARE_ERROR}), call_log=str(tmp_path / "calls")
    )
    frames = stream("--interval", "100ms", "--duration", "3s")
    assert 41 in {sol(frame["gpus"][0]) for frame in frames}
    assert source(frames[-1], "pm-sampling")["detail"].startswith("GPU 1: ")
    assert 3 <= (tmp_path / "calls").read_text().split().count("cuptiPmSamplingEnable") <= 6


def test_a_gpu_that_has_just_gone_idle_reads_zero_while_busy_time_trails(driver):
    driver.set(a100())
    with Stream() as frames:
        frames.until(lambda frame: sol(frame["gpus"][0]) == 41)
        driver.set(a100(busy=70, pm=pm(**dict.fromkeys(PM_METRICS, 0))))
        frames.until(lambda frame: sol(frame["gpus"][0]) == 0)
        frames.until(lambda frame: why_no_sol(frame["gpus"][0]) == "stuck-at-zero")


def test_cupti_is_loaded_only_when_its_route_is_chosen(driver):
    def cupti_libraries(*options):
        with Stream(*options) as frames:
            frames.next()
            parent = psutil.Process(frames.process.pid)
            return [
                set(re.findall("libcupti", Path(f"/proc/{process.pid}/maps").read_text()))
                for process in (parent, *sorted(parent.children(), key=lambda child: child.pid))
            ]

    driver.set(h100(pm=pm("GH100")))
    assert cupti_libraries() == [set(), set()]
    assert cupti_libraries("--counters", "pm-sampling") == [set(), set(), {"libcupti"}]


def test_a_gpu_that_was_not_chosen_keeps_its_counters(driver):
    driver.set(a100(0), a100(1, faults={"cuptiPmSamplingEnable": "crash"}))
    assert [sol(gpu) for gpu in status("--devices", "0")["gpus"]] == [41]


def test_a_second_gpusol_goes_on_without_the_counters_and_gets_them_later(driver):
    driver.set(a100())
    with Stream() as first:
        first.until(lambda frame: sol(frame["gpus"][0]) == 41)
        with Stream() as second:
            frame = second.next()
            assert (frame["gpus"][0]["busy_pct"], why_no_sol(frame["gpus"][0])) == (98, "in-use")
            assert "another gpusol (PID " in source(frame, "pm-sampling")["detail"]
            first.process.terminate()
            second.until(lambda frame: sol(frame["gpus"][0]) == 41)


@pytest.mark.parametrize("profiler", ["nsys", "ncu"])
def test_the_counters_are_not_taken_between_a_profilers_passes(driver, write, profiler):
    machine = procfs(write, programs=("bash", "nv-hostengine", profiler))
    driver.set(a100())
    with Stream("--counters", "pm-sampling", *machine) as frames:
        assert re.search(r"Nsight \w+ \(PID 102\)", source(frames.next(), "pm-sampling")["detail"])
        assert {why_no_sol(frames.next()["gpus"][0]) for _ in range(8)} - {"stalled"} == {"in-use"}
        shutil.rmtree(machine[1] / "102")
        frames.until(lambda frame: sol(frame["gpus"][0]) == 41)


def install(folder):
    folder.mkdir(parents=True)
    for name in ("libcupti.so.13", "libnvperf_host.so"):
        shutil.copy(
            DOUBLES / ("toolkit/lib/libcupti.so.13" if "cupti" in name else "driver/libcuda.so.1"),
            folder / name,
        )


def cupti_found(**env):
    checks = run("doctor", "--counters", "none", env={"GPUSOL_CUPTI": ""} | env).stdout
    return "".join(checks.partition(" cupti ")[2].partition(" rights ")[0].split())


@pytest.mark.parametrize(
    ("variable", "below", "folder"),
    [
        ("CUDA_HOME", "", "extras/CUPTI/lib64"),
        ("CONDA_PREFIX", "", "targets/x86_64-linux/lib"),
        ("VIRTUAL_ENV", "", "lib/python3.12/site-packages/nvidia/cu13/lib"),
        ("PATH", "/bin", "lib/python3.10/site-packages/nvidia/cuda_cupti/lib"),
    ],
)
def test_cupti_is_found_in_a_toolkit_a_wheel_or_conda(driver, tmp_path, variable, below, folder):
    # With this driver, every real copy on the machine is too new or ties with the double.
    driver.set(a100(), cuda=12060)
    install(tmp_path / "env[1]" / folder)
    (tmp_path / "env[1]" / "bin").mkdir()
    assert f"env[1]/{folder}/libcupti.so.13,fromCUDA12.6" in cupti_found(
        **{variable: f"{tmp_path}/env[1]{below}"}
    )


@pytest.mark.skipif(os.geteuid() != 0, reason=cannot_set_up("needs root"))
def test_root_takes_a_cupti_that_others_can_change_only_by_name(driver, tmp_path):
    driver.set(a100(), cuda=12060)
    install(tmp_path / "env" / "lib")
    os.chown(tmp_path / "env" / "lib" / "libnvperf_host.so", 12345, 12345)
    assert "env/lib/libcupti.so.13,fromCUDA" not in cupti_found(CUDA_HOME=str(tmp_path / "env"))
    assert sol(status("--cupti", tmp_path / "env")["gpus"][0]) == 41


@pytest.mark.parametrize(
    ("scenario", "words"),
    [
        (
            {"cuda": 12080, "cupti": 130001},
            "newer than the driver's 12.8. Install it with `pip install 'nvidia-cuda-cupti-cu12==12.8.*'`",
        ),
        ({"cupti": 22}, "older than CUDA 12.6"),
        ({"cuda": 12040}, "Upgrade to driver 560"),
        ({"faults": {"cuptiGetVersion": "crash"}}, "crashed or hung when it was loaded"),
    ],
)
def test_a_cupti_that_cannot_work_is_explained(driver, scenario, words):
    driver.set(a100(), **scenario)
    frame = status()
    assert why_no_sol(frame["gpus"][0]) == "not-installed"
    assert words in source(frame, "pm-sampling")["detail"]


def test_a_recording_keeps_the_route_and_the_bursts(driver, tmp_path):
    driver.set(a100(pm=pm(lengths_ms=(10, 10), tensor=[80, 0])))
    run("stream", "--interval", "200ms", "--count", "2", "--output", tmp_path / "run.jsonl")
    result = report(tmp_path / "run.jsonl")
    [gpu] = result["gpus"]
    assert (gpu["sol"]["source"], mean(gpu, "sol.compute_pct"), mean(gpu, "burst.compute_max_pct")) == (
        "pm-sampling",
        40,
        80,
    )
    assert result["notes"] == []
