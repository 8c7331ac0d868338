"""Logs as people really save them, and logs with faults."""

import gzip
import random
import re
import subprocess

import pytest
from logs import CLEAN, HEADER, row, series, table
from support import GPUSOL, PATIENCE_S, left_out, mean, notes, parse, refusal, report


def zstd(data):
    return subprocess.check_output(["zstd", "-c"], input=data)


def dates(template):
    return re.sub(r"2026/01/25 (\S+),", lambda found: template.format(found[1]) + ",", CLEAN)


def each_line(change):
    return "".join(change(line.split(", ")) + "\n" for line in CLEAN.splitlines())


SAVED_AS = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "utf-8 mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "two gzip members": gzip.compress(CLEAN[:777].encode()) + gzip.compress(CLEAN[777:].encode()),
    "semicolons": CLEAN.replace(", ", ";"),
    "decimal commas": CLEAN.replace(", ", ";").replace(".", ","),
    "tabs": CLEAN.replace(", ", "\t"),
    "quoted": each_line(lambda cells: ",".join(f'"{cell}"' for cell in cells)),
    "thousands": re.sub(r" 1(\d\d\d MiB)", r'"1,\1"', CLEAN),
    "reversed columns": each_line(lambda cells: ",".join(reversed(cells))),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "no units": re.sub(r" (%|MiB|W)(?=[,\n])", "", CLEAN),
    "capitals": CLEAN.replace(HEADER, HEADER.upper()),
    "words": CLEAN.replace(HEADER, "Timestamp,Index,Name,Utilization GPU (%),Memory Used,Power Draw"),
    "title": "Load test, utilization.gpu of run 7\n\n" + CLEAN,
    "command above": "$ nvidia-smi --query-gpu=timestamp,utilization.gpu,memory.used --format=csv\n" + CLEAN,
    "empty rows": CLEAN.replace("W\n", "W\n,,,,,\n  \n"),
    "line break in a cell": CLEAN.replace("NVIDIA A100", '"NVIDIA\nA100"'),
    "iso dates": dates("2026-01-25T{}Z"),
    "offset": dates("2026-01-25 {}+01:00").replace(" 10:", " 11:"),
    "day first": dates("25/01/2026 {}"),
    "month first": dates("1/25/2026 {} AM"),
    "dotted date": dates("25.01.2026 {}"),
    "month name": dates("25 Jan 2026 {}"),
    "unix milliseconds": re.sub(
        r"2026/01/25 10:00:(\S+),", lambda t: f"{1769335200000 + round(float(t[1]) * 1000)},", CLEAN
    ),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_another_spelling_gives_the_clean_result(write, form):
    clean, saved = report(write(CLEAN, "clean")), report(write(SAVED_AS[form]))
    assert (saved["from"], saved["to"], saved["gpus"]) == (clean["from"], clean["to"], clean["gpus"])


def test_zstd_on_standard_input(write):
    assert report("-", stdin=zstd(CLEAN.encode()))["gpus"] == report(write(CLEAN))["gpus"]


@pytest.mark.parametrize(
    ("text", "option", "choice", "outcome"),
    [
        (dates("01/02/2026 {}"), "--date-order", "dmy", "2026-02-01T10"),
        (dates("01/02/2026 {}"), "--date-order", "mdy", "2026-01-02T10"),
        ("index;power.draw\n0;1,094\n", "--decimal", "comma", '"max":1.094'),
        ("index;power.draw\n0;1,094\n", "--decimal", "point", '"max":1094'),
        ("time,power.draw\n46047.5,1\n", "--map", "time=time:days", "2026-01-25T12"),
    ],
    ids=["dmy", "mdy", "comma", "point", "spreadsheet"],
)
def test_what_is_ambiguous_is_asked_about(write, text, option, choice, outcome):
    message = refusal("report", write(text))
    assert "line 2" in message
    assert option in message
    assert outcome in subprocess.check_output(
        [GPUSOL, "report", "--json", write(text), option, choice], text=True
    )


@pytest.mark.parametrize(
    ("line", "warning"),
    [
        (HEADER, "repeated-header"),
        (row(2, 50).replace("50 %", "[N/A]"), "not-available"),
        (row(2, 50).replace("50 %", "4294967295 %"), "out-of-range"),
        (row(2, 50).replace("50 %", "-1 %"), "out-of-range"),
        (row(2, 50).replace("50 %", "7 MiB"), "not-a-number"),
        (row(2, 99).replace("2026", "yes"), "bad-time"),
        (row(2, 99).replace("2026", "2099"), "bad-time"),
        (row(1, 99), "repeated-time"),
        (row(2, 99)[:40], "malformed-row"),
        ("Unable to determine the device handle for GPU 0", "other-line"),
    ],
)
def test_a_bad_line_is_left_out_and_counted(write, line, warning):
    result = report(write(table(row(0, 50), row(1, 50), line, row(3, 50), row(4, 50), row(5, 50))))
    assert left_out(result) == {warning: (1, 4)}
    busy = result["gpus"][0]["metrics"]["busy_pct"]
    assert (busy["min"], busy["max"], result["duration_s"]) == (50, 50, 5)


@pytest.mark.parametrize("keep", [2, 30, -12, -5, -1])
def test_a_cut_off_last_line_is_left_out(write, keep):
    result = report(write(table(row(0, 50), row(1, 50)) + row(2, 99)[:keep]))
    assert (result["gpus"][0]["samples"], left_out(result)) == (2, {"cut-off": (1, 4)})


@pytest.mark.parametrize("compress", [gzip.compress, zstd], ids=["gzip", "zstd"])
def test_cut_off_compressed_data_is_read_as_far_as_it_goes(write, compress):
    data = compress(table(*(row(second, 50) for second in range(9000))).encode())
    result = report(write(data[: len(data) * 3 // 4]))
    assert 1000 < result["gpus"][0]["samples"] < 9000
    assert (mean(result["gpus"][0], "power_w"), "cut-off" in notes(result)) == (150.5, True)


def test_a_large_file_gives_what_a_pipe_gives_and_its_errors_too(write):
    rows = [row(second, second % 101).replace("NVIDIA", "N" * 900) for second in range(10_000)]
    text = table(*rows[:9000], HEADER, *rows[9000:], "2026/01")
    from_file, from_pipe = report(write(text)), report("-", stdin=text.encode())
    assert (from_file["gpus"], from_file["gpus"][0]["samples"]) == (from_pipe["gpus"], 10_000)
    assert (
        left_out(from_file)
        == left_out(from_pipe)
        == {"repeated-header": (1, 9002), "other-line": (1, 10_003)}
    )
    assert "longer than" in refusal("report", write(text + "x" * (9 << 20)))
    assert "oldest first" in refusal("report", write(table(*reversed(rows))))


def test_an_energy_counter_that_restarts_loses_one_step(write):
    text = "".join(
        series("DEV_TOTAL_ENERGY_CONSUMPTION", mj)
        for mj in (22_000_000_000, 22_000_300_000, 200_000, 250_000)
    )
    assert report(write(text))["gpus"][0]["energy_j"] == 350


def test_counters_stuck_at_zero_on_a_busy_gpu_are_left_out(write):
    result = report(
        write("#Entity GPUTL GRACT TENSO\nGPU 0 100 0.9 0.5\nGPU 0 100 0.0 0.0\nGPU 0 0 0.0 0.0\n")
    )
    assert (mean(result["gpus"][0], "sol.compute_pct"), left_out(result)) == (25, {"stuck-counters": (1, 3)})


NOT_TELEMETRY = {
    "empty": ("", "is empty"),
    "prose": ("Dear all,\nthe cluster is down.\n", "GPU"),
    "other table": ("city,people\nOslo,7\n", "--map"),
    "header only": (HEADER + "\n", "no samples"),
    "binary": (bytes(range(256)) * 9, "binary"),
    "workbook": (b"PK\x03\x04rest", "CSV"),
    "other json": ('{"loss": 0.3}', "neither a recording"),
    "cut json": ('{"status": "success", "data": {"res', "valid JSON"),
    "deep json": ('{"a":' * 5000, "valid JSON"),
    "failed query": ('{"status": "error", "error": "bad label"}', "bad label"),
    "summed query": ('[{"metric": {}, "value": [1, "2"]}]', "plain metric"),
    "other scrape": ("# TYPE up gauge\nup 1\n", "dcgm-exporter"),
    "damaged gzip": (b"\x1f\x8b" + bytes(99), "gzip data is damaged"),
    "endless line": (CLEAN + "x" * (9 << 20), "longer than 8 MiB"),
    "huge reply": ("[{" + " " * (33 << 20), "over 32 MiB"),
    "too many gpus": (table(*(f"g{i},1" for i in range(20_001)), header="gpu,power.draw"), "over 20000 GPUs"),
    "newest first": (table(*(row(9 - s, 1) for s in range(9))), "oldest first"),
}


@pytest.mark.parametrize("case", NOT_TELEMETRY)
def test_a_file_that_cannot_be_used_is_refused_with_the_cause(write, case):
    content, cause = NOT_TELEMETRY[case]
    message = refusal("report", write(content, "input"))
    assert cause in message
    assert "input" in message


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    assert "no such file" in refusal("report", tmp_path / "absent.csv")
    assert "folder" in refusal("report", tmp_path)


@pytest.mark.parametrize("seed", range(4))
def test_random_damage_gives_a_valid_report_or_a_refusal(write, seed):
    rng = random.Random(seed)
    recording = subprocess.check_output([GPUSOL, "stream", "--json", "--count", "2", write(CLEAN)], text=True)
    original = [CLEAN, CLEAN.replace("index", "x"), series("DEV_GPU_UTIL", "5 1767607200000") * 9, recording][
        seed
    ]
    for _ in range(40):
        data = bytearray(original.encode())
        for _ in range(rng.randint(1, 12)):
            at = rng.randrange(len(data))
            data[at : at + rng.randint(0, 9)] = rng.choice(
                [b"", b'"', b",", b":", b"\n", b"-", b"9e99", b"\xff", b"9" * 19]
            )
        done = subprocess.run(
            [GPUSOL, "report", "--json", "-"],
            input=data,
            capture_output=True,
            timeout=PATIENCE_S,
            check=False,
        )
        assert done.returncode in (0, 2), bytes(data)
        for gpu in parse(done.stdout)["gpus"] if done.returncode == 0 else []:
            assert sum(share or 0 for share in gpu["waterfall"].values()) == pytest.approx(100, abs=1e-4)
