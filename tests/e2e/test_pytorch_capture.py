"""`run --profile` on real PyTorch, with py-spy. The traces have no kernels, since there is no GPU."""

import json
import os
import re
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from made_up import finding
from support import GPUSOL, needs_namespaces, parse, report, run, wait_until
from test_pytorch import JOBS, PYTHON, as_on_a_users_machine, pytestmark, read_json  # noqa: F401
from tmux import Tmux

PLANTED = JOBS / "planted.py"
WATCHER = (GPUSOL, "run", "--profile", "--report", "report.json")


def place_of(function):
    lines = PLANTED.read_text().splitlines()
    number = next(at for at, line in enumerate(lines) if line.startswith(f"def {function}(")) + 2
    assert "The planted line" in lines[number - 1]
    return f"planted.py:{number} in {function}()"


def job(options="", launcher=(PYTHON,)):
    return [*launcher, PLANTED, *options.split()]


def execute(*command, code=0):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    assert done.returncode == code, done.stdout[-2000:] + done.stderr[-3000:]
    return done


def profile(command, *options, code=0):
    """The report, and the process with the job's own part of standard error."""
    done = execute(*WATCHER, *options, "--", *command, code=code)
    done.stderr, _, done.summary = done.stderr.partition("\ngpusol: ")
    return read_json("report.json"), done


def trace_of(result):
    return result["capture"]["trace"]


def assert_names(result, function):
    waits = [entry for entry in result["findings"] if entry["id"] == "input-bound"]
    assert waits, result["findings"]
    for wait in waits:
        assert (wait["where"] or "").endswith(place_of(function)), (wait, result["capture"]["stacks"])
        assert (wait["sure"], wait["checked"]) == (True, "confirmed"), (wait, result["capture"]["stacks"])


def torchrun():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return f"torchrun --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {free.getsockname()[1]}"


@pytest.mark.parametrize(
    ("options", "function"),
    [
        ("", "decode_image"),
        ("--slow metrics", "update_metrics"),
        ("--workers 2", "decode_image"),
        ("--workers 2 --start-method spawn", "decode_image"),
        ("--trainer", "decode_image"),
        ("--accumulate 2 --optimizers 2", "decode_image"),
    ],
)
def test_the_planted_line_is_named_and_five_steps_are_kept(options, function):
    result, done = profile(job(options))
    assert_names(result, function)
    assert place_of(function) in " ".join(done.summary.split())
    trace = trace_of(result)
    assert f"gpusol profile {trace['folder']}" in done.summary
    [kept] = parse(run("profile", "--json", trace["folder"]).stdout)["gpus"]
    assert kept["steps"]["count"] == trace["steps"] == 5
    text = Path(trace["files"][0]).read_text()
    assert '"Input Dims"' in text
    assert text.count('"aten::addmm"') == (10 if "--accumulate" in options else 5)


def test_each_rank_of_torchrun_records_the_same_steps():
    result, _ = profile(["sh", "-c", f"{torchrun()} {PLANTED}"])
    assert_names(result, "decode_image")
    trace = trace_of(result)
    assert [gpu["rank"] for gpu in trace["profile"]["gpus"]] == [0, 1]
    first, second = (
        {event["name"] for event in read_json(file)["traceEvents"] if "ProfilerStep#" in event["name"]}
        for file in trace["files"]
    )
    assert (len(first), first) == (5, second)


def test_the_line_that_only_one_rank_runs_is_named_for_all_that_wait():
    result, _ = profile(["sh", "-c", f"{torchrun()} {PLANTED} --slow rank-1"])
    places = {entry["where"] for entry in result["findings"] if entry["id"] in ("input-bound", "straggler")}
    assert places == {f"pytorch_jobs/{place_of('update_metrics')}"}, result["findings"]


def test_a_job_without_an_optimizer_gets_a_span():
    result, _ = profile(job("--optimizers 0 --steps 130"))
    assert_names(result, "decode_image")
    assert trace_of(result)["steps"] is None
    assert "decode_image" in str(trace_of(result)["profile"]["gpus"][0]["cpu"][:2])


def test_without_py_spy_the_trace_names_the_function(monkeypatch, tmp_path):
    (tmp_path / "python").symlink_to(PYTHON)
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    result, _ = profile(job(launcher=["./python"]))
    assert "decode_image" in finding(result, "input-bound")["where"]
    assert "pip install py-spy" in result["capture"]["stacks"]["problem"]


@pytest.mark.parametrize("options", ["--workers 1", "--optimizers 0", "--thread", "--compile"])
def test_the_jobs_output_and_result_stay_its_own(options):
    command = job(f"--steps 60 {options}")
    plain = execute(*command)
    result, done = profile(command)
    assert trace_of(result)["files"], trace_of(result)
    ours, own = (re.sub(r"(?m)^W\d+ \S+ \d+ ", "", one.stderr) for one in (done, plain))  # A log's time.
    assert (done.stdout, ours) == (plain.stdout, own)


@pytest.mark.parametrize("when", ["before", "during", "after", "cprofile"])
def test_a_job_keeps_its_own_profiler(when):
    result, done = profile(job(f"--steps 60 --own-profiler {when}"))
    assert ("own profiler is on: True" if when == "cprofile" else "own products: 3\n") in done.stdout
    trace = trace_of(result)
    assert trace["steps"] == {"before": None, "during": 2}.get(when, 5), trace["summary"]
    assert ("a profiler of its own" in trace["summary"]) == (when in ("before", "during"))
    if when != "cprofile":
        assert json.loads(Path("own.json").read_text())["traceEvents"]


def test_a_job_that_crashes_in_the_trace_keeps_its_error_and_the_steps_so_far():
    result, done = profile(job("--crash-in 3"), code=1)
    assert done.stderr.endswith("RuntimeError: the loss is NaN\n")
    assert trace_of(result)["steps"] == 2


def test_ctrl_c_in_the_trace_ends_the_job_as_it_would_alone():
    command = list(map(str, [*WATCHER, "--", *job()]))
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0) as process:
        wait_until(lambda: list(Path().glob("gpusol-trace-*")))
        subprocess.run(["sleep", "0.5"], check=True)
        os.killpg(process.pid, signal.SIGINT)
        errors = process.communicate()[1]
    assert (process.returncode, "\nKeyboardInterrupt\n" in errors) == (-signal.SIGINT, True), errors
    assert trace_of(read_json("report.json"))["summary"]


@needs_namespaces()
def test_a_full_disk_costs_only_the_trace():
    script = 'mkdir small && mount -t tmpfs -o size=16k none small && "$@" && ls small'
    options = ("--profile-dir", "small", "--", *job())
    done = execute("unshare", "--mount", "sh", "-c", script, "sh", *WATCHER, *options)
    assert (done.stdout.split()[0], len(done.stdout.splitlines())) == ("loss", 1)
    assert "the disk is full" in trace_of(read_json("report.json"))["problem"]
    assert_names(read_json("report.json"), "decode_image")


def test_report_and_top_name_the_line_of_a_job_that_already_runs(tmp_path):
    with subprocess.Popen(job("--workers 2 --steps 2000"), start_new_session=True) as process:
        terminal = Tmux(tmp_path, 100, 30)
        try:
            terminal.start("--interval", "200ms")
            terminal.shows("waits for")
            terminal.keys("w")
            terminal.shows(r"loader workers +\d+% +\S*" + place_of("decode_image").removesuffix("()"))
            terminal.keys("Escape")
            terminal.shows("Python stacks", holds=False)
            assert_names(report("--pid", process.pid, "--duration", "7s"), "decode_image")
        finally:
            terminal.close()
            os.killpg(process.pid, signal.SIGKILL)
