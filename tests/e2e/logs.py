"""Small logs, made up for the tests."""

from datetime import datetime, timedelta

START = datetime(2026, 1, 25, 10, 0, 0)
HEADER = "timestamp, index, name, utilization.gpu [%], memory.used [MiB], power.draw [W]"


def stamp(seconds):
    return f"{START + timedelta(seconds=seconds):%Y/%m/%d %H:%M:%S.%f}"[:-3]


def row(seconds, busy, gpu=0):
    return f"{stamp(seconds)}, {gpu}, NVIDIA A100, {busy} %, {1000 + busy} MiB, {100.5 + busy:.2f} W"


def table(*lines, header=HEADER):
    return "".join(f"{line}\n" for line in (header, *lines))


def timed(seconds, busy=50):
    return table(*(row(second, busy) for second in seconds))


# Two GPUs for 20 s: the first is 0, 5, … 95% busy, and the second always 100%.
CLEAN = table(*(line for s in range(20) for line in (row(s, 5 * s), row(s + 0.004, 100, gpu=1))))


def series(name, value, gpu=0, labels=""):
    return f'DCGM_FI_{name}{{gpu="{gpu}",UUID="GPU-{gpu}",Hostname="n1"{labels}}} {value}\n'
