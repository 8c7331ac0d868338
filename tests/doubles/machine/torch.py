"""Stands in for PyTorch: every name is there, and every call takes a moment and does nothing."""

import time


class Anything:
    def __getattr__(self, _):
        return self

    def __call__(self, *_, **__):
        time.sleep(0.0002)
        return self

    __matmul__ = __call__


cuda = Anything()
cuda.mem_get_info = lambda: (100, 100)


def __getattr__(_):
    return Anything()
