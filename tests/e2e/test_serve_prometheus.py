"""`serve --prometheus`, on real servers that hold a fleet whose every job is known."""

import base64
import re
import shutil
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote_plus

import busy_fleet
import pytest
from busy_fleet import A100, DOWN_FOR_S, LOADS, holder_of, kind_of, uuid_of
from fleet_servers import assert_plain_words, gpus_of, serve_fleet
from fleets import START, Fleet
from jsonschema import validate
from metric_stores import fetch, prometheus, victoria_metrics
from nvml_double import h100
from support import ROOT, TIMEOUT_S, notes, parse, refusal, run, wait_until

GPUS, UP = 32, 24
PRICE = ("--price", "H100=4,A100=2")
PAST = Fleet(3, nodes=2)
LEVELS = {
    "idle": "idle",
    "small": "low",
    "serve": "high",
    "plain": "part-busy",
    "train": "high",
    "free": "free",
}


def lost_long_ago():
    times = range(int(time.time()) - 6 * 3600, int(time.time()) - 5 * 3600, 60)
    labels = {"__name__": "DCGM_FI_DEV_FB_USED", "UUID": "GPU-old", "Hostname": "old", "site": "two"}
    return labels, times, [0] * len(times)


def two_agents_a_week_earlier():
    times = range(START - 7 * 86_400, START - 7 * 86_400 + 3600, 60)
    for cores, node in enumerate(("own.a", "own.b"), 1):
        gpu = {"node": node, "uuid": f"GPU-{node}", "gpu": "0"}
        yield {"__name__": "gpusol_gpu_info"} | gpu, times, [1] * len(times)
        yield {"__name__": "gpusol_gpu_busy_ratio"} | gpu, times, [0.5] * len(times)
        yield {"__name__": "gpusol_host_cpu_used_cores", "node": node}, times, [cores] * len(times)


@pytest.fixture(scope="module", params=[prometheus, victoria_metrics])
def engine(request, tmp_path_factory):
    if not shutil.which("promtool") or not shutil.which("victoria-metrics"):
        pytest.skip("promtool or VictoriaMetrics is not installed")
    past = PAST.dcgm_series(lambda _, job: {"hpc_job": str(job.number), "user": job.user} if job else {})
    series = [*busy_fleet.series(GPUS), *past, lost_long_ago(), *two_agents_a_week_earlier()]
    with request.param(tmp_path_factory.mktemp("engine"), series) as url:
        yield url


@pytest.fixture
def server(agents, engine):
    return serve_fleet(agents, "--prometheus", engine, "--select", '{site!="two"}', *PRICE)


class Gateway(BaseHTTPRequestHandler):
    def do_GET(self):
        own = self.server
        own.asked.append(unquote_plus(self.path))
        status, body = own.change(self) or (200, fetch(own.engine + self.path[self.path.index("/api/v1") :]))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def gateway(engine):
    """Its `change` may hold a request up, or give a status and a body in place of the engine's."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Gateway) as own:
        own.engine, own.asked, own.change = engine, [], lambda _: None
        own.url, own.handle_error = f"http://127.0.0.1:{own.server_port}", lambda *_: None
        threading.Thread(target=own.serve_forever, daemon=True).start()
        yield own
        own.shutdown()


def has_looked_back(server):
    return any(node["node"] == "old" for node in server.api("fleet")["nodes"])


def test_every_gpu_has_what_it_delivers_and_its_owner(server):
    fleet = server.api("fleet")
    validate(fleet, parse((ROOT / "docs" / "schemas" / "fleet.json").read_text()))
    gpus = gpus_of(fleet)
    for number in range(UP):
        gpu, load, holder = gpus[uuid_of(number)], LOADS[kind_of(number)], holder_of(number)
        job = f"slurm/{holder['hpc_job']}" if "hpc_job" in holder else "/".join(holder.values()) or None
        assert (gpu["level"], gpu["busy_pct"]) == (LEVELS[kind_of(number)], load.busy)
        assert gpu["delivered_pct"] == (None if load.sm is None else max(load.tensor, load.dram))
        assert (gpu["user"], gpu["namespace"], gpu["job"]) == (
            holder.get("user"),
            holder.get("namespace"),
            job,
        )
    assert (gpus[uuid_of(0)]["findings"], gpus[uuid_of(2)]["findings"]) == (
        ["idle-allocated"],
        ["underfilled"],
    )
    counts = Counter(gpu["level"] for gpu in gpus.values())
    assert {row["level"]: row["gpus"] for row in fleet["legend"] if row["gpus"]} == counts
    assert fleet["verdict"].startswith("16 of 24 GPUs at work: 91% busy.")
    assert fleet["verdict"].endswith("4 GPUs are held but idle. 1 of 4 nodes is down.")


def test_the_costliest_waste_leads_and_its_link_shows_the_finding(server):
    wastes = server.api("fleet")["wastes"]
    first = wastes[0]
    assert (first["owner"], first["finding"], first["amount"], first["where"]) == (
        "user0, slurm/1000",
        "idle-allocated",
        "2 of 2 GPUs, $8.00 an hour",
        "gpu0000, GPU 0, 1",
    )
    assert [own["cost_per_hour"] for own in wastes] == sorted(
        (own["cost_per_hour"] for own in wastes), reverse=True
    )
    assert not any(own["job"] == "slurm/9000" for own in wastes)
    (found,) = server.api(f"report?workload={first['view']['workload']}&from={first['view']['from']}")[
        "findings"
    ]
    assert (found["id"], found["owner"], found["gpus"]) == ("idle-allocated", first["owner"], first["gpus"])


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("user=user1", lambda gpu: holder_of(gpu).get("user") == "user1"),
        ("namespace=serving", lambda gpu: kind_of(gpu) == "serve"),
        (f"gpu_model={A100.replace(' ', '+')}", lambda gpu: gpu // 8 == 2),
        ("finding=idle-allocated&user=user2", lambda gpu: gpu in (16, 17)),
    ],
)
def test_a_filter_marks_its_gpus_and_the_totals_follow(server, query, wanted):
    fleet = server.api(f"fleet?{query}")
    chosen = {uuid_of(gpu) for gpu in range(UP) if wanted(gpu)}
    assert {name for name, gpu in gpus_of(fleet).items() if gpu["matches"]} == chosen
    assert (len(gpus_of(fleet)), fleet["totals"]["gpus"]) == (GPUS, len(chosen))
    assert {gpu for waste in fleet["wastes"] for gpu in waste["gpus"]} <= chosen
    assert fleet["filters"] == server.api("fleet")["filters"]


def test_a_node_that_is_down_has_no_figures_and_says_since_when(agents, engine):
    server = serve_fleet(agents, "--prometheus", engine)
    wait_until(lambda: has_looked_back(server))
    fleet = server.api("fleet")
    down = {node["node"]: node for node in fleet["nodes"] if node["state"] == "down"}
    silent_s = {
        name: time.time() - datetime.fromisoformat(node["since"]).timestamp() for name, node in down.items()
    }
    assert silent_s == {
        "gpu0003": pytest.approx(DOWN_FOR_S + 150, abs=350),
        "old": pytest.approx(17_500, abs=1800),
    }
    assert [(gpu["state"], gpu["busy_pct"], gpu["job"]) for gpu in down["gpu0003"]["gpus"]] == [
        ("down", None, None)
    ] * 8
    assert server.ask("/api/v1/frame?node=gpu0003")[0] == 503
    assert server.api("report?node=gpu0003")["jobs"][0]["job"] == "slurm/9000"


def test_a_workload_is_shown_on_all_its_nodes_and_only_its_gpus_are_asked_for(agents, engine):
    with gateway(engine) as relay:
        server = serve_fleet(agents, "--prometheus", relay.url, "--interval", "1h")
        wait_until(lambda: has_looked_back(server))
        charts = server.api("history?workload=slurm/9000&metrics=busy_pct")
        assert Counter(series["node"] for series in charts["series"]) == {"gpu0001": 8, "gpu0003": 8}
        assert charts["step_s"] == 120
        relay.asked.clear()
        (series,) = server.api(f"history?gpu={uuid_of(2)}&metrics=busy_pct")["series"]
        assert set(series["metrics"]["busy_pct"]["mean"]) == {98}
        assert all(uuid_of(2)[-6:] in query for query in relay.asked if "query_range" in query)
    frame = server.api("frame?workload=slurm/5000")
    assert frame["assessment"]["verdict"].startswith("2 of 2 GPUs at work: 98% busy")
    assert [(own["id"], own["owner"]) for own in frame["assessment"]["findings"]] == [
        ("underfilled", "user1, slurm/5000")
    ]


def test_a_job_that_ended_long_ago_is_found(server):
    job = max(
        (job for job in PAST.jobs if job.busy_pct == 0 and not job.unread), key=lambda job: len(job.minutes)
    )
    result = server.api(f"report?workload=slurm/{job.number}&from={START}&to={START + 60 * PAST.minutes}")
    (found,) = result["findings"]
    assert (found["id"], found["owner"]) == ("idle-allocated", f"{job.user}, slurm/{job.number}")
    assert found["gpus"] == [f"GPU-{job.node}-{gpu}" for gpu in job.gpus]
    ((begin, end),) = [
        [datetime.fromisoformat(span[key]).timestamp() for key in span] for span in found["spans"]
    ]
    assert ((begin - START) / 60, (end - START) / 60) == pytest.approx(
        (job.minutes.start, job.minutes.stop), abs=2
    )


def test_a_node_that_is_gone_has_its_own_gpus_and_host(server):
    charts = server.api(
        f"history?node=own.b&from={START - 8 * 86_400}&to={START}&metrics=busy_pct,host.cpu.used_cores"
    )
    means = [{key: set(own["mean"]) for key, own in series["metrics"].items()} for series in charts["series"]]
    assert means == [{"busy_pct": {50}}, {"cpu.used_cores": {2}}]


def test_usage_and_plan_are_those_of_the_commands(server, engine):
    span = {"from": START, "to": START + 60 * PAST.minutes}
    flags = [word for key, value in span.items() for word in (f"--{key}", value)]
    query = "&".join(f"{key}={value}" for key, value in span.items())
    for name, by, keys in (
        ("usage", "user", ("total", "groups", "verdict")),
        ("plan", "job", ("saving", "workloads")),
    ):
        served = server.api(f"{name}?{query}&by={by}&price=3&currency=EUR")
        printed = parse(
            run(name, "--json", "--prometheus", engine, *flags, "--by", by, "--price", "3EUR").stdout
        )
        assert {key: served[key] for key in keys} == {key: printed[key] for key in keys}
        assert_plain_words(served)
    short = server.api(f"plan?{query}&by=job&price=3&currency=EUR&max_workloads=2")
    assert (short["workloads"], short["total"]) == (served["workloads"][:2], served["total"])
    assert [group["name"] for group in server.api(f"usage?{query}&by=node&node=gpu1")["groups"]] == ["gpu1"]
    for query in (
        "usage?by=colour",
        "usage?price=free",
        "plan?currency=euros",
        "plan?wait=-1",
        "fleet?price=x",
    ):
        assert server.ask(f"/api/v1/{query}")[0] == 400


def test_a_time_in_the_past_can_stand_for_now(agents, engine):
    server = serve_fleet(agents, "--prometheus", engine, "--to", START + 3600)
    held = {f"GPU-{node}-{gpu}": job for (node, gpu, minute), job in PAST.holders.items() if minute == 59}
    for name, gpu in gpus_of(server.api("fleet")).items():
        assert name not in held or f"slurm/{held[name].number}" in (gpu["job"], *gpu["shared_with"])
    assert server.api("fleet")["totals"]["gpus"] == 8


def test_many_viewers_ask_no_more_than_one(agents, engine):
    paths = [
        "fleet",
        "fleet?user=user1",
        "history?node=gpu0000",
        "report?workload=slurm/1000",
        "usage?from=-3h",
        "plan?from=-3h",
    ]

    def queries_for(viewers):
        with gateway(engine) as relay, ThreadPoolExecutor(24) as pool:
            server = serve_fleet(agents, "--prometheus", relay.url, "--interval", "1h")
            wait_until(lambda: has_looked_back(server))
            list(
                pool.map(
                    server.api,
                    [
                        f"{path}{'&' if '?' in path else '?'}viewer={n}"
                        for n in range(viewers)
                        for path in paths
                    ],
                )
            )
            return len(relay.asked)

    assert queries_for(20) == queries_for(1)


def test_another_price_or_grouping_needs_no_query(agents, engine):
    with gateway(engine) as relay:
        server = serve_fleet(agents, "--prometheus", relay.url, "--interval", "1h")
        wait_until(lambda: has_looked_back(server))
        before = [server.api(f"{name}?from=-3h&price=1") for name in ("usage", "plan")]
        relay.asked.clear()
        after = [server.api(f"{name}from=-3h&price=2") for name in ("usage?by=user&", "plan?")]
        assert relay.asked == []
    assert [own["total"]["cost"]["idle"] for own in after] == pytest.approx(
        [2 * own["total"]["cost"]["idle"] for own in before]
    )
    assert (before[0]["by"], after[0]["by"]) == ("namespace", "user")


def test_a_slow_answer_holds_up_nothing_else_and_is_there_when_asked_again(agents, engine):
    released = threading.Event()
    with gateway(engine) as relay:
        server = serve_fleet(agents, "--prometheus", relay.url)
        relay.change = lambda request: (
            None if "step=300" not in request.path else released.wait(TIMEOUT_S) and None
        )
        assert server.ask("/api/v1/plan?from=-3h&wait=0.1") == (
            503,
            "The answer is still being worked out. Ask again.\n",
        )
        assert server.api("history?node=gpu0000")["series"]
        assert server.api("fleet")["totals"]["working"] == 16
        released.set()
        assert server.api("plan?from=-3h")["workloads"]


def test_it_answers_and_stops_while_prometheus_hangs(agents):
    released = threading.Event()
    with gateway("") as relay:
        relay.change = lambda _: released.wait(TIMEOUT_S) and (500, b"")
        server = agents.start("--prometheus", relay.url)
        assert server.ask("/api/v1/usage?wait=0")[0] == 503
        fleet = server.api("fleet")
        assert (fleet["nodes"], fleet["totals"]["wasted_gpus"]) == ([], None)
        assert server.stop() == 0
        released.set()


@pytest.mark.parametrize("how", ["token", "login", "header"])
def test_when_prometheus_fails_no_old_figure_and_no_secret_is_shown(agents, engine, write, how):
    options = {
        "token": ("--prometheus-token-file", write("hunter2", "token")),
        "login": ("--prometheus-login-file", write("ana:hunter2", "login")),
        "header": ("--header", "X-Api-Key: hunter2"),
    }[how]
    secret = re.compile("hunter2|" + base64.b64encode(b"ana:hunter2").decode())
    paths = [
        "about",
        "fleet",
        "frame?node=gpu0000",
        "history?node=gpu0000",
        "report?workload=x",
        "usage",
        "plan",
    ]
    with gateway(engine) as relay:
        server = serve_fleet(agents, "--prometheus", f"{relay.url}/hunter2", "--interval", "200ms", *options)

        def echo(request):
            return 400, f"{request.path[:20]} {' '.join(request.headers.values())}".encode()

        relay.change = lambda request: echo(request) if "POWER" in request.path else None
        assert "query-failed" in notes(server.api("report?node=gpu0000"))
        assert not secret.search(server.text("/api/v1/report?node=gpu0000"))
        relay.change = echo
        wait_until(lambda: server.api("fleet")["problem"])
        fleet = server.api("fleet")
        assert "HTTP status 400" in fleet["problem"]
        assert {node["state"] for node in fleet["nodes"]} == {"unknown"}
        assert {gpu["busy_pct"] for gpu in gpus_of(fleet).values()} == {None}
        assert [path for path in paths if secret.search(server.ask(f"/api/v1/{path}")[1])] == []
        relay.change = lambda _: None
        wait_until(lambda: server.api("fleet")["totals"]["working"] == 16)


def test_the_agents_own_series_reach_the_map_through_a_new_prometheus(agents, driver, spawn, tmp_path):
    if not shutil.which("prometheus"):
        pytest.skip("Prometheus is not installed")
    driver.set(h100(0, processes=[{"pid": spawn().pid}]), h100(1))
    agent = agents.start()
    job = {"job_name": "gpusol", "scrape_interval": "1s", "static_configs": [{"targets": [agent.address]}]}
    with prometheus(tmp_path, settings={"scrape_configs": [job]}) as url:
        server = serve_fleet(agents, "--prometheus", url, "--interval", "1s")
        wait_until(lambda: server.api("fleet")["totals"]["working"] == 2)
        keys = ("name", "busy_pct", "compute_pct", "memory_pct", "user", "job")
        theirs, ours = (
            [[gpu[key] for key in keys] for gpu in gpus_of(own.api("fleet")).values()]
            for own in (server, agent)
        )
        assert theirs == ours


def test_what_is_for_a_nodes_agent_is_refused(write):
    fleet = ("serve", "--listen", 0, "--prometheus", "127.0.0.1:1")
    assert "--history is for a node's own agent" in refusal(*fleet, "--history", "h.db")
    assert "cannot go with a file or an agent" in refusal(*fleet, "--connect", "127.0.0.1:1")
    assert "cannot go with a file" in refusal("serve", write("x"), "--connect", "127.0.0.1:1")
    assert "hunter2" not in refusal("serve", "--prometheus", "http://ana:hunter2@127.0.0.1:1")
