"""What `run --profile` costs a real PyTorch job outside its traced steps."""

import json
import os
import socket
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

from measure import BUILD, GPUSOL, Result
from nvml_double import Driver, driven_h100

ROOT = Path(__file__).resolve().parents[1]
TORCH = ROOT / ".deps" / "pytorch" / "bin"
# Single rounds scatter by about half a point, and the median of this many by a tenth.
ROUNDS = 31

# Small layers, so that the time goes to Python and to PyTorch's dispatch, where a hook or a profiler that
# stayed behind would show. A machine's speed drifts by far more than 1%, so the job takes turns on one core
# with a twin that gpusol does not watch. The first step of a turn is not timed, since the twin has emptied
# the caches. So the figure holds for a job that has its core to itself. Two processes also differ by memory
# layout, so the first turns, for which the job takes gpusol's hook out, give the ratio that counts
# as no cost.
JOB = """
import json, os, socket, sys, time, torch
from driven_gpu import DrivenGpu
from torch.optim.optimizer import _global_optimizer_post_hooks as hooks

os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
torch.set_num_threads(1)
model = torch.nn.Sequential(*(torch.nn.Linear(32, 32) for _ in range(60)))
optimizer = torch.optim.SGD(model.parameters(), 1e-6)
data, other = torch.ones(8, 32), socket.socket(fileno=int(sys.argv[2]))

def step():
    start = time.perf_counter()
    optimizer.zero_grad()
    model(data).mean().backward()
    optimizer.step()
    return time.perf_counter() - start

def turn():
    step()
    return step() + step()

def take_turns(seconds):
    first = time.perf_counter()
    while (at := time.perf_counter() - first) < seconds:
        was_traced, own = sys.getprofile(), turn()
        other.send(b"go")
        twins = float(other.recv(64))
        if not was_traced and not sys.getprofile():
            yield at, own / twins

if sys.argv[1] == "twin":
    while other.recv(64):
        other.send(str(turn()).encode())
else:
    taken = dict(hooks)
    hooks.clear()
    other.send(b"go"), other.recv(64)
    before = list(take_turns(6))
    hooks.update(taken)
    with DrivenGpu().busy():
        print(json.dumps([before, list(take_turns(10))]))
"""


def slowdowns_pct(env: dict[str, str], folder: Path) -> list[float]:
    """Of the median step after the trace: in all, while the stacks are sampled, and for good afterwards."""
    job = [str(TORCH / "python"), "-c", JOB]
    ours, theirs = (end.detach() for end in socket.socketpair())
    watched = [GPUSOL, "run", "--profile", "--", *job, "job", str(ours)]
    with subprocess.Popen([*job, "twin", str(theirs)], env=env, pass_fds=[theirs]):
        os.close(theirs)
        try:
            printed = subprocess.check_output(
                watched, env=env, cwd=folder, pass_fds=[ours], stderr=subprocess.DEVNULL
            )
        finally:
            os.close(ours)
    before, after = json.loads(printed)
    usual = statistics.median(ratio for at, ratio in before if at > 1)
    return [
        100 * (statistics.median(ratio for at, ratio in after if start <= at < end) / usual - 1)
        for start, end in ((2, 10), (2, 6), (8, 10))
    ]


def capture(folder: Path, _size: int) -> Iterator[Result]:
    if not (TORCH / "python").exists():
        print("   capture needs PyTorch, which `scripts/test full pytorch` installs")
        return
    driver = Driver(BUILD / "tests" / "doubles", folder)
    driver.set(driven_h100())
    paths = {"PYTHONPATH": str(ROOT / "tests" / "doubles"), "PATH": f"{TORCH}:{os.environ['PATH']}"}
    env = {**os.environ, **driver.env, **paths}
    rounds = [slowdowns_pct(env, folder) for _ in range(ROUNDS)]
    if len(list(folder.glob("gpusol-trace-*/steps-*.json"))) != ROUNDS:
        raise RuntimeError("a job was not traced")
    slower, beside, afterwards = (statistics.median(figures) for figures in zip(*rounds, strict=True))
    low, _, high = statistics.quantiles(figures[0] for figures in rounds)
    detail = f"{beside:.2f} beside py-spy, {afterwards:.2f} afterwards, quartiles {low:.1f} and {high:.1f}"
    yield Result("--profile, % slower after the trace", slower, 1, detail)
