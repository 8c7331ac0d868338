"""Many files at once, and what `health` makes of a log."""

import lzma
import subprocess

import pytest
from logs import CLEAN, row, series, table, timed
from models import config
from support import GPUSOL, mean, notes, parse, refusal, report, run


def test_xz_is_read(write):
    two_streams = lzma.compress(CLEAN[:700].encode()) + lzma.compress(CLEAN[700:].encode())
    assert report("-", stdin=two_streams)["gpus"] == report(write(CLEAN))["gpus"]
    assert "xz data is damaged" in refusal("report", write(two_streams[:6] + bytes(range(1, 99))))


@pytest.mark.parametrize("count", [150, pytest.param(1500, marks=pytest.mark.full)])
def test_a_folder_has_more_files_than_may_be_open(write, count):
    """Each file repeats the last two rows of the one before."""
    for number in range(count):
        folder = write(timed(range(10 * number, 10 * number + 12)), f"logs/{number}.csv").parent
    write("", "logs/empty.csv")
    write("Ask Ann about these.\n", "logs/README")
    result = report(folder, f"{folder}/1*.csv", prefix=["prlimit", "--nofile=64"])
    [gpu] = result["gpus"]
    assert (gpu["samples"], gpu["covered_s"], mean(gpu, "busy_pct")) == (10 * count + 2, 10 * count + 2, 50)
    assert f"from {count} files" in notes(result)["files-left-out"]
    assert len(result["notes"]) <= 4


def test_machines_that_ran_at_the_same_time_need_no_descriptors_either(write):
    for number in range(100):
        folder = write(table(*(row(s, number) for s in range(3))), f"logs/{number:02}.csv").parent
    result = report(folder, prefix=["prlimit", "--nofile=64"])
    assert [mean(gpu, "busy_pct") for gpu in result["gpus"]] == list(range(100))


def test_settings_are_decoded_like_logs(write):
    settings = write('timezone = "Asia/Tokyo"\n'.encode("utf-16"), "config.toml")
    assert report(write(CLEAN), "--config", settings)["from"] == "2026-01-25T01:00:00.000Z"


def test_a_models_config_is_decoded_like_logs(write):
    question = ("ceiling", "--json", "--gpu", "H200", "--input-len", 1, "--output-len", 1, "--model")
    plain = config(write)
    expected = run(*question, plain).stdout
    plain.write_bytes(plain.read_text().encode("utf-16"))
    assert run(*question, plain).stdout == expected


def checks(path):
    done = subprocess.run([GPUSOL, "health", "--json", path], capture_output=True, text=True, check=False)
    [gpu] = parse(done.stdout)["gpus"]
    found = dict.fromkeys(gpu["passed"], "pass") | {
        entry["id"]: "not checked" for entry in gpu["not_checked"]
    }
    return found | {fault["id"]: fault["status"] for fault in gpu["faults"]}


@pytest.mark.parametrize(
    ("text", "check", "expected"),
    [
        ("", "xid", "not checked"),
        (series("DEV_XID_ERRORS", 0), "xid", "pass"),
        (series("DEV_XID_ERRORS", 79, labels=',err_code="79"'), "xid", "fail"),
        (series("XID_ERRORS_COUNT", 2, labels=',xid="48"').replace("FI_", "EXP_"), "xid", "fail"),
        (series("DEV_ROW_REMAP_FAILURE", 1), "remapping", "fail"),
        (series("DEV_UNCORRECTABLE_REMAPPED_ROWS", 600), "remapping", "warn"),
        (series("DEV_ROW_REMAP_PENDING", 1), "remapping", "warn"),
        (series("DEV_ROW_REMAP_PENDING", 0), "remapping", "pass"),
    ],
)
def test_health_judges_the_exporters_xids_and_remapped_rows(write, text, check, expected):
    assert checks(write(series("DEV_GPU_UTIL", 50) + text))[check] == expected


@pytest.mark.parametrize(
    ("reasons", "thermal", "power_brake"),
    [
        (["sw_power_cap"], "not checked", "not checked"),
        (["hw_thermal_slowdown", "hw_power_brake_slowdown"], "not checked", "pass"),
        (["hw_thermal_slowdown", "sw_thermal_slowdown"], "pass", "not checked"),
        (["hw_slowdown", "sw_thermal_slowdown"], "pass", "pass"),
    ],
)
def test_a_throttle_reason_that_a_log_lacks_is_not_checked(write, reasons, thermal, power_brake):
    header = ", ".join(["index", *(f"clocks_event_reasons.{reason}" for reason in reasons)])
    log = write(table("0" + ", Not Active" * len(reasons), header=header))
    for path in (log, write(run("stream", "--json", log).stdout, "recording.jsonl")):
        assert (checks(path)["thermal"], checks(path)["power-brake"]) == (thermal, power_brake)
