"""Whether watching slows a job or changes its clocks. The watched turns become recordings."""

import math
import statistics
import time
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from hardware.rig import Rig

ROUNDS = 4
STUDENTS_T = 3.18  # For 95%, with that many rounds.
MOST_SLOWDOWN_PCT = 0.5
MOST_CLOCK_CHANGE_PCT = 1


@dataclass
class Turn:
    step_s: float
    sm_mhz: float
    memory_mhz: float


def take_turn(rig: Rig, job: str, steps: Path, route: str | None) -> Turn:
    with rig.watching(route, job) if route else nullcontext():
        start, clocks = time.monotonic(), []
        while time.monotonic() < start + rig.seconds:
            clocks.append([float(cell) for cell in rig.nvidia_smi("clocks.sm", "clocks.mem")])
            time.sleep(rig.seconds / 8)
        ends = [end for line in steps.read_text().split("\n")[:-1] if (end := float(line)) > start]
    sm_mhz, memory_mhz = map(statistics.fmean, zip(*clocks, strict=True))
    return Turn((ends[-1] - ends[0]) / (len(ends) - 1), sm_mhz, memory_mhz)


def change_pct(pairs: list[tuple[Turn, Turn]], figure: str) -> tuple[float, float]:
    """The mean change from the unwatched turn of each round, and the half-width of its 95% interval."""
    changes = [100 * (getattr(watched, figure) / getattr(alone, figure) - 1) for alone, watched in pairs]
    return statistics.fmean(changes), STUDENTS_T * statistics.stdev(changes) / math.sqrt(len(changes))


def check(rig: Rig, job: str, steps: Path) -> None:
    """`steps` is where that job, which is running, writes the time of each step."""
    routes: list[str | None] = [None, *(rig.routes or ["none"])]
    # Every other round runs backwards, so that a GPU that warms up favours no route.
    rounds = [
        {route: take_turn(rig, job, steps, route) for route in routes[:: -1 if number % 2 else 1]}
        for number in range(ROUNDS)
    ]
    for route in routes[1:]:
        pairs = [(turns[None], turns[route]) for turns in rounds]
        changes = {figure: change_pct(pairs, figure) for figure in ("step_s", "sm_mhz", "memory_mhz")}
        summary = ", ".join(
            f"{figure} {mean:+.2f}% ± {error:.2f}" for figure, (mean, error) in changes.items()
        )
        limits = (MOST_SLOWDOWN_PCT, MOST_CLOCK_CHANGE_PCT, MOST_CLOCK_CHANGE_PCT)
        margins = [
            (limit - abs(mean), error) for limit, (mean, error) in zip(limits, changes.values(), strict=True)
        ]
        # Noise that spans a limit decides nothing.
        holds = None if any(abs(margin) < error for margin, error in margins) else True
        if any(margin < -error for margin, error in margins):
            holds = False
        rig.record(
            f"cost of --counters {route} to {job}",
            holds,
            summary,
            [[vars(turn) for turn in pair] for pair in pairs],
        )
