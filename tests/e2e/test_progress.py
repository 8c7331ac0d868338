"""The job's own progress and marks: from its output, its log, `gpusol mark` and the Python module.

tests/sources/progress checks each format of line.
"""

import os
import subprocess
import sys

import pytest
from made_up import IDLE, START, held_by, recording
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


@pytest.mark.full
@pytest.mark.alone
@pytest.mark.parametrize(("step_s", "steps"), [(0.003, 600), (0.025, 30), (0.06, 12)])
def test_quick_lines_without_times_give_the_pace_at_which_they_were_printed(watch, step_s, steps):
    code = (
        "import time\nstart = time.monotonic()\n"
        f"for n in range(1, {steps}):\n"
        f"    time.sleep(max(0, start + n * {step_s} - time.monotonic())); print('did', n, flush=True)"
    )
    job = watch("--progress-pattern", r"did (\d+)", "--", sys.executable, "-c", code)["job"]
    assert job["step_time_s"] == pytest.approx(step_s, rel=0.1)


def test_buffered_prints_give_no_pace_and_fail_the_floor(tmp_path):
    code = "import time\nfor n in range(20): time.sleep(0.02); print('did', n)"
    options = [
        "--progress-pattern",
        r"did (\d+)",
        "--fail-under",
        "throughput=100",
        "--report",
        tmp_path / "r.json",
    ]
    run("run", *options, "--", sys.executable, "-E", "-c", code, code=3)
    result = parse((tmp_path / "r.json").read_text())
    assert (result["job"]["step_time_s"], result["job"]["throughput"]) == (None, None)
    assert "PYTHONUNBUFFERED" in notes(result)["no-progress"]


def passes(*bars):
    """Bars without titles, one after the other. Each is its number of steps and their time."""

    def drawn(step, total, step_s):
        rate = f"{1 / step_s:.2f}" if step else "?"
        return f"\r 5%|#| {step}/{total} [00:{int(step * step_s):02}<00:01, {rate}it/s]"

    return "".join(drawn(step, total, step_s) for total, step_s in bars for step in range(total + 1))


@pytest.mark.parametrize(
    ("bars", "step_s"),
    [
        ([(30, 0.05), (40, 0.25), (30, 0.05), (40, 0.25)], 0.25),
        ([(4, 0.5), (200, 0.1)], 0.1),
        ([(20, 0.25), (200, 0.05)], None),
    ],
    ids=["validation first", "a short preparation", "validation outlasts training"],
)
def test_the_bar_that_took_the_time_gives_the_pace_unless_that_is_in_doubt(write, bars, step_s):
    result = report(write(recording(60, {})), "--job-log", write(passes(*bars), "job.log"))
    assert result["job"]["step_time_s"] == pytest.approx(step_s, rel=1e-3)
    assert ("250 ms" in notes(result).get("no-progress", "")) == (step_s is None)


def test_the_work_of_a_step_is_recorded_and_can_be_given_later(watch, write, tmp_path):
    path, lines = tmp_path / "run.jsonl", write("".join(nano(step, 250) for step in range(9)))
    live = watch("--samples-per-step", 8, "--record", path, "--", "cat", lines)
    assert pace(live) == pace(report(path)) == (0.25, 32, "samples/s")
    assert pace(report(path, "--tokens-per-step", 1000)) == (0.25, 4000, "tokens/s")


def megatron(day=5, heading=""):
    return heading + "".join(
        f" [2026-01-{day:02} 10:00:{step:02}] iteration {step}/ 99 |"
        " elapsed time per iteration (ms): 1000.0 | global batch size: 100 |\n"
        for step in range(1, 59)
    )


@pytest.mark.parametrize("dated", ["steps", "other lines", "file"])
def test_a_job_log_from_another_time_gives_no_pace(write, dated):
    undated = "".join(nano(step, 250) for step in range(9))
    text = {
        "steps": megatron(day=2),
        "other lines": "2026-01-02 10:00:00 INFO start\n" + undated,
        "file": undated,
    }
    log = write(text[dated], "job.log")
    if dated == "file":
        os.utime(log, (START.timestamp() - 2.99 * 86_400,) * 2)
    result = report(write(recording(60, {})), "--job-log", log)
    assert result["job"] is None
    assert "at least 2 d 23 h earlier" in notes(result)["no-progress"]


def test_a_log_that_does_not_grow_gives_a_live_report_no_pace(write):
    result = report("--duration", "300ms", "--job-log", write("".join(nano(step, 250) for step in range(9))))
    assert (result["job"], "no-progress" in notes(result)) == (None, True)


@pytest.mark.parametrize(
    ("nodes", "heading", "options", "joules"),
    [
        (1, "using world size: 4\n", [], None),
        (2, "using world size: 4\n", [], 20),
        (1, "", [], None),
        (1, "", ["--job-gpus", 2], 10),
    ],
)
def test_the_power_of_some_nodes_is_not_divided_by_the_work_of_all(write, nodes, heading, options, joules):
    files = [write(recording(60, {}, {}, node=f"n{node}"), f"{node}.jsonl") for node in range(nodes)]
    result = report(*files, "--job-log", write(megatron(heading=heading), "job.log"), *options)
    assert (result["job"]["throughput"]["mean"], result["job"]["joules_per_sample"]) == (100, joules)
    assert ("job-partly-recorded" in notes(result)) == (joules is None)


@pytest.mark.parametrize(
    ("env", "words", "is_whole"),
    [({}, [], True), ({"SLURM_STEP_NUM_NODES": "4"}, [], False), ({}, ["--nnodes=4"], False)],
)
def test_run_learns_of_other_nodes_from_slurm_and_from_the_launcher(
    watch, write, driver, env, words, is_whole
):
    driver.set(h100())
    job = ["sh", "-c", 'cat "$0"; sleep 1.5', write(megatron()), *words]
    assert (watch("--progress", "--", *job, env=env)["job"]["joules_per_sample"] is not None) == is_whole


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
