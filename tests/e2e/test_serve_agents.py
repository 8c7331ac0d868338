"""`serve --connect`: one page for several real agents."""

import signal
import time
from datetime import datetime

import pytest
from agents import free_port
from demand import daily, deployment
from fleet_servers import assert_plain_words, serve_fleet
from fleets import Fleet, all_parts, hours_of
from made_up import IDLE, recording
from nvml_double import GPU_IS_LOST, h100
from support import GIB, notes, parse, run, wait_until


def connect(agents, *nodes, more=()):
    return serve_fleet(agents, *(f"--connect={node.address}" for node in nodes), "--interval", "200ms", *more)


def replay(agents, write, text):
    name = f"node{len(agents)}"
    agent = agents.start(write(text, f"{name}.jsonl"), "--history", agents.folder / f"{name}.db")
    agent.says("all frames are read")
    return agent


def states(server):
    return [node["state"] for node in server.api("fleet")["nodes"]]


def test_live_agents_give_their_gpus_processes_and_faults(agents, driver, spawn):
    job = spawn("print(); time.sleep(600)", "--private-path")
    driver.set(h100(0, processes=[{"pid": job.pid, "memory": GIB}]), h100(1, faults={"*": GPU_IS_LOST}))
    nodes = [agents.start("--no-history", "--show-arguments") for _ in range(2)]
    server = connect(agents, *nodes, nodes[0])
    wait_until(lambda: server.api("fleet")["totals"]["working"] == 2)
    fleet = server.api("fleet")
    first, second = fleet["nodes"]
    assert second["node"].startswith(first["node"] + " (127.0.0.1:")
    assert [(gpu["level"], gpu["delivered_pct"], gpu["health"]) for gpu in first["gpus"]] == [
        ("high", 78, "pass"),
        ("unknown", None, "fail"),
    ]
    assert first["gpus"][0]["job"] == f"{first['node']}/process/{job.pid}"
    assert {fault["node"] for fault in fleet["health"]} == {first["node"], second["node"]}
    (process,) = server.api(f"frame?workload={first['gpus'][0]['job']}")["processes"]
    assert (process["pid"], "--private-path" in process["command"]) == (job.pid, False)
    assert "keeps no history" in server.ask("/api/v1/report")[1]
    assert [server.ask(path)[0] for path in ("/api/v1/frame", "/metrics", "/api/v1/live")] == [400, 404, 404]


@pytest.mark.parametrize(("end", "cause"), [(signal.SIGKILL, "refused"), (signal.SIGSTOP, "timed out")])
def test_a_dead_or_hung_agent_is_down_and_costs_only_itself(agents, write, end, cause):
    nodes = [replay(agents, write, recording(60, {}, node=name)) for name in ("a", "b")]
    server = connect(agents, *nodes)
    before = time.time()
    nodes[1].process.send_signal(end)
    wait_until(
        lambda: states(server) == ["up", "down"] and cause in server.api("fleet")["nodes"][1]["problem"]
    )
    fleet = server.api("fleet")
    down = fleet["nodes"][1]
    assert datetime.fromisoformat(down["since"]).timestamp() == pytest.approx(before, abs=5)
    assert [(gpu["id"], gpu["busy_pct"]) for gpu in down["gpus"]] == [("GPU-b-0", None)]
    assert fleet["verdict"].endswith("1 of 2 nodes is down.")
    assert server.api("report?node=a")["gpus"][0]["covered_s"] == 60
    assert server.ask("/api/v1/report?node=b")[0] == 503
    assert "lacks all or some of 1 node: b" in server.api("usage")["verdict"]
    assert server.api("plan")["partial"]
    if end == signal.SIGSTOP:
        nodes[1].process.send_signal(signal.SIGCONT)
        wait_until(lambda: states(server) == ["up", "up"])
    assert server.stop() == 0


def test_an_agent_that_never_answered_is_listed_and_taken_up_later(agents, driver):
    driver.set(h100())
    address = f"127.0.0.1:{free_port()}"
    server = serve_fleet(agents, "--connect", address, "--interval", "200ms")
    fleet = server.api("fleet")
    assert [(node["node"], node["state"], node["gpus"]) for node in fleet["nodes"]] == [(address, "down", [])]
    assert fleet["verdict"] == "No GPU can be read now. The node is down."
    agents.start("--listen", address)
    wait_until(lambda: server.api("fleet")["totals"]["working"] == 1)


def test_the_agents_token_is_not_the_viewers(agents, driver, write):
    driver.set(h100())
    node = agents.start("--token-file", write("of-nodes", "nodes"))
    own = ("--token-file", write("of-viewers", "viewers"))
    viewer = {"Authorization": "Bearer of-viewers"}
    server = connect(agents, node, more=(*own, "--agent-token-file", write("of-nodes", "nodes")))
    wait_until(lambda: server.api("fleet", **viewer)["totals"]["working"] == 1)
    for path in ("about", "fleet", "frame", "history", "report", "usage", "plan"):
        assert server.ask(f"/api/v1/{path}")[0] == 401
        assert server.ask(f"/api/v1/{path}", Authorization="Bearer of-nodes")[0] == 401
        assert server.ask(f"/api/v1/{path}", Origin="https://elsewhere.example", **viewer)[0] == 403
        assert "of-nodes" not in server.ask(f"/api/v1/{path}", **viewer)[1]
    refused = connect(agents, node, more=own)
    wait_until(lambda: "refuses the token" in refused.api("fleet", **viewer)["nodes"][0]["problem"])


def test_a_setting_for_top_does_not_make_an_agent_a_fleets_server(agents, driver, monkeypatch):
    driver.set(h100())
    monkeypatch.setenv("GPUSOL_CONNECT", f"127.0.0.1:{free_port()}")
    assert agents.start().api("about")["source"] == "machine"


def test_findings_that_began_before_it_are_the_agents_own(agents, write):
    def held(node):
        return {
            "workloads": [{"id": "slurm/7", "scheduler": "slurm", "user": "ana", "gpus": [f"GPU-{node}-0"]}]
        }

    nodes = [
        replay(agents, write, recording(7200, IDLE, {}, interval=60, node=name, more=held(name)))
        for name in "ab"
    ]
    server = connect(agents, *nodes, more=("--price", 3))
    (waste,) = server.api("fleet")["wastes"]
    assert (waste["owner"], waste["where"], waste["amount"]) == (
        "ana, slurm/7",
        "2 GPUs on 2 nodes",
        "2 of 2 GPUs, $6.00 an hour",
    )
    assert "for 2 h 0 min" in waste["summary"]
    (found,) = server.api(f"report?workload=slurm/7&from={waste['view']['from']}")["findings"]
    assert (found["gpus"], found["lost_gpu_hours"], found["owner"]) == (waste["gpus"], 4, "ana, slurm/7")
    charts = server.api("history?workload=slurm/7&from=-5000s&to=-4960s&metrics=busy_pct")
    assert [series["label"] for series in charts["series"]] == ["a, GPU 0", "b, GPU 0"]
    assert (charts["step_s"], "kept for only an hour" in notes(charts)["coarse-history"]) == (60, True)


def test_usage_is_the_truth_of_all_nodes_and_of_one(agents, write):
    truth = Fleet(2, nodes=2)
    server = connect(agents, *(replay(agents, write, truth.recording(node)) for node in range(2)))
    for query, name_of in (
        ("by=user", lambda _, job: job and job.user),
        ("by=node&node=gpu1", lambda node, _: node == 1 and "gpu1"),
    ):
        expected = {
            name: pytest.approx(all_parts(hours), abs=0.3)
            for name, hours in truth.truth(name_of).items()
            if name
        }
        assert {
            group["name"]: hours_of(group) for group in server.api(f"usage?{query}")["groups"]
        } == expected


def test_the_plan_is_that_of_the_command(agents, write):
    node = replay(agents, write, deployment(7, daily(5, 30), interval=900))
    served = connect(agents, node).api("plan?price=2&by=namespace")
    printed = parse(
        run("plan", agents.folder / "node0.jsonl", "--json", "--price", 2, "--by", "namespace").stdout
    )
    assert served["saving"] == printed["saving"]
    assert served["saving"]["per_month"] > 0
    assert_plain_words(served)
