"""One small PyTorch job for each finding that can be provoked without harm, checked against a trace."""

import json
import subprocess

from hardware.rig import PATIENCE_S, Json, Rig

# The others need several GPUs, an exporter or a change to the GPU's settings.
CASES = {
    "training": "compute-bound",
    "starved": "input-bound",
    "streaming": "memory-bound",
    "one_block": "underfilled",
    "few_threads": "latency-bound",
    "plain_fp32": "no-tensor-cores",
    "spinning": "hung",
    "holding": "idle-allocated",
    "leaking": "memory-leak",
    "nearly_full": "memory-near-full",
}

# These rules would take up to half an hour. Each is hurried only for its own job, or a steady job of another
# kind could pass for a hung one.
SLOW_RULES = {"hung": "hung_s", "idle-allocated": "idle_s", "memory-leak": "leak_s"}

# Nothing runs on the GPU in these, so they are never steady.
UNTRACED = {"idle-allocated", "memory-leak"}
TRACE_S = 3  # The traced time does not count in the samples.


def check_trace(rig: Rig, workload: str, result: Json) -> None:
    """The trace must have kernels, and contradict no sampled finding."""
    capture = result.get("capture") or {"trace": {"summary": "no report", "profile": None}, "overturned": []}
    profile = capture["trace"]["profile"]
    has_kernels = bool(profile and any(gpu["kernel_count"] for gpu in profile["gpus"]))
    checked = [entry for entry in result.get("findings", []) + capture["overturned"] if entry["checked"]]
    # A trace must show a wait, but cannot see every limit that the counters read inside a kernel.
    agrees = not capture["overturned"] and all(
        (entry["id"], entry["checked"]) != ("input-bound", "not-shown") for entry in checked
    )
    summary = ", ".join(f"{entry['id']} {entry['checked']}" for entry in checked) or "it bears on no finding"
    rig.record(
        f"the trace of {workload} agrees",
        has_kernels and agrees,
        summary if has_kernels else f"no kernels. {capture['trace']['summary']}",
        capture,
    )


def check(rig: Rig) -> None:
    seconds = rig.seconds * 2
    report = rig.recordings.with_name("report.json")
    for workload, wanted in CASES.items():
        report.unlink(missing_ok=True)
        files = ["--report", str(report), "--record", str(rig.recordings / f"{wanted}.jsonl.zst")]
        hurry = ["--threshold", f"{SLOW_RULES[wanted]}={seconds * 0.6:.3f}"] if wanted in SLOW_RULES else []
        profile = ["--profile", "--profile-dir", str(rig.recordings / wanted)]
        command = rig.command(
            "run", *files, *hurry, *profile, "--", *rig.workload(workload, seconds + TRACE_S)
        )
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S, check=False)
        result = json.loads(report.read_text()) if report.exists() else {}
        overturned = result["capture"]["overturned"] if result else []
        findings = [entry for entry in result.get("findings", []) + overturned if entry["checked"] != "found"]
        found = [finding["id"] for finding in findings]
        false_alarm = wanted == "compute-bound" and any(finding["severity"] != "info" for finding in findings)
        holds = done.returncode == 0 and wanted in found and not false_alarm
        rig.record(f"{workload} gets {wanted}", holds, ", ".join(found) or "no finding", done.stderr)
        if wanted not in UNTRACED:
            check_trace(rig, workload, result)
