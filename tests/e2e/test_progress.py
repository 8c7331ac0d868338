"""The job's own progress and marks: from its output, its log, `gpusol mark` and the Python module.

tests/sources/progress checks each format of line.
"""

import os
import subprocess
import sys

import pytest
from made_up import IDLE, held_by, recording
from nvml_double import h100
from support import GIB, GPUSOL, ROOT, notes, parse, report, run, stream

MODULE = {"PYTHONPATH": str(ROOT / "python")}


@pytest.fixture
def watch(tmp_path):
    def run_job(*arguments, **options):
        run("run", "--report", tmp_path / "report.json", *arguments, **options)
        return parse((tmp_path / "report.json").read_text())

    return run_job


def pace(result):
    job = result["job"]
    return (
        pytest.approx(job["step_time_s"], rel=1e-3),
        pytest.approx(job["throughput"]["mean"], rel=1e-3),
        job["throughput"]["unit"],
    )


def bar(step, total, rate):
    return f"\r50%|█████     | {step}/{total} [01:00<01:00, {rate}, loss=2.1]"


def nano(step, milliseconds):
    return f"iter {step}: loss 3.1, time {milliseconds}ms, mfu 9%\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("".join(bar(step, 90, " 4.00it/s") for step in range(9)), (0.25, 4, "steps/s")),
        (
            "".join(
                f" iteration {step}/ 50 | elapsed time per iteration (ms): {9000 if step == 1 else 500}.0 |"
                f" global batch size: 64 |\n" * 4
                for step in range(1, 9)
            ),
            (0.5, 128, "samples/s"),
        ),
    ],
    ids=["tqdm", "megatron ranks"],
)
def test_a_known_format_on_standard_error_gives_the_pace(watch, write, text, expected):
    assert expected == pace(watch("--progress", "--", "sh", "-c", 'cat "$0" >&2', write(text)))


def test_a_pattern_reads_any_other_format_and_a_slow_one_is_given_up(watch, write):
    path = write(
        "".join(f"req {n} took 40 ms, batch 0.5 s, 1_000 tok\n" for n in range(9)) + "a" * 3000 + "!\n"
    )
    pattern = r"^(a+)+$|req (?P<step>\d+) took (?<latency_ms>\d+) ms,"
    pattern += r" batch (?<step_time>[\d.]+) s, (?<tokens>\S+) tok"
    result = watch("--progress-pattern", pattern, "--", "cat", path)
    assert ((0.5, 2000, "tokens/s"), result["job"]["latency_s"]) == (pace(result), 0.04)
    assert "no-progress" in notes(watch("--progress", "--", "cat", path))


def test_lines_without_times_are_timed_as_they_come(watch):
    job = watch(
        "--progress-pattern",
        r"did (\d+)",
        "--",
        "sh",
        "-c",
        "for n in 10 20 30 40; do echo did $n; sleep 0.2; done",
    )["job"]
    assert job["last_step"] == 40
    assert 0.01 < job["step_time_s"] < 0.2


def test_a_job_log_is_followed_past_what_an_earlier_run_left(watch, write):
    path = write(nano(1, 9000) + nano(2, 9000) + nano(3, 9000))
    lines = "".join(nano(step, 250) for step in range(50))
    for redirection in (">>", ">"):
        assert pace(
            watch("--job-log", path, "--", "sh", "-c", f'printf %s "$1" {redirection} "$0"', path, lines)
        ) == (0.25, 4, "steps/s")
        path.write_text(nano(1, 9000) * 3)


def test_a_dated_log_joins_the_frames_that_it_overlaps(write):
    def line(minute, second, rate):
        return f"2026-01-05T{minute}:{second:02}Z step: {int(minute[-1]) * 60 + second} loss: 1 tps: {rate}\n"

    log = write(
        "".join(
            line(minute, second, rate)
            for minute, rate in (("10:00", 2000), ("10:07", 5))
            for second in range(1, 60)
        ),
        "job.log",
    )
    result = report(write(recording(60, {}, {})), "--job-log", log)
    assert (result["job"]["throughput"], notes(result)) == (
        {"mean": 2000, "unit": "tokens/s", "per_gpu": True},
        {},
    )
    assert result["job"]["joules_per_token"] == 500 / 2000


def test_marks_name_phases_with_or_without_a_gpu_and_replay_alike(watch, tmp_path):
    script = '"$0" mark load; sleep 0.3; "$0" mark "tr\033[2Jain"; sleep 0.9'
    result = watch("--record", tmp_path / "run.jsonl", "--", "sh", "-c", script, GPUSOL)
    marked = [(phase["name"], phase["main"]) for phase in result["phases"] if phase["marked"]]
    assert marked == [("load", False), ("tr\ufffd[2Jain", True)]
    live, replayed = (
        [p["duration_s"] for p in each["phases"] if p["marked"]]
        for each in (result, report(tmp_path / "run.jsonl"))
    )
    assert replayed == pytest.approx(live, abs=0.005)


def test_a_mark_without_a_watcher_or_with_the_wrong_token_does_nothing(watch):
    for address in ("", "gpusol-job-gone:1"):
        done = run("mark", "train", env={"GPUSOL_JOB": address})
        assert done.stdout + done.stderr == ""
    assert watch("--", "sh", "-c", 'GPUSOL_JOB="${GPUSOL_JOB}0" "$0" mark train', GPUSOL)["phases"] == []


def test_the_module_gives_phases_summed_rates_and_pytorchs_memory(watch, driver, tmp_path):
    code = f"""
import os, sys, time, types, gpusol
stats = {{"allocated_bytes.all.current": {GIB}, "reserved_bytes.all.current": {2 * GIB}}}
cuda = types.SimpleNamespace(is_initialized=lambda: 1, device_count=lambda: 1, memory_stats=lambda _: stats)
sys.modules["torch"] = types.SimpleNamespace(cuda=cuda)
child = os.fork()
os.environ["LOCAL_RANK"] = "0" if child else "1"
gpusol.phase("train")
for _ in range(100):
    time.sleep(0.01)
    gpusol.step(tokens=100, latency=0.004)
with gpusol.phase("eval"):
    time.sleep(0.05)
child and os.wait()
"""
    driver.set(h100())
    result = watch("--record", tmp_path / "run.jsonl", "--", sys.executable, "-c", code, env=MODULE)
    job = result["job"]
    assert job["throughput"]["mean"] * job["step_time_s"] == pytest.approx(2 * 100, rel=1e-3)
    assert (job["last_step"], job["latency_s"]) == (100, 0.004)
    assert job["step_time_s"] >= 0.01
    assert job["joules_per_token"] == pytest.approx(520 / job["throughput"]["mean"], rel=1e-3)
    assert [(phase["name"], phase["count"]) for phase in result["phases"] if phase["marked"]] == [
        ("train", 2),
        ("eval", 1),
    ]
    said = [frame["progress"]["torch"] for frame in stream(tmp_path / "run.jsonl") if frame["progress"]]
    assert {"allocated_bytes": 2 * GIB, "reserved_bytes": 4 * GIB} in said


@pytest.mark.parametrize("address", [{}, {"GPUSOL_JOB": "gpusol-job-gone:1"}])
def test_the_module_does_nothing_when_nobody_watches(address):
    code = "import gpusol, sys\nwith gpusol.phase('a'): [gpusol.step(tokens=n) for n in (1, 2, 'x')]\n"
    code += "print('torch' in sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | MODULE | address, capture_output=True, check=True
    )
    assert (done.stdout, done.stderr) == (b"False\n", b"")


def test_pip_installs_the_module_with_its_types(tmp_path):
    options = ["--quiet", "--no-index", "--no-build-isolation", "--no-cache-dir", "--target", tmp_path]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, ROOT / "python"], check=True)
    assert {"__init__.py", "py.typed"} <= {path.name for path in (tmp_path / "gpusol").iterdir()}


def test_a_jobs_gpu_that_only_rests_counts_with_its_own_power(write):
    more = held_by(gpus=(0, 1)) | {
        "job": {"workload": "process/7", "command": "train"},
        "progress": {"scope": "job", "steps": 1, "step_time_s": 1, "tokens_per_s": 100},
    }
    path = write(recording(60, {"power_w": 600}, IDLE | {"power_w": 100}, more=more), "run.jsonl")
    assert report(path)["job"]["joules_per_token"] == 7
