"""scripts/hardware-check, on the doubles of the driver, nvidia-smi, PyTorch and Nsight Compute."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import pytest
from made_traces import ELEMENTWISE, FP32_GEMM, Job, shapes, training_step
from nvml_double import Driver, idle_h100
from support import DOUBLES, GPUSOL, ROOT

pytestmark = [pytest.mark.full, pytest.mark.alone, pytest.mark.timeout(900)]

# A step of each workload, as its trace has it.
TRACED = {
    **dict.fromkeys(("training", "spinning"), training_step),
    **dict.fromkeys(
        ("streaming", "nearly_full"),
        lambda job: job.op(1100, "aten::mul_", ELEMENTWISE, shapes([1 << 28], [1 << 28], kind="float")),
    ),
    "starved": lambda job: training_step(job, 40_000),
    "one_block": lambda job: job.op(2000, "aten::cumsum", "scan", blocks=2),
    "few_threads": lambda job: job.op(2000, "aten::cumsum", "scan"),
    "plain_fp32": lambda job: job.op(
        21_000, kernel=FP32_GEMM, inputs=shapes([8192, 8192], [8192, 8192], kind="float")
    ),
}


@pytest.fixture
def driver():
    """Under root the script also checks as the user nobody, who must reach the double's files."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        yield Driver(DOUBLES, Path(folder))


@pytest.fixture
def check(driver, tmp_path):
    """Returns the exit code, and the results by their names."""
    (tmp_path / "installed" / "bin").mkdir(parents=True)
    shutil.copy(GPUSOL, tmp_path / "installed" / "bin")
    machine = ROOT / "tests" / "doubles" / "machine"
    for name, step in TRACED.items():
        (tmp_path / f"{name}.json").write_text(Job().repeat(step).text())
    env = os.environ | {
        "MADE_TRACE": str(tmp_path / "{}.json"),
        "PATH": f"{machine}:{os.environ['PATH']}",
        "PYTHONPATH": f"{machine}:{machine.parent}",
        "GPUSOL_CUBLAS": str(driver.toolkit),
        "CUDA_HOME": str(driver.toolkit),
    }

    def run_check(*options):
        script = [sys.executable, ROOT / "scripts" / "hardware-check", tmp_path / "out"]
        done = subprocess.run(
            [*script, "--installed", tmp_path / "installed", *options], env=env, umask=0, check=False
        )
        results = json.loads((tmp_path / "out" / "details.json").read_text())
        assert len((tmp_path / "out" / "summary.txt").read_text().splitlines()) == len(results)
        return done.returncode, {result["name"]: result for result in results}

    return run_check


def test_a_sound_machine_passes_every_check(driver, check, tmp_path):
    driver.set(idle_h100(busy_samples=[0], sm_clock=1980))
    code, results = check("--seconds", "3")
    assert ([result for result in results.values() if result["verdict"] == "FAILED"], code) == ([], 0)
    who = "root" if os.geteuid() == 0 else "an ordinary user"
    passed = {name for name, result in results.items() if result["verdict"] == "ok"}
    assert passed >= {
        *(f"verify {route} as {who}" for route in ("gpm", "pm-sampling")),
        *("an idle GPU under --counters pm-sampling", "one_block gets underfilled", "spinning gets hung"),
        *("Nsight Compute beside pm-sampling", "torch.profiler beside gpm", "pause --driver"),
    }
    assert results["the trace of starved agrees"]["summary"].startswith("input-bound confirmed")
    assert "sm_mhz +0.00%" in results["cost of --counters gpm to launch_bound"]["summary"]
    with tarfile.open(tmp_path / "out" / "recordings.tar.gz") as recordings:
        assert "./training-gpm.jsonl" in recordings.getnames()


def test_a_wrong_field_and_findings_that_do_not_come_fail(driver, check):
    driver.set(idle_h100(pm=None, smi={"temperature.gpu": 90}), ignores_workloads=True)
    code, results = check("--seconds", "0.4", "--only", "training", "findings")
    assert (code, results["fields against nvidia-smi"]["summary"]) == (1, "temperature.gpu 62.0 against 90.0")
    assert [result["verdict"] for name, result in results.items() if " gets " in name] == ["FAILED"] * 10


def test_the_deadline_ends_it_with_the_results_so_far(driver, check):
    driver.set(idle_h100())
    code, results = check("--deadline", "10", "--seconds", "600")
    assert (code, list(results)) == (1, ["health", "deadline"])
    assert "--only idle routes findings" in results["deadline"]["summary"]
