import os
import signal
import subprocess
import sys

import pytest
from agents import Agents
from browser import Browser
from engines import Engines
from machines import Exporter
from nvml_double import Driver
from support import CANNOT_SET_UP, DOUBLES, ROOT

# A shell has its background jobs ignore these, and every child would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)


def fail_undeclared_skip(report):
    """With GPUSOL_TEST_STRICT=1, a skip is a failure unless its reason comes from `cannot_set_up`."""
    if os.environ.get("GPUSOL_TEST_STRICT") == "1" and report.skipped and not hasattr(report, "wasxfail"):
        path, line, message = report.longrepr
        reason = message.removeprefix("Skipped: ")
        if not reason.startswith(CANNOT_SET_UP):
            report.outcome = "failed"
            report.longrepr = f"GPUSOL_TEST_STRICT=1 forbids this skip: {reason} ({path}:{line})"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_undeclared_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_undeclared_skip((yield))


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch, tmp_path, driver):
    """No setting of the user's applies, and a sanitizer's report or a double's complaint fails the test."""
    monkeypatch.setenv("GPUSOL_CONFIG", "/dev/null")
    monkeypatch.setenv("GPUSOL_SOCKET", str(tmp_path / "no-agent"))
    monkeypatch.setenv("TZ", "UTC")
    # The double's crashes are real signals, which the sanitizer must leave alone.
    monkeypatch.setenv("ASAN_OPTIONS", f"log_path={tmp_path}/sanitizer:handle_segv=0")
    monkeypatch.setenv("LSAN_OPTIONS", f"suppressions={ROOT}/tests/data/leaks.txt:print_suppressions=0")
    monkeypatch.setenv("UBSAN_OPTIONS", f"log_path={tmp_path}/sanitizer")
    races = f"suppressions={ROOT}/tests/data/races.txt"
    monkeypatch.setenv(
        "TSAN_OPTIONS", f"log_path={tmp_path}/sanitizer:handle_segv=0:atexit_sleep_ms=0:{races}"
    )
    for name, value in driver.env.items():
        monkeypatch.setenv(name, value)
    yield
    assert [path.read_text() for path in tmp_path.glob("*.complaints")] == []
    assert [path.read_text() for path in tmp_path.glob("sanitizer.*")] == []


@pytest.fixture
def driver(tmp_path):
    return Driver(DOUBLES, tmp_path)


@pytest.fixture
def exporter():
    with Exporter() as server:
        yield server
        server.shutdown()


@pytest.fixture
def engines(tmp_path):
    started = Engines(tmp_path)
    yield started
    for engine in started:
        engine.stop()


@pytest.fixture
def agents(monkeypatch, tmp_path, plain_environment):
    started = Agents(tmp_path)
    for name, value in started.env.items():
        monkeypatch.setenv(name, value)
    yield started
    started.close()


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    started = Browser(tmp_path_factory.mktemp("chromium"))
    yield started
    started.close()


@pytest.fixture
def browser(chromium):
    """A new window. An exception in a script, or anything that a page's policy blocks, fails the test."""
    yield chromium
    chromium.value("0")
    thrown, logged = chromium.heard("Runtime.exceptionThrown"), chromium.heard("Log.entryAdded")
    chromium.new_window()
    assert thrown == []
    assert [note for note in logged if note["entry"]["source"] == "security"] == []


@pytest.fixture
def write(tmp_path):
    """Writes a file, and returns its path."""

    def write_file(content, name="log.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file


@pytest.fixture
def spawn():
    """Starts Python code as a job of its own. The code prints a line once it is ready."""
    started = []

    def start(code="print(); time.sleep(600)", *arguments):
        command = [sys.executable, "-u", "-c", f"import os, time\n{code}", *arguments]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True)
        started.append(process)
        process.first_line = process.stdout.readline().decode()
        return process

    yield start
    for process in started:
        subprocess.run(["bash", "-c", f"kill -KILL -- -{process.pid} 2>/dev/null"], check=False)
        process.communicate()
