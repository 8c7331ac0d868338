"""Days of load that never happened, as a log or a recording."""

import math
from datetime import timedelta

from made_up import NO_COUNTERS, START, recording
from support import GIB, parse, run

HOUR, DAY = 3600, 86_400
POD_ENDINGS = ("bcdfg", "hjklm", "npqrs", "tvwxz", "24567", "bbbbb", "ccccc", "ddddd")


def daily(low, high):
    """Highest at 15:00 and lowest at 03:00, in UTC."""
    return lambda second: low + (high - low) * (1 + math.cos(2 * math.pi * (second - 5 * HOUR) / DAY)) / 2


def log(days, *loads, memory=lambda gpu, second: 60_000, interval=300, start=START):
    """nvidia-smi's CSV, with a GPU for each load."""
    rows = (
        f"{start + timedelta(seconds=second + interval):%Y/%m/%d %H:%M:%S}.000, {gpu}, "
        f"{round(load(second))}, {memory(gpu, second)}, 81920\n"
        for second in range(0, round(days * DAY), interval)
        for gpu, load in enumerate(loads)
    )
    return "timestamp, index, utilization.gpu [%], memory.used [MiB], memory.total [MiB]\n" + "".join(rows)


def workload(name, gpus, cores=2, memory=10, **more):
    """With 16 cores and 100 GiB. A name with a slash in it is a Slurm job's, and any other a pod's."""
    identity = {"id": name, "scheduler": "slurm"}
    if "/" not in name:
        identity = {"id": f"pod/{name}", "scheduler": "kubernetes", "name": name, "namespace": "ml"}
    sizes = {
        "cpu": {"used_cores": cores, "allocated_cores": 16},
        "memory": {"used_bytes": memory * GIB, "allocated_bytes": 100 * GIB},
    }
    return identity | {"gpus": [f"GPU-n1-{gpu}" for gpu in gpus]} | sizes | more


def busy(load, used=60):
    return lambda second: NO_COUNTERS | {"busy": load(second), "used": used}


def deployment(days, load, replicas=lambda second: 8, server=None, interval=300):
    """Up to 8 replicas of a GPU each, which share the load that 8 would have."""

    def share(second):
        return min(100, load(second) * 8 / replicas(second))

    def more(second):
        pods = [workload(f"llm-5d8f7b6c9-{POD_ENDINGS[gpu]}", [gpu]) for gpu in range(replicas(second))]
        servers = [
            {"id": pod["id"], "workload": pod["id"], "gpus": pod["gpus"]} | server(second)
            for pod in pods
            if server
        ]
        return {"workloads": pods, "servers": servers}

    return recording(days * DAY, *[busy(share)] * 8, interval=interval, more=more)


def plan(*arguments, **options):
    return parse(run("plan", "--json", *arguments, **options).stdout)


def first(*arguments, **options):
    return plan(*arguments, **options)["workloads"][0]


def decision(own, resource="gpu"):
    return own["resources"][resource]["verdict"], own["resources"][resource]["target"]


def advice(own):
    return {entry["id"]: entry for entry in own["advice"]}
