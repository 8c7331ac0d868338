"""Jetson boards and WSL2, on fixture trees."""

import os

import pytest
from machines import procfs
from nvml_double import h100
from support import GIB, parse, run, sol, status

GPU = "class/devfreq/17000000.gpu"
DEBUG = "kernel/debug"


def memory_map(pid):
    return f"""CLIENT                        PROCESS      PID        SIZE
                                          BASE        SIZE    FLAGS  SHARE       UID
user                      a trainer {pid:8}    3145728K
                                             0       2048K  8000003      1         0
                                                       112b64000   -   112d64000   2048K

user                      a trainer {pid:8}    1048576K
user                          sleeper        1          0K
total                                             4194304K
"""


@pytest.fixture
def orin(write):
    """An AGX Orin as root sees it. A file that is given as None is left out."""

    def make(changes=None):
        files = {
            "firmware/devicetree/base/model": "NVIDIA Jetson AGX Orin Developer Kit\0",
            f"{GPU}/device/load": "873\n",
            f"{GPU}/cur_freq": "918000000\n",
            f"{GPU}/max_freq": "1300500000\n",
            "class/hwmon/hwmon1/in1_label": "VDD_CPU_CV\n",
            "class/hwmon/hwmon1/in1_input": "20000\n",
            "class/hwmon/hwmon1/curr1_input": "100\n",
            "class/hwmon/hwmon1/in2_label": "VDD_GPU_SOC\n",
            "class/hwmon/hwmon1/in2_input": "20000\n",
            "class/hwmon/hwmon1/curr2_input": "1250\n",
            "class/thermal/thermal_zone0/type": "cpu-thermal\n",
            "class/thermal/thermal_zone0/temp": "40000\n",
            "class/thermal/thermal_zone1/type": "gpu-thermal\n",
            "class/thermal/thermal_zone1/temp": "55500\n",
            f"{DEBUG}/bpmp/debug/clk/emc/rate": "3200000000\n",
            f"{DEBUG}/cactmon/mc_all": "1280000\n",
            f"{DEBUG}/nvmap/iovmm/maps": memory_map(os.getpid()),
        } | (changes or {})
        root = write("", "sys/mark").parent
        for name, text in files.items():
            if text is not None:
                write(text, f"sys/{name}")
        return "--sysfs", root

    return make


def test_an_orin_is_read_from_its_own_files_and_not_from_nvml(orin, driver):
    driver.set(h100(0))
    frame = status(*orin())
    (gpu,) = frame["gpus"]
    assert (gpu["name"], gpu["vendor"]) == ("NVIDIA Jetson AGX Orin Developer Kit", "nvidia")
    assert [gpu[key] for key in ("busy_pct", "power_w", "temperature_c")] == pytest.approx([87.3, 25, 55.5])
    assert (gpu["sm_clock_mhz"], gpu["memory_clock_mhz"]) == (918, 3200)
    assert (sol(gpu), gpu["sol"]["memory_pct"], gpu["sol"]["source"]) == (None, 40, "nvgpu")
    assert (gpu["memory"]["shared"], gpu["memory"]["used_bytes"]) == (True, 4 * GIB)
    assert gpu["memory"]["total_bytes"] == frame["host"]["memory"]["total_bytes"]
    assert [(own["pid"], own["gpus"][0]["memory_bytes"]) for own in frame["processes"]] == [
        (os.getpid(), 4 * GIB)
    ]


def test_a_board_that_has_not_used_its_gpu_yet_is_found(orin):
    options = orin({f"{GPU}/device/load": None, "bus/platform/devices/17000000.gpu/load": "0\n"})
    (gpu,) = status(*options)["gpus"]
    assert (gpu["busy_pct"], gpu["sm_clock_mhz"]) == (0, None)


def test_what_a_board_does_not_give_is_missing_and_explained(orin):
    options = orin(
        {
            f"{DEBUG}/cactmon/mc_all": None,
            f"{DEBUG}/bpmp/debug/actmon/mc_all_avg_activity": "222283\n",
            f"{DEBUG}/nvmap/iovmm/maps": None,
            "class/thermal/thermal_zone1/temp": "-256000\n",
        }
    )
    (gpu,) = status(*options)["gpus"]
    assert (gpu["sol"]["memory_pct"], gpu["memory"]["used_bytes"], gpu["temperature_c"]) == (None,) * 3
    report = parse(run("doctor", "--json", *options).stdout)
    assert [check["id"] for check in report["checks"]] == ["driver", "container", "jetson"]
    assert "VDD_GPU_SOC" in report["checks"][-1]["detail"]
    words = " ".join(run("doctor", *options).stdout.split())
    assert all(part in words for part in ("cactmon/mc_all", "only to a profiler", "switched off"))


def test_a_working_board_is_healthy(orin):
    assert run("health", *orin()).returncode == 0


def holder(options, pid, name, device):
    folder = options[1] / str(pid)
    (folder / "fd").mkdir(parents=True)
    (folder / "fd" / "7").symlink_to(device)
    (folder / "comm").write_text(f"{name}\n")


def test_without_root_a_board_has_its_total_memory_and_the_holders_of_its_device(orin, write):
    debug_files = ("bpmp/debug/clk/emc/rate", "cactmon/mc_all", "nvmap/iovmm/maps")
    board = orin({f"{DEBUG}/{name}": None for name in debug_files})
    meminfo = "MemTotal: 8388608 kB\nMemAvailable: 4194304 kB\nNvMapMemUsed: 2097152 kB\n"
    options = procfs(write, programs=("python", "jtop"), files={"meminfo": meminfo})
    holder(options, 100, "python", "/dev/nvgpu/igpu0/ctrl")
    holder(options, 101, "jtop", "/dev/nvgpu/igpu0/ctrl")
    frame = status(*board, *options)
    (gpu,) = frame["gpus"]
    assert (gpu["busy_pct"], gpu["sol"]["memory_pct"]) == (pytest.approx(87.3), None)
    assert (gpu["memory"]["used_bytes"], gpu["memory"]["total_bytes"]) == (2 * GIB, 8 * GIB)
    assert [(own["pid"], own["gpus"][0]["memory_bytes"]) for own in frame["processes"]] == [(100, None)]


def test_thor_is_read_through_nvml_and_its_clock_from_its_own_files(driver, write):
    driver.set(h100(0, name="NVIDIA Thor", total=None, sm_clock=None, sm_clock_max=None))
    write("1575000000\n", "sys/class/devfreq/gpu-gpc-0/max_freq")
    clock = write("1305000000\n", "sys/class/devfreq/gpu-gpc-0/cur_freq")
    (gpu,) = status("--sysfs", clock.parents[3])["gpus"]
    assert (gpu["name"], gpu["busy_pct"], gpu["memory"]["shared"]) == ("NVIDIA Thor", 98, True)
    assert (gpu["sm_clock_mhz"], gpu["sm_clock_max_mhz"]) == (1305, 1575)


@pytest.mark.parametrize("gpus", [1, 2])
def test_under_wsl2_the_holders_of_its_device_are_the_processes(driver, write, gpus):
    driver.set(*map(h100, range(gpus)))
    programs = ("python", "nvidia-smi", "bash")
    options = procfs(write, kernel="5.15.167.4-microsoft-standard-WSL2", programs=programs)
    for pid, (name, device) in enumerate(
        zip(programs, ("/dev/dxg", "/dev/dxg", "/dev/null"), strict=True), 100
    ):
        holder(options, pid, name, device)
    frame = status(*options)
    (process,) = frame["processes"]
    assert process["pid"] == 100
    # The device does not say which of several GPUs it is.
    assert [use["memory_bytes"] for use in process["gpus"]] == ([None] if gpus == 1 else [])
