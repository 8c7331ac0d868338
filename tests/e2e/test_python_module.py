"""`gpusol.watch` and `gpusol.read`. test_pytorch.py has the callbacks."""

import json
import subprocess
import sys
import textwrap

import psutil
import pytest
from nvml_double import driven_h100, h100
from support import BUILD, GIB, GPUSOL, ROOT, TIMEOUT_S, report, wait_until

START = "import json, os, subprocess, sys, time, gpusol\nfrom driven_gpu import DrivenGpu\n"


@pytest.fixture(autouse=True)
def module_and_program(monkeypatch, tmp_path, driver):
    """GPU 0 is the job's, and GPU 1 a stranger's."""
    driver.set(driven_h100(0), h100(1, processes=[{"pid": 1, "memory": GIB}]))
    monkeypatch.setenv("PYTHONPATH", f"{ROOT / 'python'}:{ROOT / 'tests' / 'doubles'}")
    monkeypatch.setenv("PATH", str(BUILD), prepend=":")
    monkeypatch.chdir(tmp_path)


def python(code, *before, flags=()):
    """What the code prints as JSON, and its standard error."""
    command = [*before, sys.executable, *flags, "-c", START + textwrap.dedent(code)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_S, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout), done.stderr


def test_watch_gives_the_report_of_its_block_with_the_steps_of_its_children(tmp_path):
    (result, page, address), errors = python("""
        gpu = DrivenGpu()
        gpusol.step(tokens=999)
        with gpusol.watch(record="run.jsonl", price=2) as run:
            child = os.fork()
            gpusol.phase("train")
            for _ in range(30):
                time.sleep(0.05) if child == 0 else gpu.work(0.05)
                gpusol.step(tokens=100)
            os.waitpid(child, 0) if child else sys.exit()
        print(json.dumps([run.report, run._repr_html_(), os.environ.get("GPUSOL_JOB")]))
    """)
    job = result["job"]
    assert (job["last_step"], job["exit_code"], result["cost"]["price"], address) == (30, 0, 2, None)
    assert job["throughput"]["mean"] * job["step_time_s"] == pytest.approx(200, rel=1e-3)
    assert [gpu["index"] for gpu in result["gpus"]] == [0]
    assert result["verdict"][:20] in errors
    assert "&lt;!doctype" in page
    assert report(tmp_path / "run.jsonl")["job"]["step_time_s"] == pytest.approx(job["step_time_s"], rel=1e-3)


def test_an_error_in_the_block_passes_through_and_a_second_block_starts_anew():
    (first, second), errors = python(
        """
        try:
            with gpusol.watch(show=False) as first:
                [gpusol.step() for _ in range(5)]
                raise KeyError
        except KeyError:
            with gpusol.watch(show=False) as second:
                [gpusol.step() for _ in range(3)]
            print(json.dumps([first.report["job"], second.report["job"]]))
        """,
        flags=["-X", "dev"],
    )
    assert [(job["exit_code"], job["last_step"]) for job in (first, second)] == [(1, 5), (0, 3)]
    assert errors == ""


@pytest.mark.parametrize("before", [[], [GPUSOL, "run", "--"]], ids=["alone", "under run"])
def test_read_gives_flat_numbers_of_the_jobs_own_gpus(before):
    (figures, children), _ = python(
        """
        gpu = DrivenGpu(memory_gib=30)
        with gpu.busy():
            gpusol.read()
            for number in range(40):
                time.sleep(0.1)
                gpusol.step(samples=8)
                figures = gpusol.read()
        import psutil
        print(json.dumps([figures, len(psutil.Process().children())]))
        """,
        *before,
    )
    assert children == (0 if before else 1)
    assert all(isinstance(value, float) for value in figures.values())
    assert [figures[f"gpusol/{name}"] for name in ("busy_pct", "compute_sol_pct", "memory_used_bytes")] == (
        pytest.approx([100, 60, 30 * GIB], rel=0.03)
    )
    assert figures["gpusol/samples_per_s"] * figures["gpusol/step_time_s"] == pytest.approx(8, rel=1e-3)


def test_a_rank_that_watches_only_itself_reports_the_rate_of_its_gpu(monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "16")
    throughput, _ = python("""
        gpu = DrivenGpu()
        with gpusol.watch() as run:
            for _ in range(5):
                gpu.work(0.1)
                gpusol.step(tokens=100)
        print(json.dumps(run.report["job"]["throughput"]))
    """)
    assert throughput["per_gpu"]


USES_EVERYTHING = """
    for _ in range(2):
        with gpusol.watch(show=False, {options}) as run:
            gpusol.step(tokens="many")
            figures = gpusol.read()
    print(json.dumps([figures, run.report is not None]))
"""


@pytest.mark.parametrize("flags", [[], ["-W", "error"]])
def test_without_the_program_it_warns_once_and_the_job_goes_on(monkeypatch, flags):
    monkeypatch.setenv("PATH", "/nowhere")
    result, errors = python(USES_EVERYTHING.format(options=""), flags=flags)
    assert (result, errors.count("gpusol: ")) == ([{}, False], 1)
    assert "not on PATH" in errors


def test_without_a_gpu_it_warns_once_and_still_reports(driver):
    driver.set()
    result, errors = python(USES_EVERYTHING.format(options=""))
    assert (result, errors.count("gpusol: ")) == ([{}, True], 1)
    assert "no GPU was found" in errors


def test_a_wrong_option_is_named_once_and_the_job_goes_on():
    (_, has_report), errors = python(USES_EVERYTHING.format(options="prize=2"))
    assert (has_report, errors.count("did not start"), "--prize" in errors) == (False, 1, True)


def test_the_job_goes_on_when_the_program_is_killed():
    result, errors = python("""
        import psutil
        with gpusol.watch() as run:
            psutil.Process().children()[0].kill()
            time.sleep(0.3)
            gpusol.step(), gpusol.step()
            figures = gpusol.read()
        print(json.dumps([figures, run.report]))
    """)
    assert (result, "there is no report" in errors) == ([{}, None], True)


def test_the_program_ends_with_a_killed_job_though_a_forked_worker_lives_on(spawn):
    job = spawn("import gpusol\ngpusol.read()\nif os.fork(): print()\ntime.sleep(600)")
    [program] = [child for child in psutil.Process(job.pid).children() if child.name() == "gpusol"]
    job.kill()
    wait_until(lambda: not program.is_running() or program.status() == psutil.STATUS_ZOMBIE)


def test_a_rare_long_step_is_a_pause_and_odd_amounts_spoil_nothing():
    job, _ = python("""
        from fractions import Fraction
        with gpusol.watch() as run:
            gpusol.step()
            gpusol.step(tokens=float("nan"), samples=-1, latency="x")
            for number in range(60):
                time.sleep(3 if number == 50 else 0.05)
                gpusol.step(tokens=Fraction(100))
        print(json.dumps(run.report["job"]))
    """)
    assert job["pause_s"] == pytest.approx(3, abs=0.5)
    assert job["throughput"]["mean"] * job["step_time_s"] == pytest.approx(100, rel=0.02)
