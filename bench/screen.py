"""`top` beside gpustat, in a terminal of 160×60, on the NVML double with 8 GPUs and 64 processes."""

import json
import os
import pty
import subprocess
import termios
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from live import WINDOW_S, machine, steady_cost
from measure import GPUSOL, MB, Result, at_usual, cpu_seconds, family, medians, pss_bytes

# By then the charts are full, and all the memory for looking back is in use.
FILLED_S = 150
DAY_S = 86_400


@contextmanager
def on_screen(command: Sequence[str], env: Mapping[str, str]) -> Iterator[tuple[int, int]]:
    """The process's PID, and the terminal's other end."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (60, 160))
    process = subprocess.Popen(
        ["setsid", "--ctty", *command],
        env={**os.environ, "TERM": "xterm-256color", **env},
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
    )
    os.close(theirs)
    try:
        yield process.pid, ours
    finally:
        process.kill()
        process.wait()
        os.close(ours)


def drain(terminal: int) -> None:
    def read() -> None:
        with suppress(OSError):
            while os.read(terminal, 1 << 16):
                pass

    threading.Thread(target=read, daemon=True).start()


def time_to_show(text: bytes, env: Mapping[str, str]) -> float:
    start = time.perf_counter()
    with on_screen([GPUSOL], env) as (_, terminal):
        seen = b""
        while text not in seen:
            seen += os.read(terminal, 1 << 16)
        return time.perf_counter() - start


def growth_over_a_day(fifo: Path, env: Mapping[str, str]) -> tuple[int, int]:
    """Memory after half a day of piped frames, and after a whole one. Every job is replaced each hour."""
    frame = json.loads(subprocess.check_output([GPUSOL, "status", "--json"], env={**os.environ, **env}))
    line = json.dumps(frame | {"time": "WHEN", "interval_s": 1}, separators=(",", ":"))
    line = line.replace(f'"interval_s":{frame["gpus"][0]["interval_s"]}', '"interval_s":1')
    os.mkfifo(fifo)
    sizes = []
    with on_screen([GPUSOL, "top", str(fifo)], {}) as (pid, terminal), fifo.open("w") as pipe:
        drain(terminal)
        for second in range(1, DAY_S + 1):
            stamp = (datetime(2026, 1, 5, tzinfo=UTC) + timedelta(seconds=second)).strftime("%FT%T.000Z")
            print(line.replace("WHEN", stamp).replace('"process/', f'"process/{second // 3600}-'), file=pipe)
            if second % (DAY_S // 2) == 0:
                sizes.append(pss_bytes([pid]))
    return sizes[0], sizes[1]


def top(folder: Path, size: int) -> Iterator[Result]:
    with machine(folder, 8 * size, size) as env:
        first, figures = medians(
            9, lambda: time_to_show(b"Overview", env), lambda: time_to_show(b"arithmetic", env)
        )
        with on_screen([GPUSOL], env) as (pid, terminal):
            drain(terminal)
            time.sleep(FILLED_S / size)
            pids = family(pid)
            before = cpu_seconds(pids)
            time.sleep(WINDOW_S)
            ours, memory = (cpu_seconds(pids) - before) * 1000 / WINDOW_S, pss_bytes(pids)
        theirs, their_memory = steady_cost(["gpustat", "-i", "1"], env)
        if size == 1:
            half, whole = growth_over_a_day(folder / "frames", env)
            yield Result("top MB after a day of frames", whole / MB, 25, f"{half / MB:.1f} after half a day")
    yield Result(
        "top CPU / gpustat's",
        ours / theirs,
        at_usual(size, 1 / 10),
        f"{ours:.2f} against {theirs:.1f} ms a second",
    )
    yield Result("top MB", memory / MB, at_usual(size, 25), f"gpustat has {their_memory / MB:.0f}")
    yield Result(
        "top ms to the first figures",
        figures * 1000,
        at_usual(size, 150),
        f"{first * 1000:.0f} to the first screen",
    )
