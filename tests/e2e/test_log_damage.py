"""Logs as people really save them, and logs with faults. tests/sources/logs has a case for each."""

import gzip
import random
import re
import subprocess

import pytest
from logs import CLEAN, HEADER, row, series, table
from support import GPUSOL, TIMEOUT_S, left_out, parse, refusal, report


def zstd(data):
    return subprocess.check_output(["zstd", "-c"], input=data)


def dates(template):
    return re.sub(r"2026/01/25 (\S+),", lambda found: template.format(found[1]) + ",", CLEAN)


@pytest.mark.parametrize("compress", [gzip.compress, zstd], ids=["gzip", "zstd"])
def test_compressed_data_on_standard_input(write, compress):
    assert report("-", stdin=compress(CLEAN.encode()))["gpus"] == report(write(CLEAN))["gpus"]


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


TOO_LARGE = {
    "endless line": (CLEAN + "x" * (9 << 20), "longer than 8 MiB"),
    "huge reply": ("[{" + " " * (33 << 20), "over 32 MiB"),
    "too many gpus": (table(*(f"g{i},1" for i in range(20_001)), header="gpu,power.draw"), "over 20000 GPUs"),
}


@pytest.mark.parametrize("case", TOO_LARGE)
def test_a_file_past_a_limit_is_refused_with_the_cause(write, case):
    content, cause = TOO_LARGE[case]
    message = refusal("report", write(content, "input"))
    assert cause in message
    assert "input" in message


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
            timeout=TIMEOUT_S,
            check=False,
        )
        assert done.returncode in (0, 2), bytes(data)
        for gpu in parse(done.stdout)["gpus"] if done.returncode == 0 else []:
            assert sum(share or 0 for share in gpu["waterfall"].values()) == pytest.approx(100, abs=1e-4)
