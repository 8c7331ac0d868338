"""Real processes that drive the NVML double, under the real `run`.

The full tests depend on the scheduler. test_known_jobs.py tries hundreds of such jobs in simulated time.
"""

import os
import shlex
import subprocess
import sys

import pytest
from made_up import finding, ids, shares
from nvml_double import NO_PERMISSION, driven_h100, h100, uuid
from support import GIB, GPUSOL, ROOT, notes, parse, report, run, stand_in

PRELUDE = f"""
import multiprocessing, os, pathlib, sys, time
sys.path.append("{ROOT}/tests/doubles")
from driven_gpu import DrivenGpu

def compute(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass

def recorded(frames):
    path = pathlib.Path("run.jsonl")
    wanted = path.read_text().count("\\n") + frames
    while path.read_text().count("\\n") < wanted:
        time.sleep(0.05)

def loader(batches, load):
    while True:
        load()
        batches.put(None)

def train(load, work_s, seconds, workers=0):
    gpu, batches = DrivenGpu(), multiprocessing.Queue(2)
    for _ in range(workers):
        multiprocessing.Process(target=loader, args=(batches, load), daemon=True).start()
    began, steps = time.monotonic(), 0
    while time.monotonic() < began + seconds:
        batches.get() if workers else load()
        gpu.work(work_s)
        steps += 1
    print(100 - 100 * steps * work_s / (time.monotonic() - began))
"""
OUT_OF_MEMORY = "raise RuntimeError('CUDA out of memory. Tried to allocate 20.00 GiB')"
FOREIGN_PIDS = 3_000_000


@pytest.fixture
def watch(driver, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    driver.set(driven_h100(0), driven_h100(1))

    def run_job(code, *options, exit_code=0, env=None):
        (tmp_path / "train.py").write_text(PRELUDE + code)
        files = ("--report", "report.json", "--record", "run.jsonl")
        done = run("run", *files, *options, "--", sys.executable, "train.py", code=exit_code, env=env)
        result = parse((tmp_path / "report.json").read_text())
        return result | {"text": " ".join(done.stderr.split()), "printed": done.stdout}

    return run_job


def waited_pct(result):
    return finding(result, "input-bound")["evidence"]["waited_pct"]


@pytest.mark.full
@pytest.mark.alone
@pytest.mark.parametrize(("load_s", "work_s"), [(0.04, 0.06), (0.076, 0.024)])
def test_a_starved_loader_is_told_to_use_workers(watch, load_s, work_s):
    result = watch(f"time.sleep(3.5); train(lambda: compute({load_s}), {work_s}, 17)")
    found = result["findings"][0]
    assert (found["id"], found["cause"], found["severity"]) == ("input-bound", "cpu", "warning")
    assert "num_workers" in found["advice"]
    assert waited_pct(result) == pytest.approx(float(result["printed"]), abs=3)
    assert shares(result)["start-up"] == pytest.approx(17, abs=3)
    assert "Nothing to fix" not in result["text"]


@pytest.mark.full
@pytest.mark.alone
def test_that_advice_is_right(watch):
    result = watch("train(lambda: compute(0.04), 0.06, 8, workers=2)")
    assert ids(result) == ["compute-bound"]
    assert "Nothing to fix" in result["text"]


@pytest.mark.full
@pytest.mark.alone
def test_a_loader_that_sleeps_is_not_short_of_cpu_on_a_busy_host(watch, spawn):
    for _ in range(os.cpu_count()):
        spawn("os.nice(19); print()\nwhile True: pass")
    result = watch("train(lambda: time.sleep(0.3), 0.2, 10)")
    assert finding(result, "input-bound")["cause"] == "sync"
    assert waited_pct(result) == pytest.approx(float(result["printed"]), abs=5)
    assert "waits for I/O" in result["text"]


def test_a_job_that_says_that_it_ran_out_of_memory_is_told_so_first(watch):
    result = watch(f"DrivenGpu(memory_gib=30); recorded(3); {OUT_OF_MEMORY}", "--progress", exit_code=1)
    for findings in (result["findings"], report("run.jsonl")["findings"]):
        assert [findings[0][key] for key in ("id", "cause", "sure")] == ["job-failed", "gpu-memory", True]
    assert result["text"].index("out of GPU memory") < result["text"].index("The GPU is idle")
    assert "held 30.0 GiB of 79.6 GiB" in result["text"]


def test_the_error_is_read_from_a_file_that_takes_the_jobs_output(watch, tmp_path):
    def cause_after(code):
        with (tmp_path / "slurm.out").open("a") as output:
            command = [GPUSOL, "run", "--report", "report.json", "--", sys.executable, "-c", code]
            subprocess.run(command, stderr=output, check=False)
        return parse((tmp_path / "report.json").read_text())["findings"][0]["cause"]

    assert cause_after(OUT_OF_MEMORY) == "gpu-memory"
    assert cause_after("exit(1)") == "exit-code"


def test_a_job_that_fails_unheard_on_a_full_gpu_probably_ran_out_of_memory(watch):
    found = watch("DrivenGpu(memory_gib=78); recorded(3); sys.exit(1)", exit_code=1)["findings"][0]
    assert (found["cause"], found["sure"]) == ("gpu-memory", False)
    assert shlex.split(found["confirm"]) == ["gpusol", "run", "--progress", "--", sys.executable, "train.py"]


@pytest.mark.parametrize(("kills", "cause", "sure"), [(8, "host-memory", True), (7, "killed", False)])
def test_a_killed_job_is_checked_against_the_kernels_count(watch, tmp_path, kills, cause, sure):
    procfs = tmp_path / "proc"
    procfs.mkdir()
    (procfs / "vmstat").write_text("pgfault 5\noom_kill 7\n")
    code = f"pathlib.Path('proc/vmstat').write_text('oom_kill {kills}'); os.kill(os.getpid(), 9)"
    found = watch(code, "--procfs", procfs, exit_code=-9)["findings"][0]
    assert (found["cause"], found["sure"]) == (cause, sure)
    assert "ran out of host memory" in found["summary"]


def test_a_job_that_was_asked_to_stop_has_not_failed(watch):
    assert ids(watch("os.kill(os.getpid(), 15)", exit_code=-15)) == []


def test_the_summary_has_the_peak_memory_and_no_note_on_other_gpus(watch, driver):
    driver.set(driven_h100(0), h100(1, faults={"nvmlGpmSampleGet": NO_PERMISSION}, processes=[{"pid": 1}]))
    result = watch(
        "gpu = DrivenGpu(memory_gib=60); recorded(3); gpu.hold(20); recorded(3)", "--counters", "gpm"
    )
    assert result["job"]["peak_gpu_memory_bytes"] == 60 * GIB
    assert "Memory 60.0 GiB of 79.6 GiB at most on the GPU, which left 19.2 GiB" in result["text"]
    assert "GPU 1" in str(report("--duration", "500ms", "--counters", "gpm")["notes"])
    assert notes(result) == {}


def test_devices_are_reported_on_even_if_the_job_is_elsewhere(watch):
    result = watch("DrivenGpu(0); recorded(3)", "--devices", "0,1")
    assert result["job"]["gpus"] == [uuid(0), uuid(1)]
    assert "No process of the job was seen on GPU 1" in notes(result)["gpu-not-used"]
    assert result["job"]["cpu_cores"] is not None


def test_devices_that_do_not_exist_are_named_as_the_reason(watch):
    result = watch("recorded(3)", "--devices", "5")
    assert (result["gpus"], list(notes(result))) == ([], ["no-job-gpu"])


@pytest.mark.parametrize(("visible", "gpus"), [("1", [1]), (uuid(1)[:12], [1]), ("1,-1,0", [1]), ("", [])])
def test_a_job_in_a_container_has_the_gpus_that_cuda_shows_it(watch, driver, visible, gpus):
    driver.set(h100(0, processes=[{"pid": FOREIGN_PIDS}]), driven_h100(1, FOREIGN_PIDS))
    result = watch("DrivenGpu(1); recorded(3)", env={"CUDA_VISIBLE_DEVICES": visible})
    for job in (result["job"], report("run.jsonl")["job"]):
        assert job["gpus"] == [uuid(index) for index in gpus]
    assert "CUDA_VISIBLE_DEVICES" in result["text"]


def test_without_that_variable_it_has_the_gpu_that_it_began_to_use(watch, driver):
    driver.set(h100(0, processes=[{"pid": FOREIGN_PIDS}]), driven_h100(1, FOREIGN_PIDS))
    result = watch("recorded(2)\nwith DrivenGpu(1).busy(): recorded(4)")
    assert result["job"]["gpus"] == [uuid(1)]


def test_a_command_to_confirm_starts_the_same_job_and_skips_its_start_up(driver, write, tmp_path):
    driver.set(driven_h100())
    words = ["a b", "it's", "$HOME", "two\nlines", "é", "", "*"]
    code = "gpu = DrivenGpu()\nfor _ in range(25): gpu.work(0.02); time.sleep(0.03)"
    job = [sys.executable, str(write(f"{PRELUDE}time.sleep(2)\n{code}", "train.py")), *words, "last"]
    done = run("run", "--threshold", "steady_s=0.5", "--", *job)
    (line,) = [line for line in done.stderr.splitlines() if "Confirm: " in line]
    stand_in(tmp_path / "nsys", 'printf "%s\\0" "$@"')
    path = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    command = line.partition("Confirm: ")[2]
    given = subprocess.check_output(["bash", "-c", command], env=os.environ | path, text=True).split("\0")[
        :-1
    ]
    options = dict(word.split("=") for word in given[1 : -len(job)])
    assert given[-len(job) :] == job
    assert options["--kill"] == "none"
    assert int(options["--delay"]) >= 1
    assert "look for gaps between kernels" in " ".join(done.stderr.split())


def test_a_command_to_confirm_attaches_to_a_job_that_still_runs(driver, spawn):
    driver.set(driven_h100())
    job = spawn(f"{PRELUDE}print(); train(lambda: time.sleep(0.03), 0.02, 600)")
    result = report("--pid", job.pid, "--duration", "2s", "--threshold", "steady_s=0.5")
    words = finding(result, "input-bound")["confirm"].split()
    assert (words[0], words[-2:]) == ("py-spy", ["--pid", str(job.pid)])
