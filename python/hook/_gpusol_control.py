"""Speaks with src/sources/live/capture/pytorch_tracer.cpp, through the folder that the hook lies in.

events             a pipe, for lines of "PID WORD DETAIL" to gpusol
steps, span        links to the folder for traces. While one is there, gpusol wants a trace of that kind
plan               a link to "STEP COUNT", which the first rank makes, so that all record the same steps
pid                a link to gpusol's process id
no-gpu, enough     links that are only there or not: the machine has no GPU, and gpusol has its trace
"""

import os
from contextlib import suppress

PR_SET_PTRACER = 0x59616D61

control_folder = os.path.dirname(__file__)


def tell(word: str, detail: object = "") -> bool:
    """Never waits. False once gpusol has gone."""
    line = f"{os.getpid()} {word} {' '.join(str(detail).split())[:300]}\n"
    try:
        pipe = os.open(f"{control_folder}/events", os.O_WRONLY | os.O_NONBLOCK)
        try:
            os.write(pipe, line.encode(errors="replace"))
        finally:
            os.close(pipe)
    except OSError:
        return False
    return True


def read_link(name: str) -> str:
    try:
        return os.readlink(f"{control_folder}/{name}")
    except OSError:
        return ""


def offer_link(name: str, target: str) -> None:
    """The first process to do so wins."""
    with suppress(FileExistsError):
        os.symlink(target, f"{control_folder}/{name}")


def allow_stack_sampling() -> None:
    """Where Yama lets only ancestors read a process, as on Ubuntu, this lets gpusol's py-spy do it too."""
    with suppress(Exception):
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_PTRACER, ctypes.c_ulong(int(read_link("pid"))), 0, 0, 0)
