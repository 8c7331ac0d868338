"""`stream` in all its formats, and reading back what it wrote."""

import csv
import shutil
import signal
import subprocess

import pytest
from logs import CLEAN
from nvml_double import h100
from support import (
    GPUSOL,
    ROOT,
    TIMEOUT_S,
    left_out,
    mean,
    parse,
    refusal,
    report,
    run,
    status,
    stream,
    wait_until,
)

STORED = ROOT / "tests" / "data" / "schema-1.jsonl"
QUICK = ("--interval", "110ms", "--count", "2")


@pytest.mark.parametrize("name", ["run.jsonl", "run.jsonl.zst"])
def test_a_recording_is_added_to_and_read_back(driver, tmp_path, name):
    path = tmp_path / name
    for busy in (20, 40):
        driver.set(h100(busy=busy))
        assert run("stream", "--output", path, *QUICK).stdout == ""
    frames = [parse(line) for line in subprocess.check_output(["zstd", "-dcf", path]).splitlines()]
    assert [frame["gpus"][0]["busy_pct"] for frame in frames] == [20, 20, 40, 40]
    assert path.read_bytes().startswith(b"\x28\xb5\x2f\xfd" if name.endswith(".zst") else b"{")
    for frame in frames:
        assert "assessment" not in frame
    replayed = stream(path)
    assessments = [frame.pop("assessment") for frame in replayed]
    assert replayed == frames
    for assessment in assessments:
        assert assessment.pop("verdict").startswith("At work: ")
        assert assessment == {"findings": [], "health": [], "ceilings": []}


def holds(now, stored):
    """Later releases may add members, and nothing else."""
    if isinstance(stored, dict):
        return all(key in now and holds(now[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(now) == len(stored) and all(map(holds, now, stored))
    # Estimates are worked out again, from figures that were rounded.
    return now == (pytest.approx(stored, rel=1e-7) if isinstance(stored, float) else stored)


@pytest.mark.parametrize(
    ("name", "as_read"),
    [
        ("node.jsonl.zst", "node.jsonl.zst"),
        ("job.jsonl.zst", "job.jsonl.zst"),
        ("history.db", "history-as-read.jsonl.zst"),
    ],
)
def test_what_the_first_release_wrote_opens_whole(tmp_path, name, as_read):
    """That release wrote these files from the examples, and `as_read` has all that it read back from each."""
    folder = ROOT / "tests" / "data" / "release-0.1.0"
    path = shutil.copy(folder / name, tmp_path)
    stored = [parse(line) for line in subprocess.check_output(["zstd", "-dc", folder / as_read]).splitlines()]
    assert len(stored) > 10
    assert holds(stream(path), stored)
    assert report(path)["warnings"] == []


def test_the_stored_sample_of_schema_1_opens_whole():
    assert holds(stream(STORED), [parse(line) for line in STORED.read_text().splitlines()])
    result = report(STORED)
    assert (mean(result["gpus"][0], "sol.compute_pct"), result["warnings"]) == (14, [])


@pytest.mark.parametrize("name", ["run.jsonl", "run.jsonl.zst"])
@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 0), (signal.SIGKILL, -9)])
def test_an_interrupted_recording_opens(driver, tmp_path, name, stop, code):
    driver.set(h100())
    path = tmp_path / name
    with subprocess.Popen(
        [GPUSOL, "stream", "--output", path, "--interval", "20ms", "--duration", "60s"]
    ) as process:
        wait_until(lambda: path.exists() and path.stat().st_size > 0)
        assert "another gpusol" in refusal("stream", "--output", path, *QUICK)
        process.send_signal(stop)
        assert process.wait(TIMEOUT_S) == code
    assert mean(report(path)["gpus"][0], "power_w") == 520
    if name.endswith(".zst") and stop == signal.SIGKILL:
        assert "cut off" in refusal("stream", "--output", path, *QUICK)


def test_a_recording_cut_in_mid_line_opens_and_can_be_added_to(driver, write):
    path = write(STORED.read_bytes()[:-500], "cut.jsonl")
    assert left_out(report(path)) == {"cut-off": (1, 2)}
    run("stream", "--output", path, *QUICK)
    assert len(stream(path)) == 3


def test_a_newer_schema_is_refused_and_unknown_members_are_not(write):
    text = STORED.read_text()
    assert "Upgrade gpusol" in refusal("report", write(text.replace('"schema":1', '"schema":2')))
    assert report(write(text.replace('"state":', '"new":[{}],"state":')))["gpus"] == report(STORED)["gpus"]


def test_no_other_file_is_ever_written_over(write):
    path = write(CLEAN, "precious")
    assert "holds something else" in refusal("stream", "--output", path, *QUICK)
    assert "also being read" in refusal("stream", path, "--output", path)
    assert path.read_text() == CLEAN


def test_a_full_disk_is_a_failure_with_its_cause():
    assert "no space left" in run("stream", "--output", "/dev/full", *QUICK, code=1).stderr


def test_csv_has_a_row_for_each_gpu_and_empty_cells_for_missing_figures(driver):
    driver.set(h100(0, name='A "quoted", name', throttle=0x24), h100(1, gpm=None))
    rows = list(csv.DictReader(run("stream", "--csv", *QUICK).stdout.splitlines()))
    assert [(row["index"], row["sol.compute_pct"]) for row in rows] == [("0", "14"), ("1", "")] * 2
    assert (rows[0]["name"], rows[0]["throttle"]) == ('A "quoted", name', "power-cap software-thermal")
    assert float(rows[0]["host.memory.total_bytes"]) > 0


def test_csv_without_a_gpu_has_the_host():
    [row] = csv.DictReader(
        run("stream", "--csv", "--duration", "50ms").stdout.splitlines(), restkey="surplus"
    )
    assert row["gpu"] == ""
    assert "surplus" not in row
    assert float(row["host.cpu.total_cores"]) >= 1


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl"])
def test_a_converted_log_gives_the_same_report(write, tmp_path, name):
    run("stream", write(CLEAN), "--output", tmp_path / name)
    assert report(tmp_path / name)["gpus"] == report(write(CLEAN))["gpus"]


def test_count_and_duration_end_a_stream(write):
    assert len(stream(write(CLEAN), "--count", "3")) == 3
    assert len(stream(write(CLEAN), "--duration", "5s")) == 5
    assert status(write(CLEAN))["time"] == "2026-01-25T10:00:19.000Z"
    lines = run("stream", write(CLEAN), "--count", "2").stdout.splitlines()
    assert lines[3].split() == ["10:00:01", "0", "5.0%", "-", "-", "1.0", "106", "-"]
