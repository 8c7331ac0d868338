"""--prometheus, against real servers that hold a week of three clusters."""

import base64
import itertools
import json
import random
import re
import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
from demand import DAY, HOUR, POD_ENDINGS, advice, daily, decision, deployment, first, log, plan
from made_up import START
from metric_stores import fetch, prometheus, victoria_metrics
from support import GIB, mean, notes, report, run
from tmux import Tmux

SECONDS = range(0, 7 * DAY, 150)
SPAN = ("--from", "2026-01-05 10:00", "--to", "2026-01-12 10:00")
LOAD = daily(5, 30)
PEAKS = random.Random(8).sample(range(12, 100), 5)


def series(name, value, labels, seconds=SECONDS):
    values = [value(second) if callable(value) else value for second in seconds]
    return {"__name__": name} | labels, [int(START.timestamp()) + second + 75 for second in seconds], values


def counter(name, rate, labels, seconds=SECONDS):
    totals = itertools.accumulate(150 * (rate(second) if callable(rate) else rate) for second in seconds)
    return series(name, lambda _: next(totals), labels, seconds)


def exporters():
    """No agent. Every GPU is scraped twice, and halfway all pods are replaced, the exporter's too."""
    for half, gpu in itertools.product((0, 1), range(8)):
        seconds = SECONDS[:1151] if half == 0 else SECONDS[1151:]
        pod = {"cluster": "a", "namespace": "ml", "pod": f"llm-5d8f7b6c{half + 4}-{POD_ENDINGS[gpu]}"}
        for job in ("one", "two"):
            labels = {
                "cluster": "a",
                "job": job,
                "node": "n1",
                "pod": f"dcgm-exporter-{half}",
                "namespace": "gpu",
                "gpu": str(gpu),
            }
            labels |= {
                "UUID": f"GPU-a{gpu}",
                "exported_pod": pod["pod"],
                "exported_namespace": "ml",
                "modelName": "NVIDIA H200",
            }
            for name, value in (("GPU_UTIL", LOAD), ("FB_USED", 60_000), ("FB_FREE", 21_920)):
                yield series(f"DCGM_FI_DEV_{name}", value, labels, seconds)
        for container in ("main", ""):
            yield counter("container_cpu_usage_seconds_total", 2, pod | {"container": container}, seconds)
            yield series(
                "container_memory_working_set_bytes", 10 * GIB, pod | {"container": container}, seconds
            )
        yield series(
            "kube_pod_container_resource_requests",
            16,
            pod | {"container": "main", "resource": "cpu"},
            seconds,
        )
        yield series(
            "kube_pod_container_resource_limits",
            100 * GIB,
            pod | {"container": "main", "resource": "memory"},
            seconds,
        )
    host = {"cluster": "a", "instance": "10.0.0.1:9100"}
    yield series("node_uname_info", 1, host | {"nodename": "n1"})
    for cpu, (mode, share) in itertools.product("01", (("idle", 0.75), ("user", 0.25))):
        yield counter("node_cpu_seconds_total", share, host | {"cpu": cpu, "mode": mode})
    yield series("node_memory_MemTotal_bytes", 1000 * GIB, host)
    yield series("node_memory_MemAvailable_bytes", 900 * GIB, host)
    for device in ("eth0", "veth1"):
        yield counter("node_network_receive_bytes_total", 1e8, host | {"device": device})
        yield series("node_network_speed_bytes", 1.25e9, host | {"device": device})


def agents():
    """Busy all the time by the gauge, which a scrape happens to catch, and not by the counter."""
    for gpu in range(8):
        labels = {"cluster": "b", "node": "n2", "gpu": str(gpu), "uuid": f"GPU-b{gpu}"}
        pod = {"workload": f"pod/{gpu}", "namespace": "ml", "pod": f"chat-5d8f7b6c9-{POD_ENDINGS[gpu]}"}
        yield series("gpusol_gpu_info", 1, labels | {"name": "NVIDIA H200", "sol_source": "gpm"})
        yield series("gpusol_gpu_busy_ratio", 1, labels)
        yield series("gpusol_gpu_sol_compute_ratio", 0.14, labels)
        yield counter("gpusol_gpu_busy_seconds_total", lambda second: LOAD(second) / 100, labels)
        yield counter("gpusol_gpu_busy_measured_seconds_total", 1, labels)
        yield series("gpusol_workload_gpu_allocated_ratio", 1, labels | pod)
        server = {"cluster": "b", "node": "n2", "server": f"s{gpu}", "engine": "vllm"} | pod
        yield series("gpusol_server_output_tokens_per_second", 120, server, SECONDS[1200:1800])
        yield series(
            "gpusol_server_ceiling_tokens_per_second",
            1000,
            server | {"batch": "full", "level": "typical"},
            SECONDS[1200:1800],
        )


def sidecar():
    """Only the small container of the pod has a limit."""
    pod = {"cluster": "d", "namespace": "ml", "pod": "trainer"}
    seconds = SECONDS[:24]
    yield series("DCGM_FI_DEV_FB_USED", 60_000, pod | {"Hostname": "n4", "UUID": "GPU-d0"}, seconds)
    for container, size in (("main", 40), ("proxy", 0.1)):
        yield series(
            "container_memory_working_set_bytes", size * GIB, pod | {"container": container}, seconds
        )
    limit = pod | {"container": "proxy", "resource": "memory"}
    yield series("kube_pod_container_resource_limits", GIB, limit, seconds)


def machines():
    for peak, gpu in itertools.product(PEAKS, range(6)):
        labels = {"cluster": "c", "Hostname": f"m{peak}", "gpu": str(gpu), "UUID": f"GPU-{peak}-{gpu}"}
        for name, value in (
            ("GPU_UTIL", lambda second, peak=peak: round(daily(5, peak)(second))),
            ("FB_USED", 60_000),
        ):
            yield series(f"DCGM_FI_DEV_{name}", value, labels)


@pytest.fixture(scope="module", params=[prometheus, victoria_metrics])
def engine(request, tmp_path_factory):
    if not shutil.which("promtool") or not shutil.which("victoria-metrics"):
        pytest.skip("promtool or VictoriaMetrics is not installed")
    with request.param(
        tmp_path_factory.mktemp("engine"), [*exporters(), *agents(), *sidecar(), *machines()]
    ) as url:
        yield url


def cluster(url, name):
    return "--prometheus", url, "--select", f'{{cluster="{name}"}}', *SPAN


class Relay(BaseHTTPRequestHandler):
    def do_GET(self):
        reply = self.server.change(self, json.loads(fetch(self.server.engine + self.path)))
        self.send_response(reply if isinstance(reply, int) else 200)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


@contextmanager
def through(engine, change):
    """A gateway, where `change` turns each request and its reply into another reply, or a status."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        server.engine, server.change = engine, change
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_site_without_agents_counts_each_gpu_once(engine):
    (own,) = plan(*cluster(engine, "a"))["workloads"]
    assert (own["name"], own["resources"]["gpu"]["allocated"], decision(own)) == ("ml/llm", 8, ("over", 3))
    sizes = {
        name: (own["resources"][name]["used"]["p50"], own["resources"][name]["allocated"])
        for name in ("cpu", "memory", "gpu_memory")
    }
    assert sizes == {
        "cpu": pytest.approx((16, 128)),
        "memory": (80, 800),
        "gpu_memory": pytest.approx((468.75, 640), rel=0.001),
    }
    node = first(*cluster(engine, "a"), "--by", "node")["resources"]
    assert [
        (node[name]["used"]["p50"], node[name]["allocated"]) for name in ("cpu", "memory", "network")
    ] == [(0.5, 2), (100, 1000), (100, 1250)]


def load_by_autoscaler_rule(engine, own, service):
    """What the rule's query gives for that service at a day's peak."""
    rule = "\n".join(advice(own)["autoscale"]["settings"])
    # These series are scraped less often than a rule's may be.
    query = re.search(r"query: '(.*)'", rule)[1].replace("[2m]", "[6m]").replace("llm-", f"{service}-")
    peak = int(START.timestamp()) + 5 * DAY + 5 * HOUR
    reply = json.loads(fetch(f"{engine}/api/v1/query?" + urlencode({"query": query, "time": peak})))
    return [float(series["value"][1]) for series in reply["data"]["result"]]


def test_the_printed_autoscaler_rule_finds_the_load_in_its_exporters_series(engine, write):
    from_dcgm = first(*cluster(engine, "a"))
    from_agent = first(write(deployment(7, LOAD, interval=900), "run.jsonl"))
    assert load_by_autoscaler_rule(engine, from_dcgm, "llm") == pytest.approx([2.4], rel=0.02)
    assert load_by_autoscaler_rule(engine, from_agent, "chat") == pytest.approx([2.4], rel=0.02)


def test_a_sidecars_limit_is_not_the_pods(engine):
    memory = first(*cluster(engine, "d"))["resources"]["memory"]
    assert (memory["used"]["max"], memory["allocated"]) == (pytest.approx(40.1), None)


def test_the_agents_counters_and_servers_are_read(engine):
    own = first(*cluster(engine, "b"))
    assert (own["name"], own["kind_reason"]) == ("ml/chat", "an inference server runs in it")
    assert (own["resources"]["gpu"]["used"]["p50"], own["service"]["output_tokens_per_s"]) == pytest.approx(
        (1.6, 960), rel=0.01
    )
    gpus = report(*cluster(engine, "b"))["gpus"]
    assert [(gpu["node"], mean(gpu, "sol.compute_pct")) for gpu in gpus] == [("n2", pytest.approx(14))] * 8


def test_a_log_gives_the_same_verdicts_and_targets(engine, write):
    from_fleet = {own["name"]: decision(own) for own in plan(*cluster(engine, "c"))["workloads"]}
    assert from_fleet == {
        f"m{peak}": decision(first(write(log(7, *[daily(5, peak)] * 6, interval=150)))) for peak in PEAKS
    }
    assert len(set(from_fleet.values())) > 2


def test_credentials_are_sent_and_passing_faults_are_tried_again(engine, write):
    calls = itertools.count()

    def gateway(request, reply):
        wanted = ("Bearer s3cret", "Basic " + base64.b64encode(b"me:s3cret").decode())
        if request.headers["Authorization"] not in wanted or request.headers["X-Scope-OrgID"] != "team":
            return 401
        return 503 if next(calls) % 9 == 1 else reply

    with through(engine, gateway) as url:
        options = (*cluster(url, "c"), "--header", "X-Scope-OrgID: team")
        assert "--prometheus-token-file" in run("plan", *options, code=1).stderr
        assert not plan(
            *options, "--prometheus-token-file", write("s3cret\n", "token"), "--from", "2026-01-12"
        )["partial"]
        assert not plan(*options, "--from", "2026-01-12", env={"GPUSOL_PROMETHEUS_LOGIN": "me:s3cret"})[
            "partial"
        ]


def test_a_partial_answer_is_reported_and_cuts_nothing(engine):
    last_day = f"start={int(START.timestamp()) + 3 * DAY + 3900}"
    faults = (
        lambda _, reply: reply | {"warnings": ["a store is down"]},
        lambda _, reply: reply | {"isPartial": True},
        lambda request, reply: 422 if last_day in request.path else reply,
    )
    for fault in faults:
        with through(engine, fault) as url:
            result = plan(*cluster(url, "c"))
        assert result["partial"]
        assert "not as idle" in notes(result)["partial-answer"]
        assert "over" not in {decision(own)[0] for own in result["workloads"]}
    assert "Check --select" in run("plan", *cluster(engine, "z"), code=1).stderr


def test_top_ranks_by_waste_and_drills_down(engine, tmp_path):
    terminal = Tmux(tmp_path, 100, 30)
    try:
        terminal.start(
            "top", "--prometheus", engine, "--from", "2026-01-08 14:30", "--to", "2026-01-08 15:00"
        )
        terminal.shows("7 nodes")
        screen = terminal.shows("15:00:00")
        places = [screen.index(f"m{peak} ") for peak in sorted(PEAKS)]
        assert places == sorted(places)
        terminal.keys("g")
        terminal.click("ml/llm")
        terminal.keys("Enter")
        terminal.shows("8 × H200")
        terminal.keys("0")
        terminal.shows("3 workloads")
    finally:
        terminal.close()


def test_a_plus_in_a_selector_reaches_the_engine(exporter):
    exporter.body = '{"status":"success","data":["DCGM_FI_DEV_GPU_UTIL"]}'
    run("report", "--prometheus", exporter.url, "--select", '{node=~"gpu.+"}', code=1)
    queries = [parse_qs(urlsplit(path).query)["query"][0] for path in exporter.paths if "query=" in path]
    assert queries
    for text in queries:
        assert 'node=~"gpu.+"' in text
