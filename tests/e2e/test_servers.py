"""Finding and reading inference servers: real processes with real sockets."""

import json
import subprocess
import sys

import pytest
from engines import vllm_metrics
from models import cached, config
from nvml_double import h100, uuid
from support import Stream, cannot_set_up, parse, report, run, status

# A network and files of its own, as in a container.
CONTAINER = ["unshare", "--net", "--mount"]
LOOPBACK_UP = (
    "import fcntl, socket, struct; fcntl.ioctl(socket.socket(), 0x8914, struct.pack('16sH22x', b'lo', 1))"
)


def endpoints(*options, **more):
    return parse(run("endpoints", "--json", *options, **more).stdout)


def first_server(stream, holds):
    return stream.until(lambda frame: frame["servers"] and holds(frame["servers"][0]))["servers"][0]


def has_rates(server):
    return server["output_tokens_per_s"] is not None


def test_vllm_is_found_from_its_gpu_process_with_its_model_and_ceiling(driver, engines, write):
    home = cached(write, "acme/Small-8B")
    engine = engines.start("vllm", "acme/Small-8B", "--max-num-seqs=64", env={"HF_HOME": str(home)})
    driver.set(h100(0), engine.gpu(1))
    with Stream(interval="2s") as stream:
        frame = stream.until(
            lambda frame: has_rates(frame["servers"][0]) and frame["servers"][0]["settings"]["model"]
        )
    (server,) = frame["servers"]
    assert (server["engine"], server["id"], server["pid"]) == ("vllm", engine.url, engine.process.pid)
    assert (server["model"], server["gpus"], server["settings"]["max_batch"]) == (
        "acme/Small-8B",
        [uuid(1)],
        64,
    )
    figures = {
        "running_requests": 8,
        "kv_cache_pct": 5,
        "time_to_first_token_s": 0.25,
        "time_per_token_s": 0.01,
    }
    assert {key: server[key] for key in figures} == pytest.approx(figures)
    assert server["output_tokens_per_s"] == pytest.approx(800, rel=0.3)

    (ceiling,) = frame["assessment"]["ceilings"]
    question = (
        "ceiling",
        "--json",
        "--model",
        config(write),
        "--gpu",
        "H100 SXM",
        "--input-len",
        1000,
        "--output-len",
        500,
    )
    for key, batch in (("at_concurrency", 8), ("at_full_batch", 64)):
        offline = parse(run(*question, "--concurrency", batch).stdout)
        assert ceiling[key]["attainable"] == pytest.approx(offline["attainable"], rel=0.001)
    best = ceiling["at_concurrency"]["attainable"]
    assert ceiling["mbu_pct"] == pytest.approx(
        best["memory_sol_pct"] * ceiling["attained_pct"] / 100, rel=0.02
    )
    assert ceiling["mfu_pct"] == pytest.approx(
        best["compute_sol_pct"] * ceiling["attained_pct"] / 100, rel=0.02
    )
    assert set(engine.requests()) == {"/metrics", "/v1/models"}


def test_a_recording_keeps_what_the_ceiling_needs(driver, engines, write, tmp_path):
    model = config(write)
    engine = engines.start("vllm", model.parent, "--kv-cache-dtype", "fp8")
    driver.set(engine.gpu())
    run("stream", "--output", tmp_path / "run.jsonl", "--interval", "1s", "--count", 8)
    model.unlink()
    result = report(tmp_path / "run.jsonl")
    assert result["servers"][0]["settings"]["kv"] == "fp8"
    assert result["ceilings"][0]["at_concurrency"]["batch"] == 8
    assert (
        "tokens/s is attainable"
        in run("report", tmp_path / "run.jsonl", "--html", tmp_path / "page.html").stdout
    )
    assert "tokens/s is attainable" in (tmp_path / "page.html").read_text()


def test_sglang_gives_its_settings_but_never_its_key(driver, engines, write):
    engine = engines.start("sglang", "--api-key", "hunter2")
    info = {
        "model_path": str(config(write).parent),
        "tp_size": 2,
        "max_total_num_tokens": 9000,
        "api_key": "hunter2",
    }
    ranks = "".join(f'sglang:num_running_reqs{{tp_rank="{rank}"}} 5\n' for rank in (0, 1))
    engine.serve({"/metrics": ranks, "/get_server_info": json.dumps(info)})
    driver.set(engine.gpu(0), engine.gpu(1))
    with Stream() as stream:
        frame = stream.until(lambda frame: frame["servers"][0]["settings"]["model"])
    (server,) = frame["servers"]
    assert (server["running_requests"], server["settings"]["kv_capacity_tokens"], len(server["gpus"])) == (
        5,
        9000,
        2,
    )
    assert "hunter2" not in json.dumps(frame) + str(engine.requests())


@pytest.mark.parametrize(
    ("kind", "path", "body"),
    [
        ("trtllm", "/prometheus/metrics", "trtllm_num_requests_running 3\n"),
        ("tgi", "/metrics", "tgi_batch_current_size 3\n"),
    ],
)
def test_other_engines_give_what_their_metrics_have(driver, engines, kind, path, body):
    engine = engines.start(kind)
    engine.serve({path: body})
    driver.set(engine.gpu())
    with Stream() as stream:
        server = first_server(stream, lambda server: server["running_requests"])
    assert (server["engine"], server["running_requests"], server["kv_cache_pct"]) == (kind, 3, None)
    assert {request for request in engine.requests() if "metrics" in request} == {path}


def test_a_job_that_only_listens_is_left_alone_until_it_is_named(driver, engines):
    engine = engines.start("other")
    driver.set(engine.gpu())
    found = endpoints()
    assert (found["servers"], engine.requests()) == ([], [])
    assert "name it with --server" in found["not_found"][0]["reason"]
    (named,) = endpoints("--server", f"http://{engine.url}/v1")["servers"]
    assert (named["engine"], named["gpus"], named["gpus_assumed"]) == ("vllm", [uuid(0)], False)


def test_the_port_of_a_job_with_an_engine_inside_is_left_alone(driver, engines):
    engine = engines.start("other", env={"ENGINE_TITLE": "VLLM::EngineCore"})
    driver.set(engine.gpu())
    (server,) = endpoints()["servers"]
    assert "name the port with --server" in server["problem"]
    assert engine.requests() == []


def test_no_discovery_contacts_nothing(driver, engines):
    engine = engines.start()
    driver.set(engine.gpu())
    assert (status("--no-discovery")["servers"], engine.requests()) == ([], [])
    assert "--no-discovery turns the search off" in run("--endpoints", "--no-discovery").stdout
    assert f"vllm at {engine.url}" in run("--endpoints").stdout


# Runs a command with a seccomp filter under which openat2 does not exist, as before Linux 5.6.
WITHOUT_OPENAT2 = """
import ctypes, os, struct, sys
rules = [(0x20, 0, 0, 0), (0x15, 0, 1, 437), (6, 0, 0, 0x50000 + 38), (6, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
prctl = ctypes.CDLL(None).prctl
assert prctl(38, 1, 0, 0, 0) == prctl(22, 2, struct.pack("HP", len(rules), ctypes.addressof(code)), 0, 0) == 0
os.execv(sys.argv[1], sys.argv[1:])
"""


def test_a_server_in_a_container_is_read_in_its_own_network_and_files(driver, engines, write, tmp_path):
    if subprocess.run([*CONTAINER, "true"], capture_output=True, check=False).returncode != 0:
        pytest.skip(cannot_set_up("namespaces cannot be made here"))
    inside = tmp_path / "inside"
    inside.mkdir()
    setup = (
        f'mount --bind {config(write).parent} {inside} && {sys.executable} -c "{LOOPBACK_UP}" && exec "$@"'
    )
    first, second = (
        engines.start("vllm", inside, prefix=[*CONTAINER, "sh", "-c", setup, "sh"], port=8000) for _ in "12"
    )
    second.serve({"/metrics": vllm_metrics(running=3)})
    driver.set(first.gpu(0), second.gpu(1))
    with Stream(prefix=[sys.executable, "-c", WITHOUT_OPENAT2]) as stream:
        servers = stream.until(lambda frame: all(server["settings"]["model"] for server in frame["servers"]))[
            "servers"
        ]
    assert {server["gpus"][0]: server["running_requests"] for server in servers} == {uuid(0): 8, uuid(1): 3}


def test_a_key_comes_from_the_user_alone_and_is_never_shown(driver, engines, write):
    engine = engines.start("vllm", "--api-key", "s3cret")
    engine.serve({"/metrics": vllm_metrics()}, key="s3cret")
    driver.set(engine.gpu())
    assert "it wants a key" in endpoints()["servers"][0]["problem"]
    assert set(engine.requests()) == {"/metrics"}
    assert "refuses the key" in endpoints(env={"GPUSOL_SERVER_KEY": "wrong"})["servers"][0]["problem"]
    done = run("endpoints", "--json", "--server-key-file", write("s3cret\n", "key"), "--log-level", "debug")
    assert parse(done.stdout)["servers"][0]["problem"] is None
    assert "s3cret" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("hang", "does not answer"),
        (302, "HTTP status 302"),
        (404, "--disable-log-stats"),
        ("<html>\x1b[2J", "no metric"),
    ],
)
def test_a_server_that_misbehaves_costs_only_its_own_fields(driver, engines, reply, cause):
    bad, good = engines.start(), engines.start()
    driver.set(bad.gpu(0), good.gpu(1))

    def server(frame, engine):
        return next(entry for entry in frame["servers"] if entry["id"] == engine.url)

    with Stream() as stream:
        stream.until(lambda frame: has_rates(server(frame, bad)) and has_rates(server(frame, good)))
        bad.serve({"/metrics": reply})
        frame = stream.until(lambda frame: server(frame, bad)["problem"])
        assert cause in server(frame, bad)["problem"]
        assert server(frame, bad)["missing"]["running_requests"] == "read-failed"
        assert (server(frame, good)["running_requests"], frame["gpus"][0]["busy_pct"]) == (8, 98)
        bad.serve({"/metrics": vllm_metrics()}, age_s=200)
        stream.until(lambda frame: has_rates(server(frame, bad)))
    assert "/elsewhere" not in bad.requests()


def test_impossible_values_are_missing(engines):
    engine = engines.start()
    engine.serve({"/metrics": vllm_metrics(running="NaN", waiting=-4, cache=7)})
    with Stream("--server", engine.url) as stream:
        missing = first_server(stream, lambda server: server["engine"])["missing"]
    assert {missing[key] for key in ("running_requests", "waiting_requests", "kv_cache_pct")} == {
        "out-of-range"
    }


def test_a_restart_gives_no_false_rate(driver, engines):
    engine = engines.start()
    driver.set(engine.gpu())
    with Stream() as stream:
        first_server(stream, has_rates)
        engine.serve({"/metrics": vllm_metrics()}, age_s=0)
        first_server(stream, lambda server: server["missing"].get("output_tokens_per_s") == "counter-reset")
        engine.stop()
        successor = engines.start()
        driver.set(successor.gpu())
        server = first_server(stream, lambda server: server["id"] == successor.url and has_rates(server))
    assert server["output_tokens_per_s"] == pytest.approx(800, rel=0.5)


@pytest.mark.parametrize(
    ("arguments", "tokens_per_s", "cause"),
    [
        (["--speculative-config", "{}"], 800, "speculative decoding"),
        (["-pp", 2], 800, "pipeline parallelism"),
        (["-tp", 4], 800, "runs on 4 GPUs, of which 1 can be seen"),
        (["--quantization", "novel"], 800, "quantizes its weights as it loads"),
        (["--config", "server.yaml"], 800, "--config file is not read"),
        ([], 80000, "faster than the estimated ceiling"),
    ],
)
def test_a_server_outside_the_method_has_no_ceiling(driver, engines, write, arguments, tokens_per_s, cause):
    engine = engines.start("vllm", config(write).parent, *arguments)
    engine.serve({"/metrics": vllm_metrics(tokens_per_s=tokens_per_s)})
    driver.set(engine.gpu())
    with Stream() as stream:
        frame = stream.until(lambda frame: cause in (frame["assessment"]["ceilings"][0]["problem"] or ""))
    (ceiling,) = frame["assessment"]["ceilings"]
    assert (ceiling["at_concurrency"], ceiling["at_full_batch"], ceiling["mfu_pct"]) == (None, None, None)
