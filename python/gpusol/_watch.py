"""`watch` and `read`."""

from __future__ import annotations

import atexit
import json
import os
import shutil
import sys
import tempfile
import time
from contextlib import suppress
from html import escape
from pathlib import Path
from typing import Any

from . import _job, _program

_KEY_PREFIX = "gpusol/"
# gpusol takes a frame five times a second, so asking more often brings nothing new.
_FRAME_S = 0.2
_SHORTEST_WINDOW_S = 1.0
_ANSWER_TIMEOUT_S = 0.25


def _flags(options: dict[str, object]) -> list[str]:
    flags = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            flags.append(flag)
        elif isinstance(value, (list, tuple)):
            flags.append(f"{flag}={','.join(map(str, value))}")
        elif value is not None and value is not False:
            flags.append(f"{flag}={value}")
    return flags


def _exit_code(error: BaseException | None) -> int:
    if isinstance(error, SystemExit) and (error.code is None or isinstance(error.code, int)):
        return error.code or 0
    return 0 if error is None else 130 if isinstance(error, KeyboardInterrupt) else 1


def _is_in_notebook() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel")


class Run:
    """What `watch` gives. Its members are None until the block ends, and stay so if nothing watched it."""

    def __init__(self, show: bool, options: dict[str, object]) -> None:
        self.report: dict[str, Any] | None = None
        """The report, as `gpusol report --json` prints it."""
        self.text: str | None = None
        """The summary that `gpusol run` prints."""
        self.html: str | None = None
        """The report as one page that loads nothing."""
        self._show = show
        self._options = options
        self._started: tuple[_program.Program, _job.Listener] | None = None

    def __enter__(self) -> Run:
        self.report = self.text = self.html = None
        self._pid = os.getpid()
        try:
            # A TemporaryDirectory would be removed by the first forked child to exit.
            self._folder = Path(tempfile.mkdtemp(prefix="gpusol-"))
        except OSError as error:
            _program.warn_once(f"there is no folder for the report: {error}. The job goes on, unwatched.")
            return self
        self._files = {
            name: os.path.abspath(str(self._options.get(name) or self._folder / name))
            for name in ("report", "html")
        }
        # The processes that the block starts find it by the environment, unless a launcher or `run` is above.
        exports = "GPUSOL_JOB" not in os.environ and _job.count_in_environment("WORLD_SIZE", 1) <= 1
        self._started = _program.start(_flags({**self._options, **self._files}), hears_all_ranks=exports)
        if self._started is None:
            shutil.rmtree(self._folder, ignore_errors=True)
            return self
        _job.add_listener(self._started[1])
        if exports:
            os.environ["GPUSOL_JOB"] = self._started[1].address
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        if self._started is None or os.getpid() != self._pid:
            return
        (program, listener), self._started = self._started, None
        if listener.hears_all_ranks:
            os.environ.pop("GPUSOL_JOB", None)
        _job.remove_listener(listener)
        try:
            summary = program.end(_exit_code(error))
            with suppress(OSError, ValueError):
                if summary:
                    self.text = summary.strip()
                    self.report = json.loads(Path(self._files["report"]).read_bytes())
                    self.html = Path(self._files["html"]).read_text(encoding="utf-8")
        finally:
            shutil.rmtree(self._folder, ignore_errors=True)
        messages = program.messages()
        if self.report is None:
            _program.warn_once(f"there is no report. {messages or 'The program ended early.'}")
        elif (
            self._show and _job.count_in_environment("RANK", _job.count_in_environment("LOCAL_RANK", 0)) == 0
        ):
            self._display(messages)

    def _display(self, messages: str) -> None:
        with suppress(OSError, ValueError):  # Standard error can be closed, or lack a character.
            if messages:
                print(messages, file=sys.stderr)
            if _is_in_notebook():
                sys.modules["IPython.display"].display(self)
            else:
                print(f"\n{self.text}", file=sys.stderr)

    def __repr__(self) -> str:
        return self.text or "<gpusol.Run without a report>"

    def _repr_html_(self) -> str | None:
        """The summary, and the page in a frame that keeps its styles and scripts from the notebook's."""
        if self.html is None:
            return None
        return (
            f"<pre>{escape(self.text or '')}</pre>"
            "<details><summary>The whole report, with timelines</summary>"
            '<iframe sandbox="allow-scripts" style="width:100%;height:40em;border:0"'
            f' srcdoc="{escape(self.html)}">'
            "</iframe></details>"
        )


def watch(*, show: bool = True, **options: object) -> Run:
    """Watches this process and its children for the length of a `with` block, as `gpusol run` would.

    At the end it shows the summary, unless `show` is false. Other keywords are options of `gpusol run`, as in
    `watch(record="run.jsonl.zst", devices=[0, 1], price=2.5)`.
    """
    return Run(show, options)


class _Reader:
    def __init__(self) -> None:
        self.start_over()

    def start_over(self) -> None:
        self.has_tried = False
        self.asked_at: float | None = None
        self.source: _job.Listener | None = None
        self.figures: dict[str, float] = {}

    def listener(self) -> _job.Listener | None:
        """The latest gpusol that watches this process. If there is none, it starts one, which stays."""
        if not _job.is_watched() and not self.has_tried:
            self.has_tried = True
            if started := _program.start([], hears_all_ranks=False):
                _job.add_listener(started[1])
        return _job.steps.listeners[-1] if _job.is_watched() else None

    def read(self) -> dict[str, float]:
        listener = self.listener()
        if listener is None:
            return {}
        now = time.monotonic()
        since_s = _SHORTEST_WINDOW_S if self.asked_at is None else now - self.asked_at
        if since_s >= _FRAME_S or listener is not self.source:
            answer = _program.figures_of(listener, max(since_s, _SHORTEST_WINDOW_S), _ANSWER_TIMEOUT_S)
            self.figures = {
                _KEY_PREFIX + name: value for name, value in (answer or {}).items() if name != "gpus"
            }
            self.asked_at, self.source = time.monotonic(), listener
        return dict(self.figures)


reader = _Reader()


def read() -> dict[str, float]:
    """The job's current figures, such as {"gpusol/busy_pct": 97.5, ...}, for a tracker's `log`.

    They are means since the last call, over a second at least and a minute at most. A figure that cannot be
    read is left out. Where nothing watches the job yet, the first call starts gpusol, and waits for it.
    """
    return reader.read()


def _end_programs() -> None:
    for program in list(_program.running):
        program.kill()


def _after_fork() -> None:
    for program in list(_program.running):
        program.let_go()
    reader.start_over()


if sys.platform == "linux":
    atexit.register(_end_programs)
    os.register_at_fork(after_in_child=_after_fork)
