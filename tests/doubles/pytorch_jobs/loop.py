"""A training loop as people write it, with a DataLoader and tqdm. It also runs under torchrun."""

import argparse
import os
import time

import gpusol
import own_clock
import torch
from driven_gpu import DrivenGpu, Kernels
from tqdm import tqdm, trange

parser = argparse.ArgumentParser()
for name, default in {"samples": 800, "batch": 8, "workers": 0, "epochs": 1, "validation": 0}.items():
    parser.add_argument(f"--{name}", type=int, default=default)
for name, default in {"load-ms": 0, "work-ms": 60, "tensor": 60}.items():
    parser.add_argument(f"--{name}", type=float, default=default)
for name in ("epoch-bar", "module"):
    parser.add_argument(f"--{name}", action="store_true")
options = parser.parse_args()


class SlowData(torch.utils.data.Dataset):
    def __len__(self):
        return options.samples

    def __getitems__(self, indices):
        time.sleep(options.load_ms / 1000)
        return [torch.ones(4) for _ in indices]


torch.set_num_threads(1)
model = torch.nn.Linear(4, 1)
if "RANK" in os.environ:
    torch.distributed.init_process_group("gloo")
    model = torch.nn.parallel.DistributedDataParallel(model)
optimizer = torch.optim.SGD(model.parameters(), 0.01)
loader = torch.utils.data.DataLoader(SlowData(), options.batch, num_workers=options.workers)
gpu = DrivenGpu(int(os.environ.get("LOCAL_RANK", 0)))
kernels = Kernels(tensor=options.tensor, dram=options.tensor / 2)

for _ in (trange if options.epoch_bar else range)(options.epochs):
    own_clock.begin_step()
    for batch in tqdm(loader):
        optimizer.zero_grad()
        model(batch).mean().backward()
        optimizer.step()
        gpu.work(options.work_ms / 1000, kernels)
        own_clock.end_step()
        if options.module:
            gpusol.step(samples=len(batch))
    for _ in trange(options.validation) if options.validation else ():
        gpu.work(options.work_ms / 3000, kernels)
