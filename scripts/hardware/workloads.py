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


WORKLOADS: dict[str, Callable[[], Step]] = {"training": training}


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
