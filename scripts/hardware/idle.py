"""What each route costs an idle GPU: its clocks, its power and its memory."""

import statistics
import time

from hardware.rig import Rig

# nvidia-smi's name, and how far it may rise.
LIMITS = {"clocks.sm": 50, "clocks.mem": 50, "power.draw": 10, "memory.used": 64}


def look(rig: Rig) -> dict[str, float]:
    time.sleep(rig.seconds)
    rows = [[float(cell) for cell in rig.nvidia_smi(*LIMITS)] for _ in range(3)]
    return dict(zip(LIMITS, map(statistics.median, zip(*rows, strict=True)), strict=True))


def check(rig: Rig) -> None:
    rig.wait_until_idle()
    alone = look(rig)
    for route in rig.routes:
        with rig.watching(route, "idle"):
            watched = look(rig)
        summary = ", ".join(f"{name} {alone[name]:g} to {watched[name]:g}" for name in LIMITS)
        holds = all(watched[name] - alone[name] <= limit for name, limit in LIMITS.items())
        rig.record(f"an idle GPU under --counters {route}", holds, summary)
