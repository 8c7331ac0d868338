"""What the Python module costs a job that `run` watches."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from measure import BUILD, GPUSOL, Result
from nvml_double import Driver, h100

# The time within each call, which is what the job waits for. Between calls the job computes, as it does while
# it launches kernels, so the caches are cold. The peer is one line of Python's logging, written to /dev/null.
JOB = """
import json, logging, os, time, gpusol

def mean_us(call, step_s, count):
    spent = 0
    for _ in range(count):
        due = time.perf_counter() + step_s
        while time.perf_counter() < due:
            pass
        start = time.perf_counter()
        call()
        spent += time.perf_counter() - start
    return 1e6 * spent / count

logging.basicConfig(filename=os.devnull, level=logging.INFO)
calls = {
    "step": lambda: gpusol.step(tokens=4096, samples=8),
    "read": gpusol.read,
    "log": lambda: logging.info("step %d", 1),
}
time.sleep(1)
gpusol.step()
paces = {0: 200_000, 0.005: 600, 0.1: 40}
costs = [
    [step_s, {name: mean_us(call, step_s, count) for name, call in calls.items()}]
    for step_s, count in paces.items()
]
start, others_s = time.monotonic(), time.process_time() - time.thread_time()
mean_us(calls["step"], 0.005, 600)
others_s = time.process_time() - time.thread_time() - others_s
print(json.dumps([costs, 100 * others_s / (time.monotonic() - start)]))
"""


def module(folder: Path, _size: int) -> Iterator[Result]:
    driver = Driver(BUILD / "tests" / "doubles", folder)
    driver.set(*(h100(index) for index in range(8)))
    env = {**os.environ, **driver.env, "PYTHONPATH": str(Path(__file__).resolve().parents[1] / "python")}
    command = [GPUSOL, "run", "--", sys.executable, "-c", JOB]
    costs, thread_pct = json.loads(subprocess.check_output(command, env=env, stderr=subprocess.DEVNULL))
    for step_s, cost in costs:
        detail = f"{cost['step'] / cost['log']:.2f} of a line of logging; read() takes {cost['read']:.1f} µs"
        yield Result(f"step(), µs, every {step_s * 1000:g} ms", cost["step"], 20, detail)
    yield Result("its sending thread, % of a core", thread_pct, None, "")
