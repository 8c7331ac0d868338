"""Tells `gpusol run` a job's phases, steps and PyTorch memory.

    with gpusol.phase("train"):
        for batch in loader:
            ...
            gpusol.step(tokens=batch.numel())

Without gpusol above the job, every call does nothing. None raises or waits for gpusol.
"""

from __future__ import annotations

import atexit
import os
import socket
import sys
import threading
import time
from contextlib import suppress

__all__ = ["is_watched", "phase", "step"]

_SEND_EVERY_S = 0.05


def is_watched() -> bool:
    """Whether this process was started under `gpusol run`."""
    return "GPUSOL_JOB" in os.environ


def _send(message: str) -> bool:
    name, _, token = os.environ.get("GPUSOL_JOB", "").partition(":")
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        channel.setblocking(False)
        channel.sendto(f"{token} {message}".encode(errors="replace"), "\0" + name)
        return True
    return False


def _torch_memory() -> dict[str, float]:
    """Only if the job has started CUDA itself: this never imports PyTorch or makes a context."""
    with suppress(Exception):
        cuda = sys.modules["torch"].cuda
        if cuda.is_initialized():
            devices = [cuda.memory_stats(device) for device in range(cuda.device_count())]
            return {
                kind: sum(stats.get(f"{kind}_bytes.all.current", 0) for stats in devices)
                for kind in ("allocated", "reserved")
            }
    return {}


class _Steps:
    """The steps since the last message. Quick steps share one, and a lost one is made up for."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.lock = threading.Lock()
        self.number = 0
        self.sent_at = self.last_at = 0.0
        self.sums: dict[str, float] = {}

    def add(self, amounts: dict[str, float]) -> None:
        with self.lock:
            self.number += 1
            self.last_at = time.monotonic()
            if self.number == 1:  # It has no beginning, and is warm-up anyway.
                self.sent_at = self.last_at
                _send(f"steps pid={os.getpid()}")
                return
            for name, amount in amounts.items():
                self.sums[name] = self.sums.get(name, 0) + amount
            if self.last_at - self.sent_at >= _SEND_EVERY_S:
                self.flush()

    def flush(self) -> None:
        if not self.sums:
            return
        fields = {
            "pid": os.getpid(),
            "step": self.number,
            "seconds": self.last_at - self.sent_at,
            **self.sums,
            **_torch_memory(),
        }
        if "latency" in fields:
            fields["latency"] /= fields.pop("latencies")
        if _send("steps " + " ".join(f"{name}={value}" for name, value in fields.items())):
            self.sent_at, self.sums = self.last_at, {}


_steps = _Steps()
_current_phase = ""
if is_watched():
    atexit.register(_steps.flush)
    os.register_at_fork(after_in_child=_steps.reset)


def step(tokens: float | None = None, samples: float | None = None, latency: float | None = None) -> None:
    """Call it at the end of each step, with what this process did in it. `latency` is in seconds.

    Every rank may call it: their tokens and samples are added up.
    """
    if not is_watched():
        return
    given = {
        "steps": 1,
        "tokens": tokens,
        "samples": samples,
        "latency": latency,
        "latencies": None if latency is None else 1,
    }
    with suppress(TypeError, ValueError):
        _steps.add({name: float(amount) for name, amount in given.items() if amount is not None})


def _mark(name: str) -> str:
    """Returns the name that was in force. One rank speaks for its node."""
    global _current_phase
    previous, _current_phase = _current_phase, name
    if is_watched() and os.environ.get("LOCAL_RANK", "0") == "0":
        _send(f"mark {name[:200]}")
    return previous


class _Phase:
    def __init__(self, name: str) -> None:
        self.outer = _mark(name)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        _mark(self.outer)


def phase(name: str) -> _Phase:
    """Begins a phase, which lasts until the next. In a `with` block, the one before it then resumes."""
    return _Phase(str(name))
