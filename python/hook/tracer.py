"""Records a few steps of a PyTorch job from inside it. Nothing here may raise into the job, or print.

It speaks with src/sources/live/capture/pytorch_tracer.cpp through the folder that it lies in:

    events             a pipe, for lines of "PID WORD DETAIL" to gpusol
    steps, span        links to the folder for traces. While one is there, gpusol wants a trace of that kind
    plan               a link to "STEP COUNT", which the first rank makes, so that all record the same steps
    no-gpu, enough     links that are only there or not: the machine has no GPU, and gpusol has its trace

The profiler belongs to the thread that starts it. So an optimizer's step starts and stops it, and in a job
without an optimizer a call that Python runs on the main thread, as it does a signal's handler.
"""

from __future__ import annotations

import _thread
import os
import sys
from contextlib import contextmanager, suppress
from functools import lru_cache, wraps
from time import monotonic, sleep

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

USUAL_STEPS = 5
SPAN_S = 2.0
LONGEST_TRACE_S = 30.0
# A call of Python takes about 300 bytes of the trace, and the job waits while they are written.
MAX_CALLS = 600_000
MIN_FREE_BYTES = 64 << 20
OTHER_PROFILERS = ("CUDA_INJECTION64_PATH", "ROCP_TOOL_LIBRARIES", "KINETO_USE_DAEMON")
OWN_PROFILER = "the job runs a profiler of its own, which it keeps"
PR_SET_PTRACER = 0x59616D61

control_folder = ""


def tell(word: str, detail: object = "") -> bool:
    """Never waits. False once gpusol has gone."""
    line = f"{os.getpid()} {word} {' '.join(str(detail).split())[:300]}\n"
    try:
        pipe = os.open(f"{control_folder}/events", os.O_WRONLY | os.O_NONBLOCK)
        try:
            os.write(pipe, line.encode(errors="replace"))
        finally:
            os.close(pipe)
    except OSError:
        return False
    return True


def read_link(name: str) -> str:
    try:
        return os.readlink(f"{control_folder}/{name}")
    except OSError:
        return ""


def allow_stack_sampling() -> None:
    """Where Yama lets only ancestors read a process, as on Ubuntu, this lets gpusol's py-spy do it too."""
    with suppress(Exception):
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_PTRACER, ctypes.c_ulong(int(read_link("pid"))), 0, 0, 0)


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


def files_on_stack() -> Iterator[str]:
    frame: Any = sys._getframe()
    while frame is not None:
        yield frame.f_code.co_filename
        frame = frame.f_back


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
        self.counter = None if has_python_profiler() else lru_cache(maxsize=0)("".format)
        if self.counter:
            sys.setprofile(self.counter)
        self.python_hook = sys.getprofile()

    def end_count(self) -> int | None:
        """None if the job profiles its Python itself."""
        if self.counter is None or sys.getprofile() is not self.counter:
            return None
        sys.setprofile(None)
        return self.counter.cache_info().misses // 2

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
        with silence():
            started = profiler.profile(activities=activities, record_shapes=True, with_stack=with_stack)
            started.start()
            self.profiler = started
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
        with suppress(FileExistsError):
            os.symlink(f"{self.steps.count + 1 + int(0.05 / step_s)} {count}", f"{control_folder}/plan")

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
                sleep(0.05 if self.recording is not None else 1 if self.has_span else 0.2)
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
        self.is_call_pending = False
        self.guarded(self.take_turn)
        return False

    def take_turn(self) -> None:
        recording = self.recording
        if not self.is_due() or not self.is_in_own_code(recording is None) or self.is_capturing_graph():
            return
        if recording is None:
            self.begin("span", SPAN_S)
        elif recording.thread != _thread.get_ident():
            return
        elif recording.profiler is None and not self.is_over:
            self.start(recording)
        else:
            self.finish()

    def is_in_own_code(self, is_start: bool) -> bool:
        """Whether the thread runs the job, and is not within an import, the compiler or an operator."""
        root = os.path.dirname(self.torch.__file__) + "/"
        harmless = ("nn/", "utils/_contextlib", "utils/data/", "autograd/grad_mode", "amp/", "cuda/__init__")
        launchers = ("multiprocessing/spawn", "distributed/elastic/multiprocessing/errors")
        files = [file for file in files_on_stack() if file != "<gpusol>"]
        inner = [file[len(root) :] for file in files if file.startswith(root)]
        if is_start and (
            any("importlib" in file for file in files)
            or "utils/data/_utils/worker.py" in inner
            or any(file.endswith(("/subprocess.py", "multiprocessing/connection.py")) for file in files[:4])
            and not any(file.startswith("utils/data/") for file in inner)
        ):
            return False
        # A compiled model is fine, for as long as it is not being compiled.
        compiled = ("_dynamo/eval_frame", "_dynamo/external_utils", "cuda/streams", "_tensor.py")
        return all(file.startswith(harmless + launchers + compiled) for file in inner)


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


def install(folder: str) -> None:
    global control_folder
    control_folder = folder
    if tell("python"):
        sys.meta_path.insert(0, TorchFinder())
