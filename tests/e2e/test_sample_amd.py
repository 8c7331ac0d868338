"""Captures of real Radeons. The expected figures are those in their text files."""

import shutil

import pytest
from amd_trees import AmdTree
from machines import procfs
from samples import SAMPLES
from support import parse, run, sol, status

CAPTURES = SAMPLES / "amdgpu"


@pytest.fixture
def capture(tmp_path, driver):
    driver.set()

    def mount(name):
        shutil.copytree(CAPTURES / "sysfs" / name, tmp_path / "sys/class/drm")
        return ["--sysfs", tmp_path / "sys"]

    return mount


@pytest.mark.parametrize(
    ("name", "figures", "used"),
    [
        ("rx6900xt", {"busy_pct": 3, "power_w": 36, "power_limit_w": 289, "temperature_c": 56}, 668274688),
        ("rx7800xt", {"busy_pct": 2, "power_w": 32, "power_limit_w": 236, "temperature_c": 24}, None),
        ("vega56", {"busy_pct": 0, "power_w": 8, "power_limit_w": 260, "temperature_c": 38}, 16613376),
        ("strixpoint", {"busy_pct": 3, "power_w": 9.087, "temperature_c": 38}, 514580480 + 3946811392),
    ],
)
def test_a_real_card_is_read_passes_and_has_no_sol(capture, name, figures, used):
    options = capture(name)
    (gpu,) = status(*options)["gpus"]
    assert ({key: gpu[key] for key in figures}, gpu["memory"]["used_bytes"]) == (pytest.approx(figures), used)
    assert (sol(gpu), gpu["sol"]["memory_pct"]) == (None, None)
    assert gpu["memory"]["shared"] is (name == "strixpoint")
    assert parse(run("health", "--json", "--strict", *options).stdout)["gpus"][0]["status"] == "pass"


def test_a_real_client_is_read(tmp_path, write):
    tree = AmdTree(tmp_path)
    tree.card(
        files={
            "uevent": "DRIVER=amdgpu\nPCI_ID=1002:73BF\nPCI_SLOT_NAME=0000:08:00.0",
            "gpu_metrics": (CAPTURES / "gpu_metrics-dgpu.bin").read_bytes(),
        }
    )
    options = procfs(write, programs=["game"], files={"100/fdinfo/3": (CAPTURES / "fdinfo.txt").read_text()})
    (options[1] / "100/fd").mkdir()
    (options[1] / "100/fd/3").symlink_to("/dev/dri/renderD128")
    assert status(*tree.options, *options)["processes"][0]["gpus"][0]["memory_bytes"] == 2068 * 1024
