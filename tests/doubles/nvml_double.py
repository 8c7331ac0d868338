"""Scenarios for the double of libnvidia-ml.so.1 in nvml/.

A scenario is a dict with "gpus", a list of dicts like those of `h100`. A key that is absent or None
is a feature that the GPU lacks. "faults", on a GPU or on the scenario, maps a function's name, or
"*", to a return code or to "hang", "slow", "crash" or "exit".
"""

import json
from pathlib import Path
from typing import Any

Spec = dict[str, Any]

MIB = 1 << 20

NOT_SUPPORTED = 3
NO_PERMISSION = 4
DRIVER_NOT_LOADED = 9
GPU_IS_LOST = 15
VERSION_MISMATCH = 18
UNKNOWN = 999

GPM_IDS = {
    **{"graphics": 1, "sm": 2, "occupancy": 3, "integer": 4, "tensor": 5, "dram": 10},
    **{"fp64": 11, "fp32": 12, "fp16": 13, "pcie_tx": 20, "pcie_rx": 21, "nvlink_rx": 60, "nvlink_tx": 61},
}


def gpm(**changes: float | None) -> Spec:
    values = dict(zip(GPM_IDS, (97, 88, 29, 2, 14, 78, 0, 3, 1, 10, 20, 300, 400), strict=True))
    return {str(GPM_IDS[name]): value for name, value in (values | changes).items()}


def uuid(index: int) -> str:
    return f"GPU-{index + 0xA0:02x}000000-1111-2222-3333-444444444444"


def h100(index: int = 0, **changes: Any) -> Spec:
    return {
        "name": "NVIDIA H100 80GB HBM3",
        "uuid": uuid(index),
        "pci": f"00000000:{0x1A + index:02X}:00.0",
        "busy": 98,
        "memory_busy": 80,
        "used": 71680 * MIB,
        "reserved": 480 * MIB,
        "total": 81559 * MIB,
        "power_mw": 520_000,
        "limit_mw": 650_000,
        "default_limit_mw": 700_000,
        "energy_mj": {"start": 5_000_000_000, "per_s": 520_000},
        "temperature": 62,
        "sm_clock": 1485,
        "sm_clock_max": 1980,
        "memory_clock": 2619,
        "throttle": 0,
        "encoder": 5,
        "decoder": 6,
        "pcie_generation": 4,
        "pcie_max_generation": 5,
        "pcie_width": 8,
        "pcie_max_width": 16,
        "fields": {"82": 54, "3": 2, "4": 0},
        "busy_samples": [98],
        "power_samples": [500_000, 540_000],
        "gpm": gpm(),
        "processes": [],
    } | changes


class Driver:
    """A scenario file, and the environment in which a program finds the double."""

    def __init__(self, doubles: Path, folder: Path, generation: int = 580) -> None:
        self.path = folder / "nvml-scenario.json"
        self.library = doubles / str(generation) / "libnvidia-ml.so.1"
        self.env = {"LD_LIBRARY_PATH": str(self.library.parent), "NVML_DOUBLE": str(self.path)}

    def set(self, *gpus: Spec, **scenario: Any) -> None:
        """Takes effect at once, in programs that are running too."""
        draft = self.path.with_suffix(".draft")
        draft.write_text(
            json.dumps({"driver": "580.95.05", "library": "13.580.95.05", "gpus": gpus} | scenario)
        )
        draft.replace(self.path)
