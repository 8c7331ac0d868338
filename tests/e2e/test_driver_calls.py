"""Figures that stand still are asked for less often, and no change that matters waits for that."""

import os
from collections import Counter

import pytest
from nvml_double import MIB, h100
from support import Stream

SOFTWARE_THERMAL = 0x20
OWN_PROCESS = {"pid": os.getpid(), "memory": 8000 * MIB, "busy": 98}


def gpu_of(frame):
    return frame["gpus"][0]


def settle(frames):
    for _ in range(4):
        frames.next()


def test_a_steady_gpu_takes_at_most_thirteen_calls_in_a_frame(driver, tmp_path):
    log = tmp_path / "calls"
    driver.set(h100(processes=[OWN_PROCESS], fields={"91": 18, "165": 1}), call_log=str(log))
    with Stream() as frames:
        settle(frames)
        before = len(log.read_text().splitlines())
        last = [frames.next() for _ in range(30)][-1]
        calls = Counter(log.read_text().splitlines()[before:])
    assert calls.total() / calls["nvmlDeviceGetUtilizationRates"] <= 13
    assert (gpu_of(last)["power_w"], gpu_of(last)["temperature_c"]) == (520, 62)
    assert [process["gpus"][0]["busy_pct"] for process in last["processes"]] == [98]


# Each pair changes at one moment. The second, which is read seldom, must not come a frame after the first.
@pytest.mark.parametrize(
    ("changes", "has_sign", "has_slow_figure"),
    [
        (
            {"throttle": SOFTWARE_THERMAL, "temperature": 91, "sm_clock": 900},
            lambda frame: gpu_of(frame)["throttle"] != [],
            lambda frame: (gpu_of(frame)["temperature_c"], gpu_of(frame)["sm_clock_mhz"]) == (91, 900),
        ),
        (
            {"used": 79680 * MIB, "processes": [OWN_PROCESS]},
            lambda frame: gpu_of(frame)["memory"]["used_bytes"] == 79680 * MIB,
            lambda frame: len(frame["processes"]) == 1,
        ),
        (
            {"busy": 0, "memory_clock": 405},
            lambda frame: gpu_of(frame)["busy_pct"] == 0,
            lambda frame: gpu_of(frame)["memory_clock_mhz"] == 405,
        ),
        (
            {"pcie_width": 8, "pcie_generation": 3},
            lambda frame: gpu_of(frame)["pcie"]["width"] == 8,
            lambda frame: gpu_of(frame)["pcie"]["generation"] == 3,
        ),
        (
            {"fields": {"82": 55, "3": 2, "4": 0, "169": 1}, "pcie_generation": 3},
            lambda frame: gpu_of(frame)["memory_temperature_c"] == 55,
            lambda frame: gpu_of(frame)["pcie"]["generation"] == 3,
        ),
    ],
    ids=["heat", "new process", "idle", "narrow link", "link trained again"],
)
def test_a_change_brings_the_slow_figures_in_the_same_frame(driver, changes, has_sign, has_slow_figure):
    driver.set(h100())
    with Stream() as frames:
        settle(frames)
        driver.set(h100(**changes))
        assert has_slow_figure(frames.until(has_sign))


def test_a_slow_figure_that_moves_alone_shows_within_ten_frames(driver):
    driver.set(h100(fan=40))
    with Stream() as frames:
        settle(frames)
        # So small a change of power hurries nothing, and marks the frame in which the fan changed.
        driver.set(h100(fan=90, power_mw=521_000))
        frames.until(lambda frame: gpu_of(frame)["power_w"] == 521)
        assert [gpu_of(frames.next())["fan_pct"] for _ in range(10)][-1] == 90
