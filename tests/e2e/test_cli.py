"""Usage, settings, exit codes, and the promises of the docs."""

import json
import os
import pty
import re
import subprocess
import time

import pytest
from logs import CLEAN, row
from nvml_double import h100
from support import GPUSOL, ROOT, commands, listed_options, refusal, run, status


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["repot"], "no command 'repot'"),
        (["repot"], "Did you mean 'report'?"),
        (["status", "--bogus"], "`status` has no option --bogus"),
        (["status", "--devise", "0"], "Did you mean '--devices'?"),
        (["stream", "--count", "0"], "above zero"),
        (["stream", "--count"], "--count needs a value"),
        (["stream", "--count=3", "--json=out.json"], "--json takes no value"),
        (["stream", "--json=true", "--csv=out.csv"], "--csv takes no value"),
        (["stream", "--csv=true", "--json=out.json"], "--json takes no value"),
        (["stream", "--interval", "soon"], "such as 200ms"),
        (["stream", "--interval", "1ms"], "every 10ms"),
        (["stream", "--json", "--csv"], "Choose one"),
        (["status", "--counters", "magic"], "auto, gpm, dcgm, pm-sampling, none"),
        (["status", "--counters", "dcgm"], "Add --dcgm-url"),
        (["status", "--dcgm-url", "https://localhost"], "such as http://localhost:9400/metrics"),
        (["status", "--dcgm-url", "localhost:99999"], "such as http://localhost:9400/metrics"),
        (["status", "--cupti", "/no/such"], "no such file or folder"),
        (["verify", "--tolerance", "-1"], "above zero"),
        (["verify", "--counters", "none"], "nothing to verify"),
        (["report", "--threshold", "hang=3"], "hung_s"),
        (["report", "--silence", "slow"], "input-bound"),
        (["report", "--fail-under", "compute"], "NAME=NUMBER"),
        (["report", "--price", "$0"], "above zero"),
        (["report", "--pid", "4000000"], "no process 4000000"),
        (["report", "--job-log", "/no/such"], "no such file"),
        (["compare", "a.jsonl"], "two recordings"),
        (["top"], "needs a terminal"),
        (["top", "--theme", "blue"], "dark, light, high-contrast"),
        (["top", "--speed", "2"], "is for files"),
        (["top", "x.csv", "--record", "y"], "is for this machine"),
        (["mark"], "one name"),
        (["generate", "tcsh"], "bash, zsh, fish, man"),
        (["plan"], "none runs here"),
        (["plan", "x.csv", "--by", "team"], "workload, namespace, user, job, node"),
        (["plan", "x.csv", "--network-limit", "100"], "such as 500MB/s"),
        (["plan", "x.csv", "--check", "/dev/null"], "not a plan with dates"),
        (["plan", "x.csv", "--select", "{}"], "is for --prometheus"),
        (["plan", "--prometheus", "localhost", "--select", '{a="b"} or up{c="d"}'], "quoted values"),
        (["plan", "--prometheus", "localhost", "--header", "a\nb: c"], "NAME:VALUE"),
        (["report", "--prometheus", "localhost", "--from", "90s"], "must be times"),
        (["serve", "--listen", "http://a/b"], "such as 127.0.0.1:8079"),
        (["serve", "--history-size", "5"], "such as 200MB"),
        (["serve", "--tls-key", "/dev/null"], "go together"),
        (["serve", "--token-file", "/dev/null"], "one line"),
        (["serve", "--pause-group", "no-such-group"], "no such group"),
        (["pause", "ncu"], "A command goes after --"),
        (["pause", "5m", "--resume"], "one of"),
        (["status", "--connect", "localhost", "--local"], "cannot go with --connect"),
        (["report", "--from", "-2h"], "none runs here"),
        (["doctor", "gpu.csv"], "gpu.csv"),
        (["status", "--timezone", "Mars/Base"], "not a time zone"),
        (["status", "--procfs", "/no/such"], "no such folder"),
        (["status", "--map", "a=b"], "is for files"),
        (["report", "x.csv", "--watch", "1"], "is for this machine"),
        (["report", "x.csv", "--from", "lunch"], "-2h"),
    ],
)
def test_wrong_usage_names_the_cause(arguments, cause):
    assert cause in refusal(*arguments)


def test_help_has_examples_and_the_version_is_plain():
    assert "gpusol report gpu.csv" in run("report", "--help").stdout
    assert re.fullmatch(r"gpusol \d+\.\d+\.\d+\n", run("--version").stdout)


def test_the_help_groups_the_commands_by_task():
    text = run("--help").stdout
    groups = {
        title: re.findall(r"^  (\w+)", lines, re.MULTILINE)
        for title, lines in re.findall(r"^(.+):\n((?:  .*\n)+)", text, re.MULTILINE)
    }
    assert groups["Cut the bill"] == ["usage", "plan"]
    assert [name for names in groups.values() for name in names] == commands()
    assert run("help").stdout == text
    assert run("help", "plan").stdout == run("plan", "--help").stdout


def test_every_help_fits_a_terminal_and_has_an_example():
    for command in commands():
        text = run(command, "--help").stdout
        assert max(map(len, text.splitlines())) <= 80, command
        assert f"gpusol {command}" in text.partition("Examples:")[2]


@pytest.mark.parametrize(
    ("command", "applies", "does_not"),
    [
        ("doctor", "--cupti", "--price"),
        ("compare", "--map", "--nvml"),
        ("health", "--kernel-log", "--server"),
        ("plan", "--prometheus", "--counters"),
        ("endpoints", "--server", "--interval"),
    ],
)
def test_a_command_lists_only_the_options_that_apply(command, applies, does_not):
    assert listed_options(command) & {applies, does_not} == {applies}


def test_an_option_that_does_not_apply_is_accepted_with_a_warning_and_a_setting_without_one(driver):
    driver.set(h100())
    done = run("health", "--price", 2, env={"GPUSOL_CURRENCY": "EUR"})
    assert done.stdout.startswith("pass")
    assert done.stderr == "gpusol: --price does not apply to `health`. Leave it out\n"


@pytest.mark.parametrize("command", ["report", "health", "profile"])
def test_what_was_not_checked_takes_one_line_unless_asked_for(command):
    path = ROOT / (
        "tests/data/fuzz/pytorch-trace.json" if command == "profile" else "examples/training-before.jsonl.zst"
    )
    document = json.loads(run(command, path, "--json").stdout)
    entries = document["not_checked"] + [
        entry for gpu in document["gpus"] for entry in gpu.get("not_checked", [])
    ]
    short = run(command, path).stdout
    [(named, more)] = re.findall(
        r"^Not checked: (.*?)(?: and (\d+) more)?\. --explain says why\.$", short, re.MULTILINE
    )
    assert len(named.split(", ")) + int(more or 0) == len({entry["id"] for entry in entries})
    long = " ".join(run(command, path, "--explain").stdout.split())
    assert [entry for entry in entries if entry["id"] not in long or entry["reason"] not in long] == []
    assert entries[0]["reason"] not in " ".join(short.split())


def test_a_flag_beats_a_variable_which_beats_the_file(driver, write):
    driver.set(h100(0), h100(1), h100(2))
    from_file = {"GPUSOL_CONFIG": str(write("devices = [0]\nlog_level = 'error'", "config.toml"))}
    from_variable = from_file | {"GPUSOL_DEVICES": "1"}
    frames = [status(env=from_file), status(env=from_variable), status("--devices", "2", env=from_variable)]
    assert [[gpu["index"] for gpu in frame["gpus"]] for frame in frames] == [[0], [1], [2]]


@pytest.mark.parametrize(
    ("text", "cause"), [("intervall = 2", "no setting 'intervall'"), ("\ninterval = = 2", "line 2")]
)
def test_a_wrong_settings_file_is_explained(write, text, cause):
    assert cause in refusal("status", "--config", write(text, "config.toml"))


def test_messages_go_to_the_log_file(driver, tmp_path):
    driver.set()
    done = run("stream", "--json", "--duration", "50ms", "--log", tmp_path / "messages")
    assert done.stderr == ""
    assert "shows no GPU" in (tmp_path / "messages").read_text()


@pytest.mark.parametrize("locale", ["xx_XX.UTF-8", "de_DE.UTF-8", "C"])
def test_no_locale_changes_the_output(write, locale):
    path = write(CLEAN)
    assert run("report", path, env={"LANG": locale, "LC_ALL": locale}).stdout == run("report", path).stdout


def test_a_long_read_shows_progress_on_a_terminal_and_clears_it():
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    shown = b""
    with subprocess.Popen(
        [GPUSOL, "report", "-"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=theirs
    ) as process:
        process.stdin.write(CLEAN.encode())
        for second in range(20, 3000):
            process.stdin.write(f"{row(second, 1)}\n".encode())
            process.stdin.flush()
            time.sleep(0.02)
            try:
                shown = os.read(ours, 4096)
                break
            except BlockingIOError:
                continue
    assert b"reading: 0 MB" in shown
    assert os.read(ours, 4096).endswith(b"\r\x1b[K")


def test_the_docs_name_every_option():
    manual = (ROOT / "docs" / "commands.md").read_text()
    options = {name for command in commands() for name in listed_options(command)}
    assert {"--json", "--driver"} <= options
    assert {name for name in options if not re.search(f"`{name}[ `]", manual)} == set()
