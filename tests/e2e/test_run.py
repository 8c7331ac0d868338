"""The job does not notice `run`."""

import contextlib
import fcntl
import os
import pty
import signal
import struct
import subprocess
import sys
import termios

import psutil
import pytest
from nvml_double import h100
from support import GPUSOL, TIMEOUT_S, parse, report, run, wait_until

BOTH_WAYS = pytest.mark.parametrize("options", [[], ["--progress"]])


def python(code):
    return ["--", sys.executable, "-u", "-c", f"import os, signal, sys, time\n{code}"]


@contextlib.contextmanager
def started(*arguments, **options):
    """A `run` in a session of its own, once its job has printed a line."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.PIPE} | options
    with subprocess.Popen(
        [GPUSOL, "run", *map(str, arguments)], start_new_session=True, **options
    ) as process:
        try:
            process.stdout.readline()
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@BOTH_WAYS
def test_input_output_arguments_and_exit_code_pass_unchanged(options):
    words = ["--help", "[a,b]", "", "a b", "--", "$HOME", "status"]
    code = "print(sys.argv[1:], input()); print('own', file=sys.stderr); sys.exit(42)"
    done = run("run", *options, *python(code), *words, code=42, stdin=b"typed\n")
    assert done.stdout == f"{words} typed\n"
    assert done.stderr.startswith("own\n\ngpusol: ")
    assert "exit code 42" in done.stderr


def test_the_command_needs_no_dashes_before_it():
    assert run("run", "--interval", "1s", "--progress", "echo", "--record", "x").stdout == "--record x\n"


@BOTH_WAYS
def test_the_job_inherits_descriptors_signal_settings_and_nothing_else(options, tmp_path):
    look = "ls /proc/$$/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status; env | grep -v '^_=' | sort"

    def seen(*wrapper):
        script = f"exec 0<&- 7>{tmp_path}/seventh; trap '' USR1 CHLD; exec \"$@\""
        lines = subprocess.check_output(["bash", "-c", script, "-", *wrapper, "bash", "-c", look], text=True)
        return [line for line in lines.splitlines() if not line.startswith("GPUSOL_JOB=")]

    assert seen(GPUSOL, "run", *options, "--record", tmp_path / "run.jsonl", "--") == seen()


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["--", "no-such-command"], 127, "no-such-command: no such file"),
        (["--", "/etc/passwd"], 126, "permission denied"),
        ([], 125, "no command to run"),
        (["--bogus", "--", "echo", "ran"], 125, "--bogus"),
        (["--record", "/no/such/folder/run.jsonl", "--", "echo", "ran"], 125, "/no/such/folder"),
        (["--html", "/etc/passwd", "--", "echo", "ran"], 125, "cannot write to /etc/passwd"),
        (["--progress-pattern", "(", "--", "echo", "ran"], 125, "missing closing parenthesis"),
        (["--progress-pattern", "(?<speed>.)", "--", "echo", "ran"], 125, "tokens_per_s"),
    ],
)
def test_what_cannot_start_says_why(arguments, code, words):
    done = run("run", *arguments, code=code)
    assert done.stdout == ""
    assert words in done.stderr


def test_a_job_that_is_killed_takes_run_with_it_after_the_report(tmp_path):
    files = ["--report", tmp_path / "report.json", "--record", tmp_path / "run.jsonl.zst"]
    done = run("run", *files, *python("time.sleep(0.5); os.kill(os.getpid(), 9)"), code=-9)
    assert "killed by signal 9" in done.stderr
    for job in (
        parse((tmp_path / "report.json").read_text())["job"],
        report(tmp_path / "run.jsonl.zst")["job"],
    ):
        assert (job["exit_code"], job["signal"]) == (137, 9)


@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT", "SIGUSR1", "SIGHUP"])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_reaches_the_job_exactly_once(name, send):
    code = f"signal.signal(signal.{name}, lambda *_: os.write(1, b'got\\n')); print()\n"
    # Python runs a handler only between calls, so the wait must not be one long call.
    code += "import select\nwhile not select.select([0], [], [], 0.02)[0]: pass\nsys.exit(7)"
    with started("--progress", *python(code)) as process:
        send(process.pid, getattr(signal, name))
        assert process.stdout.readline() == b"got\n"
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(0.4)
        assert (process.communicate(b"\n", timeout=TIMEOUT_S)[0], process.returncode) == (b"", 7)


@BOTH_WAYS
def test_the_job_and_its_output_live_on_when_gpusol_is_killed(options):
    with started(
        *options, *python("print(); input(); print('x' * 300_000); print('done', file=sys.stderr)")
    ) as process:
        process.kill()
        process.wait()
        output, errors = process.communicate(b"\n", timeout=TIMEOUT_S)
        assert (len(output), errors) == (300_001, b"done\n")


def test_run_stays_until_a_slow_reader_has_all_output():
    with started("--progress", *python("print(); input(); print('x' * 100_000)")) as process:
        process.stdin.write(b"\n")
        process.stdin.flush()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1)
        assert (len(process.communicate(timeout=TIMEOUT_S)[0]), process.returncode) == (100_001, 0)


def test_a_reader_that_leaves_ends_the_job_as_it_would():
    with started("--progress", "--", "yes") as process:
        process.stdout.close()
        assert process.wait(TIMEOUT_S) == -signal.SIGPIPE


@BOTH_WAYS
def test_the_job_keeps_its_terminal_with_its_size_and_ctrl_c(options):
    code = "print([os.isatty(fd) for fd in range(3)], os.get_terminal_size(1).columns, "
    code += "os.tcgetpgrp(0) == os.getpgrp())\n"
    code += "signal.signal(signal.SIGINT, lambda *_: sys.exit(5)); print('ready'); time.sleep(60)"
    pid, terminal = pty.fork()
    if pid == 0:
        fcntl.ioctl(1, termios.TIOCSWINSZ, struct.pack("4H", 30, 111, 0, 0))
        os.execv(GPUSOL, [GPUSOL, "run", *options, *python(code)])
    shown = b""
    while not shown.endswith(b"ready\r\n"):
        shown += os.read(terminal, 1024)
    os.write(terminal, b"\x03")
    assert shown == b"[True, True, True] 111 True\r\nready\r\n"
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 5


def test_any_bytes_are_relayed_in_their_order():
    code = "for n in range(2000): os.write(1 + n % 2, bytes(range(256)) + b'%d' % n)"
    merged = subprocess.run(
        [GPUSOL, "run", "--progress", *python(code)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=True,
    )
    assert merged.stdout.startswith(
        b"".join(bytes(range(256)) + b"%d" % n for n in range(2000)) + b"\ngpusol: "
    )


def test_a_full_disk_warns_once_and_the_job_goes_on():
    done = run("run", "--record", "/dev/full", *python("time.sleep(1.5); print('finished')"))
    assert (done.stdout, done.stderr.count("wait in memory")) == ("finished\n", 1)
    assert "no space left on device. What was written before is kept" in done.stderr


@pytest.mark.parametrize("fault", ["hang", "crash"])
def test_a_driver_that_misbehaves_holds_up_no_job_and_leaves_no_process(driver, fault):
    driver.set(h100(), faults={"nvmlInit_v2": fault})
    with started("--driver-timeout", "1h", "--progress", *python("print(); input(); sys.exit(3)")) as process:
        helpers = psutil.Process(process.pid).children()
        process.communicate(b"\n", timeout=TIMEOUT_S)
        assert process.returncode == 3
        wait_until(lambda: not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in helpers))


def test_a_daemon_that_the_job_leaves_does_not_keep_run():
    with started("--progress", "--", "sh", "-c", "echo; sleep 600 &") as process:
        assert process.wait(TIMEOUT_S) == 0


def test_secrets_in_the_command_stay_out_of_the_summary_and_the_files(tmp_path):
    files = [tmp_path / name for name in ("report.json", "run.jsonl", "page.html")]
    done = run(
        "run",
        "--report",
        files[0],
        "--record",
        files[1],
        "--html",
        files[2],
        "--",
        "true",
        "--token",
        "s3cret",
    )
    for text in (done.stderr, *(file.read_text() for file in files)):
        assert "--token ***" in text
        assert "s3cret" not in text
