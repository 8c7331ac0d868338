"""The installed gpusol, the GPU under test, and what has been found so far."""

import json
import os
import pwd
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Json = dict[str, Any]

PATIENCE_S = 150


@dataclass
class Rig:
    gpusol: Path
    recordings: Path
    folder: Path  # For the results.
    gpu: str = ""  # Its UUID.
    seconds: float = 4  # The length of one measurement.
    options: list[str] = field(default_factory=list)  # For every gpusol command.
    routes: list[str] = field(default_factory=list)  # Those that work for the caller.
    results: list[Json] = field(default_factory=list)

    def record(self, name: str, holds: bool | None, summary: str, details: Any = None) -> None:
        """`holds` is None for what could not be checked."""
        verdict = {True: "ok", False: "FAILED", None: "not checked"}[holds]
        self.results.append({"name": name, "verdict": verdict, "summary": summary, "details": details})
        line = f"{verdict:<12}{name}: {summary}"
        print(line, flush=True)
        # The machine may be taken away at any moment.
        with (self.folder / "summary.txt").open("w" if len(self.results) == 1 else "a") as lines:
            print(line, file=lines)
        (self.folder / "details.json").write_text(json.dumps(self.results, indent=1))

    def command(self, name: str, *arguments: str) -> list[str]:
        devices = ["--devices", self.gpu] if self.gpu else []
        return [str(self.gpusol), name, *devices, *self.options, *arguments]

    def ask(self, name: str, *arguments: str, user: str | None = None) -> tuple[int, Json, str]:
        """The exit code, the JSON document (empty if there is none) and the last message."""
        account = pwd.getpwnam(user) if user else None
        done = subprocess.run(
            self.command(name, "--json", *arguments),
            capture_output=True,
            text=True,
            timeout=PATIENCE_S,
            check=False,
            user=account.pw_uid if account else None,
            group=account.pw_gid if account else None,
            extra_groups=[] if account else None,
        )
        return done.returncode, json.loads(done.stdout or "{}"), done.stderr.strip().rpartition("\n")[2]

    def nvidia_smi(self, *fields: str) -> list[str]:
        query = [f"--query-gpu={','.join(fields)}", "--format=csv,noheader,nounits", f"--id={self.gpu}"]
        text = subprocess.check_output(["nvidia-smi", *query], text=True, timeout=PATIENCE_S)
        return [cell.strip() for cell in text.split(",")]

    def wait_until_idle(self) -> None:
        """Busy time trails the last load by a second or so."""
        wait_until(lambda: self.nvidia_smi("utilization.gpu") == ["0"], "the GPU to be idle")

    @contextmanager
    def watching(self, route: str, name: str) -> Iterator[Path]:
        """Has gpusol read that route, and add its frames to the recording that it yields."""
        recording = self.recordings / f"{name}-{route}.jsonl"

        def size() -> int:
            return recording.stat().st_size if recording.exists() else 0

        before = size()
        options = ["--counters", route, "--interval", "200ms", "--output", str(recording)]
        with running(self.command("stream", *options), stderr=subprocess.DEVNULL) as watcher:
            wait_until(lambda: watcher.poll() is not None or size() > before, "the first frame")
            yield recording

    @contextmanager
    def working(self, name: str) -> Iterator[Path]:
        """Runs a workload, and yields the file to which it writes the time of each step."""
        steps = self.recordings.with_name("steps")
        with steps.open("w") as output, running(self.workload(name, 3600), stdout=output) as job:
            wait_until(lambda: job.poll() is not None or steps.stat().st_size > 0, "the first step")
            if job.poll() is not None:
                raise RuntimeError("the job did not start. Run this script with a Python that has PyTorch")
            time.sleep(self.seconds)
            yield steps

    def workload(self, name: str, seconds: float) -> list[str]:
        script = Path(__file__).with_name("workloads.py")
        return ["env", f"CUDA_VISIBLE_DEVICES={self.gpu}", sys.executable, str(script), name, str(seconds)]


@contextmanager
def running(command: list[str], **options: Any) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGTERM)
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()


def wait_until(holds: Callable[[], bool], awaited: str) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited in vain for {awaited}")
        time.sleep(0.05)


def is_root() -> bool:
    return os.geteuid() == 0
