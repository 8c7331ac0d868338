"""`report` beside DuckDB, on a 300 MB nvidia-smi log, and on files that it must refuse."""

import json
import math
import os
import random
import select
import statistics
import subprocess
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
from measure import GPUSOL, MB, Result, medians, pss_bytes, wall_seconds
from oversize import CASES, MEMORY_CAP

GPUS = 8
HEADER = (
    "timestamp, index, name, utilization.gpu [%], utilization.memory [%], memory.used [MiB], "
    "memory.total [MiB], power.draw [W], temperature.gpu, clocks.current.sm [MHz]\n"
)
FIGURES = ("busy", "memory_busy", "used", "total", "power", "temperature", "clock")


def write_log(path: Path, size: float) -> None:
    """A sample a second for each GPU, a few milliseconds apart, with values that change in every row."""
    rng = random.Random(1)
    tails = [
        f"NVIDIA H100 80GB HBM3, {rng.randint(0, 100)} %, {rng.randint(0, 100)} %, "
        f"{rng.randint(500, 81000)} MiB, 81559 MiB, {rng.uniform(70, 700):.2f} W, "
        f"{rng.randint(30, 85)}, {rng.randrange(345, 1995, 15)} MHz\n"
        for _ in range(100_003)
    ]
    moment = datetime(2026, 1, 5)
    with path.open("w") as log:
        written = log.write(HEADER)
        while written < size:
            second = f"{moment:%Y/%m/%d %H:%M:%S}"
            rows = enumerate(rng.choices(tails, k=GPUS))
            written += log.write("".join(f"{second}.{100 + 3 * gpu}, {gpu}, {tail}" for gpu, tail in rows))
            moment += timedelta(seconds=1)
        os.fsync(log.fileno())  # Else the kernel would write it to the disk while a program is timed.


def ask_duckdb(path: Path) -> list[tuple[Any, ...]]:
    """The same statistics on every core. Python's start and the import are not timed."""
    types = {"moment": "TIMESTAMP", "gpu": "INTEGER", "model": "VARCHAR"} | dict.fromkeys(FIGURES, "VARCHAR")
    numbers = ", ".join(f"TRY_CAST(split_part({name}, ' ', 2) AS DOUBLE) AS {name}" for name in FIGURES)
    each = "avg({0}), count({0}), min({0}), max({0}), approx_quantile({0}, [0.5, 0.95])"
    with duckdb.connect() as connection:
        connection.execute("SET enable_progress_bar = false")
        return connection.execute(
            f"WITH samples AS (SELECT moment, gpu, {numbers} FROM read_csv(?, columns = {types}, "
            "header = true, auto_detect = false, timestampformat = '%Y/%m/%d %H:%M:%S.%g')) "
            f"SELECT {', '.join(map(each.format, FIGURES))}, min(moment), max(moment) "
            "FROM samples GROUP BY gpu ORDER BY gpu",
            [str(path)],
        ).fetchall()


def duckdb_seconds(path: Path) -> float:
    start = time.perf_counter()
    ask_duckdb(path)
    return time.perf_counter() - start


def peak_memory(command: list[str]) -> tuple[int, int]:
    """PSS, and its anonymous part. The rest moves with what else maps the same libraries.

    The report does not fit the pipe, so the last look is of a process that has done all its work.
    """
    pss = anonymous = 0
    with subprocess.Popen(command, stdout=subprocess.PIPE, pipesize=4096) as process:
        assert process.stdout is not None
        finished = False
        while not finished:
            finished = bool(select.select([process.stdout], [], [], 0.05)[0])
            pss = max(pss, pss_bytes([process.pid]))
            status = Path(f"/proc/{process.pid}/status").read_text()
            anonymous = max(anonymous, int(status.partition("RssAnon:")[2].split()[0]) * 1024)
        process.communicate()
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return pss, anonymous


def report(folder: Path, size: int) -> Iterator[Result]:
    path = folder / "log.csv"
    command = [GPUSOL, "report", "--json", "--log-level", "error", str(path)]
    write_log(path, 300 * MB)
    for gpu, row in zip(json.loads(subprocess.check_output(command))["gpus"], ask_duckdb(path), strict=True):
        if (
            not math.isclose(gpu["metrics"]["busy_pct"]["mean"], row[0], abs_tol=1e-3)
            or gpu["samples"] != row[1]
        ):
            raise RuntimeError("gpusol and DuckDB disagree on the figures")
    pss, anonymous = peak_memory(command)
    if size > 1:
        write_log(path, 300 * MB * size)
        pss, larger = peak_memory(command)
        detail = f"{larger / MB:.2f} against {anonymous / MB:.2f} MB of anonymous memory"
        yield Result("report memory / that at 300 MB", larger / anonymous, 1.02, detail)  # A few pages.
    ours, theirs = medians(9 if size == 1 else 3, lambda: wall_seconds(command), lambda: duckdb_seconds(path))
    yield Result("report time / DuckDB's", ours / theirs, 0.5, f"{ours:.2f} against {theirs:.2f} s")
    yield Result("report MB", pss / MB, 32, "")


def mean_seconds(command: list[str], runs: int) -> float:
    """A machine's speed changes within seconds. A long run averages that out, and short ones must too."""
    return statistics.mean(wall_seconds(command) for _ in range(runs))


def many_gpus(folder: Path, _size: int) -> Iterator[Result]:
    """Ten times the GPUs may take ten times as long, and a fifth more."""
    for gpus in (800, 8000):
        with (folder / f"{gpus}.csv").open("w") as log:
            log.write("timestamp,hostname,index,pod,utilization.gpu,memory.used,power.draw\n")
            for minute in range(60):
                log.writelines(
                    f"{1767607200 + 60 * minute},n{gpu // 8},{gpu % 8},p{gpu // 8},"
                    f"{(7 * gpu + minute) % 101},{1000 + gpu},{100 + minute}\n"
                    for gpu in range(gpus)
                )
    for name, more in (("report", []), ("report --html", ["--html", str(folder / "report.html")])):
        few, many = ([GPUSOL, "report", str(folder / f"{gpus}.csv"), *more] for gpus in (800, 8000))
        short, long = medians(7, partial(mean_seconds, few, 10), partial(wall_seconds, many))
        yield Result(f"{name}, 8,000 / 800 GPUs", long / short, 12, f"{long:.2f} against {short:.2f} s")


def limits(folder: Path, _size: int) -> Iterator[Result]:
    for name, (make, words) in CASES.items():
        (folder / "input").write_bytes(make())
        start = time.perf_counter()
        done = subprocess.run(
            [*MEMORY_CAP, GPUSOL, "report", folder / "input"], capture_output=True, text=True, check=False
        )
        if words not in done.stderr:
            raise RuntimeError(f"{name} was not refused: {done.stderr}")
        yield Result(f"s to refuse: {name}", time.perf_counter() - start, 1, "")
