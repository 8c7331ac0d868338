"""Recordings of runs that never happened, written without gpusol."""

import json
from datetime import UTC, datetime, timedelta

from support import GIB

START = datetime(2026, 1, 5, 10, tzinfo=UTC)
COUNTERS = {
    "sm": "sm_active",
    "tensor": "tensor",
    "fp32": "fp32",
    "integer": "int",
    "dram": "dram",
    "l2": "l2",
}
HEALTHY = {"busy": 100, "sm": 90, "tensor": 60, "fp32": 5, "integer": 3, "dram": 35, "used": 40}
IDLE = dict.fromkeys(HEALTHY, 0) | {"used": 40}
NO_COUNTERS = dict.fromkeys(COUNTERS)


def gpu(node, index, state):
    """`state` overrides HEALTHY. Memory is in GiB, and other keys go into the frame as they are."""
    state = HEALTHY | state
    used = state.pop("used")
    return {
        **{"id": f"GPU-{node}-{index}", "index": index, "name": "NVIDIA H100 80GB HBM3", "power_w": 500},
        "busy_pct": state.pop("busy"),
        "counters": {f"{key}_pct": state.pop(name, None) for name, key in COUNTERS.items()},
        "memory": {"used_bytes": None if used is None else used * GIB, "total_bytes": 80 * GIB},
    } | state


def recording(seconds, *gpus, interval=1, node="n1", more=None):
    """Each GPU is a state, or a function from the second to one. So is `more`, for the rest of the frame."""

    def at(source, second):
        return source(second) if callable(source) else source or {}

    frames = (
        {
            **{"type": "frame", "schema": 1, "interval_s": interval, "node": node},
            "time": (START + timedelta(seconds=second + interval)).isoformat(timespec="milliseconds")[:-6]
            + "Z",
            "gpus": [gpu(node, index, at(state, second)) for index, state in enumerate(gpus)],
        }
        | at(more, second)
        for second in (number * interval for number in range(round(seconds / interval)))
    )
    return "".join(json.dumps(frame, separators=(",", ":")) + "\n" for frame in frames)


def cycle(work_s, idle_s, work=None):
    return lambda second: (work or {}) if second % (work_s + idle_s) < work_s else IDLE


def held_by(cores=1.0, main=0.1, command="python train.py", gpus=(0,), name="process/7", node="n1", **groups):
    """The rest of a frame in which one workload holds these GPUs. `groups` replace its readings."""
    ids = [f"GPU-{node}-{index}" for index in gpus]
    process = {
        "pid": 7,
        "command": command,
        "workload": name,
        "cpu_cores": main,
        "gpus": [{"id": i} for i in ids],
    }
    workload = {"id": name, "gpus": ids, "cpu": {"used_cores": cores}, "memory": {"used_bytes": GIB}} | groups
    return {"processes": [process], "workloads": [workload]}


def ids(result, *severities):
    return [
        finding["id"] for finding in result["findings"] if finding["severity"] in severities or not severities
    ]


def finding(result, name):
    return next(entry for entry in result["findings"] if entry["id"] == name)


def unchecked(result):
    return {entry["id"] for entry in result["not_checked"]}


def shares(result):
    return {phase["name"]: round(phase["share_pct"]) for phase in result["phases"]}
