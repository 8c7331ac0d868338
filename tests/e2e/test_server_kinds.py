"""Servers with habits of their own. tests/sources/engines/ tests what their metrics mean."""

import json
import re

import pytest
from engines import vllm_metrics
from models import config
from nvml_double import h100
from support import ROOT, Stream, parse, refusal, run, status, wait_until


def endpoints(*options):
    return parse(run("endpoints", "--json", *options).stdout)


def described(stream):
    def has_model_or_reason(server):
        return server["settings"]["model"] or server["model_problem"]

    return stream.until(lambda frame: frame["servers"] and has_model_or_reason(frame["servers"][0]))[
        "servers"
    ][0]


@pytest.mark.parametrize("kind", ["nim", "other"])
def test_nim_has_bare_names_under_v1(driver, engines, kind):
    engine = engines.start(kind)
    engine.serve({"/v1/metrics": vllm_metrics(running=3).replace("vllm:", "")})
    driver.set(engine.gpu())
    with Stream(*(("--server", engine.url) if kind == "other" else ())) as stream:
        server = described(stream)
    assert (server["engine"], server["running_requests"]) == ("nim", 3)
    assert "chooses the type of its weights" in server["model_problem"]


def test_trtllms_yaml_is_seen_through_its_metrics_or_else_named(driver, engines, write):
    engine = engines.start("trtllm", config(write).parent, "--extra_llm_api_options", "more.yaml")
    running = "trtllm_num_requests_running 3\n"
    engine.serve({"/prometheus/metrics": running})
    driver.set(engine.gpu(0), engine.gpu(1))
    with Stream() as stream:
        assert "YAML file is not read" in described(stream)["model_problem"]
    info = 'trtllm_parallel_config_info{tensor_parallel_size="2"} 1\n'
    info += 'trtllm_model_config_info{quantization="FP8"} 1\n'
    engine.serve({"/prometheus/metrics": running + info})
    with Stream() as stream:
        settings = described(stream)["settings"]
    assert (settings["tensor_parallel"], settings["weights"], bool(settings["model"])) == (2, "fp8", True)


def test_ollamas_llama_server_is_neither_asked_nor_told_to_change_flags(driver, engines):
    # The command is not the last, so that the shell stays its parent.
    engine = engines.start(
        "llama.cpp", prefix=["bash", "-c", """exec -a ollama bash -c '"$@"; :' - "$@" """, "-"]
    )
    driver.set(engine.gpu())
    (server,) = endpoints()["servers"]
    assert (server["engine"], engine.requests()) == ("ollama", [])
    assert "--metrics" not in server["problem"]


def test_a_llama_server_that_can_sleep_is_left_to(driver, engines):
    engine = engines.start("llama.cpp", "--sleep-idle-seconds", 600)
    idle = {"/metrics": "llamacpp:requests_processing 0\nllamacpp:tokens_predicted_total 7\n"}
    engine.serve(idle | {"/props": json.dumps({"is_sleeping": True})})
    driver.set(engine.gpu())
    with Stream() as stream:
        stream.until(
            lambda frame: frame["servers"] and "it is asleep" in (frame["servers"][0]["problem"] or "")
        )
        assert "/metrics" not in engine.requests()
        engine.serve(idle | {"/props": json.dumps({"is_sleeping": False})})
        stream.until(lambda frame: "can fall asleep" in (frame["servers"][0]["problem"] or ""))
        asked = engine.requests()
        wait_until(lambda: len(engine.requests()) >= len(asked) + 2)
    assert engine.requests().count("/metrics") == asked.count("/metrics") == 2


def test_tails_and_the_cost_of_tokens_are_shown(driver, engines, write):
    engine = engines.start("vllm", config(write).parent)
    buckets = "".join(
        f'vllm:time_to_first_token_seconds_bucket{{le="{bound}"}} {{{rate}}}\n'
        for bound, rate in (("0.1", 90), ("0.3", 100), ("+Inf", 100))
    )
    engine.serve({"/metrics": vllm_metrics(tokens_per_s=1000) + buckets})
    driver.set(engine.gpu())
    text = " ".join(run("report", "--duration", "4s", "--price", "3.60").stdout.split())
    assert "p95 200 ms and p99 280 ms to the first token" in text
    assert float(re.search(r"\$([\d.]+) for a million generated tokens", text)[1]) == pytest.approx(
        1, rel=0.25
    )


def test_a_named_server_that_is_not_shown_is_told_why(driver, engines):
    engine = engines.start()
    driver.set(h100(0), engine.gpu(1))
    (server,) = status("--server", engine.url, "--devices", 0)["servers"]
    assert "--devices leaves out" in server["problem"]
    recording = ROOT / "examples" / "simulated-node.jsonl.zst"
    assert "cannot go with a file" in refusal("status", recording, "--server", engine.url)
    driver.set(h100(0))
    behind_proxy = endpoints("--server", f"{engine.url}/a", "--server", f"{engine.url}/b")["servers"]
    assert [server["id"] for server in behind_proxy] == [f"{engine.url}/a", f"{engine.url}/b"]
