"""Small PyTorch jobs. Usage: workloads.py NAME SECONDS. Each prints the time at which a step ended."""

import sys
import time
from collections.abc import Callable

import torch

Step = Callable[[], object]


def training(width: int = 4096, batch: int = 8192) -> Step:
    """Large BF16 layers, which keep the tensor cores near their limit."""
    layers = [torch.nn.Linear(width, width) for _ in range(8)]
    model = torch.nn.Sequential(*layers).to("cuda", torch.bfloat16)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-6)
    data = torch.randn(batch, width, device="cuda", dtype=torch.bfloat16)

    def step() -> None:
        optimizer.zero_grad()
        model(data).square().mean().backward()
        optimizer.step()

    return step


def repeated(step: Step, times: int) -> Step:
    """Many launches between two waits, so that the GPU stays busy."""
    return lambda: [step() for _ in range(times)]


def starved() -> Step:
    train = repeated(training(), 20)

    def step() -> None:
        end = time.process_time() + 0.8
        while time.process_time() < end:
            pass
        train()

    return step


def launch_bound() -> Step:
    """Kernels so short that the time goes to launching them, which any cost of watching would show in."""
    data = torch.zeros(16, device="cuda")
    return repeated(lambda: data.add_(1), 50)


def profiled() -> Step:
    """It fails unless PyTorch's profiler sees the GPU's kernels."""
    train = training(1024, 1024)

    def step() -> None:
        with torch.profiler.profile() as profile:
            train()
            torch.cuda.synchronize()
        if not any("CUDA" in str(event.device_type) for event in profile.events()):
            raise SystemExit("torch.profiler saw no kernel")

    return step


def streaming() -> Step:
    data = torch.zeros(1 << 28, device="cuda")
    return repeated(lambda: data.add_(1), 50)


def one_block() -> Step:
    """A scan along two long rows keeps two SMs at work."""
    data = torch.ones(2, 1 << 22, device="cuda")
    return repeated(lambda: data.cumsum(1), 10)


def few_threads() -> Step:
    """A scan down columns gives every SM a few threads, each of which waits for its last load."""
    data = torch.ones(1 << 13, 160 * 512, device="cuda", dtype=torch.bfloat16)
    return repeated(lambda: data.cumsum(0), 10)


def plain_fp32() -> Step:
    torch.set_float32_matmul_precision("highest")
    data = torch.randn(8192, 8192, device="cuda")
    return lambda: data @ data


def spinning() -> Step:
    """It ends by itself, within a second."""
    return lambda: torch.cuda._sleep(1_000_000_000)


def holding() -> Step:
    held = torch.zeros(1 << 29, device="cuda")

    def step() -> object:
        time.sleep(0.2)
        return held

    return step


def leaking() -> Step:
    kept = []

    def step() -> None:
        kept.append(torch.zeros(1 << 23, device="cuda"))
        time.sleep(0.1)

    return step


def nearly_full() -> Step:
    free, total = torch.cuda.mem_get_info()
    blocks = [torch.empty(free - total // 25, device="cuda", dtype=torch.uint8)]

    def step() -> None:
        blocks[1:] = [] if blocks[1:] else [torch.empty(total // 100, device="cuda", dtype=torch.uint8)]
        torch.cuda.empty_cache()
        for _ in range(5):
            blocks[0].zero_()
        torch.cuda.synchronize()
        time.sleep(0.1)

    return step


WORKLOADS: dict[str, Callable[[], Step]] = {
    make.__name__: make
    for make in (
        training,
        starved,
        launch_bound,
        profiled,
        streaming,
        one_block,
        few_threads,
        plain_fp32,
        spinning,
        holding,
        leaking,
        nearly_full,
    )
}


def main(name: str, seconds: float) -> None:
    step = WORKLOADS[name]()
    step()
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        step()
        torch.cuda.synchronize()
        print(time.monotonic(), flush=True)


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]))
