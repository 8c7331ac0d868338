"""Whether Nsight Compute and PyTorch's profiler work beside each route, and the route afterwards."""

import json
import shutil
import subprocess
import time
from pathlib import Path

from hardware.rig import PATIENCE_S, Rig


def has_sol(recording: Path) -> bool:
    last = recording.read_text().split("\n")[-2]
    return json.loads(last)["gpus"][0]["sol"]["compute_pct"] is not None


def try_beside(rig: Rig, name: str, command: list[str], route: str) -> None:
    with rig.watching(route, "profiled") as recording:
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S, check=False)
        deadline = time.monotonic() + 20
        while not (is_back := has_sol(recording)) and time.monotonic() < deadline:
            time.sleep(0.2)
    output = done.stdout + done.stderr
    works = done.returncode == 0 and "==ERROR==" not in output
    summary = f"it {'works' if works else 'fails'}, and SOL is {'back' if is_back else 'missing'} afterwards"
    rig.record(f"{name} beside {route}", works and is_back, summary, output[-4000:])


def check(rig: Rig) -> None:
    ncu = shutil.which("ncu")
    if not ncu:
        rig.record("Nsight Compute", None, "ncu is not on the PATH")
    for route in rig.routes:
        try_beside(rig, "torch.profiler", rig.workload("profiled", 0), route)
        if ncu:
            options = ["--target-processes", "all", "--launch-count", "2"]
            try_beside(rig, "Nsight Compute", [ncu, *options, *rig.workload("streaming", 0)], route)
