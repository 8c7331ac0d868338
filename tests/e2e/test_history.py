"""The agent's history: what it keeps, for how long, and through what."""

import os
import random
import shutil
import sqlite3
import subprocess
from contextlib import closing
from datetime import datetime

import pytest
from made_up import START, held_by, recording
from nvml_double import h100
from support import (
    GIB,
    ROOT,
    left_out,
    mean,
    needs_namespaces,
    notes,
    parse,
    refusal,
    report,
    run,
    source,
    stream,
    wait_until,
)
from tmux import Tmux

HOUR, DAY = 3600, 86_400


def sql(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


def rows(path):
    return [sql(path, f"SELECT count(*) FROM {table}")[0][0] for table in ("seconds", "minutes", "hours")]


def covered(path):
    return report(path)["gpus"][0]["covered_s"]


def eventful(seconds, interval):
    """A GPU with rare peaks, gaps in its counters, throttling and an outage, beside a job and a server."""
    chance = random.Random(7)

    def gpu(second):
        if HOUR <= second < HOUR + 600:
            return {"state": "lost"} | dict.fromkeys(("busy", "tensor", "fp32", "integer", "used"))
        pipes = (
            {"tensor": chance.uniform(0, 60), "fp32": chance.uniform(0, 60)}
            if second % 900 < 800
            else dict.fromkeys(("tensor", "fp32", "integer"))
        )
        return pipes | {"used": 79 if second == 1200 else 30, "throttle": ["power-cap"] * (second % 100 < 30)}

    def more(second):
        server = {
            "id": "s:8000",
            "engine": "vllm",
            "output_tokens_per_s": chance.uniform(0, 900),
            "time_per_token_s": 0.02,
        }
        return (held_by(cores=chance.uniform(1, 4)) if second % 1000 < 330 else {}) | {"servers": [server]}

    return recording(seconds, gpu, interval=interval, more=more)


def figures(result):
    subjects = [*result["gpus"], *result["workloads"], *result["servers"]]
    rolled = {
        (subject["id"], key, name): statistics[name]
        for subject in subjects
        for key, statistics in subject["metrics"].items()
        for name in ("mean", "min", "max", "covered_s")
        if statistics
    }
    return rolled | {"lost": result["gpus"][0]["lost_s"]} | result["gpus"][0]["throttle_pct"]


@pytest.mark.parametrize(("seconds", "interval"), [(3 * HOUR, 10), (37 * DAY, 1200)])
def test_means_extremes_and_uptime_survive_every_rollup(agents, write, tmp_path, seconds, interval):
    path = write(eventful(seconds, interval), "run.jsonl")
    agent = agents.replay(path)
    expected = pytest.approx(figures(report(path)), rel=1e-4, abs=1e-5)
    assert figures(agent.api("report?from=-40d")) == expected
    assert agent.stop() == 0
    assert figures(report(agents.history)) == expected
    assert "coarse-history" in notes(report(agents.history))
    run("stream", agents.history, "--output", tmp_path / "copy.jsonl")
    assert figures(report(tmp_path / "copy.jsonl")) == expected


def test_a_periods_burst_is_its_highest_and_lowest(agents, write):
    def gpu(second):
        return {"burst": {"power_max_w": 900 if second == 7 else 600, "busy_min_pct": 80 * (second != 9)}}

    agent = agents.replay(write(recording(50, gpu), "run.jsonl"))
    burst = parse(agent.text("/api/v1/recording?from=-1h&step=5m").splitlines()[0])["gpus"][0]["burst"]
    assert (burst["power_max_w"], burst["busy_min_pct"]) == (900, 0)


def test_each_tier_keeps_its_time(agents, write):
    agents.replay(write(recording(800 * DAY, {}, interval=6 * HOUR), "run.jsonl")).stop()
    assert rows(agents.history) == [1, 35 * 4, 731 * 4]


def test_restarts_lose_and_repeat_nothing(agents, write):
    lines = eventful(2 * HOUR + 500, 10).splitlines(keepends=True)
    for start, end in ((0, 100), (90, 365), (365, None)):
        agents.replay(write("".join(lines[start:end]), "part.jsonl")).stop()
    whole = figures(report(write("".join(lines), "run.jsonl")))
    assert figures(report(agents.history)) == pytest.approx(whole, rel=1e-4, abs=1e-5)


def test_a_clock_that_leaps_ahead_does_not_empty_it(agents, write):
    text = recording(2 * HOUR, {}, interval=60)
    leap = recording(120, {}, interval=60).replace("2026-", "2036-")
    agents.replay(write(text + leap, "run.jsonl")).stop()
    assert covered(agents.history) >= 2 * HOUR - 300


def test_a_chart_has_means_peaks_and_gaps(agents, write):
    lines = recording(
        3 * HOUR, lambda second: {"busy": 100 if second == 600 else 40}, interval=10
    ).splitlines(keepends=True)
    agent = agents.replay(write("".join(lines[:360] + lines[720:]), "run.jsonl"))
    chart = agent.api("history?from=-3h&points=3&metrics=busy_pct,up_pct")
    assert (datetime.fromisoformat(chart["from"]), chart["step_s"]) == (START, HOUR)
    busy = {
        "mean": [40.17, None, 40],
        "min": [40, None, 40],
        "max": [100, None, 40],
        "covered_s": [HOUR, 0, HOUR],
    }
    assert chart["series"][0]["metrics"]["busy_pct"] == busy
    fine = agent.api("history?from=-1m")
    assert (fine["step_s"], fine["series"][0]["metrics"]["memory.used_bytes"]["mean"]) == (10, [40 * GIB] * 6)
    for query in (
        "from=lunch",
        "from=-1h&to=-2h",
        "metrics=bogus",
        "points=0",
        "from=99999999999999999999999",
    ):
        assert agent.ask(f"/api/v1/history?{query}")[0] == 400


def test_at_the_cap_the_oldest_fine_detail_goes_first(agents, write):
    chance = random.Random(1)

    def gpu(_):
        return {name: chance.uniform(0, 90) for name in ("busy", "sm", "tensor", "fp32", "dram", "l2")}

    agents.replay(
        write(recording(2 * DAY, *[gpu] * 4, interval=60), "run.jsonl"), "--history-size", "1MB"
    ).stop()
    seconds, minutes, hours = rows(agents.history)
    assert agents.history.stat().st_size < 1e6
    assert (seconds, hours, covered(agents.history)) == (60, 47, 2 * DAY)
    assert 100 < minutes < 2000


def test_it_is_read_while_written_and_a_kill_loses_little(agents, driver, tmp_path):
    driver.set(h100())
    agent = agents.start()
    wait_until(lambda: rows(agents.history)[0] > 0)
    assert mean(report(agents.history)["gpus"][0], "sol.compute_pct") == 14
    terminal = Tmux(tmp_path)
    try:
        terminal.start("top", agents.history)
        terminal.shows("14%")
    finally:
        terminal.close()
    last = datetime.fromisoformat(agent.api("frame")["time"])
    agent.process.kill()
    agent.process.wait()
    assert (last - datetime.fromisoformat(report(agents.history)["to"])).total_seconds() < 10
    before = covered(agents.history)
    successor = agents.start()
    wait_until(lambda: successor.api("report")["gpus"][0]["covered_s"] > before)
    assert sql(agents.history, "PRAGMA integrity_check") == [("ok",)]


@needs_namespaces()
def test_a_full_disk_stops_only_the_history_and_only_while_it_is_full(agents, driver, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    own_disk = ["unshare", "--mount", "sh", "-c", f'mount -t tmpfs -o size=2m none {disk} && exec "$@"', "sh"]
    driver.set(h100())
    agent = agents.start("--history", disk / "history.db", prefix=own_disk)
    wait_until(lambda: agent.ask("/api/v1/report")[0] == 200)
    filler = f"/proc/{agent.process.pid}/root{disk}/filler"
    subprocess.run(["cp", "/dev/zero", filler], capture_output=True, check=False)
    agent.says("History is not being kept .* disk is full")
    agent.until(lambda frame: not source(frame, "history")["ok"])
    assert agent.values("gpusol_gpu_busy_ratio") == [0.98]
    for _ in range(3):
        assert agent.api("report")["gpus"][0]["samples"] > 0
        subprocess.run(["cp", "/dev/zero", f"{filler}2"], capture_output=True, check=False)
    os.unlink(filler)
    agent.says("history is being kept again")
    assert agent.api("report")["gpus"][0]["samples"] > 0


@pytest.mark.parametrize(
    ("change", "cause"),
    [("PRAGMA user_version = 2", "newer gpusol"), ("PRAGMA application_id = 5", "another program's")],
)
def test_a_file_that_is_not_its_own_is_refused_untouched(tmp_path, change, cause):
    path = shutil.copy(ROOT / "tests" / "data" / "history-1.db", tmp_path / "history.db")
    sql(path, change)
    before = path.read_bytes()
    assert cause in refusal("serve", "--listen", 0, "--history", path)
    assert cause in refusal("report", path)
    assert path.read_bytes() == before


def test_other_files_and_a_second_writer_are_refused(agents, write):
    assert "holds something else" in refusal(
        "serve", "--listen", 0, "--history", write("precious", "notes.txt")
    )
    agents.start()
    assert "another agent is writing it" in refusal("serve", "--listen", 0)
    link = agents.history.with_name("link.db")
    link.symlink_to(agents.history)
    assert "another agent is writing it" in refusal("serve", "--listen", 0, "--history", link)


def test_a_damaged_row_costs_only_itself(agents, write):
    agents.replay(write(recording(30, {}), "run.jsonl")).stop()
    sql(
        agents.history,
        "UPDATE seconds SET period = substr(period, 1, 99) WHERE time = (SELECT min(time) FROM seconds)",
    )
    assert (covered(agents.history), left_out(report(agents.history))["malformed-row"][0]) == (29, 1)


def test_a_history_of_format_1_opens_whole_and_is_added_to(agents, write):
    agents.history.parent.mkdir(parents=True)
    shutil.copy(ROOT / "tests" / "data" / "history-1.db", agents.history)
    expected = parse((ROOT / "tests" / "data" / "history-1.json").read_text())
    result = report(agents.history)
    assert {
        " ".join(key) if isinstance(key, tuple) else key: value for key, value in figures(result).items()
    } == pytest.approx(expected, rel=1e-4, abs=1e-5)
    assert stream(agents.history)[0]["workloads"][0]["gpus"] == ["GPU-n1-0"]
    agents.replay(write(recording(5, {}).replace("2026-01-05", "2026-01-06"), "run.jsonl")).stop()
    assert covered(agents.history) == result["gpus"][0]["covered_s"] + 5
