"""Whether watching slows a training loop or changes its clocks. The watched turns become recordings."""

import math
import statistics
import subprocess
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from hardware.rig import Rig, running

ROUNDS = 4
MOST_SLOWDOWN_PCT = 0.5
MOST_CLOCK_CHANGE_PCT = 1


@dataclass
class Turn:
    step_s: float
    sm_mhz: float
    memory_mhz: float


def take_turn(rig: Rig, steps: Path, route: str | None) -> Turn:
    with ExitStack() as stack:
        if route:
            recording = rig.recordings / f"training-{route}.jsonl"
            size = recording.stat().st_size if recording.exists() else 0
            options = ["--counters", route, "--interval", "200ms", "--output", str(recording)]
            watcher = stack.enter_context(running(rig.command("stream", *options), stderr=subprocess.DEVNULL))
            while watcher.poll() is None and not (recording.exists() and recording.stat().st_size > size):
                time.sleep(0.05)
        start, clocks = time.monotonic(), []
        while time.monotonic() < start + rig.seconds:
            clocks.append([float(cell) for cell in rig.nvidia_smi("clocks.sm", "clocks.mem")])
            time.sleep(rig.seconds / 8)
        ends = [end for line in steps.read_text().split("\n")[:-1] if (end := float(line)) > start]
    sm_mhz, memory_mhz = map(statistics.fmean, zip(*clocks, strict=True))
    return Turn((ends[-1] - ends[0]) / (len(ends) - 1), sm_mhz, memory_mhz)


def change_pct(pairs: list[tuple[Turn, Turn]], figure: str) -> tuple[float, float]:
    """The mean change from the unwatched turn of each round, and two standard errors."""
    changes = [100 * (getattr(watched, figure) / getattr(alone, figure) - 1) for alone, watched in pairs]
    return statistics.fmean(changes), 2 * statistics.stdev(changes) / math.sqrt(len(changes))


def check(rig: Rig, steps: Path) -> None:
    """`steps` is where a running training loop writes the time of each step."""
    routes: list[str | None] = [None, "none", *rig.routes]
    # Every other round runs backwards, so that a GPU that warms up favours no route.
    rounds = [
        {route: take_turn(rig, steps, route) for route in routes[:: -1 if number % 2 else 1]}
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
            f"cost of --counters {route}", holds, summary, [[vars(turn) for turn in pair] for pair in pairs]
        )
