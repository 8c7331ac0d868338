"""How the report weighs time, and the options about it. tests/sources/logs checks the readers' times."""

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


@pytest.mark.parametrize("limits", [("5s", "9s"), ("2026-01-25 10:00:05", "2026-01-25T11:00:09+01:00")])
def test_from_and_to_choose_a_part(write, limits):
    assert busy_by_gpu(report(write(CLEAN), "--from", limits[0], "--to", limits[1]))[0] == (5, 35)


def test_an_empty_choice_is_refused(write):
    assert "no sample lies between" in refusal("report", write(CLEAN), "--from", "-2h", "--to", "-3h")
    assert "Choose from 0, 1" in refusal("report", write(CLEAN), "--devices", "7")


def test_without_times_gpus_are_counted_from_their_memory_or_as_told(write):
    rows = [f"{busy} %, {memory + s} MiB" for s in range(12) for busy, memory in ((90, 70000), (10, 400))]
    path = write(table(*rows, header="utilization.gpu [%], memory.used [MiB]"))
    assert busy_by_gpu(report(path)) == [(12, 90), (12, 10)]
    assert "2 GPUs in turn" in notes(report(path))["no-gpu-column"]
    assert busy_by_gpu(report(path, "--gpus-per-sample", "1")) == [(24, 50)]


def test_files_that_overlap_are_different_machines(write):
    result = report(write(timed(range(10), 10), "a.csv"), write(timed(range(3, 13), 90), "b.csv"))
    assert busy_by_gpu(result) == [(10, 10), (10, 90)]
    assert [gpu["node"][-5:] for gpu in result["gpus"]] == ["a.csv", "b.csv"]
