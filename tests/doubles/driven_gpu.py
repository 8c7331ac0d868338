"""Lets a job drive the NVML double, so that a GPU is busy exactly while the job says so.

The test sets the GPUs up, and gives the job this folder in its PYTHONPATH:

    driver.set(driven_h100(0), driven_h100(1))

The job then says what it does:

    gpu = DrivenGpu(index=0, memory_gib=20)  # The process is listed on that GPU until it ends.
    gpu.work(0.06)                           # It sleeps while the GPU is busy for 60 ms.
    with gpu.busy():                         # The GPU is busy while the block runs.
        model(batch)

Busy time, the counters of GPM, power, memory and the list of processes all follow. The counters are those
of healthy training, unless `work` or `busy` is given other `Kernels`.
"""

import os
import struct
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple


class Kernels(NamedTuple):
    """What the GPU's counters read while these kernels run, in percent."""

    busy: float = 100
    sm: float = 90
    tensor: float = 60
    fp32: float = 5
    dram: float = 35


HEALTHY = Kernels()
NONE = Kernels(0, 0, 0, 0, 0)


class DrivenGpu:
    def __init__(self, index: int = 0, memory_gib: float = 20) -> None:
        path = f"{os.environ['NVML_DOUBLE']}.jobs{index}"
        self._file = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
        self.hold(memory_gib)

    def hold(self, memory_gib: float) -> None:
        """Sets how much of the GPU's memory the process holds."""
        os.write(self._file, struct.pack("8d", os.getpid(), 0, memory_gib * 2**30, *NONE))

    @contextmanager
    def busy(self, kernels: Kernels = HEALTHY) -> Iterator[None]:
        self._change([(time.monotonic(), kernels)])
        try:
            yield
        finally:
            self._change([(time.monotonic(), NONE)])

    def work(self, seconds: float, kernels: Kernels = HEALTHY) -> None:
        self.play([(0, seconds)], kernels)

    def play(self, timeline: list[tuple[float, float]], kernels: Kernels = HEALTHY) -> None:
        """Sleeps while the GPU is busy from each start to its end, which are seconds from now, in order.

        The GPU keeps to these times however late the process is woken.
        """
        now = time.monotonic()
        self._change(
            change for start, end in timeline for change in ((now + start, kernels), (now + end, NONE))
        )
        time.sleep(max(0, now + timeline[-1][1] - time.monotonic()))

    def _change(self, changes: Iterable[tuple[float, Kernels]]) -> None:
        pid = os.getpid()
        os.write(self._file, b"".join(struct.pack("8d", pid, at, -1, *kernels) for at, kernels in changes))
