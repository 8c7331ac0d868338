"""Runs `gpusol attach` beside this process."""

from __future__ import annotations

import os
import select
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Sequence
from contextlib import suppress

from ._job import Listener

# gpusol itself gives a driver 8 s to start, and its last frame 5 s.
_START_TIMEOUT_S = 15.0
_END_TIMEOUT_S = 30.0

_warned: set[str] = set()


def warn_once(message: str) -> None:
    """A filter that turns warnings into errors must not end the job either."""
    if message in _warned:
        return
    _warned.add(message)
    try:
        warnings.warn_explicit(f"gpusol: {message}", RuntimeWarning, "<gpusol>", 0, module="gpusol")
    except RuntimeWarning as warning:
        print(warning, file=sys.stderr)


def figures_of(listener: Listener, window_s: float, timeout_s: float) -> dict[str, float] | None:
    """Empty until gpusol has its first frame, and None if it does not answer."""
    answer = listener.ask(f"read {window_s:.3f}", timeout_s)
    if answer is None:
        return None
    figures = {name: float(value) for name, _, value in (word.partition("=") for word in answer.split()[1:])}
    if figures.get("gpus") == 0:
        warn_once("no GPU was found, so there are no GPU figures. `gpusol doctor` says why. The job goes on.")
    return figures


def _find_program() -> str | None:
    """A notebook's kernel often runs without its environment's bin folder on PATH."""
    if sys.platform != "linux":
        return None
    return shutil.which("gpusol") or shutil.which("gpusol", path=os.path.dirname(sys.executable))


class Program:
    """It ends when it is told to, or when this process does and so closes its standard input."""

    def __init__(self, program: str, options: Sequence[str]) -> None:
        self._messages = tempfile.TemporaryFile()  # noqa: SIM115
        # In a session of its own, Ctrl-C and a notebook's interrupt reach only the job.
        self._process = subprocess.Popen(
            [program, "attach", "--pid", str(os.getpid()), *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._messages,
            bufsize=0,
            start_new_session=True,
        )
        running.append(self)

    def wait_until_sampling(self, hears_all_ranks: bool) -> Listener | None:
        output = self._process.stdout
        deadline = time.monotonic() + _START_TIMEOUT_S
        waiter = select.poll()
        assert output is not None
        waiter.register(output)
        address = output.readline().decode().strip() if waiter.poll(_START_TIMEOUT_S * 1000) else ""
        listener = Listener(address, hears_all_ranks)
        while address and self._process.poll() is None and time.monotonic() < deadline:
            if figures_of(listener, 1, 1):
                return listener
            time.sleep(0.02)
        return None

    def end(self, exit_code: int) -> str:
        """Returns the summary, or nothing if the program gave none."""
        try:
            return self._process.communicate(b"%d\n" % exit_code, _END_TIMEOUT_S)[0].decode(errors="replace")
        except subprocess.TimeoutExpired:
            return ""
        finally:
            self.kill()

    def messages(self) -> str:
        """What it wrote to standard error. Call it once, after the end."""
        with self._messages:
            self._messages.seek(0)
            return self._messages.read().decode(errors="replace").strip()

    def kill(self) -> None:
        self._process.kill()
        with suppress(subprocess.TimeoutExpired):  # It can be stuck in the kernel.
            self._process.wait(1)
        self.let_go()

    def let_go(self) -> None:
        """Closes this process's ends of the pipes, which a forked worker must not hold open."""
        for pipe in (self._process.stdin, self._process.stdout):
            with suppress(OSError):
                if pipe is not None:
                    pipe.close()
        with suppress(ValueError):
            running.remove(self)


running: list[Program] = []


def start(options: Sequence[str], hears_all_ranks: bool) -> tuple[Program, Listener] | None:
    """Returns once the GPUs are being read. Warns if they cannot be."""
    path = _find_program()
    if path is None:
        warn_once("the gpusol program is not on PATH, so nothing is measured. The job goes on.")
        return None
    try:
        program = Program(path, options)
    except OSError as error:
        warn_once(f"{path} cannot be started: {error.strerror}. The job goes on, unwatched.")
        return None
    try:
        listener = program.wait_until_sampling(hears_all_ranks)
    except BaseException:
        program.kill()
        raise
    if listener is not None:
        return program, listener
    program.kill()
    cause = program.messages().rstrip(".") or f"it gave no readings within {_START_TIMEOUT_S:.0f} s"
    warn_once(f"{path} did not start: {cause}. The job goes on, unwatched.")
    return None
