"""Time, CPU and memory of a command with all its children."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

BUILD = Path(__file__).resolve().parents[1] / "build" / "package"
GPUSOL = str(BUILD / "gpusol")
MB = 1e6


@dataclass
class Result:
    """A measured figure, and the most that it may be."""

    name: str
    value: float
    target: float | None
    detail: str


def at_usual(size: int, target: float) -> float | None:
    """A target that is set for the usual size alone."""
    return target if size == 1 else None


def family(pid: int) -> list[int]:
    return [pid, *(child.pid for child in psutil.Process(pid).children(recursive=True))]


def cpu_seconds(pids: Sequence[int]) -> float:
    """From the scheduler's nanoseconds: clock ticks are too coarse for a millisecond a second."""
    tasks = (task for pid in pids for task in Path(f"/proc/{pid}/task").iterdir())
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def pss_bytes(pids: Sequence[int]) -> int:
    total = 0
    for pid in pids:
        with suppress(psutil.Error):
            total += psutil.Process(pid).memory_full_info().pss
    return total


def wall_seconds(command: Sequence[str], env: Mapping[str, str] | None = None) -> float:
    start = time.perf_counter()
    subprocess.run(command, env={**os.environ, **(env or {})}, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def medians(rounds: int, *measures: Callable[[], float]) -> list[float]:
    """Takes turns, so that a change in the machine's load touches all alike. The first round warms up."""
    table = [[measure() for measure in measures] for _ in range(rounds + 1)]
    return [statistics.median(column) for column in zip(*table[1:], strict=True)]
