"""Who may ask an agent for what, and clients that misbehave."""

import json
import os
import socket
import subprocess
from contextlib import ExitStack, suppress

import pytest
from agents import self_signed
from nvml_double import h100
from openapi_schema_validator import validate
from openapi_spec_validator import validate as validate_description
from support import GIB, GPUSOL, TIMEOUT_S, needs_namespaces, parse, refusal, run, source, status, wait_until
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

DATA = (
    "/metrics",
    "/api/v1/frame",
    "/api/v1/live?follow=false",
    "/api/v1/history",
    "/api/v1/report",
    "/api/v1/recording",
    "/api/v1/plan",
    "/api/v1/usage",
    "/api/v1/fleet",
    "/api/v1/about",
)


@pytest.fixture(autouse=True)
def one_gpu(driver):
    driver.set(h100())


def live(agent, **options):
    return connect(f"ws://{agent.address}/api/v1/live", proxy=None, **options)


def raw(agent, request=b""):
    client = socket.create_connection(("127.0.0.1", agent.port), TIMEOUT_S)
    with suppress(ConnectionError):
        client.sendall(request)
    return client


def rest(client):
    """All that the agent sends before it hangs up."""
    received = b""
    with client, suppress(ConnectionError):
        while part := client.recv(1 << 16):
            received += part
    return received


def test_every_route_answers_as_its_description_says(agents):
    agent = agents.start()
    description = agent.api("openapi.json")
    validate_description(description)
    wait_until(lambda: agent.ask("/api/v1/report")[0] == 200)
    for path, methods in description["paths"].items():
        for kind, content in (
            methods.get("get", {}).get("responses", {}).get("200", {}).get("content", {}).items()
        ):
            text = agent.text(f"{path}?follow=false")
            schema = description["components"]["schemas"].get(
                content["schema"].get("$ref", "").split("/")[-1], content["schema"]
            )
            validate(parse(text) if kind == "application/json" else text, schema)
    assert agent.ask("/api/v1/nothing")[0] == 404


def test_the_websocket_sends_every_frame_and_answers_pings(agents):
    with live(agents.start()) as viewer:
        frames = [parse(viewer.recv()) for _ in range(3)]
        assert viewer.ping().wait(TIMEOUT_S)
    assert sorted({frame["time"] for frame in frames}) == [frame["time"] for frame in frames]
    assert frames[0]["assessment"]["waterfalls"][0]["idle_pct"] == 2


@pytest.mark.parametrize("address", ["0.0.0.0:0", ":0"])
def test_a_public_address_needs_a_token_or_an_explicit_word(agents, address):
    assert "--tls-key, or --no-auth" in refusal("serve", "--listen", address)
    assert "--token-in-clear" in refusal("serve", "--listen", address, env={"GPUSOL_TOKEN": "s3cret"})
    assert not agents.history.exists()


@needs_namespaces()
@pytest.mark.parametrize(
    ("arguments", "variable"),
    [
        (["status", "--connect", "192.0.2.1"], "GPUSOL_TOKEN"),
        (["report", "--prometheus", "192.0.2.1"], "GPUSOL_PROMETHEUS_TOKEN"),
        (["report", "--prometheus", "192.0.2.1"], "GPUSOL_PROMETHEUS_LOGIN"),
        (["report", "--prometheus", "192.0.2.1", "--header", "Authorization: s3cret"], "NO_VARIABLE"),
        (["endpoints", "--server", "192.0.2.1"], "GPUSOL_SERVER_KEY"),
    ],
)
def test_no_secret_is_sent_in_the_clear_unless_that_is_asked_for(arguments, variable):
    """It runs in a network of its own that leads nowhere."""
    options = {"env": {variable: "user:s3cret"}, "prefix": ["unshare", "--net"]}
    assert "would reach 192.0.2.1" in refusal(*arguments, **options)
    allowed = subprocess.run(
        [*options["prefix"], GPUSOL, *arguments, "--token-in-clear"],
        env=os.environ | options["env"],
        capture_output=True,
        text=True,
        check=False,
    )
    assert "unreachable" in allowed.stdout + allowed.stderr


def test_a_port_in_use_is_not_shared(agents):
    assert (
        "address already in use. Choose another"
        in run("serve", "--listen", agents.start().address, code=1).stderr
    )


def test_with_a_token_no_figure_is_given_without_it(agents, write):
    agent = agents.start("--token-file", write("s3cret\n", "token"))
    for header in ({}, {"Authorization": "Bearer s3cre"}, {"Authorization": "Bearer s3crets3cret"}):
        assert {agent.ask(path, **header)[0] for path in DATA} == {401}
    assert agent.api("frame", Authorization="bearer s3cret")["gpus"]
    with pytest.raises(InvalidStatus, match="401"):
        live(agent, subprotocols=["gpusol", "token.00"])
    with live(agent, subprotocols=["gpusol", f"token.{b's3cret'.hex()}"]) as viewer:
        assert (viewer.subprotocol, parse(viewer.recv())["type"]) == ("gpusol", "frame")
    assert "it wants a token" in run("status", "--connect", agent.address, code=1).stderr
    assert source(status("--connect", agent.address, env={"GPUSOL_TOKEN": "s3cret"}), "history")
    settings = write('token-file = "/no/such/file"', "config.toml")
    assert status("--connect", agent.address, "--config", settings, env={"GPUSOL_TOKEN": "s3cret"})["gpus"]
    assert source(status(), "history")


def test_a_page_elsewhere_cannot_read_it(agents):
    agent = agents.start("--allow-host", "GPUs.example")
    for header in (
        {"Host": "evil.example"},
        {"Origin": "http://evil.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
    ):
        assert {agent.ask(path, **header)[0] for path in (*DATA, "/")} == {403}
    with pytest.raises(InvalidStatus, match="403"):
        live(agent, origin="http://evil.example")
    for header in (
        {"Host": "localhost:1"},
        {"Host": "[::1]:1"},
        {"Host": "gpus.example"},
        {"Origin": f"http://{agent.address}"},
    ):
        assert agent.ask("/metrics", **header)[0] == 200


def test_nothing_over_the_network_changes_state(agents):
    agent = agents.start()
    assert agent.ask("/api/v1/pause?seconds=60", "POST")[0] == 403
    assert {agent.ask("/api/v1/history", method)[0] for method in ("POST", "PUT", "DELETE")} == {405}
    assert agent.api("frame")["gpus"][0]["sol"]["compute_pct"] == 14


def test_arguments_stay_off_the_network_unless_the_operator_says_so(agents, driver, spawn):
    driver.set(
        h100(processes=[{"pid": spawn("print(); time.sleep(600)", "confidential").pid, "memory": GIB}])
    )
    agent = agents.start()
    assert agent.api("frame")["processes"][0]["command"].endswith("python3.11")
    wait_until(lambda: agent.ask("/api/v1/report")[0] == 200)
    for path in (*DATA, "/api/v1/live?follow=false&recent=9"):
        assert "confidential" not in agent.text(path), path
    assert "confidential" in json.dumps(status())
    assert "confidential" in agents.start("--no-history", "--show-arguments").text("/api/v1/frame")


def test_tls_is_spoken_and_the_certificate_is_checked(agents, tmp_path):
    certificate, key = self_signed(tmp_path)
    agent = agents.start("--tls-cert", certificate, "--tls-key", key, awaits_frame=False)
    wait_until(lambda: "history" in run("status", "--json").stdout)
    assert (
        len(
            run(
                "stream", "--json", "--count", 2, f"https://{agent.address}", "--tls-ca", certificate
            ).stdout.splitlines()
        )
        == 2
    )
    assert "--tls-ca" in run("status", f"https://{agent.address}", code=1).stderr
    assert status(f"https://{agent.address}", env={"SSL_CERT_FILE": str(certificate)})["gpus"]
    other_name = f"https://localhost:{agent.port}"
    assert "cannot be verified" in run("status", other_name, "--tls-ca", certificate, code=1).stderr
    assert "https://" in run("status", "--connect", agent.address, code=1).stderr
    assert "not that certificate's key" in refusal(
        "serve", "--tls-cert", certificate, "--tls-key", certificate
    )


@pytest.mark.parametrize(
    "request_bytes",
    [
        b"GET /" + b"a" * 20_000 + b" HTTP/1.1\r\n\r\n",
        b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n" + (b"X: " + b"a" * 4000 + b"\r\n") * 50 + b"\r\n",
        b"GET /metrics HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999999999\r\n\r\n" + b"a" * 100_000,
        b"\x16\x03\x01\xff" * 20_000,
    ],
    ids=["path", "headers", "body", "noise"],
)
def test_an_oversized_request_is_refused(agents, request_bytes):
    agent = agents.start()
    assert b"200 OK" not in rest(raw(agent, request_bytes))
    assert agent.values("gpusol_gpu_up") == [1]


def test_a_slow_request_is_dropped_however_it_trickles(agents):
    with raw(agents.start(), b"GET /metrics HTTP/1.1\r\nX: ") as client:

        def is_dropped():
            with suppress(ConnectionError):
                return not client.send(b"a")
            return True

        wait_until(is_dropped)


def test_too_many_clients_cost_no_scrape_and_no_viewer(agents):
    agent = agents.start()
    with live(agent, max_queue=None) as viewer, ExitStack() as crowd:
        for _ in range(140):
            crowd.enter_context(raw(agent, b"GET /api/v1/live HTTP/1.1\r\nHost: localhost\r\n\r\n")).recv(1)
        assert agent.ask("/api/v1/live") == (503, "There are 128 live viewers already. Try again later.\n")
        for _ in range(400):
            crowd.enter_context(raw(agent, b"GET /met"))
        assert agent.values("gpusol_gpu_up") == [1]
        now = agent.api("frame")["time"]
        wait_until(lambda: parse(viewer.recv())["time"] > now)
        assert agent.stop() == 0
    assert not agents.socket.exists()


def test_an_agent_for_files_leaves_the_local_agents_socket_alone(agents, write):
    agents.start("--no-history")
    log = write("timestamp, index, utilization.gpu [%]\n2026/01/05 10:00:00.000, 0, 98 %\n")
    for_files = agents.replay(log)
    assert str(agents.socket) not in for_files.log.read_text()
    assert for_files.stop() == 0
    assert agents.socket.exists()
