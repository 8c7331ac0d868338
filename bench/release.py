"""`top` and `serve` beside those of an earlier release, which is built from this repository's history."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from agent import serving
from live import GPUS, machine, running
from measure import BUILD, MB, Result, cpu_seconds, family, pss_bytes
from nvml_double import MIB, Driver, h100
from screen import FILLED_S, drain, on_screen

RELEASE = "4713ed0"
ROOT = BUILD.parents[1]
# All that is read only now and then falls into this time, except the shared memory of quiet jobs.
WINDOW_S = 120
COUNTED_S = 30


def install(checkout: Path) -> str:
    return subprocess.check_output([checkout / "scripts" / "install"], text=True).strip()


def released_program() -> str | None:
    """Nothing in a checkout without the history. The first call takes as long as a build."""
    checkout = BUILD.parent / f"release-{RELEASE}"
    program = checkout / "build" / "install" / "bin" / "gpusol"
    if program.exists():
        return str(program)
    archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE], capture_output=True, check=False)
    if archive.returncode != 0:
        return None
    checkout.mkdir(exist_ok=True)
    subprocess.run(["tar", "-x", "-C", checkout], input=archive.stdout, check=True)
    return install(checkout)


def driver_calls(program: str, folder: Path) -> float:
    """For each GPU and frame, on H100s with 18 NVLinks and a steady load."""
    log = folder / "calls"
    driver = Driver(BUILD / "tests" / "doubles", folder)
    processes = [{"pid": os.getpid(), "memory": 8000 * MIB, "busy": 98}]
    fields = h100()["fields"] | {"91": 18, "165": 1}
    driver.set(*(h100(i, processes=processes, fields=fields) for i in range(GPUS)), call_log=str(log))
    with running([program, "stream", "--json"], driver.env):
        time.sleep(4.5)
        before = len(log.read_text().splitlines())
        time.sleep(COUNTED_S)
        return (len(log.read_text().splitlines()) - before) / GPUS / COUNTED_S


def steady_costs(programs: list[str], folder: Path) -> list[tuple[float, int]]:
    """Milliseconds of CPU a second and memory, of each program's `top` and then of its `serve`."""
    with machine(folder, 8) as env, ExitStack() as stack:
        pids = []
        for number, program in enumerate(programs):
            pid, terminal = stack.enter_context(on_screen([program], env))
            drain(terminal)
            # Each has its own part of the second, so that none finds the caches warmed by another.
            time.sleep(0.35)
            agent, _ = stack.enter_context(serving(folder / f"{number}.db", env, program=program))
            time.sleep(0.15)
            pids += [pid, agent.pid]
        time.sleep(FILLED_S)
        families = [family(pid) for pid in pids]
        before = [cpu_seconds(members) for members in families]
        time.sleep(WINDOW_S)
        return [
            ((cpu_seconds(members) - start) * 1000 / WINDOW_S, pss_bytes(members))
            for members, start in zip(families, before, strict=True)
        ]


def release(folder: Path, _size: int) -> Iterator[Result]:
    earlier = released_program()
    if earlier is None:
        print(f"The benchmark `release` is skipped: this checkout does not have commit {RELEASE}.")
        return
    programs = [install(ROOT), earlier]
    ours, theirs = (driver_calls(program, folder) for program in programs)
    yield Result("driver calls / the release's", ours / theirs, 0.5, f"{ours:.1f} against {theirs:.1f}")
    costs = steady_costs(programs, folder)
    for name, (cpu, memory), (their_cpu, their_memory) in zip(
        ("top", "serve"), costs[:2], costs[2:], strict=True
    ):
        detail = f"{cpu:.2f} against {their_cpu:.2f} ms a second"
        yield Result(f"{name} CPU / the release's", cpu / their_cpu, 0.7, detail)
        detail = f"{memory / MB:.1f} against {their_memory / MB:.1f} MB"
        yield Result(f"{name} memory / the release's", memory / their_memory, 1, detail)
