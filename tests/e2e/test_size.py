"""`gpusol size`. tests/analysis/sizing/ tests the latencies and the search."""

import re

import pytest
from engines import vllm_metrics
from models import config
from support import notes, parse, refusal, run

LOAD = ("--input-len", 1000, "--output-len", 500, "--rate", 40, "--ttft", "300ms", "--tpot", "20ms")


def size(*options):
    return parse(run("size", "--json", *options).stdout)


def test_every_gpu_is_sized_or_ruled_out(write):
    result = size("--model", config(write), *LOAD[:-1], "5ms")
    known = {gpu["name"] for gpu in parse(run("ceiling", "--list-gpus", "--json").stdout)["gpus"]}
    sized, ruled_out = ({entry["gpu"] for entry in result[key]} for key in ("deployments", "ruled_out"))
    assert sized | ruled_out == known
    assert not sized & ruled_out
    assert {"AMD Instinct MI300X", "NVIDIA B200"} <= sized
    assert "Tesla T4" in ruled_out
    counts = [entry["gpus_per_replica"] * entry["replicas"] for entry in result["deployments"]]
    assert counts == sorted(counts)
    for entry in result["deployments"]:
        assert (entry["requests_per_s"] >= 48, entry["ttft_s"] <= 0.3, entry["tpot_s"] <= 0.005) == (
            True,
        ) * 3


def test_prices_decide_the_order_and_the_ceiling_agrees(write):
    options = (
        "--model",
        config(write),
        *LOAD,
        "--gpu",
        "H100,h200",
        "--price",
        "H100 SXM=9,H200=2",
        "--weights",
        "bf16",
    )
    first, second = size(*options)["deployments"]
    assert (first["gpu"], second["gpu"]) == ("NVIDIA H200", "NVIDIA H100 80GB HBM3")
    assert second["cost_per_million_tokens"] == pytest.approx(9 * second["gpus"] / (3600 * 40 * 500 / 1e6))
    replica = ("--gpu", "H200", "--gpus", first["gpus_per_replica"], "--concurrency", round(first["batch"]))
    typical = parse(run("ceiling", "--json", "--model", config(write), *LOAD[:4], *replica).stdout)["typical"]
    assert typical["output_tokens_per_s"] * first["replicas"] == pytest.approx(40 * 500, rel=0.05)
    text = run("size", *options).stdout
    assert text.startswith(f"The cheapest is an estimated {first['gpus']} × H200")
    assert max(map(len, text.splitlines())) <= max(80, len(str(options[1])) + 12)


def test_a_server_and_its_recording_give_the_load_and_the_speed(driver, engines, write, tmp_path):
    engine = engines.start("vllm", config(write).parent)
    engine.serve({"/metrics": vllm_metrics(running=8, tokens_per_s=400)})
    driver.set(engine.gpu())
    question = ("--model", config(write), *LOAD[:4], "--gpu", "H100")
    typical = parse(run("ceiling", "--json", *question, "--concurrency", 8).stdout)["typical"]
    run("stream", "--output", tmp_path / "run.jsonl", "--interval", "1s", "--count", 6)
    for source in ((tmp_path / "run.jsonl",), ("--server", engine.url, "--duration", "6s")):
        result = size(*source, "--gpu", "H100", "--tpot", "40ms")
        assert (result["input_len"], result["output_len"]) == (1000, 500)
        assert result["requests_per_s"] == pytest.approx(0.8, rel=0.2)
        assert result["observed_speed"] == pytest.approx(400 / typical["output_tokens_per_s"], rel=0.2)
        # The server's own deployment, which takes 20 ms a token.
        assert result["deployments"][0]["tpot_s"] == pytest.approx(0.02, rel=0.3)
        assert "scaled" in notes(result)
    assert size(tmp_path / "run.jsonl", "--rate", 50)["requests_per_s"] == 50


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (LOAD[:4], "needs --rate"),
        ((), "no inference server was found. Without a server, give"),
        ((*LOAD, "--gpu", "H201"), "Did you mean .*H200"),
        ((*LOAD, "--price", "H201=3"), "--price H201: there is no such GPU"),
        ((*LOAD, "--tpot", "fast"), "--tpot fast: give a span"),
        ((*LOAD, "--rate", "1e99"), "--rate 1e99"),
        ((*LOAD, "--input-len", 9000), "its context is 8,192 tokens"),
    ],
)
def test_what_cannot_be_sized_says_why(driver, write, options, cause):
    assert re.search(cause, refusal("size", "--model", config(write, max_position_embeddings=8192), *options))
