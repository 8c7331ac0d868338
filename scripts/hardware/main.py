"""Runs every check, and leaves summary.txt, details.json and recordings.tar.gz in OUTDIR."""

import argparse
import shutil
import signal
import tempfile
import traceback
from collections.abc import Callable
from pathlib import Path

from hardware import agent, fields, findings, idle, overhead, profilers, routes
from hardware.rig import Rig

HERE = Path(__file__).resolve().parent


class OutOfTime(BaseException):
    """The overall deadline has come. No check catches it."""


def under_training(rig: Rig) -> None:
    with rig.working("training") as steps:
        fields.check(rig)
        overhead.check(rig, "training", steps)


def under_launches(rig: Rig) -> None:
    with rig.working("launch_bound") as steps:
        overhead.check(rig, "launch_bound", steps)


def health(rig: Rig) -> None:
    """A working GPU that fails, or a check that cannot run on it, points to a wrong field."""
    code, result, message = rig.ask("health")
    gpu = result["gpus"][0]
    unchecked = ", ".join(entry["id"] for entry in gpu["not_checked"]) or "none"
    rig.record("health", code == 0, f"{gpu['status']}; not checked: {unchecked}. {message}".strip(), result)


def choose_gpu(rig: Rig, wanted: str) -> None:
    _, frame, message = rig.ask("status", "--counters", "none", *(["--devices", wanted] if wanted else []))
    held = {use["id"] for process in frame.get("processes", []) for use in process["gpus"]}
    idle = [gpu for gpu in frame.get("gpus", []) if gpu["id"] not in held and gpu["busy_pct"] == 0]
    if not idle:
        raise SystemExit(
            f"hardware-check: it needs a whole, idle GPU, and `gpusol status` shows none. {message}"
        )
    rig.gpu = idle[0]["id"]
    print(f"Checking {idle[0]['name']}", flush=True)


def attempt(rig: Rig, name: str, check: Callable[[Rig], None]) -> None:
    """A check that breaks down costs only its own results."""
    try:
        check(rig)
    except Exception as error:
        rig.record(name, False, f"broke down: {error}", traceback.format_exc())


CHECKS: dict[str, Callable[[Rig], None]] = {
    "health": health,
    "idle": idle.check,
    "routes": routes.check,
    "findings": findings.check,
    "training": under_training,
    "agent": agent.check,
    "profilers": profilers.check,
    "launches": under_launches,
}


def run_checks(rig: Rig, names: list[str], device: str, deadline_s: int) -> None:
    def give_up(*_: object) -> None:
        raise OutOfTime

    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(deadline_s)
    left = list(names)
    try:
        choose_gpu(rig, device)
        rig.routes = routes.working_routes(rig)
        while left:
            attempt(rig, left[0], CHECKS[left[0]])
            del left[0]
            shutil.make_archive(str(rig.folder / "recordings"), "gztar", rig.recordings)
        signal.alarm(0)
    except OutOfTime:
        rig.record("deadline", False, f"{deadline_s} s are over. For the rest, give --only {' '.join(left)}")
        shutil.make_archive(str(rig.folder / "recordings"), "gztar", rig.recordings)


def main() -> int:
    # This file lies in share/gpusol/hardware of an installed folder, or in scripts/hardware of a checkout.
    usual = HERE.parents[2] if HERE.parent.name == "gpusol" else HERE.parents[1] / "build" / "install"
    parser = argparse.ArgumentParser(prog="hardware-check", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="OUTDIR")
    parser.add_argument("--installed", type=Path, default=usual, help="the folder that scripts/install made")
    parser.add_argument("--device", default="", help="the GPU to use (default: the first idle one)")
    parser.add_argument("--cupti", help="passed on to gpusol")
    parser.add_argument("--seconds", type=float, default=Rig.seconds, help="the length of one measurement")
    parser.add_argument("--deadline", type=int, default=540, help="stop after so many seconds (default 540)")
    parser.add_argument(
        "--only", nargs="+", choices=CHECKS, default=list(CHECKS), help="run only these checks"
    )
    arguments = parser.parse_args()
    if not (arguments.installed / "bin" / "gpusol").exists():
        parser.error(f"{arguments.installed} has no bin/gpusol. Run scripts/install, or give --installed")
    arguments.folder.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory() as name:
        # An ordinary user must be able to run it, wherever it was installed.
        scratch = Path(name)
        scratch.chmod(0o755)
        for part in ("bin", "lib/gpusol"):
            if (arguments.installed / part).exists():
                shutil.copytree(arguments.installed / part, scratch / part, symlinks=True)
        rig = Rig(
            scratch / "bin" / "gpusol", scratch / "recordings", arguments.folder, seconds=arguments.seconds
        )
        rig.options = ["--cupti", arguments.cupti] if arguments.cupti else []
        rig.recordings.mkdir()
        run_checks(rig, arguments.only, arguments.device, arguments.deadline)
    return int(any(result["verdict"] == "FAILED" for result in rig.results))
