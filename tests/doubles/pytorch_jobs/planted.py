"""A job that nobody edited for gpusol, with one slow function in it. It prints only its result."""

import argparse
import cProfile
import os
import sys
import threading
import time

import torch
from driven_gpu import DrivenGpu

parser = argparse.ArgumentParser()
for name, default in {"steps": 110, "workers": 0, "accumulate": 1, "optimizers": 1, "crash-in": 0}.items():
    parser.add_argument(f"--{name}", type=int, default=default)
parser.add_argument("--slow", choices=("loader", "metrics", "rank-1"), default="loader")
parser.add_argument("--start-method", default=None)
parser.add_argument("--own-profiler", choices=("before", "during", "after", "cprofile"))
for name in ("trainer", "thread", "compile"):
    parser.add_argument(f"--{name}", action="store_true")
options = parser.parse_args()


def decode_image(index):
    time.sleep(0.04 if not options.workers else 0.1 * options.workers)  # The planted line.
    return torch.full((4,), index / 100)


def update_metrics():
    time.sleep(0.03)  # The planted line.


class Images(torch.utils.data.Dataset):
    def __len__(self):
        return options.steps

    def __getitem__(self, index):
        return {"image": decode_image(index) if options.slow == "loader" else torch.ones(4)}


class Model(torch.nn.Linear):
    gpu = None

    def forward(self, image):
        if self.gpu:
            self.gpu.work(0.06)
        return {"loss": super().forward(image).square().mean()}


class OwnProfiler:
    """It records three steps, from a moment that depends on gpusol's trace."""

    def __init__(self):
        self.profiler, self.left, self.traced = None, 3, 0

    def step(self, number):
        is_traced = torch.autograd._profiler_enabled()
        self.traced += is_traced
        if options.crash_in and self.traced == options.crash_in:
            raise RuntimeError("the loss is NaN")
        starts = {"before": number == 1, "after": self.traced and not is_traced}
        if options.own_profiler and not self.profiler and starts.get(options.own_profiler, self.traced == 3):
            is_python = options.own_profiler == "cprofile"
            self.profiler = cProfile.Profile() if is_python else torch.profiler.profile()
            self.profiler.enable() if is_python else self.profiler.start()
        elif self.profiler and options.own_profiler != "cprofile":
            self.left -= 1
            if self.left == 0:
                self.profiler.stop()

    def finish(self):
        if options.own_profiler == "cprofile":
            print("own profiler is on:", sys.getprofile() is self.profiler)
        elif options.own_profiler:
            self.profiler.export_chrome_trace("own.json")
            print("own products:", sum(event.name == "aten::addmm" for event in self.profiler.events()))


def train_with_trainer(model):
    import transformers

    arguments = transformers.TrainingArguments(
        "out", per_device_train_batch_size=1, num_train_epochs=1, save_strategy="no", use_cpu=True
    )
    transformers.Trainer(model, arguments, train_dataset=Images()).train()


def train(model, gpu):
    loader = torch.utils.data.DataLoader(
        Images(), num_workers=options.workers, multiprocessing_context=options.start_method
    )
    optimizers = [torch.optim.SGD(model.parameters(), 0.01) for _ in range(options.optimizers)]
    steps = [torch.compile(one.step, backend="eager") if options.compile else one.step for one in optimizers]
    model = torch.compile(model, backend="eager") if options.compile else model
    own = OwnProfiler()
    for number, batch in enumerate(loader, 1):
        loss = model(**batch)["loss"] * torch.rand(())
        loss.backward()
        gpu.work(0.06)
        if options.slow in ("metrics", f"rank-{os.environ.get('RANK')}"):
            update_metrics()
        for step in steps if number % options.accumulate == 0 else ():
            step()
        model.zero_grad()
        own.step(number)
    own.finish()
    print(f"loss {loss.item():.9g}")


def main():
    torch.manual_seed(1)
    torch.set_num_threads(1)
    gpu = DrivenGpu(int(os.environ.get("LOCAL_RANK", 0)))
    model = Model(4, 1)
    if "RANK" in os.environ:
        torch.distributed.init_process_group("gloo")
        model = torch.nn.parallel.DistributedDataParallel(model)
    if options.trainer:
        model.gpu = gpu
        train_with_trainer(model)
    elif options.thread:
        threading.Thread(target=train, args=(model, gpu)).start()
    else:
        train(model, gpu)
    if "RANK" in os.environ:
        torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main()
