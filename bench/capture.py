"""What `run --profile` costs a real PyTorch job outside its traced steps."""

import json
import os
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

from measure import BUILD, GPUSOL, Result
from nvml_double import Driver, driven_h100

ROOT = Path(__file__).resolve().parents[1]
TORCH = ROOT / ".deps" / "pytorch" / "bin"
ROUNDS = 5

# Small layers, so that the time goes to Python and to PyTorch's dispatch, where a hook or a profiler that
# stayed behind would show. A machine's speed drifts by more than 1%, so each step is held against a loop of
# plain arithmetic that runs right after it, and which makes no call that a profiler could hook.
JOB = """
import json, sys, time, torch
from driven_gpu import DrivenGpu

torch.set_num_threads(1)
model = torch.nn.Sequential(*(torch.nn.Linear(32, 32) for _ in range(60)))
optimizer = torch.optim.SGD(model.parameters(), 1e-6)
data, rows = torch.ones(8, 32), []
with DrivenGpu().busy():
    first = time.perf_counter()
    while (start := time.perf_counter()) < first + 14:
        is_traced = sys.getprofile() is not None
        optimizer.zero_grad()
        model(data).mean().backward()
        optimizer.step()
        middle = time.perf_counter()
        for number in range(20_000):
            number * number
        if not is_traced and sys.getprofile() is None:
            rows.append((start - first, middle - start, time.perf_counter() - middle))
print(json.dumps(rows))
"""


def step_costs(command: list[str], env: dict[str, str], folder: Path) -> list[float]:
    """The median step, in units of the plain loop: while the stacks are sampled, and for good afterwards."""
    whole = [*command, str(TORCH / "python"), "-c", JOB]
    rows = json.loads(subprocess.check_output(whole, env=env, cwd=folder, stderr=subprocess.DEVNULL))
    return [
        statistics.median(step / plain for at, step, plain in rows if start <= at < end)
        for start, end in ((2, 6), (8, 14))
    ]


def capture(folder: Path, _size: int) -> Iterator[Result]:
    if not (TORCH / "python").exists():
        print("   capture needs PyTorch, which `scripts/test full pytorch` installs")
        return
    driver = Driver(BUILD / "tests" / "doubles", folder)
    driver.set(driven_h100())
    paths = {"PYTHONPATH": str(ROOT / "tests" / "doubles"), "PATH": f"{TORCH}:{os.environ['PATH']}"}
    env = {**os.environ, **driver.env, **paths}
    commands = ([GPUSOL, "run", "--profile", "--"], ["env"])
    rounds = [[step_costs(command, env, folder) for command in commands] for _ in range(ROUNDS)]
    if len(list(folder.glob("gpusol-trace-*/steps-*.json"))) != ROUNDS:
        raise RuntimeError("a job was not traced")
    for part, name in enumerate(("beside py-spy", "afterwards")):
        slower = sorted(100 * (ours[part] / plain[part] - 1) for ours, plain in rounds)
        detail = f"against the job alone; the rounds gave {slower[0]:+.1f} to {slower[-1]:+.1f}"
        yield Result(f"--profile, % slower {name}", statistics.median(slower), 1, detail)
