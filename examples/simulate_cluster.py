"""Prints simulated-cluster.csv.zst: five weeks of three nodes that do not exist.

python examples/simulate_cluster.py | zstd -19 > examples/simulated-cluster.csv.zst
"""

import math
import random
from datetime import UTC, datetime, timedelta

START = datetime(2026, 1, 5, tzinfo=UTC)
STEP = timedelta(minutes=15)
WEEKS = 5
noise = random.Random(7)

# A GPU's namespace, pod, busy percentage and MiB in use.
Use = tuple[str, str, int, int]
FREE: Use = ("", "", 0, 0)


def chat_replica(time: datetime, gpu: int) -> Use:
    """One of eight, whose traffic is highest in the afternoon, and lower at weekends."""
    wave = (1 + math.cos(2 * math.pi * (time.hour + time.minute / 60 - 15) / 24)) / 2
    busy = (6 + 30 * wave) * (0.6 if time.weekday() >= 5 else 1) * noise.uniform(0.95, 1.05)
    return "prod", f"chat-5d8f7b6c9-{'bcdfghjk'[gpu] * 5}", round(busy), 72_000


def use_of(time: datetime, node: int, gpu: int) -> Use:
    if node == 1:
        return chat_replica(time, gpu)
    if node == 2:
        return "training", "pretrain-0", noise.randint(96, 98), 64_000
    return ("research", "notebook-0", 0, 20_000) if gpu < 4 else FREE


if __name__ == "__main__":
    print("timestamp,node,gpu,gpu_name,namespace,pod,gpu_util_pct,mem_used_mib,mem_total_mib")
    for step in range(timedelta(weeks=WEEKS) // STEP):
        now = START + (step + 1) * STEP
        for node in (1, 2, 3):
            for gpu in range(8):
                place = (f"{now:%Y-%m-%dT%H:%M:%SZ}", f"node{node}", gpu, "NVIDIA H100 80GB HBM3")
                print(*place, *use_of(now, node, gpu), 81_559, sep=",")
