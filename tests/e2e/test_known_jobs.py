"""How often gpusol is right about jobs whose truth is known. docs/findings.md has the score.

GPUSOL_FIRST_SEED chooses other jobs. With `pytest -s`, the score and every miss are printed.
"""

import os
from collections import Counter, defaultdict

import pytest
from known_jobs import known_job
from known_recordings import recording_of
from support import report

FIRST_SEED = int(os.environ.get("GPUSOL_FIRST_SEED", "20000"))
# A finding about a smaller loss than this is a false one.
REAL_LOSS_PCT = 5


def is_true(job, finding):
    causes = job.true_causes(finding["id"]) if job.failure or finding["id"] != "job-failed" else set()
    is_real = finding["id"] == job.main_loss or job.share_pct(job.lost_s[finding["id"]]) >= REAL_LOSS_PCT
    return is_real and (causes is None or finding["cause"] in causes | {"unknown"})


def checks_of(job, result):
    """Each check that applies to the job, and whether it holds."""
    warnings = [finding for finding in result["findings"] if finding["severity"] != "info"]
    for finding in warnings:
        if finding["sure"]:
            yield "a sure finding is true", is_true(job, finding)
    start_up_s = sum(phase["duration_s"] for phase in result["phases"] if phase["name"] == "start-up")
    if job.kind != "restarts":
        yield "start-up is within 5 points", abs(start_up_s - job.start_up_s) <= 0.05 * job.seconds
    if job.main_loss is None:
        yield "a healthy job gets no warning", not warnings
        return
    findings = result["findings"]
    is_named = bool(findings) and findings[0]["id"] == job.main_loss
    yield "the main loss is named first", is_named
    if is_named and (causes := job.true_causes(job.main_loss)):
        yield "its cause is named", findings[0]["cause"] in causes
    if is_named and not job.failure:
        lost_s = sum(3600 * entry["lost_gpu_hours"] for entry in findings if entry["id"] == job.main_loss)
        yield "its size is within 5 points", abs(job.share_pct(lost_s - job.lost_s[job.main_loss])) <= 5


def score(count, path):
    """The share of the cases in which each check holds, and a text with all that failed."""
    tried, misses = Counter(), defaultdict(list)
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        job = known_job(seed)
        path.write_text(recording_of(job))
        result = report(path)
        said = [
            (
                entry["id"],
                entry["cause"],
                entry["sure"],
                round(job.share_pct(3600 * (entry["lost_gpu_hours"] or 0))),
            )
            for entry in result["findings"]
        ]
        for check, holds in checks_of(job, result):
            tried[check] += 1
            if not holds:
                misses[check].append(f"    {job}: {said}\n")
    text = "".join(
        f"{check}: {total - len(misses[check])} of {total}\n" + "".join(misses[check])
        for check, total in tried.items()
    )
    print(text)
    return {check: 1 - len(misses[check]) / total for check, total in tried.items()}, text


@pytest.mark.parametrize(("count", "share"), [(24, 0.85), pytest.param(300, 0.95, marks=pytest.mark.full)])
def test_gpusol_is_right_about_seeded_jobs(count, share, tmp_path):
    shares, text = score(count, tmp_path / "job.jsonl")
    assert shares["a healthy job gets no warning"] == shares["a sure finding is true"] == 1, text
    assert shares["the main loss is named first"] >= share, text
    assert shares["its size is within 5 points"] >= share, text
    assert min(shares["its cause is named"], shares["start-up is within 5 points"]) >= share - 0.1, text
