"""`usage` and `plan` on a real VictoriaMetrics, beside their own queries made bare."""

import json
import math
import os
import random
import re
import shutil
import subprocess
import time
import urllib.parse
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from measure import GPUSOL, MB, Result, medians
from metric_stores import Series, fetch, victoria_metrics

GPUS = int(os.environ.get("GPUSOL_BENCH_GPUS", "1024"))  # At ten times the usual size.
START = 1_767_571_200
DAY_S = 86_400
TIMES = range(START + 30, START + 14 * DAY_S, int(os.environ.get("GPUSOL_BENCH_SCRAPE_S", "60")))


def fleet(gpus: int) -> Iterator[Series]:
    """dcgm-exporter's series, scraped each minute. A pod for each GPU is the most to keep apart."""
    chance = random.Random(8)
    busy = [
        [
            round((20 + 15 * math.sin(2 * math.pi * second / DAY_S)) * chance.uniform(0.5, 1.5))
            for second in TIMES
        ]
        for _ in range(7)
    ]
    used = [[chance.randint(20_000, 60_000) for _ in TIMES] for _ in range(7)]
    free = [[81_000 - value for value in values] for values in used]
    for gpu in range(gpus):
        labels = {
            "UUID": f"GPU-{gpu:08x}-1111-2222-3333-444444444444",
            "gpu": str(gpu % 8),
            "Hostname": f"node-{gpu // 8}",
        }
        labels |= {
            "modelName": "NVIDIA H100 80GB HBM3",
            "namespace": f"team-{gpu % 16}",
            "pod": f"work{gpu}",
            "part": str(gpu % 4),
        }
        for name, values in (("GPU_UTIL", busy), ("FB_USED", used), ("FB_FREE", free)):
            yield {"__name__": f"DCGM_FI_DEV_{name}"} | labels, TIMES, values[gpu % 7]


def timed(name: str, url: str, folder: Path, selector: str, gpus: int) -> tuple[float, int, str]:
    """Seconds, peak bytes, and the log of its queries."""
    command = [
        GPUSOL,
        name,
        "--json",
        "--by=workload",
        "--prometheus",
        url,
        "--select",
        selector,
        "--from",
        str(START),
        "--to",
        str(TIMES.stop),
    ]
    start = time.perf_counter()
    with (folder / "out.json").open("w") as out, (folder / "log").open("w") as log:
        process = subprocess.Popen([*command, "--log-level", "debug"], stdout=out, stderr=log)
        peak = 0
        while os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None:
            peak = max(
                [
                    peak,
                    *map(int, re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())),
                ]
            )
            time.sleep(0.02)
        process.wait()
    seconds = time.perf_counter() - start
    if process.returncode != 0:
        raise RuntimeError((folder / "log").read_text()[-500:])
    if (
        len(json.loads((folder / "out.json").read_text())["workloads" if name == "plan" else "groups"])
        != gpus
    ):
        raise RuntimeError(f"{name} lacks workloads")
    return seconds, 1024 * peak, (folder / "log").read_text()


def bare_seconds(url: str, log: str) -> float:
    start = time.perf_counter()
    for first, count, text in re.findall(r"query from (\S+) for (\d+) steps: (.*)", log):
        begin = datetime.fromisoformat(first).timestamp()
        fetch(
            f"{url}/api/v1/query_range?"
            + urllib.parse.urlencode(
                {"query": text, "start": begin, "end": begin + 300 * (int(count) - 1), "step": 300}
            )
        )
    return time.perf_counter() - start


def beside_bare_queries(name: str, url: str, folder: Path, gpus: int) -> tuple[float, float, int]:
    """The median seconds of the command and of its bare queries, and the command's peak bytes."""
    runs = []

    def command_seconds() -> float:
        runs.append(timed(name, url, folder, '{part!=""}', gpus))
        return runs[-1][0]

    seconds, bare = medians(3, command_seconds, lambda: bare_seconds(url, runs[-1][2]))
    return seconds, bare, max(peak for _, peak, _ in runs)


def plan(folder: Path, size: int) -> Iterator[Result]:
    if not shutil.which("victoria-metrics"):
        print("plan is skipped: VictoriaMetrics is not installed")
        return
    gpus = GPUS * size // 10
    with victoria_metrics(folder, fleet(gpus)) as url:
        quarter = len(range(0, gpus, 4))
        (small,) = medians(3, lambda: timed("plan", url, folder, '{part="0"}', quarter)[0])
        for name in ("usage", "plan"):
            seconds, bare, peak = beside_bare_queries(name, url, folder, gpus)
            detail = f"{seconds:.1f} against {bare:.1f} s, for {gpus} GPUs"
            # For a small fleet, either takes about a second.
            target = 1.25 if size > 1 else None
            yield Result(f"{name} time / its bare queries'", seconds / bare, target, detail)
            yield Result(f"{name} MB", peak / MB, 400, "at its peak")
    # Four times the GPUs may take four times as long, and a fifth more.
    yield Result("plan time, 4 times the fleet", seconds / small, 4.8, f"{small:.1f} s for {quarter} GPUs")
