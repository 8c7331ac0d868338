"""The plain fields beside nvidia-smi's, under a steady load."""

from functools import reduce
from typing import Any

from hardware.rig import Rig

MIB = 1 << 20

# nvidia-smi's name: the frame's key, its size in the frame's unit, and how far two looks may differ.
FIELDS = {
    "utilization.gpu": ("busy_pct", 1, 5),
    "utilization.memory": ("memory_busy_pct", 1, 10),
    "memory.used": ("memory.used_bytes", MIB, 16),
    "memory.reserved": ("memory.reserved_bytes", MIB, 1),
    "memory.total": ("memory.total_bytes", MIB, 1),
    "power.draw": ("power_w", 1, 30),
    "enforced.power.limit": ("power_limit_w", 1, 0.5),
    "power.default_limit": ("power_default_limit_w", 1, 0.5),
    "temperature.gpu": ("temperature_c", 1, 3),
    "temperature.memory": ("memory_temperature_c", 1, 3),
    "clocks.sm": ("sm_clock_mhz", 1, 120),
    "clocks.max.sm": ("sm_clock_max_mhz", 1, 0),
    "clocks.mem": ("memory_clock_mhz", 1, 0),
    "pcie.link.gen.current": ("pcie.generation", 1, 0),
    "pcie.link.width.current": ("pcie.width", 1, 0),
    "ecc.errors.uncorrected.volatile.total": ("ecc.uncorrected_total", 1, 0),
}


def number(cell: str) -> float | None:
    try:
        return float(cell)
    except ValueError:
        return None


def check(rig: Rig) -> None:
    _, frame, _ = rig.ask("status", "--interval", "1s")
    compared = {}
    for (name, (key, unit, slack)), cell in zip(FIELDS.items(), rig.nvidia_smi(*FIELDS), strict=True):
        value: Any = reduce(dict.get, key.split("."), frame["gpus"][0])
        ours, theirs = None if value is None else value / unit, number(cell)
        agrees = ours == theirs if ours is None or theirs is None else abs(ours - theirs) <= slack
        compared[name] = {"gpusol": ours, "nvidia-smi": theirs, "agrees": agrees}
    wrong = [
        f"{name} {c['gpusol']} against {c['nvidia-smi']}" for name, c in compared.items() if not c["agrees"]
    ]
    summary = ", ".join(wrong) or f"all {len(compared)} agree"
    rig.record("fields against nvidia-smi", not wrong, summary, {"fields": compared, "frame": frame})
