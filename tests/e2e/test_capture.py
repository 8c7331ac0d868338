"""`run --profile` and `profile --server`, with stand-ins for the profilers that give traces with kernels."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from made_traces import FP32_GEMM, Job, loader_bound, shapes, training_step
from made_up import finding, ids
from nvml_double import a100, driven_h100
from support import ROOT, needs, parse, refusal, report, run, sol, stand_in, stream, why_no_sol

DOUBLES = ROOT / "tests" / "doubles"
HURRY = ("--threshold", "steady_s=1")

# The profiler triples the time of its steps.
LOOP = """
import sys, time, torch
from driven_gpu import DrivenGpu, Kernels
gpu = DrivenGpu()
for step in range({steps}):
    time.sleep({load_s} + 0.1 * torch.Profile.is_on)
    gpu.work(0.03, Kernels({kernels}))
    torch.optimizer_step()
    print(f"iter {{step}}: loss 3, time {{150 if torch.Profile.is_on else 50}}ms", flush=True)
"""


@pytest.fixture(autouse=True)
def desk(monkeypatch, tmp_path, driver, write):
    driver.set(driven_h100())
    (tmp_path / "bin").mkdir()
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:/usr/bin:/bin")
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    monkeypatch.setenv("PYTHONPATH", f"{DOUBLES / 'made_torch'}:{DOUBLES}")
    monkeypatch.setenv("MADE_TRACE", str(write(loader_bound().text(), "made.json")))
    monkeypatch.chdir(tmp_path)
    yield
    assert os.listdir(tmp_path / "scratch") == []


def python(code, *flags):
    return [sys.executable, *flags, "-c", code]


def loop(load_s=0.02, kernels="", steps=90):
    return python(LOOP.format(load_s=load_s, kernels=kernels, steps=steps))


def profile(command, *options, **more):
    done = run("run", "--profile", "--report", "report.json", *HURRY, *options, "--", *command, **more)
    return parse(Path("report.json").read_text()), done


def trace_of(result):
    return result["capture"]["trace"]


def traced_as(body):
    Path("made.json").write_text(Job().repeat(body).text())


def test_a_wait_is_confirmed_and_named_and_the_traced_steps_count_nowhere():
    result, done = profile(loop(), "--progress", "--record", "run.jsonl")
    wait = finding(result, "input-bound")
    assert (wait["sure"], wait["checked"], wait["cause"]) == (True, "confirmed", "data-loader")
    assert wait["where"] == "train.py:11 in train()"
    assert "Where: train.py:11 in train()" in done.stderr
    assert f"gpusol profile {trace_of(result)['folder']}\n" in done.stderr
    assert "pip install py-spy" in result["capture"]["stacks"]["problem"]
    for seen in (result, report("run.jsonl", *HURRY)):
        assert seen["job"]["step_time_s"] == pytest.approx(0.05)
        phases = {phase["name"]: phase for phase in seen["phases"]}
        assert phases["profiling"]["busy_pct"] < phases["steady"]["busy_pct"] - 10
        assert seen["steady"]["busy_pct"] == phases["steady"]["busy_pct"]


@needs("chromium")
def test_the_page_has_the_place_and_the_trace(browser, tmp_path):
    result, _ = profile(loop(), "--html", "run.html")
    browser.open((tmp_path / "run.html").as_uri())
    for text in (
        "train.py:11 in train()",
        trace_of(result)["folder"],
        trace_of(result)["profile"]["verdict"],
    ):
        browser.shows(text)


def test_a_wait_that_the_traced_steps_lack_stays_but_is_not_sure():
    traced_as(training_step)
    wait = finding(profile(loop())[0], "input-bound")
    assert (wait["sure"], wait["checked"], wait["where"]) == (False, "not-shown", None)


def test_a_guess_from_the_counters_gives_way_to_what_the_trace_shows():
    product = shapes([4096, 4096], [4096, 4096], kind="float")
    traced_as(lambda job: [job.op(4000, kernel=FP32_GEMM, inputs=product) for _ in range(10)])
    result, done = profile(loop(load_s=0, kernels="tensor=3, fp32=4, dram=8", steps=150))
    assert [entry["id"] for entry in result["capture"]["overturned"]] == ["latency-bound"], result["findings"]
    assert "latency-bound" not in ids(result)
    cause = finding(result, "no-tensor-cores")
    assert (cause["checked"], cause["lost_pct"] > 20) == ("found", True)
    assert "The trace rules out this finding: kernels stall" in done.stderr


def test_pm_sampling_lets_go_before_the_trace_and_comes_back(driver):
    driver.set(a100())
    profile(loop(steps=130), "--devices", "0", "--record", "run.jsonl")
    frames = stream("run.jsonl")
    traced = [at for at, frame in enumerate(frames) if "profiling" in str(frame["events"])]
    has_sol = [sol(frame["gpus"][0]) is not None for frame in frames]
    assert any(has_sol[: traced[0]]), has_sol
    assert not any(has_sol[traced[0] - 1 : traced[-1]]), (has_sol, traced)
    assert any(has_sol[traced[-1] :]), has_sol


def test_an_agent_that_holds_the_counters_is_paused_for_the_trace(driver, agents):
    driver.set(a100())
    agent = agents.start("--counters", "pm-sampling")
    agent.until(lambda frame: sol(frame["gpus"][0]) is not None)
    assert trace_of(profile(loop(), "--devices", "0")[0])["steps"] == 5
    assert why_no_sol(agent.api("frame")["gpus"][0]) == "in-use"


def test_nothing_is_injected_without_profile():
    code = "import os, sys; print(os.environ['PYTHONPATH'], [m for m in sys.modules if 'gpusol' in m])"
    assert run("run", "--", *python(code)).stdout == f"{os.environ['PYTHONPATH']} []\n"


@pytest.mark.parametrize("own", [None, "print('own'); answer = 42", "raise ValueError('broken')"])
def test_the_job_keeps_its_path_its_sitecustomize_and_its_exit_code(write, own):
    if own:
        write(own, "site/sitecustomize.py")
    code = "import sys; print(sys.path, getattr(sys.modules.get('sitecustomize'), 'answer', None)); exit(7)"
    command = ["env", "PYTHONPATH=site", *python(code)]
    plain = subprocess.run(command, capture_output=True, text=True, check=False)
    result, done = profile(command, code=7)
    assert (done.stdout, done.stderr.partition("\ngpusol: ")[0]) == (plain.stdout, plain.stderr)
    assert "did not import PyTorch" in trace_of(result)["problem"]


@pytest.mark.parametrize(
    ("command", "options", "reason"),
    [
        (python("print('done')", "-I"), (), "python -I"),
        (python("import torch; torch.optimizer_step(); print('done')"), (), "before its steps were steady"),
        (python("import torch; print('done')"), ("--profile-dir", "/proc/traces"), "--profile-dir"),
        (["echo", "done"], ("--profiler", "nsys"), "nsys cannot be run"),
        (["echo", "done"], (), "install Nsight Systems or rocprofv3"),
    ],
)
def test_the_report_says_why_there_is_no_trace(command, options, reason):
    result, done = profile(command, *options)
    assert (done.stdout, trace_of(result)["files"], list(Path().glob("gpusol-trace-*"))) == ("done\n", [], [])
    assert reason in trace_of(result)["problem"]
    assert reason in " ".join(done.stderr.split())


def test_a_trace_that_was_cut_off_is_removed():
    Path("made.json").write_text(loader_bound().text()[:500] + ",")
    result, _ = profile(loop())
    assert "cut off" in trace_of(result)["problem"]
    assert (finding(result, "input-bound")["checked"], list(Path().glob("gpusol-trace-*"))) == (None, [])


@pytest.mark.parametrize(
    ("script", "reason"),
    [("trap '' INT; exec sleep 600", "py-spy hung"), ("echo 'Error: Permission denied'; exit 1", "denied")],
)
def test_a_py_spy_that_fails_costs_only_the_stacks(script, reason):
    stand_in("bin/py-spy", script)
    result, _ = profile(loop())
    assert reason in result["capture"]["stacks"]["problem"]
    assert finding(result, "input-bound")["checked"] == "confirmed"


def native_program():
    """It shows no sign of Python, and ends with 7 if the profiler's variable has reached it."""
    work = "DrivenGpu().play([(at / 20, at / 20 + 0.03) for at in range(20 * int(sys.argv[1]))])"
    Path("bin/work").write_text(f"#!{sys.executable}\nimport sys\nfrom driven_gpu import DrivenGpu\n{work}")
    Path("bin/work").chmod(0o755)
    stand_in("bin/solver", 'work "$1"; echo solved; exit "$INJECTED"')
    return "solver"


def test_another_program_is_traced_by_nsys_and_keeps_its_output():
    loader_bound().nsys_database("made.sqlite")
    stand_in(
        "bin/nsys",
        """echo "$*" >>calls; echo Collecting data...
        case $1 in
        launch) while [ "$1" != sh ]; do shift; done; INJECTED=7 exec "$@" ;;
        start) echo "${2#--output=}" >output ;;
        stop) cp made.sqlite "$(cat output).sqlite" ;;
        esac""",
    )
    result, done = profile([native_program(), "7"], code=7)
    assert (done.stdout, trace_of(result)["profiler"]) == ("solved\n", "nsys")
    assert [line.split()[0] for line in Path("calls").read_text().splitlines()] == ["launch", "start", "stop"]
    assert finding(result, "input-bound")["checked"] == "confirmed"


def test_another_program_is_traced_by_rocprofv3():
    Path("made.json").write_text(loader_bound().rocprof_json())
    stand_in(
        "bin/rocprofv3",
        'while [ "$2" != -- ]; do shift; done; export FOLDER="$1" INJECTED=7; shift 2; exec "$@"',
    )
    result, _ = profile(["sh", "-c", f'cp made.json "$FOLDER/7_results.json"; {native_program()} 3'], code=7)
    assert (trace_of(result)["profiler"], finding(result, "input-bound")["checked"]) == (
        "rocprofv3",
        "confirmed",
    )


@contextmanager
def server(*arguments, **variables):
    """Yields its address, and a list that gets its requests."""
    command = [sys.executable, DOUBLES / "profiled_server.py", *arguments]
    requests = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | variables) as process:
        try:
            yield f"127.0.0.1:{process.stdout.readline().strip()}", requests
        finally:
            process.kill()
            requests += process.stdout.read().splitlines()


def test_vllm_is_started_and_stopped_and_only_its_new_trace_is_read(write):
    folder = write("{}", "traces/old.pt.trace.json.gz").parent
    config = json.dumps({"profiler": "torch", "torch_profiler_dir": str(folder)})
    with server("vllm", "--profiler-config", config) as (address, requests):
        done = run("profile", "--server", f"http://{address}/v1", "--json")
    assert [request.split()[0] for request in requests] == ["/start_profile", "/stop_profile"]
    assert [Path(gpu["file"]).name for gpu in parse(done.stdout)["gpus"]] == ["rank-0.1.pt.trace.json.gz"]
    assert "can stall this server" in done.stderr.splitlines()[0]


def test_sglang_stops_by_itself_after_a_few_steps_with_shapes_and_stacks(tmp_path):
    with server("sglang", SGLANG_TORCH_PROFILER_DIR=str(tmp_path)) as (address, requests):
        result = parse(run("profile", "--server", address, "--json").stdout)
    wanted = {"num_steps": 10, "with_stack": True, "record_shapes": True, "output_dir": str(tmp_path)}
    assert requests == [f"/start_profile {json.dumps(wanted)}"]
    assert len(result["gpus"]) == 2


@pytest.mark.parametrize(
    ("engine", "advice", "posts"), [("vllm", "--profiler-config", 1), ("llamacpp", "neither vLLM nor", 0)]
)
def test_a_server_that_cannot_record_is_explained(engine, advice, posts):
    with server(engine) as (address, requests):
        assert advice in run("profile", "--server", address, code=1).stderr
    assert len(requests) == posts


def test_a_server_in_the_settings_is_never_profiled():
    with server("sglang") as (address, requests):
        assert "give a profiler's file" in refusal("profile", env={"GPUSOL_SERVER": address})
    assert requests == []
