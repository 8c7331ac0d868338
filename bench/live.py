"""`stream` and `status` beside gpustat, on the NVML double with 8 GPUs and 64 processes."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from measure import BUILD, GPUSOL, MB, Result, at_usual, cpu_seconds, family, medians, pss_bytes, wall_seconds
from nvml_double import MIB, Driver, a100, h100

GPUS = 8
PROCESSES_PER_GPU = 8
WARM_UP_S = 3
WINDOW_S = 20

# Processes whose figures in /proc differ at every look. The children die with their parent.
JOB = """
import ctypes, mmap, os, time
for _ in range({children}):
    if not os.fork():
        ctypes.CDLL(None).prctl(1, 9)
        break
while True:
    mmap.mmap(-1, 4096).write(b"x")
    time.sleep(0.4)
"""


@contextmanager
def running(command: Sequence[str], env: Mapping[str, str] | None = None) -> Iterator[int]:
    environment = {**os.environ, "TERM": "xterm", **(env or {})}
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, start_new_session=True)
    try:
        yield process.pid
        if process.poll() is not None:
            raise RuntimeError(f"{command[0]} ended early")
    finally:
        process.kill()
        process.wait()


@contextmanager
def machine(folder: Path, jobs: int, size: int = 1) -> Iterator[dict[str, str]]:
    """Starts the processes as that many jobs, and gives the environment that shows them on the double."""
    gpus = GPUS * size
    code = JOB.format(children=gpus * PROCESSES_PER_GPU // jobs - 1)
    with ExitStack() as stack:
        roots = [stack.enter_context(running([sys.executable, "-S", "-c", code])) for _ in range(jobs)]
        time.sleep(2)
        processes = [{"pid": pid, "memory": 8000 * MIB, "busy": 12} for root in roots for pid in family(root)]
        driver = Driver(BUILD / "tests" / "doubles", folder)
        driver.set(
            *(h100(i, processes=processes[i * PROCESSES_PER_GPU :][:PROCESSES_PER_GPU]) for i in range(gpus))
        )

        frame = json.loads(
            subprocess.check_output([GPUSOL, "status", "--json"], env={**os.environ, **driver.env})
        )
        seen = (
            len(frame["gpus"]),
            sum(process["resolved"] for process in frame["processes"]),
            len(frame["workloads"]),
        )
        if seen != (gpus, gpus * PROCESSES_PER_GPU, jobs):
            raise RuntimeError(f"gpusol sees {seen} GPUs, processes and workloads")
        yield driver.env


def steady_cost(command: Sequence[str], env: Mapping[str, str]) -> tuple[float, int]:
    """Milliseconds of CPU for each second, and summed PSS, once start-up is over."""
    with running(command, env) as pid:
        time.sleep(WARM_UP_S)
        pids = family(pid)
        before = cpu_seconds(pids)
        time.sleep(WINDOW_S)
        return (cpu_seconds(pids) - before) * 1000 / WINDOW_S, pss_bytes(pids)


def stream(folder: Path, size: int) -> Iterator[Result]:
    for jobs in (8, 64) if size == 1 else (8 * size,):
        with machine(folder, jobs, size) as env:
            ours, our_memory = steady_cost([GPUSOL, "stream", "--json"], env)
            theirs, their_memory = steady_cost(["gpustat", "-i", "1"], env)
        detail = f"{ours:.2f} against {theirs:.1f} ms a second"
        yield Result(f"stream CPU / gpustat's, {jobs} jobs", ours / theirs, at_usual(size, 1 / 20), detail)
        yield Result(
            f"stream MB, {jobs} jobs",
            our_memory / MB,
            at_usual(size, 20),
            f"gpustat has {their_memory / MB:.0f}",
        )


def sampling(folder: Path, size: int) -> Iterator[Result]:
    """The double's own work is counted too, so this is an upper limit of gpusol's."""
    driver = Driver(BUILD / "tests" / "doubles", folder)
    driver.set(*(a100(i) for i in range(GPUS * size)))
    frame = subprocess.check_output([GPUSOL, "status", "--json"], env={**os.environ, **driver.env})
    if {gpu["sol"]["source"] for gpu in json.loads(frame)["gpus"]} != {"pm-sampling"}:
        raise RuntimeError("gpusol does not sample every GPU")
    ours, _ = steady_cost([GPUSOL, "stream", "--json"], driver.env)
    theirs, _ = steady_cost(["gpustat", "-i", "1"], driver.env)
    yield Result(
        "PM sampling, % of a core", ours / 10, at_usual(size, 2), f"{ours / theirs:.2f} of gpustat's CPU"
    )


def status(folder: Path, size: int) -> Iterator[Result]:
    with machine(folder, 8 * size, size) as env:
        ours, health, theirs = medians(
            7,
            lambda: wall_seconds([GPUSOL, "status"], env),
            lambda: wall_seconds([GPUSOL, "health"], env),
            lambda: wall_seconds(["gpustat", "--json"], env),
        )
    yield Result(
        "status time / gpustat's", ours / theirs, at_usual(size, 1 / 4), f"{ours:.3f} against {theirs:.3f} s"
    )
    yield Result("health, s", health, 1, f"{health / theirs:.2f} of gpustat's time")
