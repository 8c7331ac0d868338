"""--prometheus as sites deploy it: with limits, gateways, other spellings and other exporters."""

import itertools
import json
import re
import shutil
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.error import HTTPError
from urllib.parse import unquote_plus, urlsplit

import pytest
from fleets import START, TEAMS, Fleet, all_parts, hours_of
from metric_stores import fetch, prometheus, victoria_metrics
from support import mean, notes, parse, report, run

FLEET = Fleet(3, minutes=480, nodes=2)
SPAN = ("--from", START, "--to", START + 480 * 60)
TIMES = range(START + 30, START + 480 * 60, 60)


def pod_of(job):
    return {"namespace": TEAMS[job.user], "pod": f"run{job.number}"}


def exporter_of(site, node):
    return {
        "site": site,
        "job": site,
        "instance": f"10.0.0.{node}:9400",
        "namespace": site,
        "pod": f"gm-{node}",
    }


def moved(node, job):
    """Prometheus keeps the exporter's labels, and moves the workload's aside."""
    own = {f"exported_{key}": text for key, text in pod_of(job).items()} if job else {}
    return exporter_of("moved", node) | own


def honoured(node, job):
    return exporter_of("honoured", node) | (pod_of(job) | {"team": job.user} if job else {})


def lower(_, job):
    return {"site": "lower"} | (pod_of(job) if job else {})


def steady(name, value, **labels):
    return {"__name__": name} | labels, TIMES, [value] * len(TIMES)


def counter(name, rate, **labels):
    return {"__name__": name} | labels, TIMES, [rate * (second - START) for second in TIMES]


def serving():
    """A pod of each engine, a node with an InfiniBand port that is 90% full, and a node without GPUs."""
    for gpu, engine in enumerate(("vllm", "sglang")):
        pod = {"site": "serving", "namespace": "ml", "pod": f"{engine}-0"}
        yield steady("DCGM_FI_DEV_GPU_UTIL", 30, **pod, UUID=f"GPU-s{gpu}", gpu=str(gpu), Hostname="S1")
        yield steady("DCGM_FI_DEV_FB_USED", 70_000, **pod, UUID=f"GPU-s{gpu}", gpu=str(gpu), Hostname="S1")
    for part in "01":
        vllm = {
            "site": "serving",
            "namespace": "ml",
            "pod": "vllm-0",
            "instance": "10.1.0.1:8000",
            "engine": part,
        }
        yield steady("vllm:num_requests_waiting", 3, **vllm)
        yield steady("vllm:kv_cache_usage_perc", 0.9, **vllm)
        yield counter("vllm:generation_tokens_total", 100, **vllm)
        yield counter("vllm:time_to_first_token_seconds_sum", 1, **vllm)
        yield counter("vllm:time_to_first_token_seconds_count", 4, **vllm)
        sglang = {
            "site": "serving",
            "namespace": "ml",
            "pod": "sglang-0",
            "instance": "10.1.0.2:80",
            "tp_rank": part,
        }
        yield steady("sglang_num_queue_reqs", 5, **sglang)
    for name, address in (("s1.example.org", "10.0.1.1:9100"), ("web", "10.0.2.2:9100")):
        host = {"site": "serving", "instance": address}
        yield steady("node_uname_info", 1, **host, nodename=name)
        yield counter("node_cpu_seconds_total", 0.5, **host, cpu="0", mode="user")
        yield counter("node_network_receive_bytes_total", 1e6, **host, device="eth0")
        yield counter(
            "node_infiniband_port_data_received_bytes_total", 45e9, **host, device="mlx5_0", port="1"
        )
        for device, state in (("mlx5_0", 4), ("mlx5_1", 1)):
            yield steady("node_infiniband_rate_bytes_per_second", 50e9, **host, device=device, port="1")
            yield steady("node_infiniband_state_id", state, **host, device=device, port="1")


def all_series():
    yield from FLEET.dcgm_series(moved)
    yield from FLEET.dcgm_series(honoured)
    yield from FLEET.dcgm_series(lower, change=str.lower)
    yield from (steady("up", 1, **exporter_of("honoured", node)) for node in range(2))
    for job in FLEET.jobs:
        yield steady("kube_pod_labels", 1, site="moved", **pod_of(job), label_team=job.user)
    yield from serving()


@contextmanager
def store(start, folder, **options):
    if not shutil.which("promtool") or not shutil.which("victoria-metrics"):
        pytest.skip("promtool or VictoriaMetrics is not installed")
    with start(folder, list(all_series()), **options) as url:
        yield url


@pytest.fixture(scope="module", params=[prometheus, victoria_metrics])
def engine(request, tmp_path_factory):
    with store(request.param, tmp_path_factory.mktemp("engine")) as url:
        yield url


def site(url, name):
    return "--prometheus", url, "--select", f'{{site="{name}"}}', *SPAN


def usage(*arguments, **options):
    return parse(run("usage", "--json", *arguments, **options).stdout)


def equals_truth(result, name_of=lambda _, job: job and TEAMS[job.user]):
    assert hours_of(result["total"]) == pytest.approx(all_parts(FLEET.truth(lambda *_: 0)[0]), abs=1e-3)
    # In a step that two jobs share, Prometheus gives one mean for both.
    assert {
        group["name"]: group["allocated_gpu_hours"]
        for group in result["groups"]
        if group["allocated_gpu_hours"]
    } == {
        name: pytest.approx(hours.total(), abs=1e-3) for name, hours in FLEET.truth(name_of).items() if name
    }
    assert "partial-answer" not in notes(result)


class Gateway(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(unquote_plus(self.path))
        status, headers, more = self.server.judge(self) or (200, {}, {})
        try:
            reply = json.loads(
                fetch(self.server.engine + urlsplit(self.path)._replace(scheme="", netloc="").geturl())
            )
        except HTTPError as error:
            status, reply = error.code, json.load(error)
        body = json.dumps(reply | more if status == 200 else {"error": "no"}).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def gateway(engine, judge=lambda _: None, tls=None):
    """`judge` may give a request its status, its headers, and more members for its reply."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Gateway) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.engine, server.judge, server.asked = engine, judge, []
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("name", ["moved", "honoured", "lower"])
def test_the_hours_equal_the_truth_whatever_the_exporters_pod_is_called(engine, name):
    equals_truth(usage(*site(engine, name), "--by", "namespace"))


@pytest.mark.parametrize("name", ["moved", "honoured"])
def test_a_label_comes_from_the_series_or_from_the_pods_labels(engine, name):
    equals_truth(usage(*site(engine, name), "--by", "label:team"), lambda _, job: job and job.user)


def test_a_range_that_prometheus_refuses_is_split(tmp_path):
    with store(prometheus, tmp_path, more=["--query.max-samples=500"]) as url:
        with pytest.raises(HTTPError, match="422"):
            fetch(
                f"{url}/api/v1/query_range?query=DCGM_FI_DEV_FB_USED&start={START}&end={TIMES.stop}&step=300"
            )
        equals_truth(usage(*site(url, "moved"), "--by", "namespace"))


def test_a_large_fleet_is_asked_for_in_short_ranges_even_before_its_data_begins(engine):
    listed = {"data": [f"GPU-{number}" for number in range(40_000)]}
    early = ("--from", START - 86_400, "--to", START + 480 * 60)
    with gateway(engine, lambda request: "label/UUID" in request.path and (200, {}, listed)) as server:
        chosen = ("--prometheus", server.url, "--select", '{site="moved"}')
        equals_truth(usage(*chosen, *early, "--by", "namespace"))
    ranges = [re.search(r"start=(\d+)&end=(\d+)&step", path) for path in server.asked]
    assert 3600 < max(int(found[2]) - int(found[1]) for found in ranges if found) < 3 * 3600


def test_engines_and_rdma_are_read_and_only_gpu_nodes_are_asked_for(engine):
    with gateway(engine) as server:
        result = report(*site(server.url, "serving"))
    servers = {own["engine"]: own for own in result["servers"]}
    figures = ("waiting_requests", "kv_cache_pct", "output_tokens_per_s", "time_to_first_token_s")
    assert [mean(servers["vllm"], key) for key in figures] == pytest.approx([6, 90, 200, 0.25], rel=0.01)
    assert (mean(servers["sglang"], "waiting_requests"), servers["sglang"]["gpus"]) == (5, ["GPU-s1"])
    (node,) = result["nodes"]
    assert [mean(node, f"network.{key}_bytes_per_s") for key in ("rx", "link")] == pytest.approx(
        [45e9, 50e9], rel=0.01
    )
    for_cpus = [path for path in server.asked if "node_cpu" in path]
    assert for_cpus
    assert all('instance=~"10.0.1.1.9100"' in path for path in for_cpus)


def test_a_query_that_is_not_needed_fails_alone(engine):
    with gateway(engine, lambda request: "node_cpu" in request.path and (422, {}, {})) as server:
        result = report(*site(server.url, "serving"))
    assert [mean(gpu, "busy_pct") for gpu in result["gpus"]] == [30, 30]
    assert "node_cpu_seconds_total" in notes(result)["query-failed"]
    assert "partial-answer" not in notes(result)


def test_a_warning_on_the_list_of_metrics_makes_the_answer_partial(engine):
    for warning, is_partial in (("a store is down", True), ("PromQL info: it may be no counter", False)):
        more = {"warnings": [warning]}
        with gateway(
            engine, lambda request, more=more: "__name__" in request.path and (200, {}, more)
        ) as server:
            assert ("partial-answer" in notes(usage(*site(server.url, "moved")))) == is_partial


def test_retry_after_is_waited_for_and_a_new_token_is_read(engine, write):
    token, calls, times = write("old\n", "token"), itertools.count(), []

    def judge(request):
        times.append(time.monotonic())
        call = next(calls)
        if call == 0:
            return 429, {"Retry-After": "2"}, {}
        if call == 3:
            token.write_text("new\n")
        return request.headers["Authorization"] != f"Bearer {'old' if call < 3 else 'new'}" and (401, {}, {})

    with gateway(engine, judge) as server:
        equals_truth(usage(*site(server.url, "moved"), "--prometheus-token-file", token))
    assert times[1] - times[0] >= 2


def test_the_environments_proxy_is_used_except_for_loopback(engine):
    with gateway(engine) as proxy:
        env = {"HTTP_PROXY": proxy.url, "http_proxy": "", "no_proxy": "", "NO_PROXY": ""}
        equals_truth(usage(*site(engine, "moved"), env=env))
        assert proxy.asked == []
        equals_truth(usage(*site("http://prometheus.invalid", "moved"), env=env))


def test_a_client_certificate_is_shown(engine, tmp_path):
    certificate, key = tmp_path / "own.crt", tmp_path / "own.key"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], capture_output=True, check=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
    tls.verify_mode = ssl.CERT_REQUIRED
    tls.load_cert_chain(certificate, key)
    with gateway(engine, tls=tls) as server:
        options = (*site(server.url, "moved"), "--tls-ca", certificate)
        equals_truth(usage(*options, "--prometheus-cert", certificate, "--prometheus-key", key))
        run("usage", *options, code=1)
