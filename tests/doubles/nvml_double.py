"""Scenarios for the doubles of NVML, CUDA, cuBLAS and CUPTI.

A scenario is a dict with "gpus", a list of dicts like those of `h100`. A key that is absent or None
is a feature that the GPU lacks. "faults", on a GPU or on the scenario, maps a function's name, or
"*", to a return code or to "hang", "slow", "crash" or "exit".
"""

import json
import os
from pathlib import Path
from typing import Any

Spec = dict[str, Any]

MIB = 1 << 20

NOT_SUPPORTED = 3
NO_PERMISSION = 4
DRIVER_NOT_LOADED = 9
GPU_IS_LOST = 15
RESET_REQUIRED = 16
VERSION_MISMATCH = 18
UNKNOWN = 999

GPM_IDS = {
    **{"graphics": 1, "sm": 2, "occupancy": 3, "integer": 4, "tensor": 5, "dram": 10},
    **{"fp64": 11, "fp32": 12, "fp16": 13, "pcie_tx": 20, "pcie_rx": 21, "nvlink_rx": 60, "nvlink_tx": 61},
}


def gpm(**changes: float | None) -> Spec:
    values = dict(zip(GPM_IDS, (97, 88, 29, 2, 14, 78, 0, 3, 1, 10, 20, 300, 400), strict=True))
    return {str(GPM_IDS[name]): value for name, value in (values | changes).items()}


PM_METRICS = {
    "tensor": "sm__pipe_tensor_cycles_active_realtime",
    "dram": "dramc__throughput",
    "sm": "sm__cycles_active",
    "issue": "sm__inst_executed_realtime",
    "fp32": "sm__inst_executed_pipe_fma_realtime",
    "l2": "lts__t_sectors",
    "l1": "l1tex__data_pipe_lsu_wavefronts",
    "integer": "sm__inst_executed_pipe_alu_realtime",
    "fp64": "sm__pipe_fp64_cycles_active",
    "occupancy": "tpc__warps_active_realtime",
    "graphics": "gr__cycles_active",
    "xu": "sm__inst_executed_pipe_xu_realtime",
    "pcie": "pcie__throughput",
}


def pm(chip: str = "GA100", lengths_ms: tuple[int, ...] = (10,), **changes: float | list[float]) -> Spec:
    """What PM sampling gives. A list has a value for each sample of a period of `lengths_ms`."""
    values = dict(zip(PM_METRICS, (41, 30, 90, 25, 5, 45, 20, 4, 0, 33, 96, 2, 1), strict=True))
    named = {PM_METRICS[name]: value for name, value in (values | changes).items()}
    if chip.startswith("TU"):
        named["sm__pipe_shared_cycles_active_realtime"] = named.pop(PM_METRICS["tensor"])
    return {"chip": chip, "lengths_ms": lengths_ms, "values": named}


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
        "bus_bits": 5120,
        "throttle": 0,
        "encoder": 5,
        "decoder": 6,
        "pcie_generation": 5,
        "pcie_max_generation": 5,
        "pcie_width": 16,
        "pcie_max_width": 16,
        "fields": {"82": 54, "3": 2, "4": 0},
        "busy_samples": [98],
        "power_samples": [500_000, 540_000],
        "gpm": gpm(),
        "processes": [],
    } | changes


def a100(index: int = 0, **changes: Any) -> Spec:
    own = {"name": "NVIDIA A100-SXM4-80GB", "sm_clock": 1410, "sm_clock_max": 1410, "memory_clock": 1593}
    # PM sampling opens unasked only on the caller's own work.
    caller = [{"pid": os.getpid()}]
    return h100(index, **(own | {"gpm": None, "pm": pm(), "processes": caller} | changes))


def idle_h100(index: int = 0, gpm_error: float = 0, pm_error: float = 0, **changes: Any) -> Spec:
    """A GPU whose tensor, FP32 and DRAM counters follow the work that CUDA's double is given."""
    peaks = {"tf32_per_clock": 2048, "fp32_lanes": 128, "dram_bytes_per_s": 3.352e12}
    simulated = peaks | {"gpm_error": gpm_error, "pm_error": pm_error}
    own = {"busy": 0, "used": 0, "sms": 132, "capability": 90, "pm": pm("GH100"), "simulated": simulated}
    return h100(index, **(own | changes))


def driven_h100(index: int = 0, pid_offset: int = 0, **changes: Any) -> Spec:
    """A GPU that does what jobs tell it through driven_gpu.py.

    With a `pid_offset`, the driver's PIDs name nothing here, as in a container.
    """
    links = dict.fromkeys(("pcie_tx", "pcie_rx", "nvlink_rx", "nvlink_tx"), 0)
    own = {"used": 0, "gpm": gpm(**links), "sm_clock": 1980, "energy_mj": None, "power_samples": None}
    return h100(index, **(own | {"driven": {"pid_offset": pid_offset}} | changes))


class Driver:
    """A scenario file, and the environment in which a program finds the double."""

    def __init__(self, doubles: Path, folder: Path, generation: int = 580) -> None:
        self.path = folder / "nvml-scenario.json"
        self.library = doubles / str(generation) / "libnvidia-ml.so.1"
        self.toolkit = doubles / "toolkit"
        self.env = {
            "LD_LIBRARY_PATH": f"{self.library.parent}:{doubles / 'driver'}",
            "NVML_DOUBLE": str(self.path),
            "GPUSOL_CUPTI": str(self.toolkit),
            "GPUSOL_KERNEL_LOG": "/dev/null",
        }

    def side_file(self, suffix: str) -> Path:
        """What the doubles leave: ".complaints" of forbidden calls, the ".ptx" that was loaded, and in
        ".cuda" the GPUs that CUDA was started on."""
        return Path(f"{self.path}{suffix}")

    def set(self, *gpus: Spec, **scenario: Any) -> None:
        """Takes effect at once, in programs that are running too."""
        draft = self.path.with_suffix(".draft")
        versions = {"driver": "580.95.05", "library": "13.580.95.05", "cuda": 13000, "cupti": 24}
        draft.write_text(json.dumps(versions | {"gpus": gpus} | scenario))
        draft.replace(self.path)
