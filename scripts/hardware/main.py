"""Runs every check, and leaves summary.txt, details.json and recordings.tar.gz in OUTDIR."""

import argparse
import json
import shutil
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path

from hardware import fields, findings, overhead, routes
from hardware.rig import PATIENCE_S, Rig, running

HERE = Path(__file__).resolve().parent


def under_training(rig: Rig) -> None:
    steps = rig.recordings.with_name("steps")
    with steps.open("w") as output, running(rig.workload("training", 480), stdout=output) as job:
        deadline = time.monotonic() + PATIENCE_S
        while not steps.stat().st_size:
            if job.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(
                    "the training loop did not start. Run this script with a Python that has PyTorch"
                )
            time.sleep(0.1)
        time.sleep(rig.seconds)
        fields.check(rig)
        overhead.check(rig, steps)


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


def save(rig: Rig, folder: Path) -> None:
    lines = [f"{result['verdict']:<12}{result['name']}: {result['summary']}\n" for result in rig.results]
    (folder / "summary.txt").write_text("".join(lines))
    (folder / "details.json").write_text(json.dumps(rig.results, indent=1))
    shutil.make_archive(str(folder / "recordings"), "gztar", rig.recordings)


def main() -> int:
    # This file lies in share/gpusol/hardware of an installed folder, or in scripts/hardware of a checkout.
    usual = HERE.parents[2] if HERE.parent.name == "gpusol" else HERE.parents[1] / "build" / "install"
    parser = argparse.ArgumentParser(prog="hardware-check", description=__doc__)
    parser.add_argument("folder", type=Path, metavar="OUTDIR")
    parser.add_argument("--installed", type=Path, default=usual, help="the folder that scripts/install made")
    parser.add_argument("--device", default="", help="the GPU to use (default: the first idle one)")
    parser.add_argument("--cupti", help="passed on to gpusol")
    parser.add_argument("--seconds", type=float, default=Rig.seconds, help="the length of one measurement")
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
        rig = Rig(scratch / "bin" / "gpusol", scratch / "recordings", seconds=arguments.seconds)
        rig.options = ["--cupti", arguments.cupti] if arguments.cupti else []
        rig.recordings.mkdir()
        choose_gpu(rig, arguments.device)
        checks = {
            "health": health,
            "routes": routes.check,
            "training loop": under_training,
            "findings": findings.check,
        }
        for title, check in checks.items():
            attempt(rig, title, check)
            save(rig, arguments.folder)
    return int(any(result["verdict"] == "FAILED" for result in rig.results))
