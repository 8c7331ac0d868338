"""dcgm-exporter's series of a fleet that is at work now, and whose every job is known."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from metric_stores import Series

H100, A100 = "NVIDIA H100 80GB HBM3", "NVIDIA A100-SXM4-80GB"
DOWN_FOR_S = 1200


@dataclass(frozen=True)
class Load:
    """All in percent. Without `sm`, the GPU has no counters."""

    busy: int
    sm: int | None = None
    tensor: int = 0
    dram: int = 0


LOADS = {
    "idle": Load(0, 0),
    "small": Load(98, 20, 4, 6),
    "serve": Load(95, 80, 12, 70),
    "plain": Load(40),
    "train": Load(100, 90, 60, 35),
    "free": Load(0, 0),
}
# Every other node has these. Each two of the rest share one training job.
MIXED = ("idle", "idle", "small", "small", "serve", "free", "plain", "free")


def kind_of(gpu: int) -> str:
    return "train" if gpu // 8 % 2 else MIXED[gpu % 8]


def holder_of(gpu: int) -> dict[str, str]:
    node = gpu // 8
    return {
        "idle": {"hpc_job": str(1000 + node), "user": f"user{node % 5}"},
        "small": {"hpc_job": str(5000 + node), "user": f"user{(node + 1) % 5}"},
        "train": {"hpc_job": str(9000 + node // 4), "user": f"user{node // 4 % 3}"},
        "serve": {"namespace": "serving", "pod": f"chat-{node}"},
        "plain": {"namespace": f"lab-{node % 3}", "pod": f"notebook{node}"},
        "free": {},
    }[kind_of(gpu)]


def node_name(gpu: int) -> str:
    return f"gpu{gpu // 8:04}"


def uuid_of(gpu: int) -> str:
    return f"GPU-00000000-1111-2222-3333-{gpu:012x}"


def series(gpus: int, past_s: int = 3 * 3600, future_s: int = 1800, scrape_s: int = 60) -> Iterator[Series]:
    """The samples run on into the future. In a fleet of three nodes or more, the last one is down."""
    now = int(time.time())
    up = range(now - past_s, now + future_s, scrape_s)
    down = range(up.start, now - DOWN_FOR_S, scrape_s)
    constants: dict[tuple[int, float], list[float]] = {}
    for gpu in range(gpus):
        times = down if gpus >= 24 and gpu // 8 == (gpus - 1) // 8 else up
        kind = kind_of(gpu)
        load = LOADS[kind]
        used = 0 if kind == "free" else 40_000
        figures: dict[str, float] = {"DEV_GPU_UTIL": load.busy, "DEV_FB_USED": used}
        figures |= {"DEV_FB_FREE": 81_000 - used, "DEV_POWER_USAGE": 80 + 3 * load.busy}
        if load.sm is not None:
            figures |= {"PROF_SM_ACTIVE": load.sm / 100, "PROF_PIPE_TENSOR_ACTIVE": load.tensor / 100}
            figures |= {"PROF_PIPE_FP32_ACTIVE": load.tensor / 1000, "PROF_DRAM_ACTIVE": load.dram / 100}
        labels = {"UUID": uuid_of(gpu), "gpu": str(gpu % 8), "Hostname": node_name(gpu)}
        labels |= {"modelName": A100 if gpu // 8 % 4 == 2 else H100} | holder_of(gpu)
        for name, value in figures.items():
            values = constants.setdefault((len(times), value), [value] * len(times))
            yield {"__name__": f"DCGM_FI_{name}"} | labels, times, values
