"""What `run` costs a job, on the NVML double with 8 GPUs."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from live import GPUS, WARM_UP_S, WINDOW_S, steady_cost
from measure import BUILD, GPUSOL, Result, at_usual, cpu_seconds, family, medians
from nvml_double import Driver, h100

# A rank for each GPU, one of which prints 100 steps a second.
JOB = """
import itertools, os, time
rank = next((rank for rank in range(1, {ranks}) if not os.fork()), 0)
for step in itertools.count():
    if rank == 0:
        print(f"iter {{step}}: loss 3.1, time 10.00ms, mfu 40.00%", flush=True)
    time.sleep(0.4 if rank else 0.01)
"""


def start_delay_ms(wrapper: Sequence[str], env: dict[str, str]) -> float:
    """Until the job's first act, which is to print the time."""
    before = time.time()
    printed = subprocess.check_output([*wrapper, "date", "+%s.%N"], env=env, stderr=subprocess.DEVNULL)
    return (float(printed) - before) * 1000


def run(folder: Path, size: int) -> Iterator[Result]:
    driver = Driver(BUILD / "tests" / "doubles", folder)
    driver.set(*(h100(i) for i in range(GPUS * size)))
    env = {**os.environ, **driver.env}
    wrapper = [GPUSOL, "run", "--progress", "--"]
    watched, plain = medians(21, lambda: start_delay_ms(wrapper, env), lambda: start_delay_ms(["env"], env))
    yield Result(
        "run, ms added to the start", watched - plain, 30, f"{watched:.1f} against env's {plain:.1f} ms"
    )

    command = [
        GPUSOL,
        "run",
        "--progress",
        "--record",
        str(folder / "run.jsonl.zst"),
        "--",
        sys.executable,
        "-S",
        "-c",
        JOB.format(ranks=GPUS * size),
    ]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, env=env, stdout=quiet, stderr=quiet, start_new_session=True) as process:
        try:
            time.sleep(1)
            pids = family(process.pid)
            ranks = [pid for pid in pids if Path(f"/proc/{pid}/comm").read_text().startswith("python")]
            driver.set(*(h100(i, processes=[{"pid": pid}]) for i, pid in enumerate(ranks)))
            own = [pid for pid in pids if pid not in ranks]
            time.sleep(WARM_UP_S)
            before = cpu_seconds(own)
            time.sleep(WINDOW_S)
            ours = (cpu_seconds(own) - before) * 1000 / WINDOW_S
            theirs, _ = steady_cost(["gpustat", "-i", "1"], driver.env)
        finally:
            os.killpg(process.pid, 9)
    yield Result("run, % of a core", ours / 10, at_usual(size, 2), f"{ours / theirs:.2f} of gpustat's CPU")
