"""The live screen, driven in tmux."""

import json
import os
import re
import signal
import subprocess

import psutil
import pytest
from made_up import IDLE, held_by, recording
from nvml_double import MIB, h100, pm
from support import ROOT, SANITIZED, cannot_set_up, report, wait_until
from tmux import Tmux

EXAMPLE = ROOT / "examples" / "simulated-node.jsonl.zst"
LIVE = ("--interval", "200ms")
ROW = r"│ +0 [■·]+ +14% [■·]+ +78% +98% "


@pytest.fixture
def tmux(tmp_path, plain_environment):
    terminal = Tmux(tmp_path)
    yield terminal
    terminal.close()


def program(tmux):
    return next(p for p in psutil.Process(int(tmux.state("pane_pid"))).children() if p.name() == "gpusol")


def assert_restored(tmux):
    assert [
        tmux.state(name) for name in ("alternate_on", "mouse_any_flag", "cursor_flag", "wrap_flag")
    ] == list("0011")


def using(*processes):
    return [{"pid": process.pid, "memory": 1000 * MIB, "busy": 49} for process in processes]


def test_plain_gpusol_is_the_screen_in_a_terminal_and_json_stays_json(driver, tmux):
    driver.set(*map(h100, range(8)))
    tmux.start(before="LC_ALL=xx_XX.UTF-8")
    screen = tmux.shows(ROW)
    assert "8 of 8 GPUs at work: 98% busy, 14% of peak arithmetic, 78% of peak bandwidth" in screen
    assert tmux.shows("memory-bound").count("✓ memory-bound") == 9
    tmux.keys("q")
    tmux.shows("exit=0")
    tmux.start("--json")
    tmux.shows("}\nexit=0")
    (frame,) = (json.loads(line) for line in tmux.printed_lines() if line.startswith("{"))
    assert frame["assessment"]["verdict"].startswith("8 of 8 GPUs at work")


@pytest.mark.parametrize("end", ["q", "C-c", "SIGTERM"])
def test_the_terminal_is_restored(driver, tmux, end):
    driver.set(h100())
    tmux.start("top", before="stty -g >before;")
    tmux.shows(ROW)
    assert tmux.state("alternate_on") == tmux.state("mouse_any_flag") == "1"
    program(tmux).terminate() if end == "SIGTERM" else tmux.keys(end)
    tmux.shows("exit=0")
    assert_restored(tmux)
    tmux.keys('[[ $(stty -g) == $(<before) ]] && echo "same"ness', "Enter")
    tmux.shows("sameness")


def test_ctrl_z_gives_the_terminal_back_until_fg(driver, tmux):
    driver.set(h100())
    tmux.start(*LIVE)
    tmux.shows(ROW)
    tmux.keys("C-z")
    tmux.shows("Stopped")
    assert_restored(tmux)
    tmux.keys("fg", "Enter")
    tmux.shows(ROW)
    tmux.keys("?")
    tmux.shows("Figures")


def test_it_ends_with_its_terminal_even_under_nohup(driver, tmux):
    driver.set(h100())
    tmux.start(before="trap '' HUP;")
    tmux.shows(ROW)
    family = [program(tmux), *program(tmux).children()]
    tmux.close()

    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(has_ended, family)))


def test_resizing_and_awkward_names(driver, tmux, spawn):
    job = spawn("print(); time.sleep(600)", b"\x1b]2;taken\x07\x1b[?1049l\xff\xfe")
    driver.set(*(h100(index, processes=using(job)) for index in range(16)))
    tmux.start(*LIVE)
    for width, height in [(1, 1), (3, 40), (189, 26), (20, 5), (250, 70)]:
        tmux.resize(width, height)
        tmux.keys("2", "3", "1")
    tmux.shows("GPU 15 Memory SOL")
    tmux.keys("3")
    tmux.shows("\ufffd]2;taken\ufffd\ufffd\\[")
    assert tmux.state("alternate_on") == "1"
    assert tmux.state("pane_title") != "taken"


def test_a_hung_driver_leaves_the_keys_working(driver, tmux):
    driver.set(h100(), faults={"*": "hang"})
    tmux.start("--driver-timeout", "10m")
    tmux.shows("Reading the GPUs")
    tmux.keys("?")
    tmux.shows("Figures")
    tmux.keys("q")
    tmux.shows("exit=0")


def test_a_hung_gpu_is_named_and_the_others_go_on(driver, tmux):
    driver.set(h100(0), h100(1))
    tmux.start(*LIVE)
    tmux.shows(ROW)
    driver.set(h100(0, temperature=77), h100(1, faults={"*": "hang"}))
    tmux.shows(r"(?s) 77 .*│ +1 +- +- +- .*!! silent for")
    tmux.keys("Tab", "Enter")
    tmux.shows("tensor +- stalled")


def test_without_a_gpu_it_shows_the_host_and_says_why(tmux):
    tmux.start("--nvml", "/no/such/library.so")
    screen = tmux.shows("No GPU was found")
    assert "/no/such/library.so" in screen
    assert re.search(r"CPU [\d.]+/\d+ +RAM", screen)


def test_a_key_changes_the_route_and_another_records(driver, tmux, tmp_path):
    driver.set(h100(pm=pm("GH100"), processes=[{"pid": os.getpid()}]))
    tmux.start(*LIVE)
    tmux.shows(ROW)
    tmux.keys("r", "2")
    tmux.shows("(?s)REC.*counters by gpm +c auto")
    wait_until(lambda: any(path.stat().st_size for path in tmp_path.glob("gpusol-*.jsonl.zst")))
    tmux.keys("c", "c")
    tmux.shows("counters by pm-sampling")
    tmux.keys("c")
    tmux.shows("tensor +- turned-off")
    tmux.keys("q")
    tmux.shows("exit=0")
    result = report(next(tmp_path.glob("gpusol-*.jsonl.zst")))
    statistics = result["gpus"][0]["metrics"]["counters.tensor_pct"]
    assert (statistics["min"], statistics["max"], result["warnings"]) == (14, 41, [])


def test_a_recording_that_cannot_be_made_is_refused(driver, tmux, write):
    driver.set(h100())
    notes = write("my notes\n")
    tmux.start("top", "--record", notes)
    tmux.shows("exit=2")
    assert notes.read_text() == "my notes\n"


def test_pausing_holds_the_picture_and_the_past_can_be_seen(driver, tmux):
    driver.set(h100(temperature=41))
    tmux.start(*LIVE)
    tmux.shows(" 41 ")
    tmux.keys("Space")
    tmux.shows("PAUSED")
    driver.set(h100(temperature=87))
    assert " 41 " in tmux.shows(r"[1-9][\d.]* s ago")
    tmux.keys("End")
    assert "PAUSED" not in tmux.shows(" 87 ")
    tmux.keys("Home", "-", "-")
    tmux.shows("(?s)PAUSED.* 41 .*5 min, 0 to 100%")


def test_a_signal_is_sent_only_after_a_yes(driver, tmux, spawn):
    first, second = spawn(), spawn()
    driver.set(h100(processes=using(first, second)))
    tmux.start(*LIVE)
    tmux.shows(ROW)
    tmux.keys("/", str(second.pid), "Enter", "x")
    assert re.search(r"≈7\.0% +≈39\.0%", tmux.shows(f"Send a signal to process {second.pid}"))
    tmux.keys("n", "y")
    tmux.shows("Send a signal", holds=False)
    assert second.poll() is None
    tmux.keys("x", "Down", "y")
    tmux.shows(f"Sent INT to process {second.pid}")
    assert (second.wait(), first.poll()) == (-signal.SIGINT, None)


def test_a_signal_never_reaches_a_later_process_with_the_same_pid(driver, tmux, spawn):
    if not os.access("/proc/sys/kernel/ns_last_pid", os.W_OK) or os.geteuid() != 0:
        pytest.skip(cannot_set_up("only root can choose a PID"))
    old = spawn()
    driver.set(h100(processes=using(old)))
    tmux.start(*LIVE)
    tmux.shows(ROW)
    tmux.keys("3", "x")
    tmux.shows("Send a signal")
    old.kill()
    old.wait()
    for _ in range(100):
        with open("/proc/sys/kernel/ns_last_pid", "w") as last:
            last.write(str(old.pid - 1))
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as heir:
            if heir.pid == old.pid:
                tmux.keys("y")
                tmux.shows("has ended, so nothing was sent")
                assert heir.poll() is None
                return
    pytest.skip(cannot_set_up("another program took the PID"))


def test_the_example_says_that_it_is_simulated_and_has_every_view(tmux):
    tmux.resize(120, 50)
    tmux.start("top", EXAMPLE)
    tmux.shows("(?s)SIMULATED.*of 3 min 59 s")
    tmux.keys("End")
    screen = tmux.shows("10:04:00")
    for words in ("waits for the CPU", "kernels too small", "holds GPU 7 since"):
        assert words in screen
    tmux.click("  6  ")
    tmux.click("2 GPU")
    tmux.shows("MIG slice gi2 3g.40gb")
    tmux.click("3 Processes")
    tmux.click("PID")
    tmux.shows(r"PID▼.*\n│ +7000 ")
    tmux.click("g group")
    tmux.shows(r"slurm/4420 vision .* [34]\.\d/4 ")
    tmux.keys("x")
    tmux.shows("A signal needs")
    tmux.click("? Help")
    tmux.shows("Figures")
    tmux.mouse(65, 5, 5)
    tmux.shows("Figures ─", holds=False)


def test_a_replay_seeks_both_ways_and_judges_only_what_came_before(tmux, write):
    log = write(recording(600, lambda second: IDLE if second >= 300 else {}, more=held_by()), "run.jsonl")
    tmux.start("top", log, "--speed", "0.01")
    tmux.shows("10:00:01")
    tmux.keys("End")
    tmux.shows(r"(?s)10:10:00.*process/7 holds GPU 0 since 10:05:00 \(5 min 0 s\)")
    tmux.keys(*["["] * 11, "Left")
    assert "holds GPU" not in tmux.shows("(?s)10:04:29.*compute-bound")
    tmux.keys(*[">"] * 14, "Space")
    tmux.shows("10:10:00")
    tmux.mouse(0, 11, 22)
    tmux.shows("10:00:01")


def test_steps_back_from_the_end_count_before_the_end_is_known(tmux, write):
    # The keys must come while the log is still being read. It ends at midnight.
    hours = 3 if SANITIZED else 72
    rows = (f"{1767571200 - second},0,50\n" for second in range(hours * 3600, -1, -1))
    tmux.start("top", write("timestamp,index,utilization.gpu\n" + "".join(rows)), "--speed", "0.01")
    tmux.shows(":00:00")
    tmux.keys("End", "Left", "Left", "Left")
    tmux.shows("23:59:57")


def test_a_pipe_and_several_nodes(tmux, write):
    first, second = (recording(20, {"power_w": watts}, node=name) for name, watts in (("a", 111), ("b", 222)))
    log = write("".join(x + y for x, y in zip(first.splitlines(True), second.splitlines(True), strict=True)))
    tmux.start("top", "-", before=f"cat {log} |")
    tmux.shows("(?s)Help +a .*10:00:20.* 111 ")
    tmux.keys("Left", "n")
    tmux.shows("(?s)Help +b .*10:00:19.* 222 ")


def test_the_fleet_view_passes_no_part_off_as_the_whole(tmux, write):
    unread = dict.fromkeys(IDLE)
    nodes = {"part": [{}, unread], "tensor": [{"fp32": None, "integer": None}] * 2, "idle": [{}, IDLE]}
    files = [write(recording(1860, *gpus, node=name), f"{name}.jsonl") for name, gpus in nodes.items()]
    tmux.start("top", *files)
    tmux.shows("(?s)0 Fleet.* of 30 min 59 s")
    tmux.keys("End", "0")
    tmux.shows(
        r"(?s)10:31:00.*idle +2 +1\.1 .* 30% .*held but idle.*tensor +2 +0\.2 .*≥60%.*part +2 +≥0\.1[^%]*$"
    )


def test_a_file_that_is_no_log_ends_with_the_usual_error(tmux, write):
    tmux.start("top", write("Dear diary\n"))
    assert "gpusol: " in tmux.shows("exit=2")
    assert_restored(tmux)


def test_ascii_no_colour_and_themes(tmux, write):
    def picture(*options, before=""):
        tmux.start("top", EXAMPLE, *options, before=f"clear; {before}")
        tmux.shows("SIMULATED")
        tmux.keys("End")
        tmux.shows("10:04:00")
        screen = tmux.screen("-e")
        tmux.keys("q")
        tmux.shows("exit=0")
        return screen

    def non_ascii(text):
        return {letter for letter in text if not letter.isascii()}

    colour = r"\x1b\[([\d;]*;)?([349][0-8]|10\d)[;m]"
    plain = picture("--ascii", before="NO_COLOR=1")
    assert non_ascii(plain) == set()
    assert re.search(colour, plain) is None
    assert "?" not in plain.replace("? ", "").replace("?\x1b", "")
    settings = write('theme = "high-contrast"\nascii = true', "settings.toml")
    pictures = [picture(), picture("--theme", "light"), picture("--config", settings)]
    assert len({frozenset(match[0] for match in re.finditer(colour, text)) for text in pictures}) == 3
    usual, light, from_settings = pictures
    assert non_ascii(usual), usual
    assert non_ascii(light), light
    assert non_ascii(from_settings) == set()
