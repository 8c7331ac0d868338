"""Seeded clusters whose every GPU-minute is known, written as the agent, dcgm-exporter and sacct would."""

import json
import random
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime

MODELS = ("NVIDIA H100 80GB HBM3", "NVIDIA A10", "NVIDIA A100-SXM4-80GB")
PRICES = dict(zip(MODELS, (4, 1, 2), strict=True))
PRICE_OPTION = ("--price", "H100=4,A10=1,A100=2")
TEAMS = {"user1": "vision", "user2": "vision", "user3": "speech"}
START = int(datetime(2026, 1, 31, 18, tzinfo=UTC).timestamp())
PARTS = ("unallocated", "busy", "idle", "unmeasured")


@dataclass(frozen=True)
class Job:
    number: int
    user: str
    node: int
    gpus: tuple
    minutes: range
    busy_pct: int
    unread: range  # In these minutes its node gives no data.


class Fleet:
    """Jobs start and end at any minute. Some never use their GPUs, and some outlast an outage."""

    def __init__(self, seed, minutes=720, nodes=3):
        chance = random.Random(seed)
        self.minutes, self.nodes, self.jobs = minutes, nodes, []
        for node in range(nodes):
            # The outage falls on the grid of Prometheus's steps, inside one job on all four GPUs.
            first = 5 * chance.randint(30, minutes // 5 - 40)
            self.add(chance, node, (0, 1, 2, 3), range(first - 20, first + 50), range(first, first + 30))
            for gpus in ((0, 1), (2,), (3,)):
                for minute, end in ((0, first - 20), (first + 50, minutes)):
                    while (start := minute + chance.choice((0, 0, 7, 33))) < end - 5:
                        minute = min(end, start + chance.randint(6, 150))
                        self.add(chance, node, gpus, range(start, minute), range(0))
        self.holders = {(j.node, gpu, minute): j for j in self.jobs for gpu in j.gpus for minute in j.minutes}

    def add(self, chance, node, gpus, minutes, unread):
        user, busy = chance.choice(list(TEAMS)), chance.choice((0, 20, 60, 100))
        self.jobs.append(Job(100 + len(self.jobs), user, node, gpus, minutes, busy, unread))

    def samples(self):
        """Each node, GPU and minute that has data, with its job or None."""
        for node in range(self.nodes):
            for minute in range(self.minutes):
                for gpu in range(4):
                    job = self.holders.get((node, gpu, minute))
                    if not job or minute not in job.unread:
                        yield node, gpu, minute, job

    def truth(self, name_of, minutes=None):
        """GPU-hours by group and part. `name_of` takes a node and its job or None."""
        hours = defaultdict(Counter)
        for node in range(self.nodes):
            for minute in minutes or range(self.minutes):
                for gpu in range(4):
                    job = self.holders.get((node, gpu, minute))
                    own = hours[name_of(node, job)]
                    if not job or minute in job.unread:
                        own["unmeasured" if job else "unallocated"] += 1 / 60
                    else:
                        own.update(busy=job.busy_pct / 6000, idle=(100 - job.busy_pct) / 6000)
        return hours

    def recording(self, node, names_jobs=True):
        frames = defaultdict(lambda: {"gpus": [], "workloads": {}})
        for own, gpu, minute, job in self.samples():
            if own != node:
                continue
            busy, uuid = job.busy_pct if job else 0, f"GPU-{node}-{gpu}"
            frames[minute]["gpus"].append(
                {"id": uuid, "index": gpu, "name": MODELS[node % 3], "busy_pct": busy}
                | {"counters": {"tensor_pct": busy / 4}, "memory": {"used_bytes": busy << 28}}
            )
            if job and names_jobs:
                holder = {"id": f"slurm/{job.number}", "scheduler": "slurm", "user": job.user, "gpus": []}
                frames[minute]["workloads"].setdefault(job.number, holder)["gpus"].append(uuid)
        head = {"type": "frame", "schema": 1, "interval_s": 60, "node": f"gpu{node}"}
        return "".join(
            json.dumps(
                head
                | {"time": written(minute + 1) + ".000Z", "gpus": own["gpus"]}
                | {"workloads": list(own["workloads"].values())},
                separators=(",", ":"),
            )
            + "\n"
            for minute, own in frames.items()
        )

    def dcgm_series(self, labels_of, prefix="DCGM_FI_", change=str):
        """`labels_of` takes a node and its job or None. `change` respells every name."""
        found = defaultdict(list)
        for node, gpu, minute, job in self.samples():
            found[node, gpu, job].append(START + 60 * minute + 30)
        for (node, gpu, job), times in found.items():
            labels = {"UUID": f"GPU-{node}-{gpu}", "gpu": str(gpu), "Hostname": f"gpu{node}"}
            labels |= {"modelName": MODELS[node % 3]} | labels_of(node, job)
            busy = job.busy_pct if job else 0
            for name, value in (("DEV_GPU_UTIL", busy), ("DEV_FB_USED", 256 * busy)):
                own = {change(key): text for key, text in labels.items()}
                yield {"__name__": change(prefix + name)} | own, times, [value] * len(times)

    def sacct(self):
        return "JobID|JobName|User|Account|Start|End|State|AllocTRES|NodeList\n" + "".join(
            f"{job.number}|run {job.number}|{job.user}|{TEAMS[job.user]}|{written(job.minutes.start)}|"
            f"{written(job.minutes.stop)}|COMPLETED|cpu=8,gres/gpu={len(job.gpus)},node=1|gpu{job.node}\n"
            for job in self.jobs
        )


def written(minute):
    return datetime.fromtimestamp(START + 60 * minute, UTC).strftime("%Y-%m-%dT%H:%M:%S")


def hours_of(entry):
    return {part: entry.get(f"{part}_gpu_hours", 0) for part in PARTS}


def all_parts(hours):
    return {part: hours[part] for part in PARTS}
