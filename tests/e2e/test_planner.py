"""The planner, against NVIDIA's own CUPTI, whose host half needs no GPU."""

import csv
import ctypes as c
import shutil
from pathlib import Path

import pytest
from support import BUILD, ROOT, cannot_set_up, parse, refusal, run

pytestmark = pytest.mark.skipif(
    BUILD.name == "sanitize", reason=cannot_set_up("CUPTI loads with RTLD_DEEPBIND, which ASan refuses")
)

PREFIX = ROOT / ".deps" / "test"
SUFFIX = ".avg.pct_of_peak_sustained_elapsed"
# The most roles that are known to fit one pass.
FILLED = {
    "GH100": 13,
    "GA100": 13,
    "GA102": 12,
    "AD102": 12,
    "AD104": 12,
    "GB100": 13,
    "GB110": 12,
    "GB202": 10,
    "GB20B": 8,
    "TU104": 12,
}


@pytest.fixture(autouse=True)
def real_cupti(plain_environment, monkeypatch):
    monkeypatch.setenv("GPUSOL_CUPTI", str(PREFIX))
    monkeypatch.delenv("LD_LIBRARY_PATH")


def plan(chip):
    return parse(run("doctor", "--chip", chip, "--json").stdout)


def passes(chip, metrics):
    """Asks the library itself, without gpusol."""
    folder = (PREFIX / "lib" / "libcupti.so.13").resolve().parent
    c.CDLL(str(folder / "libnvperf_host.so"))
    cupti = c.CDLL(str(folder / "libcupti.so.13"))

    def call(name, *fields):
        words = (c.c_uint64 * (len(fields) + 2))(8 * (len(fields) + 2), 0, *fields)
        assert getattr(cupti, f"cuptiProfilerHost{name}")(words) == 0
        return words[-1]

    chip_name = c.create_string_buffer(chip.encode())
    names = (c.c_char_p * len(metrics))(*(metric.encode() for metric in metrics))
    host = call("Initialize", 1, c.addressof(chip_name), 0, 0)
    call("ConfigAddMetrics", host, c.addressof(names), len(metrics))
    image = c.create_string_buffer(call("GetConfigImageSize", host, 0))
    call("GetConfigImage", host, len(image), c.addressof(image))
    return call("GetNumOfPasses", len(image), c.addressof(image), 0)


@pytest.mark.parametrize(("chip", "roles"), FILLED.items())
def test_each_chips_plan_takes_one_pass(chip, roles):
    planned = plan(chip)
    assert planned["passes"] == passes(chip, planned["metrics"]) == 1
    assert len(planned["metrics"]) == len(planned["roles"]) >= roles
    assert [metric for metric in planned["metrics"] if not metric.endswith(SUFFIX)] == []
    lacking = {"GB20B": {"dram"}}.get(chip, set())
    assert {"tensor", "dram", "sm_active", "fma", "l2", "l1"} & set(planned["not_supported"]) == lacking


def test_the_library_does_count_more_passes_for_plain_names():
    plain = (
        "sm__pipe_tensor_cycles_active",
        "sm__pipe_fma_cycles_active",
        "lts__throughput",
        "l1tex__throughput",
    )
    assert passes("GH100", [name + SUFFIX for name in plain]) > 1


def test_the_plans_have_every_role_of_the_reference_sets():
    table = ROOT.parent / "shared" / "counter-sets.tsv"
    if not table.exists():
        pytest.skip(cannot_set_up("the reference sets are absent (../shared/counter-sets.tsv)"))
    rows = list(csv.DictReader(table.read_text().splitlines(), delimiter="\t"))
    for chip in FILLED:
        ours = {metric.removesuffix(SUFFIX).rpartition(".")[2] for metric in plan(chip)["metrics"]}
        theirs = {row["metric"].rpartition(".")[2] for row in rows if row["chip"] == chip}
        # The reference lacks Turing's tensor counter, which takes this one's place.
        assert theirs - ours == ({"sm__inst_executed_pipe_xu_realtime"} if chip == "TU104" else set())


@pytest.mark.parametrize(("chip", "words"), [("H100", "GH100"), ("GV100", "Turing or newer")])
def test_a_chip_without_a_plan_is_refused(chip, words):
    assert words in refusal("doctor", "--chip", chip)


def test_the_plan_reads_as_text_in_any_letter_case():
    assert "Not supported: xu\n" in run("doctor", "--chip", "tu104").stdout


def test_a_file_that_is_no_cupti_is_named(tmp_path):
    path = Path(shutil.copy(__file__, tmp_path / "libcupti.so.13"))
    assert str(path) in run("doctor", "--chip", "GH100", "--cupti", path, code=1).stderr
