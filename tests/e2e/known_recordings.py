"""Writes what `gpusol run` would have recorded of a job from known_jobs.py.

As on a real machine, the counters cover exactly each frame, the driver's busy time is that of its last whole
period, and CPU time comes in ticks.
"""

import json
import math
from bisect import bisect_right
from datetime import timedelta
from itertools import accumulate

from driven_gpu import Kernels
from known_jobs import FAILURES, Host
from made_up import START
from support import GIB

INTERVAL_S = 0.2
HOST_CORES = 32
WORKLOAD = "process/100"
NEIGHBOUR = Kernels(busy=35, sm=15, tensor=4, fp32=1, dram=10)


class Integrals:
    """Of one rank's figures over time."""

    def __init__(self, timeline):
        self.timeline = timeline
        self.starts = [0, *accumulate(stretch.seconds for stretch in timeline)]
        self.steps = [0, *accumulate(stretch.ends_step for stretch in timeline)]
        columns = zip(*(stretch.kernels + stretch.host for stretch in timeline), strict=True)
        self.sums = [
            [0, *accumulate(level * stretch.seconds for level, stretch in zip(column, timeline, strict=True))]
            for column in columns
        ]

    def place(self, at):
        return min(max(bisect_right(self.starts, at) - 1, 0), len(self.timeline) - 1)

    def until(self, at):
        place = self.place(at)
        stretch, into = self.timeline[place], max(0, at - self.starts[place])
        return [
            sums[place] + level * into
            for sums, level in zip(self.sums, stretch.kernels + stretch.host, strict=True)
        ]

    def means(self, start, end):
        before, after = self.until(start), self.until(end)
        main = len(Kernels._fields)
        before[main], after[main] = math.floor(before[main] * 100) / 100, math.floor(after[main] * 100) / 100
        means = [max(0, late - early) / (end - start) for early, late in zip(before, after, strict=True)]
        return Kernels(*means[:main]), Host(*means[main:])


def gpu_of(job, index, kernels, busy, memory_gib):
    gpu = {
        **{"id": f"GPU-{index}", "index": index, "name": "NVIDIA H100 80GB HBM3", "busy_pct": round(busy)},
        "memory": {"used_bytes": round(memory_gib * GIB), "total_bytes": 80 * GIB},
    }
    if job.has_counters:
        keys = ("graphics_pct", "sm_active_pct", "tensor_pct", "fp32_pct", "dram_pct")
        gpu["counters"] = {key: round(min(level, 100), 2) for key, level in zip(keys, kernels, strict=True)}
    return gpu


def host_figures(job, hosts):
    """Those of the job's workload, and of the whole host."""
    total = Host(*map(sum, zip(*hosts, strict=True)))
    cores = total.main_cores + total.worker_cores
    cpu = {"used_cores": cores, "saturated_helpers": 0}
    if job.wait == "has too few workers" and hosts[0].worker_cores > 0.85 * job.workers:
        cpu["saturated_helpers"] = job.workers * job.ranks
    if job.wait in ("has too few cores", "has too low a quota"):
        cpu["allocated_cores"] = job.workers * job.ranks if job.kind == "waiting" else HOST_CORES / 2
        cpu["used_cores"] = min(cores, cpu["allocated_cores"])
        cpu["throttled_pct"] = min(100, hosts[0].throttled_pct)
    storage = {"read_bytes_per_s": total.read_bytes_per_s, "write_bytes_per_s": total.write_bytes_per_s}
    is_crowded = job.neighbour == "on the CPUs"
    host = {
        "cpu": {"used_cores": HOST_CORES - 0.5 if is_crowded else cores + 0.3, "total_cores": HOST_CORES},
        "memory": {"used_bytes": 40 * GIB, "total_bytes": 512 * GIB},
        "network": {"rx_bytes_per_s": total.rx_bytes_per_s},
        "storage": storage | {"pressure_pct": min(100, hosts[0].storage_pressure_pct + 25 * is_crowded)},
    }
    return {"cpu": cpu, "memory": {"used_bytes": 20 * GIB}, "storage": storage}, host


def stamp(seconds):
    return (START + timedelta(seconds=seconds)).isoformat(timespec="milliseconds")[:-6] + "Z"


def frame_of(job, ranks, start, end):
    period_end = math.floor(end / job.busy_period_s) * job.busy_period_s
    gpus, processes, hosts = [], [], []
    figures = {
        rank: (*rank.means(start, end), rank.means(period_end - job.busy_period_s, period_end)[0].busy)
        for rank in set(ranks)
    }
    for index, rank in enumerate(ranks):
        kernels, host, busy = figures[rank]
        memory_gib = rank.timeline[rank.place(end)].memory_gib
        gpus.append(gpu_of(job, index, kernels, busy, memory_gib))
        hosts.append(host)
        if memory_gib:
            own = {"pid": 101 + index, "workload": WORKLOAD, "cpu_cores": host.main_cores}
            processes.append(own | {"command": "python train.py", "gpus": [{"id": f"GPU-{index}"}]})
    readings, host = host_figures(job, hosts)
    workloads = [{"id": WORKLOAD, "gpus": [process["gpus"][0]["id"] for process in processes]} | readings]
    if job.neighbour == "on another GPU":
        gpus.append(gpu_of(job, job.ranks, NEIGHBOUR, NEIGHBOUR.busy, 30))
        other = gpus[-1]["id"]
        processes.append({"pid": 50, "command": "python", "workload": "process/50", "gpus": [{"id": other}]})
        workloads.append({"id": "process/50", "gpus": [other]})
    return {
        **{"type": "frame", "schema": 1, "time": stamp(end), "interval_s": INTERVAL_S, "node": "n1"},
        **{"gpus": gpus, "processes": processes, "workloads": workloads, "host": host},
        "job": {"workload": WORKLOAD, "command": "python train.py"},
    }


def recording_of(job):
    first = Integrals(job.timelines[0])
    ranks = [first, *[Integrals(job.timelines[-1]) if job.kind == "straggler" else first] * (job.ranks - 1)]
    frames, mark = [], ""
    for number in range(int(job.seconds / INTERVAL_S)):
        start, end = number * INTERVAL_S, (number + 1) * INTERVAL_S
        frames.append(frame := frame_of(job, ranks, start, end))
        before, place = first.place(start), first.place(end)
        steps = first.steps[place] - first.steps[before]
        if job.reports_steps and steps:
            frame["progress"] = {"steps": steps, "step_time_s": job.step_s}
        if job.marks_phases and first.timeline[place].mark not in ("", mark):
            mark = first.timeline[place].mark
            frame["events"] = [{"type": "mark", "name": mark, "time": stamp(max(start, first.starts[place]))}]
        frame["job"]["phase"] = mark
    exit_code, out_of_memory, _ = FAILURES.get(job.failure, (0, "", None))
    frames[-1]["job"] |= {"exit_code": exit_code, "out_of_memory": out_of_memory}
    return "".join(json.dumps(frame, separators=(",", ":")) + "\n" for frame in frames)
