"""One trace of PyTorch's profiler, from its start to its file."""

from __future__ import annotations

import _thread
import os
import sys
from contextlib import contextmanager, suppress
from functools import lru_cache
from time import monotonic

from _gpusol_control import tell

# Importing `typing` would slow the start of every Python.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

LONGEST_TRACE_S = 30.0
# A call of Python takes about 300 bytes of the trace, and the job waits while they are written.
MAX_CALLS = 600_000
MIN_FREE_BYTES = 64 << 20
MAIN_THREAD = _thread.get_ident()


@contextmanager
def silence() -> Iterator[None]:
    """warnings.catch_warnings would make the job's own warnings show a second time."""
    filters = sys.modules["warnings"].filters
    ignore_all = ("ignore", None, Warning, None, 0)
    filters.insert(0, ignore_all)
    has_log_level = "KINETO_LOG_LEVEL" in os.environ
    if not has_log_level:
        os.putenv("KINETO_LOG_LEVEL", "100")
    try:
        yield
    finally:
        if not has_log_level:
            os.unsetenv("KINETO_LOG_LEVEL")
        with suppress(ValueError):
            filters.remove(ignore_all)


@contextmanager
def silence_on_other_thread() -> Iterator[None]:
    """On any thread but the one that loaded it, PyTorch's profiler prints an error, and then works.

    It prints through C's `stderr`, so the job's Python and its children keep theirs meanwhile.
    """
    if _thread.get_ident() == MAIN_THREAD:
        yield
        return
    import ctypes

    libc = ctypes.CDLL(None)
    libc.fopen.restype = ctypes.c_void_p
    stream = ctypes.c_void_p.in_dll(libc, "stderr")
    own = stream.value
    # It is never closed, since another thread may be writing to it.
    stream.value = libc.fopen(b"/dev/null", b"we") or own
    try:
        yield
    finally:
        stream.value = own


def has_python_profiler() -> bool:
    monitoring = getattr(sys, "monitoring", None)
    return sys.getprofile() is not None or bool(monitoring and monitoring.get_tool(monitoring.PROFILER_ID))


class Recording:
    """One trace. It first only counts Python's calls, to see whether their stacks would fit."""

    def __init__(self, torch: Any, kind: str, folder: str, length: float) -> None:
        self.torch, self.kind, self.folder = torch, kind, folder
        self.length = length  # In steps, or for a span in seconds.
        self.thread = _thread.get_ident()
        self.began_at = monotonic()
        self.due_at = self.began_at + (LONGEST_TRACE_S if kind == "steps" else 0.1)
        self.profiler: Any = None
        self.step_label: Any = None
        self.steps = 0
        # This counts its calls without running any Python, which torch.compile would try to compile.
        self.counter: Any = None if has_python_profiler() else lru_cache(maxsize=0)("".format)
        if self.counter:
            sys.setprofile(self.counter)
        self.python_hook = sys.getprofile()

    def end_count(self) -> int | None:
        """None if the job profiles its Python itself."""
        is_counting = self.counter is not None and sys.getprofile() is self.counter
        if not is_counting:
            return None
        sys.setprofile(None)
        return int(self.counter.cache_info().misses) // 2

    def start(self) -> None:
        calls = self.end_count()
        counted, shortest = (1, 2) if self.kind == "steps" else (monotonic() - self.began_at, 0.3)
        affordable = 0 if calls is None else MAX_CALLS * counted / max(1, calls)
        with_stack = affordable >= shortest
        if with_stack:
            self.length = min(self.length, affordable)
        profiler = self.torch.profiler
        activities = [profiler.ProfilerActivity.CPU]
        if self.torch.cuda.is_initialized():
            activities.append(profiler.ProfilerActivity.CUDA)
            self.arrange_teardown()
        with silence(), silence_on_other_thread():
            self.profiler = profiler.profile(activities=activities, record_shapes=True, with_stack=with_stack)
            self.profiler.start()
        self.python_hook = sys.getprofile() if with_stack else None
        self.due_at = monotonic() + (LONGEST_TRACE_S if self.kind == "steps" else self.length)

    def arrange_teardown(self) -> None:
        """CUPTI slows launches for as long as it is attached. Before CUDA 12.6, detaching breaks graphs."""
        version = self.torch.version.cuda
        if version and tuple(map(int, version.split(".")[:2])) >= (12, 6):
            os.environ.setdefault("TEARDOWN_CUPTI", "1")
        if version and os.environ.get("TEARDOWN_CUPTI") != "1":
            tell("stays-attached")

    def begin_step(self, number: int) -> None:
        self.step_label = self.torch.autograd.profiler.record_function(f"ProfilerStep#{number}")
        self.step_label.__enter__()

    def end_step(self) -> None:
        label, self.step_label = self.step_label, None
        if label is not None:
            label.__exit__(None, None, None)

    def stop(self) -> Any:
        """Returns the profiler, if it had started."""
        profiler, self.profiler = self.profiler, None
        if profiler is None:
            self.end_count()
            return None
        hook: Any = sys.getprofile()
        self.end_step()
        with silence():
            profiler.stop()
        # Stopping also removes a cProfile that the job has started meanwhile.
        if hook is not None and hook is not self.python_hook and sys.getprofile() is None:
            hook.enable() if hasattr(hook, "enable") else sys.setprofile(hook)
        return profiler

    def free_bytes(self) -> int:
        space = os.statvfs(self.folder)
        return space.f_bavail * space.f_frsize

    def save(self, profiler: Any) -> None:
        rank = os.environ.get("RANK", "")
        name = f"{self.kind}-{'rank' + rank + '-' if rank.isdecimal() else ''}pid{os.getpid()}.json"
        path = f"{self.folder}/{name}"
        if self.free_bytes() < MIN_FREE_BYTES:
            raise OSError("the disk is full")
        try:
            with silence():
                profiler.export_chrome_trace(path)
            # The job needs the last of the disk more, and PyTorch does not say when a write has failed.
            if self.free_bytes() < MIN_FREE_BYTES:
                raise OSError("the disk is full")
            with open(path, "rb") as file:
                file.seek(max(0, os.path.getsize(path) - 64))
                if not file.read().rstrip().endswith(b"}"):
                    raise OSError("it was cut off, as by a quota or a limit on the size of files")
        except BaseException:
            for leftover in (path, path + ".tmp"):
                with suppress(OSError):
                    os.unlink(leftover)
            raise
        tell("saved", f"{self.steps} {name}")
