"""`gpusol health`, on every fault that the NVML double and a fixture tree can have."""

import copy
import json
import subprocess
import time
from datetime import UTC, datetime, timedelta

import pytest
import yaml
from nvml_double import DRIVER_NOT_LOADED, GPU_IS_LOST, NO_PERMISSION, h100
from support import BUILD, ROOT, Stream, parse, refusal, report, run, stand_in, status, wait_until
from tmux import Tmux

FIELDS = {
    **{"corrected": 3, "uncorrected": 4, "single_bit": 29, "double_bit": 30, "retiring": 31, "replays": 94},
    **{"remapped": 143, "remap_pending": 144, "remap_failed": 145, "recovery": 230},
    **{"links": 91, "link_state": 165, "link_replays": 161, "link_recoveries": 162, "link_crc": 163},
}
START = datetime(2026, 1, 5, 10, tzinfo=UTC)


def gpu(index=0, **changes):
    """An H100 that answers every check."""
    values = dict.fromkeys(FIELDS, 0) | {"links": 4, "link_state": 1}
    values |= {name: changes.pop(name) for name in FIELDS if name in changes}
    return h100(index, fields={str(FIELDS[name]): value for name, value in values.items()}, **changes)


def health(*arguments, **options):
    return parse(run("health", "--json", *arguments, **options).stdout)


def faults(owner, key="faults"):
    return [(fault["id"], fault["status"], fault["cause"]) for fault in owner[key]]


def unchecked(owner):
    return {entry["id"]: entry["reason"] for entry in owner["not_checked"]}


def kernel_line(text, age_s=1, priority=4):
    return f"{priority},900,{int((time.monotonic() - age_s) * 1e6)},-;{text}\n"


def xid_line(number, address="PCI:0000:1a:00", **more):
    return kernel_line(f"NVRM: Xid ({address}): {number}, pid=7, name=python, Ch 00000008", **more)


@pytest.fixture
def course(driver, write):
    """A recording of one sound GPU, each 10 s, that `change(second, frame)` has altered."""

    def record(seconds, change):
        driver.set(gpu())
        sound = status()
        lines = []
        for second in range(0, seconds + 1, 10):
            frame = copy.deepcopy(sound) | {
                "time": (START + timedelta(seconds=second)).isoformat(),
                "interval_s": 10,
            }
            frame["gpus"][0]["interval_s"] = 10
            change(second, frame)
            lines.append(json.dumps(frame, separators=(",", ":")) + "\n")
        return write("".join(lines), "course.jsonl")

    return record


def test_a_sound_node_passes_every_check_even_at_its_power_cap(driver):
    driver.set(gpu(0, throttle=0x4), gpu(1))
    result = health("--expect-gpus", 2, "--strict")
    assert (result["status"], result["faults"], result["passed"]) == ("pass", [], ["gpu-count", "driver"])
    assert [(own["status"], len(own["passed"]), own["not_checked"]) for own in result["gpus"]] == [
        ("pass", 13, [])
    ] * 2
    assert run("health").stdout.startswith("pass: no fault was found in 2 GPUs\n")


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"uncorrected": 2}, ("ecc-uncorrected", "fail", None)),
        ({"remap_failed": 1}, ("remapping", "fail", "failed")),
        ({"remap_pending": 1}, ("remapping", "warn", "pending")),
        ({"remap_pending": None, "retiring": 1}, ("remapping", "warn", "pending")),
        ({"single_bit": 60, "double_bit": 3}, ("remapping", "fail", "exhausted")),
        ({"remapped": 512}, ("remapping", "warn", "exhausted")),
        ({"recovery": 1}, ("recovery", "fail", "reset")),
        ({"recovery": 2}, ("recovery", "fail", "reboot")),
        ({"recovery": 3}, ("recovery", "warn", "drain")),
        ({"pcie_width": 8}, ("pcie-width", "warn", None)),
        ({"pcie_generation": 3}, ("pcie-speed", "warn", None)),
        ({"link_state": [1, 0, 1, 1]}, ("link-state", "fail", None)),
        ({"throttle": 0x20}, ("thermal", "warn", None)),
        ({"throttle": 0x48}, ("thermal", "warn", None)),
        ({"throttle": 0x88}, ("power-brake", "warn", None)),
        ({"faults": {"*": GPU_IS_LOST}}, ("presence", "fail", "lost")),
    ],
)
def test_a_fault_marks_its_own_gpu_and_sets_the_exit_code(driver, change, expected):
    driver.set(gpu(0), gpu(1, **change))
    result = health(code=3 if expected[1] == "fail" else 0)
    sound, faulty = result["gpus"]
    assert (sound["status"], faulty["status"], result["status"]) == ("pass", expected[1], expected[1])
    assert faults(faulty) == faults(result) == [expected]
    assert expected[0] not in [*faulty["passed"], *unchecked(faulty)]
    assert run("health", "--strict", code=3).stdout.startswith(f"{expected[1]}: {expected[0]} on GPU 1\n")


def test_a_hung_gpu_fails_without_holding_up_the_others(driver):
    driver.set(gpu(0), gpu(1, faults={"nvmlDeviceGetPowerUsage": "hang", "nvmlDeviceGetFieldValues": "hang"}))
    sound, hung = health("--threshold", "stalled_s=1", code=3)["gpus"]
    assert (sound["status"], faults(hung), hung["passed"]) == (
        "pass",
        [("presence", "fail", "stalled")],
        ["xid"],
    )


def test_too_few_gpus_or_no_driver_fail_the_node(driver):
    driver.set(gpu())
    assert health("--expect-gpus", 2, code=3)["faults"][0]["evidence"] == {"found": 1, "expected": 2}
    assert "--expect-gpus" in unchecked(health())["gpu-count"]
    assert "cannot go with --devices" in refusal("health", "--expect-gpus", 2, "--devices", 0)
    assert "from 1 to 1024" in refusal("health", "--expect-gpus", 0)
    driver.set(faults={"*": DRIVER_NOT_LOADED})
    assert faults(health(code=3)) == [("gpu-count", "fail", None), ("driver", "fail", "nvml")]
    assert status()["assessment"]["health"] == []


def test_what_could_not_be_checked_has_not_passed(driver, tmp_path):
    driver.set(
        gpu(pcie_generation=1, busy=0, busy_samples=[0], replays=5000, uncorrected=None, link_state=0),
        gpu(1, name="NVIDIA L40S", faults={"nvmlDeviceGetFieldValues": NO_PERMISSION}),
    )
    idle, refused = health("--kernel-log", tmp_path, "--silence", "thermal,link-state")["gpus"]
    expected = {
        "pcie-speed": "idle link",
        "pcie-replays": "--duration",
        "ecc-uncorrected": "no ECC",
        "xid": "cannot be read",
        "thermal": "--silence",
        "link-state": "--silence",
    }
    assert unchecked(idle).keys() == expected.keys()
    for check, reason in unchecked(idle).items():
        assert expected[check] in reason
        assert check not in idle["passed"]
    assert "root" in unchecked(refused)["remapping"]


@pytest.mark.parametrize(
    ("change", "check"),
    [
        ({"link_state": [1, None, 1, 1]}, "link-state"),
        ({"link_crc": [0, None, 0, 0]}, "link-errors"),
        ({"link_state": 0, "slices": [None]}, "link-state"),
        ({"throttle": 0x8}, "thermal"),
        ({"throttle": 0x8}, "power-brake"),
    ],
)
def test_what_is_known_only_in_part_neither_passes_nor_fails(driver, change, check):
    driver.set(gpu(0), gpu(1, **change))
    assert check in unchecked(health("--strict")["gpus"][1])


def test_a_node_is_not_fit_if_no_check_could_run(course):
    gone = {"name": "agent", "ok": False, "detail": "it has closed the connection"}
    done = run("health", course(0, lambda _, frame: frame.update(sources=[gone])), code=1)
    assert done.stdout.splitlines()[1].startswith("not checked")


def test_a_pause_does_not_repeat_the_kernels_log(agents, driver, write):
    driver.set(gpu())
    agent = agents.start("--kernel-log", write(xid_line(13), "kmsg"))
    agent.until(lambda frame: frame["assessment"]["health"])
    run("pause", "1h")
    agent.until(lambda frame: frame["gpus"][0]["missing"].get("sol.compute_pct") == "in-use")
    frames = agent.text("/api/v1/live?follow=false&recent=120").splitlines()
    assert sum(len(parse(line)["events"]) for line in frames if line) == 1


def test_links_that_were_never_connected_are_no_failure(driver):
    driver.set(gpu(0, name="NVIDIA A100 80GB PCIe"), gpu(1, name="NVIDIA A100 80GB PCIe", link_state=0))
    assert "other end" in unchecked(health("--strict")["gpus"][1])["link-state"]
    driver.set(gpu(0, link_state=0), gpu(1, link_state=0))
    assert faults(health()) == [("link-state", "warn", None)] * 2


@pytest.mark.parametrize(
    ("field", "per_s", "expected"),
    [
        ("corrected", 5000, ("ecc-corrected", "warn", None)),
        ("replays", 5000, ("pcie-replays", "warn", None)),
        ("link_crc", 5, ("link-errors", "warn", "checksums")),
        ("link_replays", 5, ("link-errors", "fail", "retries")),
    ],
)
def test_errors_that_go_on_are_caught_by_their_rate(driver, field, per_s, expected):
    driver.set(gpu(**{field: {"start": 100, "per_s": per_s}}))
    with Stream(interval="500ms") as stream:
        frame = stream.until(lambda frame: frame["assessment"]["health"])
    assert faults(frame["assessment"], "health") == [expected]


def test_an_old_count_that_stands_still_passes_and_a_burst_clears(course):
    def change(second, frame):
        frame["gpus"][0]["ecc"]["corrected_total"] = 9000 if second < 100 else 9500

    path = course(400, change)
    assert "ecc-corrected" in health(path, "--to", "90s")["gpus"][0]["passed"]
    assert health(path, "--to", "120s")["faults"][0]["evidence"]["per_min"] == pytest.approx(500)
    (past,) = health(path, "--strict")["cleared"]
    assert (past["from"], past["active"], past["cleared"]) == (
        "2026-01-05T10:01:40.000Z",
        False,
        "2026-01-05T10:03:30.000Z",
    )


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (lambda: xid_line(31), [("xid", "warn", "application")]),
        (lambda: xid_line(48), [("xid", "fail", "hardware")]),
        (lambda: xid_line(119, address="0000:1a:00"), [("xid", "fail", "hardware")]),
        (lambda: xid_line(48, address="PCI:0000:1a:00 GPU-I:05 GPU-CI:00"), [("xid", "fail", "hardware")]),
        (lambda: xid_line(94, address="PCI:0000:1a:00 GPU-I:05"), [("xid", "warn", "hardware")]),
        (lambda: xid_line(777), [("xid", "warn", "unknown")]),
        (
            lambda: f"[{time.monotonic() - 1:12.6f}] NVRM: Xid (PCI:0000:1a:00): 95, pid=7\n",
            [("xid", "fail", "hardware")],
        ),
        (lambda: xid_line(79, address="PCI:0000:99:00"), [("xid", "fail", "hardware")]),
        (lambda: xid_line(48, address="PCI:0000:99:00"), []),
        (lambda: xid_line(48, priority=12), []),
        (
            lambda: f"[{time.monotonic() - 1:12.6f}][ T1234] NVRM: Xid (PCI:0000:1a:00): 119, pid=7\n",
            [("xid", "fail", "hardware")],
        ),
        (lambda: xid_line(48) + kernel_line("NVRM: loading NVIDIA UNIX x86_64 Kernel Module"), []),
    ],
)
def test_xids_in_the_kernel_log_tell_the_application_from_the_hardware(driver, write, line, expected):
    driver.set(gpu())
    path = write(b"\xff not a record\n" + line().encode(), "kmsg")
    assert (
        faults(health("--kernel-log", path, code=3 if expected and expected[0][1] == "fail" else 0))
        == expected
    )


def test_reports_date_each_fault_and_count_its_returns(course):
    def change(second, frame):
        frame["gpus"][0]["throttle"] = ["hardware-thermal"] if second in (20, 30, 200) else []

    path = course(400, change)
    text = " ".join(run("report", path).stdout.split())
    words = "GPU 0; seen from 2026-01-05 10:00:20 UTC to 2026-01-05 10:03:20 UTC, 2 times; cleared"
    assert f"warn thermal ({words})" in text
    (group,) = report(path)["health_groups"]
    assert [group[key] for key in ("from", "to", "times", "active")] == [
        "2026-01-05T10:00:20.000Z",
        "2026-01-05T10:03:20.000Z",
        2,
        False,
    ]


def test_infiniband_ports_that_were_in_use_are_checked(driver, write, course):
    driver.set(gpu())
    for name, state, received in [
        ("mlx5_0", "4: ACTIVE", 9),
        ("mlx5_1", "1: DOWN", 9),
        ("mlx5_2", "1: DOWN", 0),
    ]:
        counters = {"link_downed": 0, "symbol_error": 0, "port_rcv_errors": 0, "port_rcv_data": received}
        for counter, value in counters.items():
            write(f"{value}\n", f"sys/class/infiniband/{name}/ports/1/counters/{counter}")
        sysfs = write(state, f"sys/class/infiniband/{name}/ports/1/state").parents[5]
    result = health("--sysfs", sysfs, code=3)
    assert result["faults"][0]["summary"] == "1 port of the fabric, in use before, is down: mlx5_1/1."
    assert result["gpus"][0]["status"] == "pass"
    assert "infiniband-errors" in result["passed"]
    path = course(
        60, lambda second, frame: frame.update(ports=[{"name": "a/1", "up": True, "errors_total": second}])
    )
    assert faults(health(path)) == [("infiniband-errors", "warn", None)]


def test_the_agent_remembers_an_xid_for_its_metrics_and_for_later_checks(agents, driver):
    driver.set(gpu(0), gpu(1, recovery=None))
    agent = agents.start("--expect-gpus", 2)
    assert agent.values("gpusol_health_status") == [0]
    driver.set(gpu(0), gpu(1, recovery=None, xids=[48, 48]))
    agent.until(lambda frame: frame["assessment"]["health"] and not frame["events"])
    assert agent.values("gpusol_gpu_health_status") == [0, 2]
    assert agent.values("gpusol_health_fault", gpu="1", check="xid", xid="48", status="fail") == [1]
    assert [event["name"] for event in parse(agent.text("/api/v1/live?follow=false"))["events"]] == ["48"]
    assert [own["status"] for own in health(code=3)["gpus"]] == ["pass", "fail"]
    assert health("--local")["status"] == "pass"
    wait_until(lambda: agent.ask("/api/v1/report")[0] == 200 and agent.api("report")["health"])
    agent.stop()
    assert faults(report(agents.history), "health") == [("xid", "fail", "hardware")]


def test_the_screen_shows_a_fault_with_what_to_do(driver, tmp_path):
    driver.set(gpu(0, uncorrected=1))
    terminal = Tmux(tmp_path, 120, 40)
    try:
        terminal.start()
        terminal.shows(r"!! ecc-uncorrected \(GPU 0\) Its memory has had 1 uncorrectable error")
        terminal.keys("Enter")
        terminal.shows("→ Drain the GPU and reset it")
    finally:
        terminal.close()


def test_slurms_check_drains_a_node_and_resumes_only_its_own(driver, tmp_path, monkeypatch):
    scontrol = tmp_path / "bin/scontrol"
    stand_in(scontrol, 'echo "$*" >>"$0.calls"')
    stand_in(tmp_path / "bin/sinfo", 'echo "$REASON"')
    monkeypatch.setenv("PATH", f"{scontrol.parent}:{BUILD}", prepend=":")
    monkeypatch.setenv("SLURMD_NODENAME", "n1")
    for errors, reason in [
        (1, "none"),
        (1, "new disk"),
        (0, "new disk"),
        (0, "none"),
        (0, "gpusol fail: xid 48"),
    ]:
        driver.set(gpu(uncorrected=errors))
        monkeypatch.setenv("REASON", reason)
        subprocess.run(ROOT / "deploy" / "slurm-health-check", check=True)
    assert scontrol.with_suffix(".calls").read_text().splitlines() == [
        "update NodeName=n1 State=DRAIN Reason=gpusol fail: ecc-uncorrected on GPU 0",
        "update NodeName=n1 State=RESUME",
    ]


def test_the_kubernetes_probe_fails_with_the_gpu(driver):
    pod = yaml.safe_load((ROOT / "deploy" / "kubernetes-probe.yaml").read_text())
    command = pod["spec"]["containers"][0]["readinessProbe"]["exec"]["command"]
    for errors, code in [(0, 0), (1, 3)]:
        driver.set(gpu(uncorrected=errors))
        run(*command[1:], code=code)


def test_the_agent_counts_each_xid_once_although_two_sources_report_it(agents, driver, write):
    driver.set(gpu())
    log = write("", "kmsg")
    agent = agents.start("--kernel-log", log, "--interval", "1s")
    assert agent.values("gpusol_gpu_xid_errors_total") == [0]
    for count in (1, 2):
        driver.set(gpu(xids=[31] * count))
        with log.open("a") as lines:
            lines.write(xid_line(31, age_s=0))
        later = agent.values("gpusol_frames_total")[0] + 3
        wait_until(lambda later=later: agent.values("gpusol_frames_total")[0] >= later)
        assert agent.values("gpusol_xid_errors_total", xid="31") == [count]
