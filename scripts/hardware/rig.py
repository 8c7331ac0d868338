"""The installed gpusol, the GPU under test, and what has been found so far."""

import json
import os
import pwd
import signal
import subprocess
import sys
from collections.abc import Iterator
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
    gpu: str = ""  # Its UUID.
    seconds: float = 6  # The length of one measurement.
    options: list[str] = field(default_factory=list)  # For every gpusol command.
    routes: list[str] = field(default_factory=list)  # Those that work for the caller.
    results: list[Json] = field(default_factory=list)

    def record(self, name: str, holds: bool | None, summary: str, details: Any = None) -> None:
        """`holds` is None for what could not be checked."""
        verdict = {True: "ok", False: "FAILED", None: "not checked"}[holds]
        self.results.append({"name": name, "verdict": verdict, "summary": summary, "details": details})
        print(f"{verdict:<12}{name}: {summary}", flush=True)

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


def is_root() -> bool:
    return os.geteuid() == 0
