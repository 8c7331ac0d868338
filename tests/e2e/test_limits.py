"""Input past a stated limit is refused in 256 MB. `scripts/bench limits` times it."""

import pytest
from nvml_double import h100
from oversize import CASES, MEMORY_CAP, frame_with
from support import SANITIZED, cannot_set_up, refusal, run, source, status

# A sanitizer alone takes more.
CAP = [] if SANITIZED else MEMORY_CAP


@pytest.mark.parametrize("case", CASES)
def test_a_file_past_a_limit_is_refused(write, case):
    make, words = CASES[case]
    assert words in refusal("report", write(make()), prefix=CAP)


def test_a_frame_at_the_limit_is_read(write):
    assert len(status(write(frame_with("processes", 32_768)), prefix=CAP)["processes"]) == 32_768


@pytest.mark.skipif(SANITIZED, reason=cannot_set_up("a sanitizer needs more memory"))
def test_too_little_memory_is_an_error_and_no_crash(write):
    path = write(CASES["GPUs in a recording"][0]())
    assert "out of memory" in run("report", path, prefix=["prlimit", f"--as={100 << 20}"], code=1).stderr


def test_deep_settings_and_models_are_refused(write):
    deep = "[" * 100_000 + "]" * 100_000
    assert "nested" in refusal("status", "--config", write(f"devices = {deep}", "config.toml"), prefix=CAP)
    question = ("--gpu", "H200", "--input-len", 1, "--output-len", 1)
    assert "JSON" in refusal("ceiling", "--model", write(deep, "config.json"), *question, prefix=CAP)


def test_a_driver_with_too_much_costs_only_that(driver):
    driver.set(h100(processes=[{"pid": 4_000_000 + number} for number in range(1025)]))
    frame = status()
    assert (frame["gpus"][0]["busy_pct"], source(frame, "nvml-processes")["ok"]) == (98, False)
    driver.set(*[h100()] * 257)
    assert "256" in source(status(), "nvml")["detail"]
