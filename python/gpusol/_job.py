"""What the job tells each gpusol that watches it: its steps, its phases and PyTorch's memory."""

from __future__ import annotations

import atexit
import os
import socket
import sys
import threading
from collections import deque
from contextlib import suppress
from time import monotonic, sleep
from typing import Any, NamedTuple

# Quick steps share a message. A long one gets its own, so that gpusol can tell a pause from the pace.
_SEND_EVERY_S = 0.25
_LONG_STEP_S = 0.5
_READ_MEMORY_EVERY_S = 1.0
_MAX_AMOUNT = 1e14


def count_in_environment(name: str, default: int) -> int:
    text = os.environ.get(name, "")
    return int(text) if text.isdecimal() else default


class _Totals(NamedTuple):
    """Since the process began. Each message is the difference of two, so a lost one is made up for."""

    at: float
    steps: int
    tokens: float
    samples: float
    latency: float
    latencies: int
    pause: float


class Listener:
    """One gpusol, at the address NAME:TOKEN. It `hears_all_ranks` if the job's other processes know it."""

    def __init__(self, address: str, hears_all_ranks: bool) -> None:
        name, _, token = address.partition(":")
        self.address = address
        self.hears_all_ranks = hears_all_ranks
        self.first_step = 0
        self.told: _Totals | None = None
        self._name = "\0" + name
        self._token = token
        self._socket: socket.socket | None = None

    def send(self, message: str) -> bool:
        """Never waits."""
        try:
            if self._socket is None:
                self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
            self._socket.sendto(f"{self._token} {message}".encode(errors="replace"), self._name)
        except OSError:
            return False
        return True

    def ask(self, message: str, timeout_s: float) -> str | None:
        """None if there was no answer in that time."""
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.settimeout(timeout_s)
            channel.bind("")
            channel.connect(self._name)  # Now nobody else can answer.
            channel.send(f"{self._token} {message}".encode())
            return channel.recv(4096).decode(errors="replace")
        return None

    def close(self) -> None:
        if self._socket is not None:
            self._socket.close()
            self._socket = None


def _torch_memory() -> str:
    """Only if the job has started CUDA itself: this never imports PyTorch or makes a context."""
    if "torch" not in sys.modules:
        return ""
    with suppress(Exception):
        cuda = sys.modules["torch"].cuda
        if cuda.is_initialized():
            devices = [cuda.memory_stats(device) for device in range(cuda.device_count())]
            return "".join(
                f" {kind}={sum(stats.get(f'{kind}_bytes.all.current', 0) for stats in devices)}"
                for kind in ("allocated", "reserved")
            )
    return ""


def _job_shape(listener: Listener) -> str:
    ranks = count_in_environment("WORLD_SIZE", 1)
    if ranks <= 1:
        return ""
    if not listener.hears_all_ranks:
        return " alone=1"
    return f" nodes={ranks // max(1, count_in_environment('LOCAL_WORLD_SIZE', ranks))}"


def _amount(value: float | None) -> float | None:
    """What is no number counts as none."""
    try:
        return None if value is None else float(value)
    except (TypeError, ValueError, RuntimeError, OverflowError):
        return None


def _steps_message(listener: Listener, before: _Totals, now: _Totals) -> str:
    at, count, tokens, samples, latency, latencies, pause = (new - old for new, old in zip(now, before))
    fields = {
        "pid": os.getpid(),
        "step": now.steps - listener.first_step,
        "steps": count,
        "seconds": at - pause,
        "pause": pause,
        "tokens": tokens,
        "samples": samples,
        "latency": latencies and latency / latencies,
    }
    return (
        "steps "
        + " ".join(f"{name}={value}" for name, value in fields.items() if value)
        + _job_shape(listener)
    )


class _Steps:
    """A step only joins a queue. A thread adds up and sends, since waking gpusol takes far longer."""

    def __init__(self) -> None:
        self.listeners: list[Listener] = []
        self.start_over()

    def start_over(self) -> None:
        self.lock = threading.RLock()
        # The time, tokens, samples and latency of each step. The end of a pause is its time alone.
        self.queue: deque[tuple[Any, ...]] = deque()
        self.totals = _Totals(0.0, 0, 0.0, 0.0, 0.0, 0, 0.0)
        self.resumed_at = self.memory_due_at = 0.0
        self.has_thread = False
        self.needs_only_queue = False  # The thread runs, and each listener has heard of a step.
        for listener in self.listeners:
            listener.told = None

    def add_and_introduce(self, record: tuple[Any, ...]) -> None:
        """The first step that a listener hears of has no beginning, and is warm-up anyway."""
        with self.lock:
            self.queue.append(record)
            if self.needs_only_queue:
                return
            self.flush()
            for listener in self.listeners:
                if listener.told is None:
                    listener.first_step, listener.told = self.totals.steps - 1, self.totals
                    listener.send(f"steps pid={os.getpid()}")
            if not self.has_thread:
                with suppress(RuntimeError):  # Without a thread, each step comes here and is sent.
                    threading.Thread(target=self._keep_sending, name="gpusol", daemon=True).start()
                    self.has_thread = True
            self.needs_only_queue = self.has_thread

    def leave_out_pause(self) -> None:
        """The time since the last step belongs to no step."""
        if self.listeners:
            self.queue.append((monotonic(),))

    def _keep_sending(self) -> None:
        while True:
            sleep(_SEND_EVERY_S)
            with self.lock:
                self.flush()
                if not self.listeners:
                    self.has_thread = self.needs_only_queue = False
                    return

    def _add_up_queue(self) -> list[_Totals]:
        """Returns the totals at which messages end: before and after each long step, and the latest."""
        ends = []
        at, count, tokens, samples, latency, latencies, pause = self.totals
        for _ in range(len(self.queue)):
            now, *amounts = self.queue.popleft()
            if not amounts:
                self.resumed_at = now
                continue
            if is_long := now - at >= _LONG_STEP_S:
                ends.append(_Totals(at, count, tokens, samples, latency, latencies, pause))
            pause += max(0.0, self.resumed_at - at) if count else 0.0
            at, count = now, count + 1
            own_tokens, own_samples, own_latency = amounts
            # An infinite or negative amount must not spoil the sums.
            tokens += own_tokens if own_tokens and 0 < own_tokens < _MAX_AMOUNT else 0
            samples += own_samples if own_samples and 0 < own_samples < _MAX_AMOUNT else 0
            if own_latency is not None and 0 <= own_latency < _MAX_AMOUNT:
                latency, latencies = latency + own_latency, latencies + 1
            if is_long:
                ends.append(_Totals(at, count, tokens, samples, latency, latencies, pause))
        self.totals = _Totals(at, count, tokens, samples, latency, latencies, pause)
        return [*ends, self.totals]

    def flush(self) -> None:
        with self.lock:
            for now in self._add_up_queue():
                memory = None
                for listener in self.listeners:
                    if listener.told is None or listener.told.steps >= now.steps:
                        continue
                    if memory is None and now.at >= self.memory_due_at:
                        memory, self.memory_due_at = _torch_memory(), now.at + _READ_MEMORY_EVERY_S
                    if listener.send(_steps_message(listener, listener.told, now) + (memory or "")):
                        listener.told = now


steps = _Steps()
_current_phase = ""


def add_listener(listener: Listener) -> None:
    with steps.lock:
        steps.listeners = [*steps.listeners, listener]
        steps.needs_only_queue = False
    if _current_phase:
        listener.send(f"mark {_current_phase[:200]}")


def remove_listener(listener: Listener) -> None:
    with steps.lock:
        steps.flush()
        steps.listeners = [other for other in steps.listeners if other is not listener]
        listener.close()


def _after_fork() -> None:
    steps.listeners = [listener for listener in steps.listeners if listener.hears_all_ranks]
    steps.start_over()


if sys.platform == "linux":
    atexit.register(steps.flush)
    os.register_at_fork(after_in_child=_after_fork)
    if os.environ.get("GPUSOL_JOB"):
        add_listener(Listener(os.environ["GPUSOL_JOB"], hears_all_ranks=True))


def is_watched() -> bool:
    """Whether a gpusol listens to this process: that of `gpusol run`, of `watch` or of `read`."""
    return bool(steps.listeners)


def step(tokens: float | None = None, samples: float | None = None, latency: float | None = None) -> None:
    """Call it at the end of each step, with what this process did in it. `latency` is in seconds.

    Every rank may call it: under `gpusol run`, their tokens and samples are added up.
    """
    # The caches are cold after a step, and `is` touches far less memory than a look-up in a set of types.
    if (
        steps.needs_only_queue
        and (tokens is None or type(tokens) is int or type(tokens) is float)
        and (samples is None or type(samples) is int or type(samples) is float)
        and (latency is None or type(latency) is float or type(latency) is int)
    ):
        steps.queue.append((monotonic(), tokens, samples, latency))
    elif steps.listeners:
        # A tensor is read here: it can change later, and the thread must not wait for the GPU.
        amounts = _amount(tokens), _amount(samples), _amount(latency)
        steps.add_and_introduce((monotonic(), *amounts))


def mark(name: str) -> str:
    """Returns the name that was in force. One rank speaks for its node."""
    global _current_phase
    previous, _current_phase = _current_phase, name
    for listener in steps.listeners:
        if not listener.hears_all_ranks or count_in_environment("LOCAL_RANK", 0) == 0:
            listener.send(f"mark {name[:200]}")
    return previous


class _Phase:
    def __init__(self, name: str) -> None:
        self.outer = mark(name)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        mark(self.outer)


def phase(name: str) -> _Phase:
    """Begins a phase, which lasts until the next. In a `with` block, the one before it then resumes."""
    return _Phase(str(name))
