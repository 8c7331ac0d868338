"""Which time and which GPU a row stands for."""

import pytest
from logs import CLEAN, row, stamp, table, timed
from support import left_out, mean, notes, refusal, report


def busy_by_gpu(result):
    return [(gpu["samples"], mean(gpu, "busy_pct")) for gpu in result["gpus"]]


def test_means_are_weighted_by_time(write):
    result = report(write(table(row(0, 0), row(1, 0), row(2, 0), row(5, 100), row(6, 0), row(7, 0))))
    assert busy_by_gpu(result) == [(6, 37.5)]


def test_a_gap_counts_as_no_data(write):
    result = report(write(table(*(row(s, 0) for s in range(10)), *(row(86400 + s, 100) for s in range(10)))))
    assert (busy_by_gpu(result), result["gpus"][0]["covered_s"], result["duration_s"]) == (
        [(20, 50)],
        20,
        86409,
    )
    assert left_out(result) == {"gap": (1, 12)}


def test_energy_used_in_a_gap_is_left_out(write):
    rows = (f"{stamp(s)}, 0, {300_000 * s}" for s in (*range(11), *range(9000, 9011)))
    path = write(table(*rows, header="timestamp, index, DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION"))
    assert report(path)["gpus"][0]["energy_j"] == 20 * 300


@pytest.mark.parametrize(
    ("header", "times"), [("time", range(20260125100000, 20260125100400, 100)), ("time (minutes)", range(4))]
)
def test_times_without_separators_or_in_minutes(write, header, times):
    path = write(table(*(f"{time}, 0, 50" for time in times), header=f"{header}, index, utilization.gpu"))
    assert report(path)["duration_s"] == 180


def test_rounds_that_lack_a_gpu_do_not_weigh_on_its_next_sample(write):
    present = {0: 0, 1: 0, 4: 90}
    rows = [
        line for s in range(5) for line in [row(s, 1), *([row(s, present[s], gpu=1)] if s in present else [])]
    ]
    assert busy_by_gpu(report(write(table(*rows)))) == [(5, 1), (3, 30)]


def test_a_clock_that_jumps_back_loses_no_sample(write):
    result = report(write(timed([*range(10), *range(-3600, -3590)])))
    assert (busy_by_gpu(result), result["duration_s"], left_out(result)) == (
        [(20, 50)],
        19,
        {"clock-jump": (1, 12)},
    )


def test_the_hour_that_repeats_in_autumn_is_no_jump(write):
    times = ["01:50", "02:10", "02:30", "02:50", "02:10", "02:30", "02:50", "03:10"]
    path = write(
        table(*(f"2026/10/25 {time}:00, 0, 5" for time in times), header="timestamp,index,utilization.gpu")
    )
    result = report(path, "--timezone", "Europe/Berlin")
    assert (result["from"], result["duration_s"], result["warnings"]) == (
        "2026-10-24T23:50:00.000Z",
        8400,
        [],
    )
    assert report(path, env={"TZ": "Europe/Berlin"})["from"] == result["from"]


def test_times_coarser_than_the_samples_lose_none(write):
    rows = [f"{1767607200 + i // 4},0,{100 if i % 4 == 3 else 0}" for i in range(80)]
    assert busy_by_gpu(report(write(table(*rows, header="timestamp,index,utilization.gpu")))) == [(80, 25)]


@pytest.mark.parametrize("limits", [("5s", "9s"), ("2026-01-25 10:00:05", "2026-01-25T11:00:09+01:00")])
def test_from_and_to_choose_a_part(write, limits):
    assert busy_by_gpu(report(write(CLEAN), "--from", limits[0], "--to", limits[1]))[0] == (5, 35)


def test_an_empty_choice_is_refused(write):
    assert "no sample lies between" in refusal("report", write(CLEAN), "--from", "-2h", "--to", "-3h")
    assert "Choose from 0, 1" in refusal("report", write(CLEAN), "--devices", "7")


def turns(gpus, rounds, lag=0.002):
    return [f"{stamp(s + gpu * lag)}, {10 * gpu} %" for s in range(rounds) for gpu in range(gpus)]


UNNUMBERED = "timestamp, utilization.gpu [%]"


@pytest.mark.parametrize("lag", [0, 0.002, 0.03])
@pytest.mark.parametrize(("gpus", "rounds"), [(1, 30), (2, 30), (3, 2), (8, 3), (8, 100)])
def test_gpus_are_counted_from_the_rhythm_of_the_times(write, gpus, rounds, lag):
    result = report(write(table(*turns(gpus, rounds, lag), header=UNNUMBERED)))
    assert busy_by_gpu(result) == [(rounds, 10 * gpu) for gpu in range(gpus)]


@pytest.mark.parametrize("lost", [0, 41, 43])
def test_a_lost_row_does_not_shift_the_rest_to_other_gpus(write, lost):
    rows = turns(4, 30)
    del rows[lost]
    result = report(write(table(*rows, header=UNNUMBERED)))
    assert busy_by_gpu(result) == [(29, 10 * gpu) for gpu in range(4)]
    assert left_out(result)["incomplete-round"][0] == 3


def test_gpus_are_counted_between_dates_and_headers(write):
    call = "Mon Jan  5 10:{:02}:00 AM UTC 2026\nutilization.gpu [%]\n10 %\n20 %\n30 %\n"
    result = report(write("".join(map(call.format, range(4)))))
    assert (busy_by_gpu(result), result["duration_s"]) == ([(4, 10), (4, 20), (4, 30)], 180)


def test_without_times_gpus_are_counted_from_their_memory_or_as_told(write):
    rows = [f"{busy} %, {memory + s} MiB" for s in range(12) for busy, memory in ((90, 70000), (10, 400))]
    path = write(table(*rows, header="utilization.gpu [%], memory.used [MiB]"))
    assert busy_by_gpu(report(path)) == [(12, 90), (12, 10)]
    assert "2 GPUs in turn" in notes(report(path))["no-gpu-column"]
    assert busy_by_gpu(report(path, "--gpus-per-sample", "1")) == [(24, 50)]


def test_rows_that_share_times_irregularly_are_asked_about(write):
    rows = [f"{stamp(s)}, 5 %" for s in range(40) for _ in range(1 + s * s % 7)]
    assert "--gpus-per-sample" in refusal("report", write(table(*rows, header=UNNUMBERED)))


def test_files_that_overlap_are_different_machines(write):
    result = report(write(timed(range(10), 10), "a.csv"), write(timed(range(3, 13), 90), "b.csv"))
    assert busy_by_gpu(result) == [(10, 10), (10, 90)]
    assert [gpu["node"][-5:] for gpu in result["gpus"]] == ["a.csv", "b.csv"]


def test_files_that_follow_each_other_are_one_machine(write):
    result = report(write(timed(range(10, 20), 90), "gpu.log"), write(timed(range(10), 10), "gpu.log.1"))
    assert (busy_by_gpu(result), "continuation" in notes(result)) == ([(20, 50)], True)


@pytest.mark.parametrize("lag", [0, 0.4])
def test_files_with_other_figures_are_joined_by_time(write, lag):
    heat = table(*(f"{stamp(s + lag)}, 0, 61" for s in range(10)), header="timestamp, index, temperature.gpu")
    [gpu] = report(write(timed(range(10))), write(heat, "heat.csv"))["gpus"]
    assert (gpu["samples"], mean(gpu, "busy_pct"), mean(gpu, "temperature_c")) == (10, 50, 61)


def test_a_file_with_dates_and_one_without_cannot_be_joined(write):
    assert "one at a time" in refusal("report", write(CLEAN), write("index,power.draw\n0,1\n", "other.csv"))
