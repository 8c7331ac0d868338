"""Kills at random moments, a clock that steps, a disk that fills, and a driver that goes and returns."""

import os
import random
import socket
import sqlite3
import subprocess
import threading
import time
from contextlib import closing, suppress
from datetime import datetime

import pytest
from made_up import held_by, recording
from nvml_double import DRIVER_NOT_LOADED, h100
from support import (
    DOUBLES,
    GPUSOL,
    SANITIZED,
    mean,
    needs_namespaces,
    parse,
    read_until,
    report,
    run,
    stream,
    wait_until,
)

# With the four seeds of each of the two tests, 200 in all.
KILLS = 3 if SANITIZED else 25


def feed(process, lines):
    with suppress(OSError), process.stdin:
        for line in lines:
            process.stdin.write(line)


@pytest.mark.parametrize("seed", range(4))
def test_a_killed_agent_leaves_a_whole_history_that_only_grows(tmp_path, seed):
    chance, path = random.Random(seed), tmp_path / "history.db"
    lines = recording(6000 * KILLS, {}, {}, interval=10, more=held_by()).encode().splitlines(keepends=True)
    command = [GPUSOL, "serve", "-", "--listen", "0", "--socket", tmp_path / "s", "--history", path]
    covered, max_delay_s = 0, 2 if SANITIZED else 0.12
    for kill in range(KILLS + 1):
        started = time.monotonic()
        with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as agent:
            # Frames from a pipe are stored as fast as they come, so most kills fall into a transaction.
            start = max(0, round(covered / 10) - 5)
            feeder = threading.Thread(target=feed, args=(agent, lines[start:] if kill else lines[:50]))
            feeder.start()
            if kill:
                time.sleep(chance.uniform(0, max_delay_s))
            else:
                read_until(agent.stderr, b"all frames are read")
                # On a slow machine, too, some kills must come after the agent has begun to store frames.
                max_delay_s = max(max_delay_s, 2 * (time.monotonic() - started))
            agent.kill()
            feeder.join()
        gpu = report(path)["gpus"][0]
        assert gpu["covered_s"] >= covered
        assert mean(gpu, "sol.compute_pct") == 60
        covered = gpu["covered_s"]
        with closing(sqlite3.connect(path)) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert covered > 500


@pytest.mark.parametrize("seed", range(4))
def test_a_killed_run_leaves_its_job_and_a_recording_that_opens(driver, tmp_path, seed):
    chance = random.Random(seed)
    driver.set(h100())
    for kill in range(KILLS):
        path = tmp_path / f"{kill}.jsonl{'.zst' * (kill % 2)}"
        command = [GPUSOL, "run", "--interval", "10ms", "--progress", "--record", path, "--", "cat"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            wait_until(lambda path=path: path.exists() and path.stat().st_size > 0)
            time.sleep(chance.uniform(0.02, 0.1))
            process.kill()
            assert process.communicate(b"still here")[0] == b"still here"
        assert {frame["gpus"][0]["busy_pct"] for frame in stream(path)} == {98}


def test_a_clock_that_steps_either_way_spoils_no_rate_and_no_stored_time(agents, driver, write, tmp_path):
    driver.set(h100(energy_mj={"start": 0, "per_s": 500_000}))
    offset = write("0", "offset")
    env = os.environ | {"LD_PRELOAD": str(DOUBLES / "libclock_double.so"), "CLOCK_DOUBLE": str(offset)}
    env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
    started = time.monotonic()
    agent = agents.start(env=env)
    for step in (7200, -1800, 0, -600):
        write(str(step), "draft").replace(offset)
        agent.until(
            lambda frame, step=step: (
                abs(datetime.fromisoformat(frame["time"]).timestamp() - time.time() - step) < 60
            )
        )
        # Long enough for a row of the history.
        enough = agent.values("gpusol_frames_total")[0] + 6
        wait_until(lambda enough=enough: agent.values("gpusol_frames_total")[0] >= enough)
        frame = agent.api("frame")
        assert frame["interval_s"] < 60
        assert (frame["gpus"][0]["state"], frame["assessment"]["health"]) == ("ok", [])
    [up_s] = agent.values("gpusol_gpu_up_seconds_total")
    assert up_s < time.monotonic() - started
    assert agent.stop() == 0
    times = [frame["time"] for frame in stream(agents.history)]
    assert times == sorted(set(times))
    assert up_s - 1 < report(agents.history)["gpus"][0]["covered_s"] < time.monotonic() - started


@pytest.mark.parametrize("step", [86_400, -86_400])
def test_a_clock_that_steps_does_not_change_the_length_of_a_run(driver, write, tmp_path, step):
    driver.set(h100())
    offset = write("0", "offset")
    env = {"LD_PRELOAD": str(DOUBLES / "libclock_double.so"), "CLOCK_DOUBLE": str(offset)}
    env["ASAN_OPTIONS"] = os.environ["ASAN_OPTIONS"] + ":verify_asan_link_order=0"
    started = time.monotonic()
    run(
        "run",
        "--report",
        tmp_path / "r.json",
        "--",
        "sh",
        "-c",
        f"sleep 1; echo {step} >{offset}; sleep 1",
        env=env,
    )
    assert 1 < parse((tmp_path / "r.json").read_text())["duration_s"] < time.monotonic() - started


@needs_namespaces()
@pytest.mark.parametrize("name", ["run.jsonl", "run.jsonl.zst"])
def test_a_disk_that_is_full_for_a_while_costs_a_recording_nothing(driver, tmp_path, name):
    driver.set(h100())
    (tmp_path / "disk").mkdir()
    script = f'mount -t tmpfs -o size=16m none disk && "$@"; code=$?; cp disk/{name} .; exit $code'
    job = "cp /dev/zero disk/filler; until grep -q 'no space' log; do sleep 0.1; done; rm disk/filler"
    own_disk = ["env", "-C", tmp_path, "unshare", "--mount", "sh", "-c", script, "sh"]
    files = ["--log", "log", "--record", f"disk/{name}", "--report", "report.json"]
    run("run", "--interval", "20ms", *files, "--", "sh", "-c", job, prefix=own_disk)
    live, recorded = parse((tmp_path / "report.json").read_text()), report(tmp_path / name)
    assert (recorded["gpus"][0]["samples"], recorded["job"]["exit_code"]) == (live["gpus"][0]["samples"], 0)


@needs_namespaces()
def test_a_disk_that_fills_under_a_job_costs_only_the_rest_of_its_recording(driver, tmp_path):
    driver.set(h100())
    (tmp_path / "disk").mkdir()
    script = 'mount -t tmpfs -o size=64k none disk && "$@"; code=$?; cp disk/run.jsonl .; exit $code'
    job = "until [ $(stat -c %s disk/run.jsonl) = 65536 ]; do sleep 0.1; done; sleep 0.3; exit 7"
    own_disk = ["env", "-C", tmp_path, "unshare", "--mount", "sh", "-c", script, "sh"]
    done = run(
        "run",
        "--interval",
        "20ms",
        "--record",
        "disk/run.jsonl",
        "--",
        "sh",
        "-c",
        job,
        prefix=own_disk,
        code=7,
    )
    assert done.stderr.count("wait in memory") == 1
    assert mean(report(tmp_path / "run.jsonl")["gpus"][0], "busy_pct") == 98


def test_the_agent_outlasts_a_driver_that_goes_and_returns(agents, driver):
    driver.set(h100(0), h100(1))
    agent = agents.start()
    for _ in range(2):
        driver.set(
            h100(0, faults={"*": "exit"}), h100(1, faults={"*": "exit"}), faults={"*": DRIVER_NOT_LOADED}
        )
        agent.until(lambda frame: not frame["sources"][0]["ok"])
        assert (
            agent.values("gpusol_gpu_up"),
            agent.values("gpusol_gpu_busy_ratio"),
            agent.values("gpusol_health_status"),
        ) == ([0, 0], [], [2])
        driver.set(h100(0), h100(1))
        agent.until(lambda frame: not frame["assessment"]["health"])
        assert agent.values("gpusol_gpu_busy_ratio") == [0.98, 0.98]


def damaged(text, chance):
    data = bytearray(text.encode())
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(data))
        data[at : at + chance.randint(0, 4)] = chance.choice(
            [b"", b"9" * 20, b"-", b"1e308", b"%", b"\xff", b"\0", b"[", b'"']
        )
    return bytes(data)


def test_damaged_requests_do_not_stop_the_agent(agents, write):
    agent, chance = agents.replay(write(recording(600, {}, interval=10), "run.jsonl")), random.Random(1)
    paths = [
        "history?from=-1h&to=-1m&points=20&metrics=busy_pct",
        "report?from=2026-01-05T10:00:00Z",
        "live?recent=2&follow=false",
        "plan?by=node&price=2",
    ]
    statuses = set()
    for path in paths * 50:
        with socket.create_connection(("127.0.0.1", agent.port)) as client:
            client.sendall(
                damaged(
                    f"GET /api/v1/{path} HTTP/1.1\r\nHost: localhost:1\r\nOrigin: http://localhost:1", chance
                )
                + b"\r\n\r\n"
            )
            statuses.add(client.recv(12)[9:])
    assert {b"200", b"400"} <= statuses
    assert b"500" not in statuses
    assert agent.stop() == 0


def test_damaged_answers_of_prometheus_give_a_report_or_an_error(exporter):
    chance, codes = random.Random(1), set()
    series = (
        '{"metric":{"UUID":"GPU-a","gpu":"0","Hostname":"n"},"values":[[1767607500,"40"],[1767607800,"50"]]}'
    )
    exporter.replies = {"/api/v1/label/": '{"status":"success","data":["DCGM_FI_DEV_GPU_UTIL"]}'}
    command = [GPUSOL, "report", "--prometheus", exporter.url, "--from", "1767607200", "--to", "1767607800"]
    for _ in range(40):
        exporter.body = damaged(
            '{"status":"success","data":{"resultType":"matrix","result":[' + series + "]}}", chance
        ).decode("latin-1")
        codes.add(subprocess.run(command, capture_output=True, check=False).returncode)
    assert codes == {0, 1}
