"""Each rule on a case that must fire, and on near misses that must not."""

import math
import random

import pytest
from made_up import IDLE, NO_COUNTERS, cycle, finding, held_by, ids, recording, shares, unchecked
from support import GIB, report, run, status, stream

SLOW = {"sm": 80, "tensor": 15, "dram": 30}
SPINNING = {"sm": 20, "tensor": 0, "fp32": 0, "integer": 0, "dram": 0}
CLOCKS = {"sm_clock_max_mhz": 2000, "power_limit_w": 700, "power_default_limit_w": 700}


@pytest.fixture
def judge(write):
    return lambda *gpus, seconds=30, options=(), **rest: report(
        write(recording(seconds, *gpus, **rest)), *options
    )


def link(gigabytes):
    return {"nvlink": {"rx_bytes_per_s": gigabytes * 1e9, "tx_bytes_per_s": gigabytes * 1e9}}


@pytest.mark.parametrize(
    ("state", "expected"),
    [
        ({"tensor": 45}, ["compute-bound"]),
        ({"busy": 60, "sm": 55, "tensor": 30, "dram": 10}, ["compute-bound"]),
        ({"tensor": 44}, ["latency-bound"]),
        ({"tensor": 14, "dram": 60}, ["memory-bound"]),
        ({"tensor": 14, "dram": 20, "l2": 70}, ["memory-bound"]),
        ({"tensor": 14, "dram": 59}, ["latency-bound"]),
        ({"tensor": 50, "dram": 70}, ["compute-bound"]),
        (NO_COUNTERS | {"memory_busy_pct": 90}, ["memory-bound"]),
        (NO_COUNTERS | {"memory_busy_pct": 89}, []),
        (SLOW | {"sm": 49}, ["underfilled"]),
        (SLOW | {"sm": 50}, ["latency-bound"]),
        (SLOW | {"sm": 40} | link(23), ["communication-bound"]),
        (SLOW | {"sm": 40} | link(22), ["underfilled"]),
        (SLOW | link(200), ["latency-bound"]),
        (SLOW | {"sm": None}, ["busy-but-underused"]),
        ({"sm": None}, ["compute-bound"]),
        ({"busy": 49, "sm": 10, "tensor": 2, "fp32": 1, "integer": 1, "dram": 2}, []),
        ({"tensor": 0.9, "fp32": 20}, ["latency-bound", "no-tensor-cores"]),
        ({"tensor": 1, "fp32": 20}, ["latency-bound"]),
        ({"tensor": 0, "fp32": 19}, ["latency-bound"]),
        ({"tensor": None, "fp32": 60}, ["compute-bound"]),
    ],
)
def test_what_bounds_a_steady_load(judge, state, expected):
    assert ids(judge(state)) == expected


def test_a_load_is_judged_from_five_seconds_and_from_more_samples_when_they_are_slow(judge):
    assert (ids(judge(SLOW, seconds=5)), ids(judge(SLOW, seconds=180, interval=15))) == (
        ["latency-bound"],
    ) * 2
    for result in (judge(SLOW, seconds=4), judge(SLOW, seconds=150, interval=15)):
        assert (ids(result), "latency-bound" in unchecked(result)) == ([], True)


def test_a_finding_has_all_its_members_and_is_priced_against_the_attainable(judge):
    result = judge(SLOW, SLOW, {}, seconds=1800, interval=2, options=("--price", "4"))
    slow = result["findings"][0]
    assert (slow["gpus"], slow["severity"], slow["sure"]) == (["GPU-n1-0", "GPU-n1-1"], "warning", True)
    assert (slow["from"], slow["to"]) == ("2026-01-05T10:00:00.000Z", "2026-01-05T10:30:00.000Z")
    assert (slow["evidence"]["compute_sol_pct"], slow["confirm"][:4], bool(slow["advice"])) == (
        15,
        "ncu ",
        True,
    )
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


def test_findings_are_ranked_by_what_they_cost(judge):
    small = {"sm": 10, "tensor": 2, "fp32": 1, "integer": 1, "dram": 3}
    result = judge({"used": 1}, SLOW | {"used": 5}, small | {"used": 20})
    assert ids(result) == ["underfilled", "latency-bound", "compute-bound"]


def test_a_healthy_job_with_noise_start_up_and_a_few_checkpoints_gets_no_warning(judge):
    noise = random.Random(4)

    def rank(second):
        if second < 90 or second % 600 > 570:
            return IDLE | {"used": min(79, second)}
        return {
            "busy": noise.uniform(88, 100),
            "sm": 85,
            "tensor": noise.uniform(38, 58),
            "used": 79,
            "throttle": ["power-cap"],
            "power_w": 690,
            "sm_clock_mhz": 1600,
        } | CLOCKS

    result = judge(*[rank] * 4, seconds=2000)
    assert [(f["id"], f["severity"]) for f in result["findings"]] == [
        ("compute-bound", "info"),
        ("throttled", "info"),
    ]
    assert shares(result) == {"start-up": 4, "steady": 91, "pause": 4}


@pytest.mark.parametrize(
    ("gpu", "expected"),
    [
        (cycle(3, 2), ["input-bound"]),
        (cycle(2, 12), ["input-bound"]),
        (cycle(9, 2), ["compute-bound"]),
        (cycle(60, 15), ["recurring-pauses", "compute-bound"]),
        (cycle(60, 5), ["compute-bound"]),
        (lambda second: IDLE if 100 < second < 250 else {}, ["compute-bound"]),
        (lambda second: IDLE if second < 200 else {}, ["compute-bound"]),
    ],
)
def test_gaps_are_told_from_pauses_and_start_up(judge, gpu, expected):
    assert ids(judge(gpu, seconds=400)) == expected


def test_pauses_are_told_however_long_the_run(judge):
    result = judge(cycle(60, 15), seconds=30_000, interval=3)
    assert (ids(result), finding(result, "recurring-pauses")["evidence"]["pauses"]) == (
        ["recurring-pauses", "compute-bound"],
        399,
    )


@pytest.mark.parametrize(
    ("host", "cause"),
    [
        (held_by(cores=4, cpu={"allocated_cores": 4, "throttled_pct": 60}), "cpu-quota"),
        (held_by(cores=3.9, cpu={"allocated_cores": 4}), "cpu"),
        (held_by(cores=4.2, cpu={"saturated_helpers": 4}), "cpu"),
        (held_by(main=1), "cpu"),
        (held_by(storage={"pressure_pct": 70, "read_bytes_per_s": 2e8}), "storage"),
        (held_by(network={"rx_bytes_per_s": 1e9}), "network"),
        (held_by(cores=0.05, main=0.05, storage={"pressure_pct": 0}), "sync"),
        (held_by(), "unknown"),
        ({}, "unknown"),
    ],
)
def test_the_cause_of_waiting_comes_from_the_host(judge, host, cause):
    found = finding(judge(cycle(3, 2), more=host), "input-bound")
    assert (found["cause"], found["sure"], round(found["evidence"]["gap_pct"])) == (cause, True, 36)


def test_low_busy_time_without_gaps_needs_a_cause_and_a_server_may_wait(judge):
    light = {"busy": 30, "sm": 20, "tensor": 5, "dram": 5}
    found = finding(judge(light, more=held_by(main=1)), "input-bound")
    assert (found["cause"], found["sure"]) == ("launch", False)
    assert "input-bound" in unchecked(judge(light))
    assert "input-bound" not in ids(judge(cycle(3, 2), more=held_by(command="/env/bin/vllm serve model")))


def test_a_hang_needs_a_minute_with_no_work_and_no_progress(judge):
    def hangs_after(start):
        return lambda second: SPINNING if second >= start else {}

    result = judge(hangs_after(100), seconds=170)
    assert [(f["id"], f["severity"], f["sure"], f["from"][11:19]) for f in result["findings"]] == [
        ("hung", "critical", True, "10:01:40")
    ]
    assert "hung" not in ids(judge(hangs_after(100), seconds=155))
    assert "hung" not in ids(judge(SPINNING | {"dram": 2}, seconds=100))
    assert "hung" not in ids(judge(SPINNING, seconds=100, more={"progress": {"steps": 1, "step_time_s": 1}}))
    assert "hung" in unchecked(judge(NO_COUNTERS, seconds=100))


@pytest.mark.parametrize(
    ("state", "seconds", "more", "fires"),
    [
        (IDLE, 1800, {}, True),
        (IDLE, 1700, {}, False),
        (IDLE | {"used": 0.9}, 4000, {}, False),
        (IDLE | {"used": 0}, 4000, held_by(name="slurm/4", scheduler="slurm"), True),
        (cycle(20, 1500), 4000, {}, False),
    ],
)
def test_a_gpu_that_is_held_idle_for_half_an_hour(judge, state, seconds, more, fires):
    assert ("idle-allocated" in ids(judge(state, seconds=seconds, interval=20, more=more))) == fires


@pytest.mark.parametrize(
    ("state", "severity"),
    [
        ({"throttle": ["software-thermal"], "sm_clock_mhz": 1800}, "warning"),
        ({"throttle": ["software-thermal"], "sm_clock_mhz": 1850}, None),
        ({"throttle": ["power-cap"], "sm_clock_mhz": 1200, "power_w": 398, "power_limit_w": 400}, "warning"),
        ({"throttle": ["power-cap"], "sm_clock_mhz": 1200, "power_w": 690}, "info"),
        ({"throttle": ["power-cap"], "sm_clock_mhz": 1200, "power_w": 350}, None),
        ({"throttle": [], "sm_clock_mhz": 1200}, None),
    ],
)
def test_throttling_warns_only_where_heat_or_a_lowered_limit_costs_the_clock(judge, state, severity):
    found = [entry["severity"] for entry in judge(CLOCKS | state)["findings"] if entry["id"] == "throttled"]
    assert found == [severity] * bool(severity)


@pytest.mark.parametrize(
    ("used", "seconds", "fires"),
    [
        (lambda second: 40 + second / 100, 700, True),
        (lambda second: 40 + second / 100 + second % 20 / 4, 1200, True),
        (lambda second: 40 + max(0, second - 2000) / 100, 3000, True),
        (lambda second: 40 + second / 100 if second < 900 else 0, 1200, True),
        (lambda second: 40 + second / 100, 550, False),
        (lambda second: 60 - 40 * math.exp(-second / 300), 1200, False),
        (lambda second: 30 + 4 * math.log(1 + second), 3000, False),
        (lambda second: min(60, 10 + second / 10), 1500, False),
        (lambda second: 20 + second // 400 * 10, 1500, False),
        (lambda second: 40 + second % 200 / 10, 2000, False),
    ],
)
def test_memory_that_keeps_growing_leaks_and_a_cache_does_not(judge, used, seconds, fires):
    assert (
        "memory-leak" in ids(judge(lambda second: {"used": used(second)}, seconds=seconds, interval=5))
    ) == fires


def test_a_leak_gives_the_time_that_is_left(judge):
    leak = finding(judge(lambda second: {"used": 40 + second / 100}, seconds=1000), "memory-leak")
    assert (leak["evidence"]["time_to_exhaustion_s"], leak["severity"]) == (
        pytest.approx(3000, rel=0.02),
        "critical",
    )


@pytest.mark.parametrize(("tensors_grow", "driver_grows"), [(True, False), (False, True)])
def test_pytorchs_own_count_tells_a_leak_from_its_cache(judge, tensors_grow, driver_grows):
    def said(second):
        torch = {"allocated_bytes": (10 + tensors_grow * second / 100) * GIB, "reserved_bytes": 39 * GIB}
        return {"progress": {"steps": 5, "step_time_s": 1, "torch": torch}}

    result = judge(
        lambda second: {"used": 40 + driver_grows * second / 100}, seconds=1000, interval=5, more=said
    )
    assert ("memory-leak" in ids(result)) == tensors_grow


@pytest.mark.parametrize(
    ("used", "fires"),
    [
        (lambda second: 77 + second % 5 / 2, True),
        (lambda second: min(79.5, second * 20), False),
        (lambda second: 70 + second % 5, False),
    ],
)
def test_full_memory_matters_only_while_it_moves(judge, used, fires):
    assert ("memory-near-full" in ids(judge(lambda second: {"used": used(second)}))) == fires


LAGGING = {"busy": 60, "sm": 50, "tensor": 30}


def test_the_odd_gpu_of_a_job_is_the_straggler_whether_idle_or_busy(judge):
    result = judge({}, {}, LAGGING, {})
    assert (ids(result), result["findings"][0]["gpus"]) == (["straggler"], ["GPU-n1-2"])
    assert finding(judge(LAGGING, {}, LAGGING, LAGGING), "straggler")["gpus"] == ["GPU-n1-1"]


def test_gpus_that_are_not_one_job_have_no_straggler(judge):
    own, other = held_by(gpus=(0, 1, 2)), held_by(gpus=(3,), name="process/8")
    late = lambda second: LAGGING if second > 100 else IDLE | {"used": 0}  # noqa: E731
    results = [
        judge({}, {}, {}, LAGGING | {"busy": 71}),
        judge({}, {}, {}, LAGGING | {"used": 10}),
        judge({}, {}, {}, late, seconds=300),
        judge({}, {}, {}, LAGGING, more={"workloads": own["workloads"] + other["workloads"]}),
        judge({}, LAGGING),
    ]
    assert ["straggler" in ids(result) for result in results] == [False] * 5


def test_the_recordings_of_several_nodes_show_the_straggler(write):
    def node(name, *gpus):
        more = held_by(gpus=(0, 1), name="slurm/9", node=name)
        return write(recording(60, *gpus, node=name, more=more), f"{name}.jsonl")

    paths = node("a", {}, {}), node("b", {}, LAGGING)
    first = report(*paths)["findings"][0]
    assert (first["id"], first["gpus"], first["sure"]) == ("straggler", ["GPU-b-1"], True)
    assert "straggler (GPU b/1;" in run("report", *paths).stdout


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
    assert "warning  latency-bound (GPU 0)" in run("status", path, "--to", "90s").stdout


def test_fail_under_guards_the_steady_state(write):
    path = write(recording(60, lambda second: IDLE if second < 30 else {}))
    run("report", path, "--fail-under", "compute=60,busy=99")
    assert "compute is 60, under 61" in run("report", path, "--fail-under", "compute=61", code=3).stderr
    assert "could not be measured" in run("report", path, "--fail-under", "throughput=1", code=3).stderr
