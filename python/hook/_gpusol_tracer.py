"""Decides when a PyTorch job is traced, from inside it. Nothing here may raise into the job, or print.

The profiler belongs to the thread that starts it. So an optimizer's step starts and stops it, and in a job
without an optimizer a call that Python runs on the main thread, as it does a signal's handler.
"""

from __future__ import annotations

import _thread
import os
import sys
from contextlib import suppress
from functools import wraps
from time import monotonic, sleep

from _gpusol_control import allow_stack_sampling, offer_link, read_link, tell
from _gpusol_recording import LONGEST_TRACE_S, Recording

# Importing `typing` would slow the start of every Python.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

USUAL_STEPS = 5
SPAN_S = 2.0
OTHER_PROFILERS = ("CUDA_INJECTION64_PATH", "ROCP_TOOL_LIBRARIES", "KINETO_USE_DAEMON")
OWN_PROFILER = "the job runs a profiler of its own, which it keeps"
# Of PyTorch's own files, only these may be on the stack when the profiler starts or stops.
PARTS_THAT_RUN_THE_JOB = (
    *(
        "nn/",
        "amp/",
        "autograd/grad_mode",
        "cuda/__init__",
        "cuda/streams",
        "utils/_contextlib",
        "utils/data/",
    ),
    *("multiprocessing/spawn", "distributed/elastic/multiprocessing/errors"),
)


def files_on_stack() -> Iterator[str]:
    frame: Any = sys._getframe()
    while frame is not None:
        yield frame.f_code.co_filename
        frame = frame.f_back


class Steps:
    """The steps of one optimizer, so that a job with several still has one step for each batch."""

    def __init__(self) -> None:
        self.leader = self.others_since = self.count = 0
        self.first_at = 0.0
        self.times: list[float] = []

    def add(self, optimizer: int) -> bool:
        if self.count and optimizer != self.leader:
            self.others_since += 1
            if self.others_since < 20:
                return False
        self.leader, self.others_since = optimizer, 0
        self.count += 1
        self.times = [*self.times[-8:], monotonic()]
        self.first_at = self.first_at or self.times[-1]
        return True

    def mean_s(self) -> float:
        return max(1e-6, (self.times[-1] - self.times[0]) / max(1, len(self.times) - 1))

    def are_steady(self) -> bool:
        times, age_s = self.times, self.times[-1] - self.first_at
        if self.count < 9:
            return self.count >= 3 and age_s > 15
        earlier, later = times[4] - times[0], times[8] - times[4]
        is_even = max(earlier, later) < 1.5 * min(earlier, later)
        return (is_even or self.count >= 30 or age_s > 30) and (age_s >= 1 or self.count >= 100)


class Tracer:
    def __init__(self, torch: Any) -> None:
        self.torch = torch
        self.is_compiling = getattr(getattr(torch, "compiler", None), "is_compiling", bool)
        self.is_over = False
        self.start_over()

    def start_over(self) -> None:
        self.steps = Steps()
        self.recording: Recording | None = None
        self.lock = _thread.allocate_lock()
        self.locals = _thread._local()
        self.plan: list[int] = []
        self.has_span = self.is_ready = self.is_call_pending = False
        self.look_at = 0.0

    def attach(self) -> None:
        import atexit
        import multiprocessing.util

        if any(os.environ.get(name) for name in OTHER_PROFILERS):
            self.give_up(OWN_PROFILER)
        os.register_at_fork(after_in_child=self.after_fork)
        if self.is_over:
            return
        for module in ("torch.autograd.profiler", "torch.autograd.profiler_legacy"):
            for name in ("_prepare_profiler", "_run_on_profiler_start", "_enable_profiler"):
                self.give_way_in(sys.modules.get(module), name)
            self.give_way_in(sys.modules.get(module), "_enable_profiler_legacy")
        atexit.register(self.guarded, self.finish)
        multiprocessing.util.register_after_fork(self, Tracer.start_timer)
        # The hook stays for good. PyTorch loops over the hooks, and would raise if one went meanwhile.
        with suppress(KeyError, AttributeError):  # It came with PyTorch 2.0.
            sys.modules["torch.optim.optimizer"].register_optimizer_step_post_hook(self.after_step)
        self.start_timer()

    def give_up(self, reason: str) -> None:
        if not self.is_over:
            self.is_over = True
            tell("failed", reason)

    def guarded(self, action: Callable[..., object], *arguments: object) -> None:
        if not self.lock.acquire(blocking=False):
            return
        try:
            action(*arguments)
        except Exception as error:
            self.give_up(f"PyTorch's profiler failed with {type(error).__name__}: {error}")
            with suppress(Exception):
                self.finish()
        finally:
            self.lock.release()

    def after_fork(self) -> None:
        """A loader's worker that starts during the trace would record for the rest of its life."""
        with suppress(Exception):
            if self.recording is not None:
                self.is_over = True
                sys.setprofile(None)
                self.inherited = self.recording, self.locals
                if self.recording.profiler is not None:
                    self.torch.autograd._enable_record_function(False)
        self.start_over()
        allow_stack_sampling()

    # The job's own profiler

    def give_way_in(self, module: Any, name: str) -> None:
        original = getattr(module, name, None)
        if original is None:
            return

        @wraps(original)
        def after_giving_way(*arguments: Any, **options: Any) -> Any:
            if not getattr(self.locals, "is_ours", False):
                self.give_way()
            return original(*arguments, **options)

        setattr(module, name, after_giving_way)

    def give_way(self) -> None:
        """Ours must have stopped before the job's starts, or else saving it would crash PyTorch."""
        self.give_up(OWN_PROFILER)
        deadline = monotonic() + LONGEST_TRACE_S
        self.guarded(self.finish)
        # Only the thread that started it can stop it.
        while (self.recording is not None or self.lock.locked()) and monotonic() < deadline:
            sleep(0.01)
            self.guarded(self.finish)
        if self.recording is not None:
            self.abandoned, self.recording = self.recording, None

    # Starting and stopping

    def begin(self, kind: str, length: float) -> None:
        folder = read_link(kind)
        if self.torch.autograd._profiler_enabled():
            self.give_up(OWN_PROFILER)
        elif folder and tell("begin"):
            self.locals.guard = AtEndOfThread(lambda: self.guarded(self.finish))
            self.recording = Recording(self.torch, kind, folder, length)

    def start(self, recording: Recording) -> None:
        self.locals.is_ours = True
        try:
            recording.start()
        finally:
            self.locals.is_ours = False

    def finish(self) -> None:
        recording = self.recording
        if recording is None or recording.thread != _thread.get_ident():
            return
        self.recording = None
        self.has_span = True
        try:
            profiler = recording.stop()
            is_worth_keeping = recording.kind == "span" or recording.steps or monotonic() >= recording.due_at
            if profiler is not None and is_worth_keeping:
                recording.save(profiler)
        except OSError as error:
            self.give_up(f"the trace could not be saved: {error.strerror or error}")
        except Exception as error:
            self.give_up(f"PyTorch's profiler failed with {type(error).__name__}: {error}")
        finally:
            self.is_over = self.is_over or recording.kind == "steps"
            tell("end")

    def is_capturing_graph(self) -> bool:
        return bool(self.torch.cuda.is_initialized() and self.torch.cuda.is_current_stream_capturing())

    # With an optimizer

    def after_step(self, optimizer: object, *_: object) -> None:
        if not self.is_compiling() and (not self.is_over or self.recording is not None):
            self.guarded(self.take_step, optimizer)

    def take_step(self, optimizer: object) -> None:
        # An optimizer can wrap another, or run in the backward pass, which restores the profiler's state.
        is_inner = sum(file.endswith("torch/optim/optimizer.py") for file in files_on_stack()) > 1
        is_in_backward = getattr(self.torch._C, "_current_graph_task_id", lambda: -1)() != -1
        if is_inner or is_in_backward or self.is_capturing_graph() or not self.steps.add(id(optimizer)):
            return
        if self.steps.count == 1:
            tell("optimizer")
        recording = self.recording
        if recording is None:
            self.await_turn()
        elif recording.thread != _thread.get_ident():
            return
        elif self.is_over or recording.kind == "span":
            self.finish()
        elif recording.profiler is None:
            self.start(recording)
            recording.begin_step(self.steps.count)
        else:
            recording.steps += 1
            recording.end_step()
            if recording.steps + 1 > recording.length or monotonic() >= recording.due_at:
                self.finish()
            else:
                recording.begin_step(self.steps.count)

    def await_turn(self) -> None:
        if not self.plan and self.steps.count >= 2 and monotonic() >= self.look_at:
            self.look_at = monotonic() + 0.02
            if not self.is_ready and self.steps.are_steady():
                self.is_ready = True
                self.is_over = not tell("ready")
            if self.is_ready and read_link("steps"):
                self.propose_plan()
            self.plan = [int(word) for word in read_link("plan").split()]
        if self.plan and self.steps.count >= self.plan[0]:
            count, self.plan = self.plan[1], []
            self.begin("steps", count)

    def propose_plan(self) -> None:
        step_s = self.steps.mean_s()
        # A loader's workers deliver in rounds, and the wait comes only once in each.
        workers = len(getattr(sys.modules["multiprocessing.process"], "_children", ()))
        count = min(max(USUAL_STEPS, workers), 32, max(2, int(10 / step_s)))
        offer_link("plan", f"{self.steps.count + 1 + int(0.05 / step_s)} {count}")

    # Without an optimizer, and when the steps stop coming

    def start_timer(self) -> None:
        with suppress(Exception):
            _thread.start_new_thread(self.keep_time, ())

    def keep_time(self) -> None:
        with suppress(BaseException):
            import ctypes
            import signal

            signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
            call_on_main_thread = ctypes.pythonapi["Py_AddPendingCall"]
            while self.recording is not None or not self.is_over:
                # A compiled model leaves only short moments in which the profiler may start or stop.
                is_hurried = self.recording is not None or self.is_due()
                sleep(0.02 if is_hurried else 1 if self.has_span else 0.2)
                if self.recording is None and (read_link("enough") or not read_link("pid")):
                    self.is_over = True
                if self.is_due() and not self.is_call_pending:
                    self.is_call_pending = True
                    # That calls __bool__. Unlike a callback of ctypes, it lets a KeyboardInterrupt through.
                    if call_on_main_thread(ctypes.pythonapi.PyObject_IsTrue, ctypes.py_object(self)) != 0:
                        self.is_call_pending = False

    def is_due(self) -> bool:
        recording = self.recording
        if recording is not None:
            return self.is_over or monotonic() >= recording.due_at
        if self.is_over or self.has_span or self.steps.count or not read_link("span"):
            return False
        # A launcher or a server's front end imports PyTorch too, and leaves the GPU alone.
        has_gpu_support = self.torch.version.cuda or getattr(self.torch.version, "hip", None)
        return bool(self.torch.cuda.is_initialized() or not has_gpu_support or read_link("no-gpu"))

    def __bool__(self) -> bool:
        try:
            self.guarded(self.take_turn)
        finally:
            # Python 3.11 loops for ever if a profiler starts within one such call while another waits.
            self.is_call_pending = False
        return False

    def take_turn(self) -> None:
        recording = self.recording
        if not self.is_due() or not self.is_in_own_code() or self.is_capturing_graph():
            return
        if recording is None:
            self.begin("span", SPAN_S)
        elif recording.thread != _thread.get_ident():
            return
        elif recording.profiler is None and not self.is_over:
            self.start(recording)
        else:
            self.finish()

    def is_in_own_code(self) -> bool:
        """Whether the thread runs the job, and not an import, the compiler, an operator or a launcher."""
        root = os.path.dirname(self.torch.__file__) + "/"
        files = list(files_on_stack())
        inner = [file[len(root) :] for file in files if file.startswith(root)]
        if "utils/data/_utils/worker.py" in inner or any("<frozen importlib" in file for file in files):
            return False
        return all(file.startswith(PARTS_THAT_RUN_THE_JOB) for file in inner)


class AtEndOfThread:
    """As a thread's local value, it stops a profiler that would otherwise outlive its thread."""

    def __init__(self, action: Callable[[], None]) -> None:
        self.action = action

    def __del__(self) -> None:
        with suppress(Exception):
            self.action()


class TorchFinder:
    """Leaves the finding of modules to the others, and attaches a Tracer once PyTorch has loaded."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        if name != "torch":
            return None
        finders: list[Any] = list(sys.meta_path)
        later = finders[finders.index(self) + 1 :] if self in finders else []
        specs = (finder.find_spec(name, path, target) for finder in later if hasattr(finder, "find_spec"))
        spec = next(filter(None, specs), None)
        with suppress(Exception):
            self.follow(spec.loader)  # type: ignore[union-attr]
        return spec

    def follow(self, loader: Any) -> None:
        load = loader.exec_module

        def load_and_attach(module: Any) -> None:
            del loader.exec_module
            load(module)
            sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
            try:
                if tell("torch"):
                    allow_stack_sampling()
                    Tracer(module).attach()
            except Exception as error:
                tell("failed", f"this PyTorch lacks what gpusol needs ({type(error).__name__}: {error})")

        loader.exec_module = load_and_attach


def install() -> None:
    if tell("python"):
        sys.meta_path.insert(0, TorchFinder())
