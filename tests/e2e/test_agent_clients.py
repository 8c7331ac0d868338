"""Commands that read through an agent, and `pause`."""

import os
import signal
import subprocess
import sys

import pytest
from agents import free_port
from nvml_double import a100, h100, uuid
from support import (
    GIB,
    GPUSOL,
    Stream,
    cannot_set_up,
    mean,
    parse,
    report,
    run,
    sol,
    source,
    status,
    wait_until,
    why_no_sol,
)
from tmux import Tmux

NO_DRIVER = {"LD_LIBRARY_PATH": ""}
NO_CUPTI = {"GPUSOL_CUPTI": ""}
SAMPLING = ("--counters", "pm-sampling")
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason=cannot_set_up("it takes root to be another user"))


def has_counters(frame):
    return sol(frame["gpus"][0]) is not None


def samplers(agent):
    """How many of the agent's workers hold the counters."""
    listed = subprocess.run(
        ["pgrep", "-fc", "-P", str(agent.process.pid), "--", "-sampling"], capture_output=True, check=False
    )
    return int(listed.stdout)


def test_commands_find_the_local_agent_unless_told_not_to(agents, driver):
    driver.set(a100(0), a100(1))
    agents.start(*SAMPLING).until(has_counters)
    assert [sol(gpu) for gpu in status("--devices", 1, env=NO_DRIVER)["gpus"]] == [41]
    assert len(run("stream", "--csv", "--count", 3, env=NO_DRIVER).stdout.splitlines()) == 1 + 3 * 2
    assert status("--local", env=NO_DRIVER)["gpus"] == []


def test_status_has_the_findings_of_the_agents_last_minute(agents, driver):
    driver.set(h100())
    agents.start().until(lambda frame: frame["assessment"]["findings"])
    wait_until(lambda: "memory-bound" in run("status").stdout)


@pytest.mark.parametrize("env", [NO_CUPTI, NO_DRIVER], ids=["own-driver", "no-driver"])
def test_a_job_borrows_the_counters_that_it_cannot_read(agents, driver, tmp_path, env):
    driver.set(a100(processes=[]))
    agents.start(*SAMPLING).until(has_counters)
    run("run", "--report", tmp_path / "report.json", "--", "sleep", 3, env=env)
    result = parse((tmp_path / "report.json").read_text())
    assert (mean(result["gpus"][0], "sol.compute_pct"), result["job"]["exit_code"]) == (41, 0)


def test_an_interval_of_ones_own_is_kept(agents, driver):
    driver.set(a100())
    agents.start(*SAMPLING, "--interval", "5s").until(has_counters)
    frames = [
        parse(line)
        for line in run(
            "stream", "--json", "--interval", "200ms", "--count", 5, env=NO_CUPTI
        ).stdout.splitlines()
    ]
    assert min(frame["interval_s"] for frame in frames) < 2
    assert has_counters(frames[-1])


def test_borrowed_counters_are_the_agents_newest(agents, driver):
    driver.set(h100())
    agent = agents.start("--interval", "110ms")
    agent.until(has_counters)
    with Stream(interval="6s", env=NO_DRIVER) as stream:
        stream.next()
        taken = agent.values("gpusol_frames_total")[0]
        wait_until(lambda: agent.values("gpusol_frames_total")[0] > taken + 20)
        driver.set(h100(busy=7))
        agent.until(lambda frame: frame["gpus"][0]["busy_pct"] == 7)
        changed_at = agent.api("frame")["time"]
        assert stream.until(lambda frame: frame["time"] > changed_at)["gpus"][0]["busy_pct"] == 7


def test_a_remote_agent_serves_a_job_and_a_look_back(agents, driver, tmp_path):
    driver.set(h100())
    agent = agents.start()
    run(
        "run", "--connect", agent.address, "--record", tmp_path / "job.jsonl", "--", "sleep", 3, env=NO_DRIVER
    )
    assert mean(report(tmp_path / "job.jsonl")["gpus"][0], "busy_pct") == 98
    for where in ([], [f"http://{agent.address}"]):
        assert mean(report(*where, "--from", "-1h", env=NO_DRIVER)["gpus"][0], "sol.memory_pct") == 78
    assert "nothing for that time" in run("report", "--from", "-2h", "--to", "-1h", code=2).stderr


def test_a_stream_says_when_its_agent_is_gone_and_reconnects(agents, driver):
    driver.set(h100())
    address = f"127.0.0.1:{free_port()}"
    refused = run("stream", "--connect", address, code=1).stderr
    assert "connection refused. Check that `gpusol serve` runs there" in refused
    agent = agents.start("--listen", address)
    with Stream("--connect", address) as stream:
        stream.until(has_counters)
        agent.process.kill()
        gone = stream.until(lambda frame: not source(frame, "agent")["ok"])
        assert (gone["gpus"][0]["id"], why_no_sol(gone["gpus"][0])) == (uuid(0), "stalled")
        agents.start("--listen", address)
        stream.until(has_counters)


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_a_dead_or_hung_agent_leaves_the_machine_readable(agents, driver, fate):
    driver.set(h100())
    agents.start().process.send_signal(fate)
    done = run("status", "--json")
    assert has_counters(parse(done.stdout))
    assert done.stderr.count("read directly") == (1 if fate == signal.SIGSTOP else 0), done.stderr


def test_what_is_no_agent_is_said_to_be_none(exporter):
    exporter.body = "<html>\n"
    assert "sends no frames" in run("status", "--connect", exporter.url, code=1).stderr


def test_top_takes_several_agents(agents, driver, tmp_path):
    driver.set(h100(0), a100(1))
    first = agents.start("--devices", 0)
    late = f"127.0.0.1:{free_port()}"
    terminal = Tmux(tmp_path, 120, 30)
    try:
        terminal.start("top", "--connect", first.address, "--connect", late)
        terminal.shows("n node")
        if "H100" in terminal.screen():
            terminal.keys("n")
        terminal.shows(f"cannot read the agent at {late}")
        agents.start("--listen", late, "--devices", 1, "--no-history")
        terminal.shows("A100")
        terminal.keys("n")
        terminal.shows("H100")
        terminal.keys("q")
        terminal.shows("exit=0")
    finally:
        terminal.close()


def test_top_on_the_local_agent_can_still_signal(agents, driver, spawn, tmp_path):
    job = spawn()
    driver.set(h100(processes=[{"pid": job.pid, "memory": GIB}]))
    agents.start()
    terminal = Tmux(tmp_path, 120, 30)
    try:
        terminal.start("top", before="LD_LIBRARY_PATH=")
        terminal.shows("H100")
        terminal.keys("c")
        terminal.shows("The agent reads the counters")
        terminal.keys("3", "x", "y")
        assert job.wait(30) == -signal.SIGTERM
    finally:
        terminal.close()


def test_pause_frees_the_counters_before_it_returns_and_the_agent_takes_them_back(agents, driver):
    driver.set(a100())
    agent = agents.start(*SAMPLING)
    agent.until(has_counters)
    assert samplers(agent) == 1
    run("pause", "1h")
    assert samplers(agent) == 0
    agent.until(lambda frame: why_no_sol(frame["gpus"][0]) == "in-use" and frame["gpus"][0]["busy_pct"] == 98)
    run("pause", "100ms")
    run("stream", "--count", 15)
    assert samplers(agent) == 0
    run("pause", "--resume")
    agent.until(has_counters)
    run("pause", "2s")
    wait_until(lambda: samplers(agent) == 1)
    assert "up to 24 hours" in run("pause", "2d", code=1).stderr


def test_a_profiler_has_the_counters_until_it_ends_in_any_way(agents, driver):
    driver.set(a100())
    assert "nothing to pause" in run("pause", "--", "sh", "-c", "exit 7", code=7).stderr
    assert "no agent runs here" in run("pause", code=1).stderr
    agent = agents.start(*SAMPLING)
    with subprocess.Popen(
        [GPUSOL, "pause", "--", "sh", "-c", "echo; exec sleep 600"], stdout=subprocess.PIPE
    ) as profiler:
        profiler.stdout.readline()
        agent.until(lambda frame: not has_counters(frame))
        held = samplers(agent)
        profiler.kill()
        agent.until(has_counters)
    assert held == 0
    run("pause", "--", "no-such-profiler", code=127)


def as_nobody(code, groups=()):
    return [
        sys.executable,
        "-u",
        "-c",
        f"import os, socket; os.setgroups({list(groups)}); os.setgid(65534); os.setuid(65534)\n{code}",
    ]


@needs_root
def test_only_root_and_the_group_may_pause(agents, driver):
    driver.set(h100())
    agents.start("--pause-group", 4242)

    def reply(request, groups):
        code = (
            f"s = socket.socket(socket.AF_UNIX); s.connect('{agents.socket}')\n"
            f"s.send(b'{request} HTTP/1.1\\r\\nContent-Length: 0\\r\\n\\r\\n'); print(s.recv(12))"
        )
        return subprocess.check_output(as_nobody(code, groups), text=True)[-5:-2]

    assert [reply("POST /api/v1/pause?seconds=1", groups) for groups in ([1], [1, 4242])] == ["403", "200"]
    assert reply("GET /api/v1/frame", []) == "200"


@needs_root
def test_another_users_socket_is_not_believed(agents, driver):
    driver.set(h100())
    agents.socket.parent.mkdir()
    agents.socket.parent.chmod(0o777)
    code = (
        f"s = socket.socket(socket.AF_UNIX); s.bind('{agents.socket}'); s.listen(); print()\n"
        "print(s.accept()[0].recv(999))"
    )
    with subprocess.Popen(as_nobody(code), stdout=subprocess.PIPE) as impostor:
        impostor.stdout.readline()
        assert "belongs to another user" in run("status").stderr
        assert impostor.stdout.read() == b"b''\n"
