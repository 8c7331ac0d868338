"""Seeded jobs whose truth is known. Nothing here knows of gpusol's rules.

A job is a list of stretches of time, in which its GPUs and its processes do something. What it loses, and
to what, is added up from those. known_recordings.py writes what `gpusol run` would have recorded of it.
"""

import math
import random
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from driven_gpu import NONE, Kernels

# Good training reaches this share of the peak, and slower kernels lose the rest.
GOOD_TENSOR_PCT = 45
SPINNING = Kernels(sm=12, tensor=0, fp32=0, dram=0.2)
COPYING = Kernels(busy=45, sm=10, tensor=0, fp32=1, dram=5)
MAX_STEPS = 4000


class Host(NamedTuple):
    """What one rank's processes do."""

    main_cores: float = 0
    worker_cores: float = 0
    read_bytes_per_s: float = 0
    write_bytes_per_s: float = 0
    rx_bytes_per_s: float = 0
    throttled_pct: float = 0
    storage_pressure_pct: float = 0


class Stretch(NamedTuple):
    seconds: float
    kernels: Kernels
    host: Host
    memory_gib: float
    loss: str = ""  # The id of the finding that its idle time deserves.
    ends_step: bool = False
    mark: str = ""


# What a rank does while its GPU waits, and the cause that is true of that. With workers, they also go on
# while the GPU works.
WAITS = {
    "loads in its own process": (Host(main_cores=1), {"cpu"}),
    "has too few workers": (Host(main_cores=0.02), {"cpu"}),
    "has too few cores": (Host(main_cores=0.02), {"cpu"}),
    "has too low a quota": (Host(main_cores=0.02, throttled_pct=80), {"cpu-quota"}),
    "reads slow storage": (Host(0.05, read_bytes_per_s=2e8, storage_pressure_pct=90), {"storage"}),
    "fetches over the network": (Host(0.1, rx_bytes_per_s=4e8), {"network"}),
    "sleeps in its loader": (Host(0.01), {"sync"}),
    "launches tiny kernels": (Host(main_cores=1), {"launch", "cpu"}),
}
FAILURES = {
    "says that it is out of GPU memory": (1, "gpu", {"gpu-memory"}),
    "runs out of GPU memory unheard": (1, "", {"gpu-memory"}),
    "is killed for lack of host memory": (137, "host", {"host-memory"}),
    "is killed by its scheduler": (137, "", {"killed"}),
    "has a bug": (1, "none", {"exit-code"}),
}
KINDS = {
    "healthy": 22,
    "waiting": 40,
    "straggler": 8,
    "checkpoints": 8,
    "kernels": 8,
    "restarts": 4,
    "failure": 10,
}


@dataclass
class Job:
    seed: int
    kind: str
    step_s: float
    ranks: int
    wait: str  # One of WAITS.
    workers: int
    spins: bool  # Its process uses a core while it waits for the GPU, as CUDA does by default.
    has_counters: bool
    reports_steps: bool
    marks_phases: bool
    busy_period_s: float  # Over which the driver measures busy time.
    neighbour: str  # "", "on another GPU" or "on the CPUs".
    failure: str = ""  # One of FAILURES.
    timelines: list[list[Stretch]] = field(default_factory=list)
    start_up_s: float = 0
    lost_s: Counter = field(default_factory=Counter)  # GPU-seconds, by the id of the finding.

    @property
    def seconds(self):
        return sum(stretch.seconds for stretch in self.timelines[0])

    def share_pct(self, gpu_seconds):
        """Of the GPU time after start-up."""
        return 100 * gpu_seconds / (self.ranks * (self.seconds - self.start_up_s))

    @property
    def main_loss(self):
        """None for a healthy job, which is one that loses under a tenth of its time to anything."""
        if self.failure:
            return "job-failed"
        name, lost_s = self.lost_s.most_common(1)[0]
        return name if self.share_pct(lost_s) >= 10 else None

    def true_causes(self, finding_id):
        if finding_id == "job-failed":
            return FAILURES[self.failure][2]
        return WAITS[self.wait][1] if finding_id == "input-bound" else None

    def __str__(self):
        losses = ", ".join(f"{name} {self.share_pct(lost):.0f}%" for name, lost in self.lost_s.most_common())
        return (
            f"job {self.seed} ({self.kind}; {self.ranks} x {self.step_s:.3g} s a step; {self.wait}; "
            f"{self.failure or losses})"
        )


class Script:
    """Writes a job's timelines, and keeps the account of its losses."""

    def __init__(self, job, chance):
        self.job, self.chance = job, chance
        self.memory_gib = chance.uniform(8, 68)
        self.kernels = Kernels(sm=chance.uniform(80, 95), tensor=chance.uniform(46, 65), dram=30)
        self.kernel_loss = ""
        if job.kind == "kernels":
            tensor = chance.uniform(3, 30)
            self.kernel_loss = chance.choice(["underfilled", "latency-bound"])
            sm = (
                chance.uniform(tensor + 3, 42)
                if self.kernel_loss == "underfilled"
                else chance.uniform(60, 95)
            )
            self.kernels = Kernels(sm=sm, tensor=tensor, fp32=2, dram=tensor)
        self.wait_share = chance.uniform(0.05, 0.95) if job.kind == "waiting" else chance.uniform(0, 0.07)
        self.lag_share = chance.uniform(0.1, 0.8) if job.kind == "straggler" else 0
        job.timelines = [[] for _ in range(job.ranks)]

    def add(self, seconds, kernels, host, memory_gib=None, slow_rank_kernels=None, **rest):
        stretch = Stretch(
            seconds, kernels, host, self.memory_gib if memory_gib is None else memory_gib, **rest
        )
        for timeline in self.job.timelines:
            timeline.append(stretch)
        if slow_rank_kernels:
            self.job.timelines[0][-1] = stretch._replace(kernels=slow_rank_kernels)
        if stretch.loss:
            self.job.lost_s[stretch.loss] += seconds * self.job.ranks

    def start(self, loss=""):
        """Imports, the loading of weights, and for some a first step before a compilation."""
        chance, busy_host = self.chance, Host(main_cores=1)
        self.add(chance.uniform(1, 8), NONE, busy_host, 0, loss=loss)
        shards = chance.choice([0, 1, 3, 6])
        for shard in range(shards):
            held = self.memory_gib * 0.4 * (shard + 1) / shards
            self.add(chance.uniform(0.1, 0.8), COPYING, busy_host, held, loss=loss)
            self.add(chance.uniform(0.3, 3), NONE, Host(0.6, read_bytes_per_s=5e8), held, loss=loss)
        if chance.random() < 0.3:
            self.add(chance.uniform(0.2, 2), self.kernels, busy_host, self.memory_gib * 0.9, loss=loss)
            self.add(chance.uniform(3, 25), NONE, busy_host, self.memory_gib * 0.9, loss=loss)

    def steps(self, seconds, wait_share, mark="train"):
        job, chance = self.job, self.chance
        waiting = WAITS[job.wait][0]
        # Workers that cannot keep up never rest.
        workers = job.workers * (0.98 if job.kind == "waiting" else 0.4)
        waiting = waiting._replace(worker_cores=workers)
        is_launching = job.wait == "launches tiny kernels"
        working = Host(1 if job.spins or is_launching else 0.03, workers)
        if job.wait == "has too low a quota":
            working = working._replace(throttled_pct=waiting.throttled_pct * (job.kind == "waiting"))
        lost_before = job.lost_s.copy()
        for _ in range(max(1, round(seconds / job.step_s))):
            step_s = job.step_s * chance.uniform(0.95, 1.05)
            wait_s = step_s * wait_share * chance.uniform(0.9, 1.05)
            lag_s = (step_s - wait_s) * self.lag_share
            work_s = step_s - wait_s - lag_s
            if not job.start_up_s:
                # The wait for the first batch is the end of the start-up.
                self.add(0 if is_launching else wait_s, NONE, waiting)
                job.start_up_s, wait_s = job.seconds, wait_s * is_launching
            if is_launching:
                # Its gaps lie between all its kernels.
                spread = Kernels(*(level * work_s / (work_s + wait_s) for level in self.kernels))
                self.add(work_s + wait_s, spread, working, ends_step=not lag_s, mark=mark)
                job.lost_s["input-bound"] += wait_s * job.ranks
            else:
                self.add(wait_s, NONE, waiting, loss="input-bound", mark=mark)
                self.add(work_s, self.kernels, working, ends_step=not lag_s, mark=mark)
            if lag_s:
                self.add(lag_s, SPINNING, Host(1), None, NONE, loss="straggler", ends_step=True, mark=mark)
            if self.kernel_loss:
                job.lost_s[self.kernel_loss] += (
                    work_s * job.ranks * (1 - self.kernels.tensor / GOOD_TENSOR_PCT)
                )

        if job.marks_phases and mark == "eval":
            # For a job that marks it, evaluation is a pause in the training.
            lost_before["recurring-pauses"] += job.lost_s["input-bound"] - lost_before["input-bound"]
            job.lost_s = lost_before

    def checkpoint(self, seconds):
        host = Host(main_cores=0.7, write_bytes_per_s=self.chance.choice([0, 3e8]))
        self.add(seconds, NONE, host, loss="recurring-pauses", mark="checkpoint")

    def write(self):
        job, chance = self.job, self.chance
        self.start()
        epochs = chance.randint(3, 5) if job.kind in ("checkpoints", "restarts") else chance.randint(1, 3)
        epoch_s = min(
            max(chance.uniform(8, 30), 20 / epochs, 12 * job.step_s / epochs), MAX_STEPS * job.step_s
        )
        evaluates, saves = chance.random() < 0.4, chance.random() < 0.5
        for epoch in range(epochs):
            self.steps(epoch_s, self.wait_share)
            if evaluates:
                self.steps(epoch_s * 0.1, self.wait_share, "eval")
            if epoch == epochs - 1:
                break
            if job.kind == "restarts":
                self.start("recurring-pauses")
            elif job.kind == "checkpoints":
                self.checkpoint(epoch_s * chance.uniform(0.2, 1))
            elif saves:
                self.checkpoint(epoch_s * chance.uniform(0.02, 0.08))
        if "GPU memory" in job.failure:
            self.add(0.3, self.kernels, Host(1), chance.uniform(74, 79))
        self.add(chance.uniform(0.3, 1.5), NONE, Host(1))


def known_job(seed):
    chance = random.Random(seed)
    (kind,) = chance.choices(list(KINDS), KINDS.values())
    wait = chance.choice(list(WAITS))
    job = Job(
        seed=seed,
        kind=kind,
        step_s=math.exp(chance.uniform(math.log(0.005), math.log(10))),
        ranks=chance.choice([2, 4, 4] if kind == "straggler" else [1, 1, 1, 2, 4]),
        wait=wait,
        workers=chance.randint(1, 4) if wait.startswith("has too") else 0,
        spins=chance.random() < 0.5,
        has_counters=kind == "kernels" or chance.random() < 0.7,
        reports_steps=chance.random() < 0.5,
        marks_phases=chance.random() < 0.2,
        busy_period_s=chance.choice([1 / 6, 1 / 6, 1]),
        neighbour=chance.choice(["", "", "on another GPU", "on the CPUs"]),
        failure=chance.choice(list(FAILURES)) if kind == "failure" else "",
    )
    Script(job, chance).write()
    return job
