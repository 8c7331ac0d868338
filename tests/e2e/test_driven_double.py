"""A job can drive the NVML double, and gpusol reads what it did."""

import sys

import pytest
from nvml_double import driven_h100, uuid
from support import GIB, ROOT, mean, parse, run

# The timeline goes on until the job is recorded for 3 s, however slow the machine is.
JOB = f"""
import pathlib, sys, threading, time
sys.path.append("{ROOT}/tests/doubles")
from driven_gpu import DrivenGpu
timeline = [(step * 0.01, step * 0.01 + 0.006) for step in range(6000)]
threading.Thread(target=DrivenGpu(1, memory_gib=20).play, args=(timeline,), daemon=True).start()
while pathlib.Path(sys.argv[1]).read_text().count('"graphics_pct":6') < 15:
    time.sleep(0.1)
"""


def test_the_gpu_is_busy_while_the_job_says_so(driver, tmp_path):
    driver.set(driven_h100(0), driven_h100(1))
    recording, path = tmp_path / "run.jsonl", tmp_path / "report.json"
    run("run", "--record", recording, "--report", path, "--", sys.executable, "-c", JOB, recording)
    (gpu,) = parse(path.read_text())["gpus"]
    assert (gpu["id"], gpu["metrics"]["memory.used_bytes"]["max"]) == (uuid(1), 20 * GIB)
    assert gpu["metrics"]["busy_pct"]["p50"] == pytest.approx(60, abs=2)
    assert gpu["metrics"]["sol.compute_pct"]["p50"] == pytest.approx(36, abs=2)
    assert mean(gpu, "power_w") > 100
