"""`serve` on the NVML double with 8 GPUs: at rest, under load, and over two simulated years."""

import http.client
import json
import os
import random
import re
import selectors
import socket
import sqlite3
import statistics
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from live import WINDOW_S, machine, steady_cost
from measure import GPUSOL, MB, Result, at_usual, cpu_seconds, family, pss_bytes

VIEWERS = 64
SCRAPES_PER_S = 100
DAY_S = 86_400
# By then the agent holds its whole minute of frames.
FILLED_S = 65


@contextmanager
def serving(
    history: Path, env: Mapping[str, str], *more: str, program: str = GPUSOL
) -> Iterator[tuple["subprocess.Popen[bytes]", int]]:
    """The agent, and its port."""
    options = [
        "--listen",
        "0",
        "--history",
        str(history),
        "--socket",
        f"{history}.sock",
        "--dcgm-names",
        *more,
    ]
    with subprocess.Popen(
        [program, "serve", *options], env={**os.environ, **env}, stdin=subprocess.PIPE, stderr=subprocess.PIPE
    ) as agent:
        try:
            said = agent.stderr.readline().decode() if agent.stderr else ""
            yield agent, int(re.findall(r":(\d+)/", said)[0])
        finally:
            agent.terminate()


def get(port: int, path: str) -> tuple[str, float]:
    """The reply, and the seconds that it took."""
    start = time.perf_counter()
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("GET", path)
    reply = connection.getresponse()
    text = reply.read().decode()
    connection.close()
    if reply.status != 200:
        raise RuntimeError(text)
    return text, time.perf_counter() - start


def frames_taken(port: int) -> tuple[int, int]:
    """All, and those that were late."""
    total, late = re.findall(
        r"^gpusol_(?:late_)?frames_total\S* (\d+)", get(port, "/metrics")[0], re.MULTILINE
    )
    return int(total), int(late)


def under_load(port: int) -> tuple[int, list[float]]:
    """The samples that were late or that some viewer lacks, and the times of the scrapes."""
    upgrade = (
        "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: "
        + "A" * 22
        + "=="
    )
    mark = b'{"type":"frame"'
    with ExitStack() as stack, selectors.DefaultSelector() as viewers:
        tails, counts = [b""] * VIEWERS, [0] * VIEWERS
        for number in range(VIEWERS):
            viewer = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            viewer.sendall(f"GET /api/v1/live HTTP/1.1\r\nHost: localhost\r\n{upgrade}\r\n\r\n".encode())
            viewers.register(viewer, selectors.EVENT_READ, number)

        def listen(until: float) -> None:
            while (left := until - time.monotonic()) > 0:
                for key, _ in viewers.select(left):
                    received = tails[key.data] + os.read(key.fd, 1 << 20)
                    counts[key.data] += received.count(mark)
                    tails[key.data] = received[1 - len(mark) :]

        first, late_before = frames_taken(port)
        start, scrapes = time.monotonic(), []
        for number in range(1, WINDOW_S * SCRAPES_PER_S + 1):
            scrapes.append(get(port, "/metrics")[1])
            listen(start + number / SCRAPES_PER_S)
        taken, late = frames_taken(port)
        listen(time.monotonic() + 0.3)
    return late - late_before + max(0, taken - first + 1 - min(counts)), scrapes


def agent(folder: Path, size: int) -> Iterator[Result]:
    with machine(folder, 8 * size, size) as env:
        with serving(folder / "live.db", env) as (process, port):
            time.sleep(FILLED_S)
            pids = family(process.pid)
            before = cpu_seconds(pids)
            time.sleep(2 * WINDOW_S)
            ours, memory = (cpu_seconds(pids) - before) * 500 / WINDOW_S, pss_bytes(pids)
            missed, scrapes = under_load(port)
        theirs, their_memory = steady_cost(["gpustat", "-i", "1"], env)
    yield Result(
        "serve CPU / gpustat's",
        ours / theirs,
        at_usual(size, 1 / 20),
        f"{ours:.2f} against {theirs:.1f} ms a second",
    )
    yield Result("serve MB", memory / MB, at_usual(size, 30), f"gpustat has {their_memory / MB:.0f}")
    usual_ms, slowest_ms = 1000 * statistics.median(scrapes), 1000 * max(scrapes)
    detail = f"{len(scrapes)} scrapes: median {usual_ms:.1f} ms, slowest {slowest_ms:.0f}"
    yield Result(f"samples missed, {VIEWERS} viewers", missed, at_usual(size, 0), detail)


def shaken(value: Any, chance: random.Random, key: str = "") -> Any:
    """Every figure that moves on a real machine gets a new value, so that none is stored as a constant."""
    if isinstance(value, dict):
        return {
            name: shaken(item, chance, name)
            for name, item in value.items()
            if name != "missing" and item is not None
        }
    if isinstance(value, list):
        return [shaken(item, chance) for item in value]
    moves = re.search(
        r"(_pct|_per_s|_w|_c|_j|_cores|sm_clock_mhz|used_bytes|free_bytes)$", key
    ) and not re.search("limit|peak|total_cores", key)
    return round((value or 1) * chance.uniform(0.5, 1), 6) if moves else value


def history(folder: Path, _size: int) -> Iterator[Result]:
    """Two frames for each row that the history keeps, through a pipe. Every job is replaced each hour."""
    with machine(folder, 8) as env:
        frame = json.loads(
            subprocess.check_output(
                [GPUSOL, "status", "--json", "--interval", "1s"], env={**os.environ, **env}
            )
        )
    chance = random.Random(7)
    lines = [json.dumps(shaken(frame, chance) | {"time": "WHEN"}, separators=(",", ":")) for _ in range(101)]
    lines = [re.sub(r'"interval_s":[\d.]+', '"interval_s":STEP', line) for line in lines]
    month_s, end = 35 * DAY_S, datetime(2026, 1, 5, tzinfo=UTC)
    moments = [(-ago, 1800) for ago in range(731 * DAY_S, month_s, -1800)]
    moments += [(-ago, 30) for ago in range(month_s, 3600, -30)] + [(-ago, 1) for ago in range(3600, 0, -1)]
    sizes = []
    with serving(folder / "years.db", {}, "-") as (process, port):
        assert process.stdin
        assert process.stderr
        for number, (second, step) in enumerate(moments):
            line = lines[number % len(lines)].replace(
                "WHEN", (end + timedelta(seconds=second)).strftime("%FT%T.000Z")
            )
            process.stdin.write(
                line.replace("STEP", str(step)).replace('"process/', f'"process/{second // 3600}-').encode()
                + b"\n"
            )
            if second in (-month_s + DAY_S, -3600):
                sizes.append(pss_bytes([process.pid]))
        # The same question would get the answer that is kept.
        charts = {
            days: statistics.median(
                get(port, f"/api/v1/history?from=-{days}d&points={points}")[1] for points in range(800, 805)
            )
            for days in (1, 30)
        }
        process.stdin.close()
        process.stderr.readline()
    with closing(sqlite3.connect(folder / "years.db")) as database:
        (minutes,) = database.execute("SELECT count(*) FROM minutes").fetchone()
    yield Result(
        "serve: MB gained over a month", (sizes[1] - sizes[0]) / MB, 2, f"{sizes[1] / MB:.1f} at the end"
    )
    yield Result(
        "history MB, full",
        (folder / "years.db").stat().st_size / MB,
        500,
        f"with {minutes / 1440:.1f} of the 35 days of minutes",
    )
    yield Result("a month's chart, ms", charts[30] * 1000, 200, f"a day's takes {charts[1] * 1000:.0f}")
