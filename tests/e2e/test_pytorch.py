"""Real PyTorch, tqdm, the Trainer, Lightning and torchrun, on a GPU that is busy exactly while they work.

Each job also times its own steps, so the truth holds on a busy machine too.
"""

import json
import os
import shlex
import socket
import subprocess

import pytest
from made_up import finding, ids
from nvml_double import driven_h100
from support import BUILD, GPUSOL, ROOT, notes, parse, run

PYTHON = ROOT / ".deps" / "pytorch" / "bin" / "python"
JOBS = ROOT / "tests" / "doubles" / "pytorch_jobs"

pytestmark = [
    pytest.mark.full,
    pytest.mark.pytorch,
    pytest.mark.skipif(not PYTHON.exists(), reason="`scripts/test full pytorch` installs PyTorch"),
]


@pytest.fixture(autouse=True)
def as_on_a_users_machine(monkeypatch, tmp_path, driver):
    driver.set(driven_h100(0), driven_h100(1))
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    monkeypatch.setenv("PYTHONPATH", f"{ROOT / 'python'}:{JOBS.parent}")
    monkeypatch.setenv("PATH", f"{BUILD}:{PYTHON.parent}", prepend=":")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    monkeypatch.chdir(tmp_path)


def read_json(name):
    with open(name) as file:
        return json.load(file)


def train(line, record="run.jsonl.zst", launcher=(), on_terminal=False):
    """gpusol's report on one of the jobs, and the job's own truth."""
    script, *options = line.split()
    watcher = [GPUSOL, "run", "--progress", "--record", record, "--report", "report.json", "--"]
    command = list(map(str, [*watcher, PYTHON, *launcher, JOBS / script, *options]))
    if on_terminal:
        command = ["script", "-qec", f"stty cols 100 rows 30; TERM=xterm {shlex.join(command)}", os.devnull]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return read_json("report.json"), read_json("truth.json")


def compare(*arguments):
    return parse(run("compare", "--json", *arguments).stdout)


def change_pct(comparison, metric):
    return next(change["change_pct"] for change in comparison["changes"] if change["metric"] == metric)


def test_a_starved_loader_is_found_and_two_workers_make_the_job_faster():
    before, starved = train("loop.py --samples 1200 --load-ms 40", "before.jsonl.zst")
    lost_s = 3600 * finding(before, "input-bound")["lost_gpu_hours"]
    assert lost_s == pytest.approx(150 * (starved["step_s"] - 0.06), rel=0.25)
    after, fed = train("loop.py --samples 1200 --load-ms 40 --workers 2", "after.jsonl.zst")
    # On a busy machine, the job's own work on the CPU still keeps the GPU waiting.
    assert "input-bound" not in ids(after) or fed["step_s"] > 0.065, fed
    comparison = compare("before.jsonl.zst", "after.jsonl.zst")
    assert (comparison["winner"], comparison["basis"]) == ("b", "time"), comparison
    true_gain_pct = 100 * (starved["step_s"] / fed["step_s"] - 1)
    assert change_pct(comparison, "steps_per_s") == pytest.approx(true_gain_pct, abs=4)


def test_a_larger_batch_wins_by_its_samples_though_its_steps_are_slower():
    _, small = train("loop.py --batch 8 --work-ms 50 --tensor 20", "before.jsonl.zst")
    _, large = train("loop.py --batch 32 --work-ms 100 --tensor 40", "after.jsonl.zst")
    files = ("before.jsonl.zst", "after.jsonl.zst")
    by_pace = compare(*files)
    assert (by_pace["winner"], list(notes(by_pace))) == (None, ["pace-against-sol"])
    by_samples = compare("--samples-per-step", "8,32", *files)
    assert by_samples["winner"] == "b"
    true_gain_pct = 100 * (4 * small["step_s"] / large["step_s"] - 1)
    assert change_pct(by_samples, "throughput") == pytest.approx(true_gain_pct, abs=6)


@pytest.mark.parametrize(
    ("line", "on_terminal"),
    [
        ("loop.py --samples 160 --work-ms 100 --epochs 3 --epoch-bar", False),
        ("loop.py --samples 160 --work-ms 150 --epochs 2 --validation 20", True),
        ("lightning_fit.py", False),
        ("lightning_fit.py", True),
        ("lightning_fit.py --tqdm", False),
    ],
    ids=["nested bars", "bars without titles", "rich in a pipe", "rich on a terminal", "Lightning's tqdm"],
)
def test_the_bars_give_the_true_step_time(line, on_terminal):
    result, truth = train(line, on_terminal=on_terminal)
    assert result["job"]["step_time_s"] == pytest.approx(truth["step_s"], rel=0.05)


def test_the_trainers_output_gives_its_step_time_and_its_samples():
    result, truth = train("trainer.py")
    job = result["job"]
    assert job["step_time_s"] == pytest.approx(truth["step_s"], rel=0.05)
    assert job["throughput"]["unit"] == "samples/s"
    assert job["throughput"]["mean"] * job["step_time_s"] == pytest.approx(8, rel=0.01)


@pytest.mark.parametrize("module", ["", "--module"])
def test_the_ranks_of_torchrun_count_their_steps_once_and_their_samples_together(module):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    torchrun = f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}"
    result, truth = train(f"loop.py {module}", launcher=torchrun.split())
    job = result["job"]
    assert (job["step_time_s"], len(job["gpus"])) == (pytest.approx(truth["step_s"], rel=0.05), 2)
    assert job["throughput"]["mean"] * job["step_time_s"] == pytest.approx(2 * 8 if module else 1, rel=0.01)


CALLBACKS = pytest.mark.parametrize(
    ("script", "tokens", "prefix"), [("trainer.py", 128, "train/"), ("lightning_fit.py", 64, "")]
)


def assert_sol_is_beside_the_loss(logged, prefix):
    sol = logged[f"{prefix}gpusol/compute_sol_pct"]
    assert sol.keys() == logged[f"{prefix}loss"].keys()
    busy = logged[f"{prefix}gpusol/busy_pct"]
    # The double's kernels keep the tensor cores 60% active.
    assert [sol[step] / busy[step] for step in list(sol)[1:]] == pytest.approx(
        [0.6] * (len(sol) - 1), abs=0.12
    )


@CALLBACKS
def test_a_callback_reports_exact_steps_and_tokens_and_logs_sol_beside_the_loss(script, tokens, prefix):
    result, truth = train(f"{script} --callback")
    job = result["job"]
    assert (job["last_step"], job["step_time_s"]) == (60, pytest.approx(truth["step_s"], rel=0.03))
    assert job["throughput"]["mean"] * job["step_time_s"] == pytest.approx(tokens, rel=1e-3)
    assert {"train", "eval"} <= {phase["name"] for phase in result["phases"]}
    assert_sol_is_beside_the_loss(truth["logged"], prefix)


@CALLBACKS
def test_a_callback_needs_no_gpusol_run(script, tokens, prefix):
    subprocess.run([PYTHON, JOBS / script, "--callback"], capture_output=True, check=True)
    logged = read_json("truth.json")["logged"]
    assert_sol_is_beside_the_loss(logged, prefix)
    step = list(logged[f"{prefix}loss"])[-1]
    rate, step_s = (logged[f"{prefix}gpusol/{name}"][step] for name in ("tokens_per_s", "step_time_s"))
    assert rate * step_s == pytest.approx(tokens, rel=1e-3)


def test_a_notebook_shows_the_report_at_the_end_of_the_block():
    cell = "import gpusol, driven_gpu\nwith gpusol.watch():\n    driven_gpu.DrivenGpu().work(2)"
    [shown] = json.loads(subprocess.check_output([PYTHON, JOBS / "notebook.py", cell]))
    assert "of peak arithmetic" in shown["data"]["text/plain"]
    assert "<iframe" in shown["data"]["text/html"]
