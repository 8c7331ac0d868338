"""One small PyTorch job for each finding that can be provoked without harm."""

import json
import subprocess

from hardware.rig import PATIENCE_S, Rig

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


def check(rig: Rig) -> None:
    seconds = rig.seconds * 2
    report = rig.recordings.with_name("report.json")
    for workload, wanted in CASES.items():
        report.unlink(missing_ok=True)
        files = ["--report", str(report), "--record", str(rig.recordings / f"{wanted}.jsonl.zst")]
        hurry = ["--threshold", f"{SLOW_RULES[wanted]}={seconds * 0.6:.3f}"] if wanted in SLOW_RULES else []
        command = rig.command("run", *files, *hurry, "--", *rig.workload(workload, seconds))
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S, check=False)
        findings = json.loads(report.read_text())["findings"] if report.exists() else []
        found = [finding["id"] for finding in findings]
        false_alarm = wanted == "compute-bound" and any(finding["severity"] != "info" for finding in findings)
        holds = done.returncode == 0 and wanted in found and not false_alarm
        rig.record(f"{workload} gets {wanted}", holds, ", ".join(found) or "no finding", done.stderr)
