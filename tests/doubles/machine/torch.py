"""Stands in for PyTorch under scripts/hardware/workloads.py.

Every name is there, and every call does nothing. Meanwhile, the first GPU of the scenario shows what that
workload is meant to do to a real one, unless the scenario has "ignores_workloads".
"""

import atexit
import json
import os
import signal
import sys
import threading
import time
from pathlib import Path

from nvml_double import MIB, gpm
from torch_profiler import _C, autograd, compiler, profiler, version  # noqa: F401

SCENARIO = Path(os.environ["NVML_DOUBLE"])
BEFORE = json.loads(SCENARIO.read_text())
STEP_S = 0.1
# This file stands for calls into C, in which Python has no frames of PyTorch's.
__file__ = "/nowhere/torch/__init__.py"


def load(busy=99, watts=600, used_mib=9000, **counters):
    usual = {
        "graphics": busy,
        "sm": 0.95 * busy,
        "occupancy": 30,
        "tensor": 0,
        "dram": 5,
        "fp32": 1,
        "fp16": 0,
    }
    quiet = dict.fromkeys(("integer", "nvlink_rx", "nvlink_tx"), 0)
    process = {"pid": os.getpid(), "memory": int(used_mib * MIB), "busy": busy}
    return {
        **{"busy": busy, "busy_samples": [busy], "used": process["memory"], "processes": [process]},
        **{"power_mw": watts * 1000, "power_samples": [watts * 1000], "simulated": None},
        "gpm": gpm(**usual | quiet | counters),
    }


IDLE = {"busy": 0, "watts": 90, "occupancy": 0, "dram": 0, "fp32": 0}
SHOWN = {
    "training": lambda _: load(tensor=80, dram=30),
    "starved": lambda at: load(tensor=80, dram=30) if at % 1.2 > 0.8 else load(**IDLE),
    "streaming": lambda _: load(dram=88),
    "one_block": lambda _: load(sm=1.5, dram=1, watts=130),
    "few_threads": lambda _: load(occupancy=4, dram=12),
    "plain_fp32": lambda _: load(fp32=78),
    "spinning": lambda _: load(busy=100, watts=110, sm=0.8, occupancy=0, dram=0, fp32=0),
    "holding": lambda _: load(**IDLE),
    "leaking": lambda at: load(**IDLE, used_mib=600 + 320 * at),
    "nearly_full": lambda at: load(dram=80, used_mib=77800 + 800 * (at % 0.6 > 0.3)),
}


def show(gpu):
    draft = SCENARIO.with_suffix(".torch")
    draft.write_text(json.dumps(BEFORE | {"gpus": [BEFORE["gpus"][0] | gpu]}))
    draft.replace(SCENARIO)


def act(ended):
    start = time.monotonic()
    while not ended.is_set():
        show(SHOWN.get(sys.argv[1], SHOWN["training"])(time.monotonic() - start))
        ended.wait(0.05)
    show({})


if not BEFORE.get("ignores_workloads"):
    ending = threading.Event()
    actor = threading.Thread(target=act, args=(ending,), daemon=True)
    actor.start()
    atexit.register(lambda: (ending.set(), actor.join()))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())


class Anything:
    def __getattr__(self, _):
        return self

    def __call__(self, *_, **__):
        return self

    __matmul__ = __call__


cuda = Anything()
cuda.is_current_stream_capturing = lambda: False
cuda.mem_get_info = lambda: (100, 100)
# Steps end on a grid, so that their mean time does not depend on the scheduler.
cuda.synchronize = lambda: time.sleep(STEP_S - time.monotonic() % STEP_S)


def __getattr__(_):
    return Anything()
