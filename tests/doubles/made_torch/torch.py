"""Stands in for PyTorch in a job that drives the NVML double, and whose trace is made by the test."""

from types import SimpleNamespace

from torch_profiler import _C, Profile, autograd, compiler, profiler, step_hooks, version  # noqa: F401

cuda = SimpleNamespace(is_initialized=lambda: True, is_current_stream_capturing=lambda: False)


def optimizer_step():
    for hook in step_hooks:
        hook(cuda)
