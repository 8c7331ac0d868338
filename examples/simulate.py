"""Prints the frames of simulated-node.jsonl.zst: four minutes of a machine that does not exist.

python examples/simulate.py | zstd -19 > examples/simulated-node.jsonl.zst
"""

import json
import math
import random
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

Json = dict[str, Any]

GIB = 1 << 30
START = datetime(2026, 1, 5, 10, tzinfo=UTC)
SECONDS = 240
noise = random.Random(5)


@dataclass
class Load:
    """Percentages while the GPU works, and the share of a second in which it does."""

    sm: float
    tensor: float
    fp32: float
    dram: float
    used_gib: float
    duty: float = 1


@dataclass
class Job:
    workload: str
    user: str
    command: str
    gpus: tuple[int, ...]
    cores: float
    allocated_cores: int
    busy_share: float = 1
    instance_id: int | None = None


JOBS = (
    Job("slurm/4411", "training", "python pretrain.py --config 8b.toml", (0, 1, 2), 5.8, 24),
    Job("slurm/4415", "serving", "vllm serve meta-llama/Llama-3.1-8B", (3,), 1.4, 8),
    Job("slurm/4420", "vision", "python train.py --workers 2", (4,), 3.95, 4),
    Job("process/7100", "research", "python sweep.py --batch 4", (5,), 1.0, 8, 0.6),
    Job("process/7200", "research", "python eval.py", (5,), 0.7, 8, 0.3),
    Job("process/7300", "dev", "python -m pytest tests/kernels", (5,), 0.3, 8, 0.1),
    Job("slurm/4431", "dev", "python embed.py", (6,), 0.9, 4, instance_id=1),
    Job("slurm/4432", "dev", "python rerank.py", (6,), 0.8, 4, instance_id=2),
    Job("slurm/4302", "notebook", "python -m ipykernel_launcher", (7,), 0, 8),
)


def loads(second: int) -> list[Load]:
    training = Load(93, 61 + 3 * math.sin(second / 4), 6, 37, 68.4, duty=0.04 if 150 <= second < 156 else 1)
    return [
        *[training] * 3,
        Load(86, 14 + math.sin(second / 11), 3, 63 + 4 * math.sin(second / 11), 72.1),
        Load(88, 47, 8, 33, 31.0, duty=(1, 0.9, 0.02, 0, 0.3)[second % 5]),
        Load(17, 3, 2, 5, 12.6),
        Load(84, 52, 4, 30, 22.0),
        Load(0, 0, 0, 0, 41.3, duty=0),
    ]


def near(value: float, spread: float = 0.02) -> float:
    return round(value * noise.uniform(1 - spread, 1 + spread), 1)


def counters(load: Load, total_gib: float) -> Json:
    shares = {
        "graphics": 97,
        "sm_active": load.sm,
        "occupancy": load.sm / 3,
        "tensor": load.tensor,
        "fp32": load.fp32,
    }
    shares |= {"fp16": load.fp32 / 4, "fp64": 0, "int": load.fp32 / 2, "dram": load.dram}
    absent = ("l2", "l1", "issue", "xu", "pcie")
    return {
        "busy_pct": round(near(98, 0.015) * load.duty),
        "sol": {"source": "gpm"},
        "counters": {f"{name}_pct": near(share * load.duty) for name, share in shares.items()},
        "memory": {"used_bytes": round(load.used_gib * GIB), "total_bytes": round(total_gib * GIB)},
        "missing": {f"counters.{name}_pct": "not-supported" for name in absent},
    }


def gpu(index: int, load: Load) -> Json:
    power = min(700, near(75 + (load.tensor * 7.3 + load.dram * 3.6 + load.sm / 2) * load.duty))
    is_capped = power > 660
    link = near(4e10 * load.duty) if index < 3 else 0
    result = counters(load, 79.6) | {
        "id": f"GPU-simulated-{index}",
        "index": index,
        "name": "NVIDIA H100 80GB HBM3",
        "vendor": "nvidia",
        "memory_busy_pct": round(min(100, load.dram * 1.15) * load.duty),
        "power_w": power,
        "power_limit_w": 700,
        "power_default_limit_w": 700,
        "temperature_c": round(30 + power / 17),
        "memory_temperature_c": round(36 + power / 16),
        "sm_clock_mhz": 1830 if is_capped else 1980,
        "sm_clock_max_mhz": 1980,
        "memory_clock_mhz": 2619,
        "encoder_pct": 0,
        "decoder_pct": 0,
        "throttle": ["power-cap"] if is_capped else [],
        "pcie": {"generation": 5, "max_generation": 5, "width": 16, "max_width": 16}
        | {"rx_bytes_per_s": near(3e8 * load.duty, 0.3), "tx_bytes_per_s": near(2e7 * load.duty, 0.3)},
        "nvlink": {"rx_bytes_per_s": link, "tx_bytes_per_s": link},
        "ecc": {"corrected_total": 0, "uncorrected_total": 0},
        "burst": {"power_min_w": round(power * 0.93), "power_max_w": round(power * 1.04)}
        | {"busy_min_pct": 94 if load.duty == 1 else 0, "busy_max_pct": 100 if load.duty else 0},
    }
    if index == 6:
        parts = {1: Load(90, 58, 5, 28, 14), 2: Load(78, 49, 3, 33, 8)}
        result["slices"] = [
            counters(part, 39.5) | {"id": f"{result['id']}/gi{n}", "instance_id": n, "name": "MIG 3g.40gb"}
            for n, part in parts.items()
        ]
        del result["counters"], result["busy_pct"]
    return result


def processes(job: Job, number: int, gpus: list[Json]) -> list[Json]:
    def use(card: Json) -> Json:
        device = card["slices"][job.instance_id - 1] if job.instance_id else card
        return {
            "id": card["id"],
            "instance_id": job.instance_id,
            "memory_bytes": round(device["memory"]["used_bytes"] * job.busy_share),
            "busy_pct": round(device["busy_pct"] * job.busy_share),
        }

    own = {"user": job.user, "command": job.command, "workload": job.workload, "rss_bytes": 4 * GIB}
    return [
        own
        | {
            "pid": 7000 + 100 * number + index,
            "cpu_cores": near(min(job.cores / 2, 0.7)),
            "gpus": [use(gpus[index])],
        }
        for index in job.gpus
    ]


def workload(job: Job) -> Json:
    return {
        "id": job.workload,
        "scheduler": "slurm" if job.workload.startswith("slurm") else None,
        "user": job.user,
        "gpus": [f"GPU-simulated-{index}" for index in job.gpus],
        "cpu": {
            "used_cores": min(near(job.cores), job.allocated_cores),
            "allocated_cores": job.allocated_cores,
        },
        "memory": {"used_bytes": 9 * GIB * len(job.gpus), "allocated_bytes": 64 * GIB * len(job.gpus)},
    }


def server(load: Load) -> Json:
    """vLLM with a model of 8 billion weights, at a pace that fits the GPU's DRAM counter."""
    shape = {"hidden": 4096, "layers": 32, "vocabulary": 128256, "mlp_width": 14336, "mlp_matrices": 3}
    shape |= {"heads": 32, "kv_heads": 8, "head_size": 128, "embeddings": 2}
    tokens_per_s = near(load.dram * 52)
    return {
        "id": "127.0.0.1:8000",
        "engine": "vllm",
        "model": "meta-llama/Llama-3.1-8B",
        "workload": "slurm/4415",
        "gpus": ["GPU-simulated-3"],
        "settings": {"model": {"shape": shape, "weights": "bf16", "kv": "bf16"}, "max_batch": 32},
        "input_len": 1000,
        "output_len": 500,
        "output_tokens_per_s": tokens_per_s,
        "prompt_tokens_per_s": 2 * tokens_per_s,
        "requests_per_s": round(tokens_per_s / 500, 2),
        "running_requests": 32,
        "waiting_requests": round(near(40, 0.3)),
        "kv_cache_pct": near(9),
        "preemptions_per_s": 0,
        "time_to_first_token_s": near(5, 0.2),
        "time_per_token_s": round(32 / tokens_per_s, 4),
    }


def frame(second: int) -> Json:
    gpus = [gpu(index, load) for index, load in enumerate(loads(second))]
    return {
        "type": "frame",
        "schema": 1,
        "time": (START + timedelta(seconds=second + 1)).strftime("%Y-%m-%dT%H:%M:%S.000Z"),
        "interval_s": 1,
        "node": "simulated",
        "gpus": gpus,
        "processes": [entry for number, job in enumerate(JOBS) for entry in processes(job, number, gpus)],
        "workloads": [workload(job) for job in JOBS],
        "host": {
            "cpu": {"used_cores": near(15.5, 0.05), "total_cores": 96, "pressure_pct": near(0.4, 0.3)},
            "memory": {"used_bytes": 131 * GIB, "total_bytes": 1008 * GIB, "pressure_pct": 0},
            "network": {"rx_bytes_per_s": near(1.2e7, 0.3), "tx_bytes_per_s": near(9e5, 0.3)},
            "storage": {"read_bytes_per_s": near(2.1e8, 0.2), "pressure_pct": near(0.6, 0.3)}
            | {"write_bytes_per_s": near(2.4e9) if 150 <= second < 156 else near(4e4, 0.5)},
        },
        "servers": [server(loads(second)[3])],
        "sources": [{"name": "simulated", "ok": True}],
    }


if __name__ == "__main__":
    for tick in range(SECONDS):
        print(json.dumps(frame(tick), separators=(",", ":")))
