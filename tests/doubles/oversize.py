"""Files that pass one of gpusol's stated limits, and the words of each refusal."""

import gzip
from collections.abc import Callable

MEMORY_CAP = ["prlimit", f"--as={256 << 20}"]

HEADER = "timestamp, uuid, utilization.gpu [%]\n"
ROW = "2026/01/05 10:00:00.000, GPU-{}, 5\n"
FRAME = '{"type":"frame","schema":1,"time":"2026-01-05T10:00:00.000Z","interval_s":1,%s}\n'


def frame_with(member: str, count: int) -> bytes:
    return (FRAME % f'"{member}":[{",".join(["{}"] * count)}]').encode()


CASES: dict[str, tuple[Callable[[], bytes], str]] = {
    "line": (lambda: (HEADER + ROW.format(0)).encode() + b"x" * (20 << 20), "8 MiB"),
    "compressed line": (
        lambda: gzip.compress((HEADER + ROW.format(0)).encode()) + gzip.compress(b"x" * (1 << 24)) * 100,
        "8 MiB",
    ),
    "nesting": (lambda: b'{"data":' + b"[" * 100_000 + b"]" * 100_000 + b"}", "too deep"),
    "reply": (lambda: b'{"data":[' + b"1," * (20 << 20) + b"1]}", "32 MiB"),
    "GPUs in a log": (lambda: (HEADER + "".join(map(ROW.format, range(200_000)))).encode(), "20000 GPUs"),
    "GPUs in a frame": (lambda: frame_with("gpus", 2_000_000), "4096 GPUs"),
    "processes": (lambda: frame_with("processes", 2_000_000), "32768 processes"),
    "workloads": (lambda: frame_with("workloads", 2_000_000), "8192 entries"),
    "GPUs in a recording": (
        lambda: "".join(FRAME % f'"gpus":[{{"id":"GPU-{number}"}}]' for number in range(200_000)).encode(),
        "20000 GPUs",
    ),
}
