"""Writing a file loses no other, and stores nothing of other people's."""

import os
import subprocess

import pytest
from made_up import recording
from nvml_double import h100
from support import GIB, cannot_set_up, parse, refusal, run

NOBODY = 65534


def test_a_page_that_cannot_be_written_leaves_the_earlier_one(write, tmp_path):
    source, page = write(recording(10, {}), "run.jsonl"), tmp_path / "pages" / "run.html"
    page.parent.mkdir()
    run("report", source, "--html", page)
    earlier = page.read_bytes()
    done = run("report", source, "--html", page, code=1, prefix=["prlimit", "--fsize=4096"])
    assert "The earlier file is kept" in done.stderr
    assert (page.read_bytes(), list(page.parent.iterdir())) == (earlier, [page])


def test_a_replaced_page_keeps_its_link_and_its_rights(write, tmp_path):
    page, link = tmp_path / "run.html", tmp_path / "latest.html"
    link.symlink_to(page)
    run("report", write(recording(10, {}), "one.jsonl"), "--html", link)
    page.chmod(0o640)
    run("report", write(recording(10, {}, {}), "two.jsonl"), "--html", link)
    assert "2 of 2 GPUs at work" in page.read_text()
    assert (link.readlink(), page.stat().st_mode & 0o777) == (page, 0o640)


@pytest.mark.parametrize(("one", "other"), [("record", "report"), ("report", "html"), ("record", "log")])
def test_one_file_for_two_outputs_is_refused_before_the_job_starts(tmp_path, one, other):
    folder = tmp_path / "out"
    folder.mkdir()
    (tmp_path / "link").symlink_to(folder / "file")
    names = (f"--{one}", folder / "file", f"--{other}", tmp_path / "link")
    assert (
        f"--{one} and --{other} both name"
        in run("run", *names, "--", "touch", folder / "ran", code=125).stderr
    )
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize("name", ["run.jsonl", "run.jsonl.zst"])
def test_messages_are_not_added_to_a_recording(write, tmp_path, name):
    path = tmp_path / name
    run("stream", write(recording(3, {}), "source.jsonl"), "--output", path)
    earlier = path.read_bytes()
    assert "it holds data" in refusal("status", "--log", path)
    assert path.read_bytes() == earlier


def test_messages_are_added_to_a_text_log_but_not_to_the_input(write):
    log = write("timestamp, utilization.gpu [%]\n2026/01/05 10:00:00, 5 %\n")
    assert "it holds data" in refusal("report", log, "--log", log)
    messages = write("an earlier line\n", "messages.log")
    refusal("report", log.with_name("absent.csv"), "--log", messages)
    assert messages.read_text().splitlines()[0] == "an earlier line"
    assert "absent.csv" in messages.read_text()


@pytest.mark.skipif(os.geteuid() != 0, reason=cannot_set_up("it takes root to be another user"))
@pytest.mark.parametrize("command", [("stream", "--count", 1, "--output"), ("run", "--record")])
def test_a_recording_has_no_arguments_of_other_users(driver, spawn, tmp_path, monkeypatch, command):
    monkeypatch.delenv("SUDO_USER", raising=False)
    own, path = spawn("print(); time.sleep(600)", "own-words"), tmp_path / "run.jsonl"
    with subprocess.Popen(["sleep", "654"], user=NOBODY, start_new_session=True) as theirs:
        try:
            driver.set(h100(processes=[{"pid": pid, "memory": GIB} for pid in (own.pid, theirs.pid)]))
            run(*command, path, *(("--", "sleep", "1.5") if command[0] == "run" else ()))
        finally:
            theirs.kill()
    commands = {
        entry["pid"]: entry["command"] for entry in parse(path.read_text().splitlines()[0])["processes"]
    }
    assert commands[theirs.pid] == "sleep"
    assert "own-words" in commands[own.pid]
