"""How findings show in JSON and text, and their options. tests/analysis/findings/ tests the rules."""

import pytest
from made_up import IDLE, NO_COUNTERS, cycle, finding, held_by, ids, recording, shares, unchecked
from support import report, run, status, stream

SLOW = {"sm": 80, "tensor": 15, "dram": 30}
SPINNING = {"sm": 20, "tensor": 0, "fp32": 0, "integer": 0, "dram": 0}
LAGGING = {"busy": 60, "sm": 50, "tensor": 30}


@pytest.fixture
def judge(write):
    return lambda *gpus, seconds=30, options=(), **rest: report(
        write(recording(seconds, *gpus, **rest)), *options
    )


def test_a_finding_has_all_its_members_and_is_priced_against_the_attainable(judge):
    result = judge(SLOW, SLOW, {}, seconds=1800, interval=2, options=("--price", "4"))
    slow = result["findings"][0]
    assert (slow["gpus"], slow["severity"], slow["sure"]) == (["GPU-n1-0", "GPU-n1-1"], "warning", True)
    assert (slow["from"], slow["to"]) == ("2026-01-05T10:00:00.000Z", "2026-01-05T10:30:00.000Z")
    assert slow["evidence"]["compute_sol_pct"] == 15
    # The data names no command or process that a profiler could be given.
    assert slow["confirm"] is None
    assert "table of kernels" in slow["look_for"]
    assert slow["advice"]
    # Memory is at 30 of the 60 that is attainable, so half of one GPU-hour is lost, and not 85% of it.
    assert (slow["lost_gpu_hours"], slow["cost"], result["findings"][1]["cost"]) == (0.5, 2, 0)
    assert result["cost"] == {
        "energy_j": 3 * 500 * 1800,
        "gpu_hours": 1.5,
        "lost_gpu_hours": 0.5,
        "price": 4,
        "total": 6,
        "lost": 2,
    }


def test_a_finding_names_its_cause(judge):
    found = finding(judge(cycle(3, 2), more=held_by(main=1)), "input-bound")
    assert (found["cause"], round(found["evidence"]["gap_pct"])) == ("cpu", 36)


def test_a_rule_that_lacked_its_inputs_is_listed(judge):
    assert "hung" in unchecked(judge(NO_COUNTERS, seconds=100))


def test_the_recordings_of_several_nodes_show_the_straggler(write):
    def node(name, *gpus):
        more = held_by(gpus=(0, 1), name="slurm/9", node=name)
        return write(recording(60, *gpus, node=name, more=more), f"{name}.jsonl")

    paths = node("a", {}, {}), node("b", {}, LAGGING)
    first = report(*paths)["findings"][0]
    assert (first["id"], first["gpus"], first["sure"]) == ("straggler", ["GPU-b-1"], True)
    assert "holds its job up (straggler; GPU b/1;" in run("report", *paths).stdout


def test_marked_phases_do_not_colour_each_other(judge):
    def name(second):
        return "" if second < 20 else "train" if second < 160 else "eval"

    def marks(second):
        events = [
            {
                "type": "mark",
                "name": name(second),
                "time": f"2026-01-05T10:0{second // 60}:{second % 60:02}.000Z",
            }
        ]
        return {
            "job": {"workload": "process/7", "phase": name(second)},
            "events": events * (second in (20, 160)),
        } | held_by()

    result = judge(
        lambda second: {} if name(second) == "train" else cycle(1, 1, SLOW)(second), seconds=200, more=marks
    )
    assert (shares(result), ids(result)) == ({"start-up": 10, "train": 70, "eval": 20}, ["compute-bound"])
    assert result["verdict"].endswith("in 'train'.")


def test_settings_change_a_threshold_and_silence_a_finding(judge, write):
    assert ids(judge(SLOW, options=("--threshold", "compute_bound_pct=15"))) == ["compute-bound"]
    assert ids(judge(SLOW, options=("--silence", "latency-bound"))) == []
    settings = write("silence = ['no-tensor-cores']\n[threshold]\nhung_s = '20s'", "config.toml")
    assert ids(judge(SPINNING, options=("--config", settings))) == ["hung"]


def test_frames_carry_the_findings_of_the_moment(write):
    path = write(recording(200, lambda second: SLOW if second < 100 else {}))
    found = [ids(frame["assessment"]) for frame in stream(path)]
    assert (found[2], found[6], found[99], found[199]) == (
        [],
        ["latency-bound"],
        ["latency-bound"],
        ["compute-bound"],
    )
    assert ids(status(path, "--to", "90s")["assessment"]) == ["latency-bound"]
    assert "warning  kernels stall (latency-bound; GPU 0)" in run("status", path, "--to", "90s").stdout


def test_fail_under_guards_the_steady_state(write):
    path = write(recording(60, lambda second: IDLE if second < 30 else {}))
    run("report", path, "--fail-under", "compute=60,busy=99")
    assert "compute is 60, under 61" in run("report", path, "--fail-under", "compute=61", code=3).stderr
    assert "could not be measured" in run("report", path, "--fail-under", "throughput=1", code=3).stderr


@pytest.mark.parametrize(
    ("state", "words"),
    [
        ({"state": "lost"}, "GPU 0 was lost for 48 s"),
        ({"state": "stalled"}, "GPU 0 could not be read for 48 s"),
        (NO_COUNTERS, "compute could not be measured for much of the run"),
    ],
)
def test_fail_under_passes_no_run_that_was_mostly_unseen(write, state, words):
    path = write(recording(60, lambda second: {} if second < 12 else state))
    assert words in run("report", path, "--fail-under", "compute=40", code=3).stderr


def test_the_shares_of_one_finding_agree_beside_a_long_start_up(write):
    starved = {"busy": 58, "sm": 52, "tensor": 35}
    text = " ".join(run("report", write(recording(60, lambda s: IDLE if s < 30 else starved))).stdout.split())
    assert (
        "wastes about 42% of the steady state: 12.6 GPU-seconds) The GPU waited for 42% of the time" in text
    )
    assert "Nothing to fix" not in text


def test_every_view_of_a_file_has_the_same_headline_and_title(write, tmp_path):
    small = {"busy": 98, "sm": 10, "tensor": 5, "fp32": 1, "integer": 1, "dram": 4}
    idle = dict.fromkeys(small, 0) | {"used": 0}
    path = write(recording(20, *[small] * 4, *[idle] * 4), "run.jsonl")
    headline = "4 of 8 GPUs at work: 98% busy, 5.0% of peak arithmetic, 4.0% of peak bandwidth."
    for document in (report(path), stream(path)[-1]["assessment"]):
        assert document["verdict"] == headline
        assert [entry["title"] for entry in document["findings"]] == ["kernels too small"]
    page = tmp_path / "run.html"
    for shown in (run("report", path, "--html", page).stdout, run("status", path).stdout, page.read_text()):
        assert headline in shown
        assert "kernels too small" in shown


def test_the_terminal_counts_the_gpus_whose_findings_it_leaves_out(write):
    gpus = [{"sm": 4 * number, "tensor": 2, "fp32": 1, "integer": 1, "dram": 2} for number in range(1, 12)]
    path = write(recording(20, *gpus), "run.jsonl")
    assert [entry["evidence"]["sm_active_pct"] for entry in report(path)["findings"]] == [
        gpu["sm"] for gpu in gpus
    ]
    text = run("report", path).stdout
    assert (text.count("kernels too small"), text.count("Give each kernel more work")) == (8, 1)
    assert "--json also lists underfilled for 3 more GPUs." in text
