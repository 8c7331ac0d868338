"""What `run` and `report --pid` see of real jobs. The jobs tell the double what their GPU does.

The full tests depend on the scheduler. tests/commands/watched_job_test.cpp checks their findings exactly.
"""

import os
import sys

import pytest
from made_up import finding, ids
from nvml_double import GPM_IDS, gpm, h100, uuid
from support import DOUBLES, MIB, ROOT, cannot_set_up, notes, parse, report, run

PRELUDE = f"""
import multiprocessing, os, pathlib, sys, time
sys.path.append("{ROOT}/tests/doubles")
from nvml_double import Driver, gpm, h100
driver = Driver(pathlib.Path("{DOUBLES}"), pathlib.Path(os.environ["NVML_DOUBLE"]).parent)

def gpu(busy, *others):
    counters = gpm(graphics=busy, sm=0.9 * busy, tensor=0.6 * busy, dram=0.3 * busy, fp32=0)
    own = [{{"pid": pid}} for pid in (os.getpid(), *others)]
    driver.set(h100(0, processes=[{{"pid": 1}}]), h100(1, busy=busy, gpm=counters, processes=own))

def compute(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass

def wait_until_recorded(path):
    while f'"pid":{{os.getpid()}},' not in pathlib.Path(path).read_text():
        time.sleep(0.05)

def loader(batches, cost_s):
    while True:
        compute(cost_s)
        batches.put(None)

def train(workers, cost_s, steps=7):
    batches = multiprocessing.Queue(1)
    for _ in range(workers):
        multiprocessing.Process(target=loader, args=(batches, cost_s), daemon=True).start()
    for _ in range(steps):
        batches.get()
        gpu(100)
        time.sleep(0.4)
        gpu(0) if batches.empty() else None
"""


@pytest.fixture
def watch(driver, tmp_path):
    def run_job(code, *options, exit_code=0):
        driver.set(h100(0), h100(1, busy=0, gpm=gpm(**dict.fromkeys(GPM_IDS, 0))))
        path = tmp_path / "report.json"
        done = run(
            "run", "--report", path, *options, "--", sys.executable, "-c", PRELUDE + code, code=exit_code
        )
        return parse(path.read_text()), " ".join(done.stderr.split())

    return run_job


@pytest.mark.full
@pytest.mark.alone
def test_a_starved_pipeline_is_input_bound_by_its_loader(watch):
    result, text = watch("train(workers=1, cost_s=1)")
    found = finding(result, "input-bound")
    assert (found["cause"], found["gpus"], found["sure"]) == ("cpu", [uuid(1)], True)
    assert "1 loader process used a whole CPU core. → Raise the number of loader workers" in text
    assert [gpu["index"] for gpu in result["gpus"]] == [1]
    assert result["job"]["cpu_cores"] == pytest.approx(1, abs=0.25)


@pytest.mark.full
@pytest.mark.alone
def test_the_same_pipeline_with_cheap_batches_is_healthy(watch):
    result, _ = watch("train(workers=1, cost_s=0.02, steps=16)", "--fail-under", "compute=50")
    assert (ids(result), notes(result)) == (["compute-bound"], {})


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason=cannot_set_up("needs two cores"))
@pytest.mark.full
@pytest.mark.alone
def test_a_job_confined_to_one_core_is_told_so(watch):
    confine = f"os.sched_setaffinity(0, [{min(os.sched_getaffinity(0))}])\n"
    result, text = watch(
        confine + "train(workers=3, cost_s=1, steps=12)", "--fail-under", "busy=95", exit_code=3
    )
    assert "the CPUs that the job may use were full" in finding(result, "input-bound")["summary"]
    assert result["job"]["cpu_limit_cores"] == 1
    assert "cores of 1 (at its CPU limit)" in text


@pytest.mark.parametrize(("limit", "leaks"), [(1000, True), (40, False)])
@pytest.mark.full
@pytest.mark.alone
def test_a_process_that_leaks_is_told_from_one_whose_cache_fills(watch, limit, leaks):
    code = f"kept = []\nfor _ in range(120):\n kept = kept[-{limit}:] + [b'x' * (2 << 20)]\n time.sleep(0.05)"
    result, _ = watch(code, "--threshold", "leak_s=5")
    rates = [f["evidence"]["growth_bytes_per_s"] for f in result["findings"] if f["cause"] == "host"]
    assert rates == [pytest.approx(38 * MIB, rel=0.3)] * leaks


def test_another_job_on_the_gpu_is_named(watch, tmp_path):
    path = tmp_path / "run.jsonl"
    result, text = watch(f"gpu(100, 1); wait_until_recorded('{path}')", "--record", path)
    assert result["job"]["shared_gpus"] == [uuid(1)]
    assert "Another job shared GPU 1" in text


def test_gpus_are_assumed_where_the_drivers_pids_name_nothing(driver, tmp_path):
    driver.set(
        h100(0, processes=[{"pid": 1}]), h100(1, processes=[{"pid": 4000001}]), h100(2, busy=0, gpm=None)
    )
    path = tmp_path / "run.jsonl"
    run("run", "--record", path, "--", "sh", "-c", 'until grep -q 4000001 "$0"; do sleep 0.05; done', path)
    result = report(path)
    assert result["job"]["gpus"] == [uuid(1)]
    assert "job-gpus-assumed" in notes(result)


@pytest.mark.full
@pytest.mark.alone
def test_ranks_in_sessions_of_their_own_belong_to_the_job(watch):
    rank = "if not (rank := os.fork()):\n os.setsid(); compute(1); os._exit(0)\ngpu(100, rank); os.wait()"
    result, _ = watch(rank)
    assert result["job"]["shared_gpus"] == []
    assert result["job"]["cpu_cores"] > 0.6


@pytest.mark.full
@pytest.mark.alone
def test_report_attaches_to_a_running_job_and_ends_with_it(driver, spawn):
    driver.set(h100(0), h100(1))
    job = spawn(PRELUDE + "gpu(100); print(); compute(1.5)")
    result = report("--pid", job.pid, "--duration", "50s")
    assert (result["job"]["gpus"], result["job"]["exit_code"]) == ([uuid(1)], None)
    assert result["duration_s"] < 40
    assert result["job"]["cpu_cores"] > 0.6
