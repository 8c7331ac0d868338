"""The ceiling on real configs, published results and real servers' metrics, in ../shared."""

import csv

import accuracy
import pytest
from made_up import finding, ids
from models import config
from samples import SAMPLES, report_on
from support import GPUSOL, mean, parse, run, status

CONFIGS = SAMPLES.parent / "model-configs"


def ceiling(name, *options):
    return parse(run("ceiling", "--json", "--model", CONFIGS / name, *options).stdout)


@pytest.fixture(scope="module")
def rows():
    return accuracy.read_rows(GPUSOL)


def test_published_results_meet_the_accuracy_targets(rows):
    assert [result for result in accuracy.judge(rows) if result.value > result.target] == []


def test_the_shipped_constants_are_those_of_the_fit(rows):
    fitted = accuracy.fit(rows)
    for row in rows:
        assert row.study["typical"]["output_tokens_per_s"] == pytest.approx(row.rate(fitted), rel=0.02)


@pytest.mark.parametrize(
    ("name", "tokens_per_s", "sol"), [("s10", 18991.6, 29.8), ("s19", 67.9, 2.7), ("s27", 3085.8, 3.4)]
)
def test_an_independent_prototype_got_the_same(rows, name, tokens_per_s, sol):
    attainable = next(row for row in rows if row.name == name).study["attainable"]
    assert attainable["output_tokens_per_s"] == pytest.approx(tokens_per_s, rel=0.002)
    assert attainable["compute_sol_pct"] == pytest.approx(sol, abs=0.06)


@pytest.mark.parametrize(
    ("name", "billions", "weights"),
    [
        ("Llama-3.1-8B", 8.030261, "bf16"),
        ("Llama-3.1-70B", 70.553706, "bf16"),
        ("Llama-3.1-70B-Instruct-FP8", 70.553706, "fp8"),
        ("Qwen3-32B", 32.762123, "bf16"),
        ("Qwen2.5-72B-Instruct-AWQ", 72.706204, "int4"),
        ("gemma-3-4b-it", 3.209 + 0.675, "bf16"),
        ("Mixtral-8x7B", 46.702793, "bf16"),
        ("Qwen3-30B-A3B", 30.532123, "bf16"),
        ("DeepSeek-V3", 671, "fp8"),
        ("gpt-oss-120b", 116.83, "mxfp4"),
    ],
)
def test_parameters_are_the_published_ones(name, billions, weights):
    study = ceiling(name, "--gpu", "H200", "--gpus", 8, "--input-len", 100, "--output-len", 100)
    assert (study["parameters"], study["weights"]) == (pytest.approx(billions * 1e9, rel=0.005), weights)


@pytest.mark.parametrize(
    ("name", "figures"),
    [
        ("ERNIE-4.5-VL-28B-A3B", {"parameters": 28.6e9}),
        ("Ring-mini-linear-2.0", {"kv_bytes_per_token": 8192, "parameters": 16.4e9}),
        ("Ouro-2.6B", {"kv_bytes_per_token": 1_572_864}),
        ("Trinity-Mini", {"parameters": 26.1e9}),
        ("Kimi-K2.5", {"weight_bytes": 594e9}),
        ("DeepSeek-V3.1-NVFP4", {"weight_bytes": 386e9}),
        ("Qwen3.5-35B-A3B", {"kv_bytes_per_token": 20_480}),
        ("DeepSeek-V3.2", {"parameters": 671e9}),
        ("gemma-4-26B-A4B", {"parameters": 25.2e9}),
        ("NVIDIA-Nemotron-3-Nano-30B-A3B-BF16", {"parameters": 31.6e9}),
        ("Nemotron-H-56B-Base-8K", {"parameters": 56.3e9}),
    ],
)
def test_models_with_other_kinds_of_layers_get_their_size(name, figures):
    study = ceiling(name, "--gpu", "MI355X", "--gpus", 4, "--input-len", 100, "--output-len", 100)
    assert {key: (study | study["memory"])[key] for key in figures} == pytest.approx(figures, rel=0.003)
    assert study["checked"]


def test_every_gpu_of_the_table_has_a_ceiling(write):
    lines = [
        line
        for line in (SAMPLES.parent / "gpu-peaks.tsv").read_text().splitlines()
        if not line.startswith("#")
    ]
    tiny = config(write, num_hidden_layers=2)
    for row in csv.DictReader(lines, delimiter="\t"):
        for name in row["name"].split("|"):
            assert ceiling(tiny, "--gpu", name, "--input-len", 9, "--output-len", 9)["gpu"] == name


def test_mfu_is_what_torchtitan_publishes():
    study = ceiling("Llama-3.1-8B", "--gpu", "H100 SXM", "--train", "--seq-len", 8192, "--tokens-per-s", 6667)
    assert study["mfu_pct"] == pytest.approx(39, abs=0.1)


def test_a_real_server_at_its_batch_limit_is_told_to_raise_it():
    result = report_on(
        "nvidia-smi-csv/vllm-llama13b-batch32.csv", "inference-server/vllm-llama13b-batch32-engine.csv"
    )
    assert set(ids(result)) == {"batch-limited", "memory-bound"}
    assert not finding(result, "memory-bound")["sure"]
    assert "Raise the batch limit" in finding(result, "batch-limited")["advice"]
    assert mean(result["servers"][0], "output_tokens_per_s") == pytest.approx(1090, rel=0.05)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "vllm-qwen3b",
            {"engine": "vllm", "running_requests": 0, "input_len": 195 / 21, "output_len": 2187 / 21},
        ),
        (
            "vllm-qwen0.5b-k8s",
            {"engine": "vllm", "kv_cache_pct": 0, "output_tokens_per_s": 0, "input_len": None},
        ),
        (
            "sglang-llama8b",
            {"engine": "sglang", "running_requests": 162, "waiting_requests": 2826, "kv_cache_pct": 28},
        ),
        (
            "sglang-0.5-gauges",
            {"running_requests": 1, "kv_cache_pct": 38.139535, "output_tokens_per_s": None},
        ),
    ],
)
def test_a_real_scrape_is_found_and_read(driver, engines, name, expected):
    engine = engines.start("sglang" if name.startswith("sglang") else "vllm")
    folder = SAMPLES / "inference-server"
    engine.serve(
        {
            "/metrics": (folder / f"{name}.prom").read_text(),
            "/v1/models": (folder / "vllm-v1-models.json").read_text(),
            "/server_info": (folder / "sglang-server-info.json").read_text(),
        }
    )
    driver.set(engine.gpu())
    (server,) = status("--interval", "3s")["servers"]
    assert {key: server[key] for key in expected} == pytest.approx(expected)
    assert server["model"]
