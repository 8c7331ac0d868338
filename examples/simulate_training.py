"""Prints a recording of a training job that does not exist, with that many DataLoader workers.

python examples/simulate_training.py 2 | zstd -19 > examples/training-before.jsonl.zst
python examples/simulate_training.py 8 | zstd -19 > examples/training-after.jsonl.zst
"""

import json
import math
import sys
from datetime import timedelta

from simulate import GIB, START, Job, Json, Load, gpu, near, processes, workload

FRAME_S = 0.2
STEPS = 100
GPU_S = 0.6  # The GPU's work in a step.
BATCH_S = 2.6  # What one worker takes to prepare a batch.


def busy_seconds(time_s: float, step_s: float) -> float:
    """Up to that time. Each step begins with the GPU's work, and the rest of it is a wait."""
    return time_s // step_s * GPU_S + min(GPU_S, time_s % step_s)


def step_time_s(workers: int) -> float:
    return max(1.02 * GPU_S, BATCH_S / workers)


def frame_count(workers: int) -> int:
    return math.ceil(STEPS * step_time_s(workers) / FRAME_S)


def frame(number: int, workers: int) -> Json:
    step_s = step_time_s(workers)
    start_s, end_s = number * FRAME_S, (number + 1) * FRAME_S
    duty = (busy_seconds(end_s, step_s) - busy_seconds(start_s, step_s)) / FRAME_S
    gpus = [gpu(0, Load(92, 58, 6, 35, 31.0, duty)) | {"nvlink": {}}]
    job = Job(
        "process/7000", "vision", f"python train.py --workers {workers}", (0,), 0.5 + BATCH_S / step_s, 16
    )
    own = workload(job)
    own["cpu"]["saturated_helpers"] = workers if workers * step_s <= BATCH_S else 0
    steps = end_s // step_s - start_s // step_s
    return {
        "type": "frame",
        "schema": 1,
        "time": f"{START + timedelta(seconds=end_s):%Y-%m-%dT%H:%M:%S.%f}"[:-3] + "Z",
        "interval_s": FRAME_S,
        "node": "simulated",
        "gpus": gpus,
        "processes": processes(job, 0, gpus),
        "workloads": [own],
        "host": {
            "cpu": {"used_cores": near(job.cores), "total_cores": 16},
            "memory": {"used_bytes": 12 * GIB, "total_bytes": 128 * GIB},
        },
        "job": {
            "workload": job.workload,
            "command": job.command,
            "exit_code": 0 if number == frame_count(workers) - 1 else None,
        },
        "progress": {
            "step": end_s // step_s,
            "steps": steps,
            "step_time_s": round(near(1000 * step_s) / 1000, 4),
        }
        if steps
        else None,
        "sources": [{"name": "simulated", "ok": True}],
    }


if __name__ == "__main__":
    for tick in range(frame_count(int(sys.argv[1]))):
        print(json.dumps(frame(tick, int(sys.argv[1])), separators=(",", ":")))
