"""`doctor` gives the true cause of each missing figure, and its fix."""

import pytest
from machines import procfs
from nvml_double import DRIVER_NOT_LOADED, GPU_IS_LOST, a100, h100, pm
from support import parse, run, status

SYS_ADMIN, PERFMON = 1 << 21, 1 << 38
REFUSED = {"cuptiPmSamplingEnable": 35}
MODULE_OPTION = "NVreg_RestrictProfilingToAdminUsers=0"


def doctor(*options, **rest):
    return parse(run("doctor", "--json", *options, **rest).stdout)


def checks(result):
    return {check["id"]: check for check in result["checks"]}


def gap(result, key):
    return next(entry for entry in result["gpus"][0]["missing"] if key in entry["keys"])


def test_every_figure_that_status_lacks_is_explained(driver, write):
    driver.set(h100(pm=pm("GH100")))
    result = doctor("--devices", 0, *procfs(write, uid=0, capabilities=SYS_ADMIN))
    [gpu] = result["gpus"]
    assert {check["status"] for check in result["checks"]} == {"ok"}
    assert gpu["sol_source"] == "gpm"
    assert [route["ok"] for route in gpu["routes"]] == [True, True], gpu["routes"]
    assert {key: entry["reason"] for entry in gpu["missing"] for key in entry["keys"]} == status()["gpus"][0][
        "missing"
    ]
    assert "`--counters pm-sampling`" in gap(result, "counters.l2_pct")["detail"]
    assert "nothing to fix" in gap(result, "fan_pct")["detail"]


@pytest.mark.parametrize(
    ("machine", "said", "unsaid"),
    [
        ({}, ["sudo gpusol", "CAP_PERFMON", MODULE_OPTION], []),
        ({"module": "550.54.15", "capabilities": PERFMON}, ["sudo gpusol", "CAP_SYS_ADMIN"], ["PERFMON"]),
        ({"uid": 0, "files": {"self/root/.dockerenv": ""}}, ["--cap-add PERFMON", MODULE_OPTION], ["sudo"]),
        (
            {"uid": 0, "capabilities": SYS_ADMIN, "files": {"self/uid_map": "0 1000 1"}},
            ["user namespace"],
            ["--cap-add"],
        ),
        ({"uid": 0, "capabilities": SYS_ADMIN}, ["has the rights"], ["sudo", MODULE_OPTION]),
        (
            {"uid": 0, "capabilities": SYS_ADMIN, "kernel": "5.15-microsoft-standard-WSL2"},
            ["WSL2", "Control Panel"],
            ["sudo", "CAP_", MODULE_OPTION],
        ),
    ],
)
def test_a_refusal_gets_the_fix_that_fits_the_machine(driver, write, machine, said, unsaid):
    driver.set(a100(faults=REFUSED))
    missing = gap(doctor("--devices", 0, *procfs(write, **machine)), "sol.compute_pct")
    assert missing["reason"] == "no-permission"
    assert [words for words in said + unsaid if words in missing["detail"]] == said


def test_rights_are_a_problem_only_where_they_cost_sol(driver, write):
    driver.set(a100(faults=REFUSED))
    assert checks(doctor("--devices", 0, *procfs(write)))["rights"]["status"] == "problem"
    driver.set(h100(pm=pm("GH100"), faults=REFUSED))
    result = doctor("--devices", 0, *procfs(write))
    assert checks(result)["rights"]["status"] == "note"
    assert "CUPTI library, has these. The driver refused" in gap(result, "counters.l2_pct")["detail"]


def test_the_holder_is_named_with_the_way_round_it(driver, write):
    driver.set(a100(faults={"cuptiPmSamplingGetCounterAvailability": 999}))
    result = doctor("--devices", 0, *procfs(write, programs=("sshd", "dcgm-exporter")))
    assert checks(result)["holder"]["status"] == "problem"
    assert (
        "dcgm-exporter (PID 101). Read its exporter's figures with `--dcgm-url"
        in gap(result, "sol.compute_pct")["detail"]
    )


def test_a_missing_library_gets_its_package(driver, tmp_path):
    driver.set(a100())
    result = doctor("--cupti", tmp_path)
    assert checks(result)["cupti"]["status"] == "problem"
    assert "pip install 'nvidia-cuda-cupti==13.0.*'" in gap(result, "sol.memory_pct")["detail"]


def test_a_broken_driver_and_a_lost_gpu_are_named(driver):
    driver.set(h100(), faults={"nvmlInit_v2": DRIVER_NOT_LOADED})
    assert "modprobe nvidia" in checks(doctor())["driver"]["detail"]
    driver.set(h100(faults={"nvmlDeviceGetUtilizationRates": GPU_IS_LOST}))
    [entry] = doctor()["gpus"][0]["missing"]
    assert entry["reason"] == "gpu-lost"
    assert "Xid" in entry["detail"]


def test_the_text_fits_the_page_and_says_each_thing_once(driver, write):
    driver.set(*(a100(i, faults=REFUSED) for i in range(8)))
    text = run("doctor", "--counters", "pm-sampling", *procfs(write)).stdout
    assert max(len(line) for line in text.splitlines() if "/lib" not in line) <= 80
    assert "GPU 0, 1, 2, 3, 4, 5, 6, 7: A100-SXM4-80GB, without SOL" in text
    assert text.count(MODULE_OPTION) == 1
