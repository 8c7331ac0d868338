"""What `gpusol compare` prints. tests/analysis/report/ tests its statistics."""

import random

import pytest
from made_up import NO_COUNTERS, recording
from support import parse, run


@pytest.fixture
def training(write):
    def record(seed, rate=1000, seconds=120, **state):
        noise = random.Random(seed)

        def gpu(_):
            return {"tensor": 60 + noise.gauss(0, 5), "power_w": 500 + noise.gauss(0, 20)} | state

        def said(_):
            tokens = rate * noise.gauss(1, 0.1)
            return {"progress": {"steps": tokens / 500, "step_time_s": 500 / tokens, "tokens_per_s": tokens}}

        return write(recording(seconds, gpu, more=said), f"{seed}.jsonl")

    return record


def compare(a, b):
    result = parse(run("compare", "--json", a, b).stdout)
    return {change["metric"]: change for change in result["changes"]}, result["findings"]


def test_a_real_gain_is_more_than_noise_and_its_finding_goes(training):
    before, after = training(1, rate=500, tensor=20, used=30), training(2)
    changes, findings = compare(before, after)
    assert changes["throughput"]["change_pct"] == pytest.approx(100, abs=6)
    assert changes["joules_per_token"]["change_pct"] == pytest.approx(-50, abs=3)
    significant = {name for name, change in changes.items() if change["significant"]}
    assert significant == {
        "throughput",
        "step_time_s",
        "sol.compute_pct",
        "memory.peak_bytes",
        "joules_per_token",
    }
    assert findings == {"came": ["compute-bound"], "went": ["latency-bound"], "stayed": [], "not_checked": []}
    assert "higher than A's, which is more than noise" in run("compare", before, after).stdout


def test_too_short_a_run_decides_nothing_and_a_finding_does_not_go_for_lack_of_counters(training):
    changes, _ = compare(training(1, seconds=3), training(2, rate=2000))
    assert (changes["throughput"]["significant"], changes["throughput"]["noise"]) == (None, None)
    _, findings = compare(training(3, tensor=20), training(4, **NO_COUNTERS))
    assert (findings["went"], findings["not_checked"]) == ([], ["latency-bound"])
