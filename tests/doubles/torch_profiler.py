"""What `run --profile` uses of PyTorch, for the stand-ins of `torch`.

Its trace is a copy of the file that MADE_TRACE names, in which "{}" stands for the job's first argument. So a
test can have a trace with a GPU's kernels.
"""

import os
import shutil
import sys
from contextlib import nullcontext
from types import SimpleNamespace

step_hooks = []
sys.modules["torch.optim.optimizer"] = SimpleNamespace(register_optimizer_step_post_hook=step_hooks.append)


class Profile:
    is_on = False

    def __init__(self, **_):
        pass

    def start(self):
        Profile.is_on = True

    def stop(self):
        Profile.is_on = False

    def export_chrome_trace(self, path):
        shutil.copy(os.environ["MADE_TRACE"].format(*sys.argv[1:]), path)

    def events(self):
        return [SimpleNamespace(device_type="DeviceType.CUDA")]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass


profiler = SimpleNamespace(profile=Profile, ProfilerActivity=SimpleNamespace(CPU=0, CUDA=1))
autograd = SimpleNamespace(
    _profiler_enabled=lambda: Profile.is_on, profiler=SimpleNamespace(record_function=nullcontext)
)
version = SimpleNamespace(cuda="12.8")
compiler = _C = None
