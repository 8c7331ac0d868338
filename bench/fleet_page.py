"""`serve --prometheus` on a real VictoriaMetrics, with 1,024 GPUs and with 10,000."""

import json
import re
import shutil
import statistics
import subprocess
import time
import urllib.parse
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import busy_fleet
from agent import get
from measure import GPUSOL, MB, Result, at_usual, pss_bytes
from metric_stores import fetch, victoria_metrics

VIEWERS = 50
QUERY = r"query from (\S+) for (\d+) steps: (.*)"
DRILL_DOWN = (
    "history?node=gpu0001",
    "report?node=gpu0001",
    "history?workload=slurm/9000",
    "report?workload=slurm/9000",
)


def bare_seconds(url: str, queries: list[tuple[str, str, str]]) -> float:
    start = time.perf_counter()
    for first, count, text in queries:
        begin = datetime.fromisoformat(first).timestamp()
        fields = {"query": text, "start": begin, "end": begin + 120 * (int(count) - 1), "step": 120}
        fetch(f"{url}/api/v1/query_range?{urllib.parse.urlencode(fields)}")
    return time.perf_counter() - start


def wait_for_log(log: Path, pattern: str) -> str:
    while not (found := re.search(pattern, log.read_text())):
        time.sleep(0.005)
    return found[1]


def wait_for_quiet(log: Path) -> int:
    """The number of queries, once none has come for a while."""
    size = -1
    while size != (size := log.stat().st_size):
        time.sleep(10)
    return len(re.findall(QUERY, log.read_text()))


def measure(url: str, log: Path, pid: int, gpus: int, size: int) -> Iterator[Result]:
    port = int(wait_for_log(log, r"listening on \S+:(\d+)/"))
    start = time.perf_counter()
    while '"loading":true' in (text := get(port, "/api/v1/fleet?user=nobody&node=none")[0]):
        time.sleep(0.02)
    first_s = time.perf_counter() - start
    before = wait_for_quiet(log)
    present = [query for query in re.findall(QUERY, log.read_text()) if "[120s]" in query[2]]
    bare_s = bare_seconds(url, present)
    yield Result(
        "fleet refresh / its bare queries", first_s / bare_s, None, f"{first_s:.1f} against {bare_s:.1f} s"
    )

    # Each price is a question of its own, so that no answer is one that was kept.
    replies = [get(port, f"/api/v1/fleet?price={price}") for price in range(1, 6)]
    text = replies[0][0]
    if json.loads(text)["totals"]["gpus"] != gpus:
        raise RuntimeError("the fleet lacks GPUs")
    reply_ms = 1000 * statistics.median(seconds for _, seconds in replies)
    yield Result(
        "fleet reply, ms", reply_ms, 200 if size == 1 else 1000, f"{len(text) / MB:.2f} MB for {gpus} GPUs"
    )

    view_s = [get(port, f"/api/v1/{path}")[1] for path in DRILL_DOWN]
    detail = f"a job's takes {view_s[2] + view_s[3]:.2f}"
    yield Result("a node's hour, s", view_s[0] + view_s[1], at_usual(size, 2), detail)
    alone = len(re.findall(QUERY, log.read_text()))
    with ThreadPoolExecutor(VIEWERS) as pool:
        list(pool.map(lambda path: get(port, f"/api/v1/{path}"), ["fleet", *DRILL_DOWN] * VIEWERS))
    added = len(re.findall(QUERY, log.read_text())) - alone
    yield Result(f"queries added by {VIEWERS} viewers", added, 0, f"the first made {alone - before}")
    peak = 1024 * int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0])
    yield Result(
        "fleet server MB",
        peak / MB,
        at_usual(size, 150),
        f"at its peak, and {pss_bytes([pid]) / MB:.0f} at the end",
    )


def fleet_page(folder: Path, size: int) -> Iterator[Result]:
    if not shutil.which("victoria-metrics"):
        print("fleet is skipped: VictoriaMetrics is not installed")
        return
    gpus = 1024 if size == 1 else 10_000
    log = folder / "log"
    with (
        victoria_metrics(folder, busy_fleet.series(gpus, past_s=3900, future_s=600)) as url,
        log.open("w") as messages,
    ):
        options = ["--listen", "0", "--prometheus", url, "--interval", "1h", "--log-level", "debug"]
        with subprocess.Popen([GPUSOL, "serve", *options], stderr=messages) as server:
            try:
                yield from measure(url, log, server.pid, gpus, size)
            finally:
                server.terminate()
