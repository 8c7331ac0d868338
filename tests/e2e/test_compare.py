"""What `gpusol compare` prints. tests/analysis/report/ tests its statistics."""

import random

import pytest
from made_up import NO_COUNTERS, recording
from support import notes, parse, refusal, run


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
        "steps_per_s",
        "step_time_s",
        "sol.compute_pct",
        "memory.peak_bytes",
        "joules_per_token",
    }
    assert findings == {"came": ["compute-bound"], "went": ["latency-bound"], "stayed": [], "not_checked": []}
    assert "B is faster. B's throughput is" in run("compare", before, after).stdout


def test_too_short_a_run_decides_nothing_and_a_finding_does_not_go_for_lack_of_counters(training):
    changes, _ = compare(training(1, seconds=3), training(2, rate=2000))
    assert (changes["throughput"]["significant"], changes["throughput"]["noise"]) == (None, None)
    _, findings = compare(training(3, tensor=20), training(4, **NO_COUNTERS))
    assert (findings["went"], findings["not_checked"]) == ([], ["latency-bound"])


@pytest.fixture
def batches(write):
    """A batch of 8, and one of 32 whose steps take twice as long."""
    return [
        write(
            recording(
                60,
                {"tensor": tensor, "dram": 5},
                more={"progress": {"steps": 1 / step_s, "step_time_s": step_s}},
            ),
            name,
        )
        for name, tensor, step_s in (("8.jsonl", 20, 0.1), ("32.jsonl", 40, 0.2))
    ]


@pytest.mark.parametrize(
    ("options", "winner", "basis", "gain_pct"),
    [
        ("", None, None, None),
        ("--samples-per-step 8,32", "b", "samples", 100),
        ("--samples-per-step 64,256", "b", "samples", 100),
        ("--tokens-per-step 8192 --tokens-per-step 32768", "b", "tokens", 100),
        ("--samples-per-step 8", "a", "samples", -50),
    ],
)
def test_only_the_work_of_a_step_turns_pace_into_a_winner(batches, options, winner, basis, gain_pct):
    result = parse(run("compare", "--json", *options.split(), *batches).stdout)
    gains = {change["metric"]: change["change_pct"] for change in result["changes"]}
    assert (result["winner"], result["basis"], gains.get("throughput")) == (winner, basis, gain_pct)
    assert list(notes(result)) == ["throughput-against-sol" if winner == "a" else "pace-against-sol"]


def test_several_runs_on_a_side_are_judged_by_how_they_differ(training):
    before = [training(seed, rate) for seed, rate in ((1, 800), (2, 1000), (3, 1200))]
    after = [training(seed, rate) for seed, rate in ((4, 950), (5, 1150), (6, 1350))]
    assert parse(run("compare", "--json", before[1], after[1]).stdout)["winner"] == "b"
    result = parse(run("compare", "--json", *before, "vs", *after).stdout)
    assert (result["winner"], result["runs"]["b"]) == (None, list(map(str, after)))
    assert "named twice" in refusal("compare", *before, before[0], "vs", *after)
    assert "with vs between" in refusal("compare", *before, *after)


@pytest.mark.parametrize(
    ("value", "words"), [("4,096", "Write 4096"), ("16,384", "Write 16384"), ("8,0", "above zero")]
)
def test_an_unclear_batch_is_refused(batches, value, words):
    assert words in refusal("compare", "--tokens-per-step", value, *batches)
