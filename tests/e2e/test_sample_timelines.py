"""The kernel timelines of real jobs in ../shared/traces, replayed through the NVML double."""

import csv
import gzip
import json
import math
import sqlite3
import sys
from contextlib import closing

import pytest
from made_up import ids
from nvml_double import driven_h100
from support import ROOT, cannot_set_up, parse, run

TRACES = ROOT.parent / "shared" / "traces"
if not (TRACES / "expected.tsv").exists():
    pytest.skip(cannot_set_up("the real traces are absent (../shared/traces)"), allow_module_level=True)

# The first GPU of each file that has work. The other ranks of DLRM add nothing, and AlexNet is all start-up.
with (TRACES / "expected.tsv").open() as table:
    ROWS = {
        row["file"]: row
        for row in reversed(list(csv.DictReader(table, delimiter="\t")))
        if float(row["busy_us"]) > 0
        and "alexnet" not in row["file"]
        and ("dlrm" not in row["file"] or "worker0" in row["file"])
    }
SLOT_S = 0.005
WORK = {"kernel", "memcpy", "memset", "gpu_memcpy", "gpu_memset"}
JOB = f"""
import json, sys
sys.path.append("{ROOT}/tests/doubles")
from driven_gpu import DrivenGpu
DrivenGpu().play(json.load(open(sys.argv[1])))
"""


def work_in(path, device):
    """The start and the end of each kernel and copy, in seconds."""
    if path.suffix == ".sqlite":
        with closing(sqlite3.connect(f"file:{path}?immutable=1", uri=True)) as database:
            tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
            return [
                row
                for table in tables
                & {f"CUPTI_ACTIVITY_KIND_{kind}" for kind in ("KERNEL", "MEMCPY", "MEMSET")}
                for row in database.execute(
                    f"SELECT start / 1e9, end / 1e9 FROM {table} WHERE deviceId = {device}"
                )
            ]
    events = json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]
    work = [
        e for e in events if e.get("cat", "").lower() in WORK and e.get("args", {}).get("device") == device
    ]
    zero = min(event["ts"] for event in work)
    return [((event["ts"] - zero) / 1e6, (event["ts"] - zero + event["dur"]) / 1e6) for event in work]


def repeated(work, seconds):
    """From zero, and again and again for at least that long.

    The work of each slot is put at its start. That is far finer than the driver can tell, and spares
    the double a million tiny kernels.
    """
    zero, merged = min(work)[0], []
    for start, end in sorted(work):
        if merged and start - zero <= merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], end - zero)
        else:
            merged.append([start - zero, end - zero])
    span = merged[-1][1]
    count = math.ceil(span / SLOT_S)
    slot_s, busy = span / count, [0] * count
    for start, end in merged:
        for slot in range(int(start / slot_s), min(count, int(end / slot_s) + 1)):
            busy[slot] += max(0, min(end, (slot + 1) * slot_s) - max(start, slot * slot_s))
    slots = range(math.ceil(seconds / span) * count)
    return [(slot * slot_s, slot * slot_s + busy[slot % count]) for slot in slots]


@pytest.mark.full
@pytest.mark.alone
@pytest.mark.parametrize("name", sorted(ROWS))
def test_the_idle_time_of_a_real_job_is_found(name, driver, write, tmp_path):
    row = ROWS[name]
    idle_pct = 100 * float(row["idle_us"]) / float(row["span_us"])
    seconds = max(8, 10 * float(row["span_us"]) / 1e6)
    timeline = write(
        json.dumps(repeated(work_in(TRACES / name, int(row["device"])), seconds)), "timeline.json"
    )
    driver.set(driven_h100())
    run("run", "--report", tmp_path / "report.json", "--", sys.executable, "-c", JOB, timeline)
    result = parse((tmp_path / "report.json").read_text())
    found_pct = 100 - result["steady"]["busy_pct"]
    print(f"{name}: idle for {idle_pct:.1f}%, and gpusol says {found_pct:.1f}%, {ids(result)}")
    if idle_pct < 2:
        assert ids(result) == ["compute-bound"]
    assert found_pct == pytest.approx(idle_pct, abs=5)
    if idle_pct < 10:
        assert ids(result, "warning") == []
    if idle_pct > 20:
        assert ids(result, "warning") == ["input-bound"]
        assert result["findings"][0]["evidence"]["waited_pct"] == pytest.approx(idle_pct, abs=5)
