"""`profile` beside Python's json.load, on a 200 MB trace of PyTorch's, and on many ranks."""

import gzip
import json
import os
import select
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from measure import GPUSOL, MB, Result, at_usual, medians, wall_seconds

LAYERS = 48
OPERATORS = [
    ("aten::mm", "sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n_tilesize128x128x64_execute_kernel__5x_cublas"),
    ("aten::mul", "void at::native::vectorized_elementwise_kernel<4, at::native::MulFunctor<float> >(int)"),
    (
        "aten::add",
        "void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<float> >(int)",
    ),
]
FRAMES = [
    "model.py(130): forward",
    "nn.Module: Linear_{}",
    "torch/nn/modules/module.py(1743): _call_impl",
    "torch/nn/modules/linear.py(124): forward",
    "<built-in method apply of Tensor object at 0x7f{:010x}>",
]
LOAD = """
import gzip, json, os, sys
trace = json.load((gzip.open if sys.argv[1].endswith("gz") else open)(sys.argv[1], "rb"))
os._exit(0)  # Freeing it is no part of loading it.
"""


def event(category: str, name: str, start: float, length: float, arguments: str) -> str:
    """In the layout that PyTorch writes."""
    pid, tid = (0, 7) if category == "kernel" else (4411, 4411)
    return (
        f'  {{\n    "ph": "X", "cat": "{category}", "name": "{name}", "pid": {pid}, "tid": {tid},\n'
        f'    "ts": {start:.3f}, "dur": {length:.3f},\n    "args": {{\n      {arguments}\n    }}\n  }},\n'
    )


def launch(number: int, start: float) -> tuple[str, str, str]:
    """One launch's operators, frames and GPU events, which a trace lists apart."""
    operator, kernel = OPERATORS[number % len(OPERATORS)]
    shapes = (
        f'"External id": {number}, "Record function id": 0, "Concrete Inputs": ["", ""], '
        '"Input type": ["c10::BFloat16", "c10::BFloat16"], "Input Strides": [[1024, 1], [1024, 1]], '
        f'"Input Dims": [[1024, 1024], [1024, 1024]], "Ev Idx": {number}'
    )
    operators = "".join(
        event("cpu_op", name, start + 10 + at, 20 - 2 * at if at < 2 else 0.5, shapes)
        for at, name in enumerate(("aten::linear", operator, "aten::as_strided"))
    )
    frames = "".join(
        event(
            "python_function",
            name.format(number % LAYERS),
            start + depth,
            40 - 2 * depth,
            f'"Python parent id": {number}, "Python id": {number + depth}, "Ev Idx": {number + depth}',
        )
        for depth, name in enumerate(FRAMES)
    )
    ids = f'"External id": {number}, "correlation": {number}'
    flow = f'"id": {number}, "pid": 4411, "tid": 4411, "ts": {start:.3f},\n    "cat": "ac2g", "name": "ac2g"'
    work = event(
        "kernel",
        kernel,
        start + 25,
        30 + number % 7,
        f'{ids}, "queued": 0, "device": 0, "context": 1, "stream": 7, "registers per thread": 168, '
        '"shared memory": 0, "blocks per SM": 2.0, "warps per SM": 12.0, "grid": [264, 1, 1], '
        '"block": [384, 1, 1], "est. achieved occupancy %": 19',
    )
    call = event("cuda_runtime", "cudaLaunchKernel", start + 15, 5, f'{ids}, "cbid": 211')
    return (
        operators,
        frames,
        "".join(
            f'{text}  {{\n    "ph": "{end}", {flow}\n  }},\n' for text, end in ((work, "f"), (call, "s"))
        ),
    )


def write_trace(path: Path, size: float) -> int:
    """Returns its number of kernels."""
    per_step = LAYERS * 30
    count = int(size / sum(map(len, launch(99_999, 1.4e12))))
    with path.open("w") as trace:
        trace.write('{"deviceProperties": [{"id": 0, "name": "NVIDIA H100 80GB HBM3", "numSms": 132}],\n')
        trace.write('"traceEvents": [\n')
        for part in range(3):
            trace.writelines(launch(number, 1.4e12 + 50.125 * number)[part] for number in range(count))
        for step in range(count // per_step):
            start = 1.4e12 + 50.125 * per_step * step
            trace.write(event("user_annotation", f"ProfilerStep#{step}", start, 50.125 * per_step, ""))
        trace.write('  {"ph": "i", "name": "Record Window End"}\n]}\n')
    return count


def compress(path: Path) -> Path:
    packed = path.with_suffix(".json.gz")
    with path.open("rb") as plain, gzip.open(packed, "wb", compresslevel=6) as target:
        shutil.copyfileobj(plain, target)
    return packed


def peak_bytes(*paths: Path) -> int:
    """The most that was resident. The result does not fit the pipe, so the process is still there to ask."""
    command = [GPUSOL, "profile", "--json", *map(str, paths)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, pipesize=4096) as process:
        assert process.stdout is not None
        select.select([process.stdout], [], [])
        status = Path(f"/proc/{process.pid}/status").read_text()
        process.communicate()
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024


def checked_trace(path: Path, size: float) -> Path:
    kernels = write_trace(path, size)
    if (
        json.loads(subprocess.check_output([GPUSOL, "profile", "--json", path]))["gpus"][0]["kernel_count"]
        != kernels
    ):
        raise RuntimeError("gpusol did not count every kernel")
    return path


def beside_python(path: Path, name: str) -> Result:
    ours, theirs = medians(
        3,
        lambda: wall_seconds([GPUSOL, "profile", str(path)]),
        lambda: wall_seconds([sys.executable, "-c", LOAD, str(path)]),
    )
    return Result(
        f"profile time / json.load's, {name}", ours / theirs, 0.15, f"{ours:.2f} against {theirs:.2f} s"
    )


def ranks(folder: Path) -> Result:
    path = folder / "rank.json"
    write_trace(path, 40 * MB)
    packed = compress(path)
    paths = [folder / f"rank{rank}.json.gz" for rank in range(64)]
    for link in paths:
        os.link(packed, link)
    # The peak of two ranks depends on how their threads happen to overlap.
    two, all_ranks = medians(3, lambda: peak_bytes(*paths[:2]), lambda: peak_bytes(*paths))
    detail = f"{all_ranks / MB:.0f} against {two / MB:.0f} MB"
    return Result("memory of 64 ranks / that of 2", all_ranks / two, 1.5, detail)


def profile(folder: Path, size: int) -> Iterator[Result]:
    path = checked_trace(folder / "trace.json", 200 * MB * size)
    if size == 1:
        yield beside_python(path, "plain")
        yield beside_python(compress(path), "gzip")
        yield ranks(folder)
    else:
        smaller = checked_trace(folder / "usual.json", 200 * MB)
        usual, larger = medians(
            7,
            lambda: wall_seconds([GPUSOL, "profile", str(smaller)]),
            lambda: wall_seconds([GPUSOL, "profile", str(path)]),
        )
        detail = f"{larger:.2f} against {usual:.2f} s"
        yield Result("profile time / that at 200 MB", larger / usual, 1.2 * size, detail)
    yield Result("profile MB", peak_bytes(path) / MB, at_usual(size, 100), "")
