"""`gpusol ceiling`, on configs of the tests' own. tests/analysis/ceiling/ tests the arithmetic."""

import json
import re

import pytest
from made_up import recording
from models import DENSE_HEAD, DENSE_LAYER, DENSE_PARAMETERS, cached, config
from support import notes, parse, refusal, report, run

H100 = ("--gpu", "H100 SXM")
CHAT = ("--input-len", 1000, "--output-len", 500)


def ceiling(model, *options, **more):
    return parse(run("ceiling", "--json", "--model", model, *options, **more).stdout)


def rate(estimate):
    return estimate["attainable"]["output_tokens_per_s"]


def test_one_request_is_bound_by_reading_the_weights(write):
    estimate = ceiling(config(write), *H100, "--input-len", 1, "--output-len", 100, "--concurrency", 1)
    step_s = 2 * (32 * DENSE_LAYER + DENSE_HEAD) / (0.9 * 3350e9) + 32 * 20e-6
    assert (estimate["parameters"], estimate["batch"], estimate["bound"]) == (DENSE_PARAMETERS, 1, "memory")
    assert rate(estimate) == pytest.approx(1 / step_s, rel=0.005)
    assert estimate["attainable"]["compute_sol_pct"] < 1 < 75 < estimate["attainable"]["memory_sol_pct"] < 90
    assert estimate["typical"]["output_tokens_per_s"] < rate(estimate)


@pytest.mark.parametrize(
    ("kind", "sizes", "more", "published"),
    [
        ("qwen", (4096, 32, 32, 151_936), {"intermediate_size": 22016}, 7.72e9),
        ("opt", (768, 12, 12, 50272), {"ffn_dim": 3072, "activation_function": "relu"}, 125.2e6),
        (
            "falcon",
            (4096, 60, 32, 65024),
            {
                "ffn_hidden_size": 16384,
                "num_kv_heads": 8,
                "multi_query": True,
                "new_decoder_architecture": True,
                "tie_word_embeddings": False,
            },
            11.10e9,
        ),
    ],
)
def test_families_with_habits_of_their_own_get_their_published_size(write, kind, sizes, more, published):
    keys = ("hidden_size", "num_hidden_layers", "num_attention_heads", "vocab_size")
    given = dict(zip(keys, sizes, strict=True)) | more | {"model_type": kind, "max_position_embeddings": 2048}
    estimate = ceiling(write(json.dumps(given), "config.json"), *H100, *CHAT)
    assert estimate["parameters"] == pytest.approx(published, rel=0.005)


def test_each_what_if_gives_what_it_promises(write):
    options = (config(write), *H100, *CHAT, "--concurrency", 16)
    what_ifs = {what_if["id"]: what_if for what_if in ceiling(*options)["advice"]}
    changed = {
        "concurrency": ceiling(*options[:-2]),
        "weights": ceiling(*options, "--weights", "fp8"),
        "kv": ceiling(*options, "--kv", "fp8"),
        "gpus": ceiling(*options, "--gpus", 2),
        "gpu": ceiling(*options, "--gpu", what_ifs["gpu"]["change"]),
    }
    assert what_ifs.pop("replicas")["tokens_per_s_per_gpu"] == pytest.approx(rate(ceiling(*options[:-1], 8)))
    assert {name: what_if["output_tokens_per_s"] for name, what_if in what_ifs.items()} == {
        name: pytest.approx(rate(estimate)) for name, estimate in changed.items()
    }
    assert next(iter(what_ifs)) == "concurrency"


def test_explain_shows_terms_that_add_up(write):
    options = (config(write), *H100, *CHAT, "--gpus", 2, "--explain")
    text = run("ceiling", "--model", *options).stdout
    for part in ("dense weights", "decode attention", "64 all-reduces", "What would help"):
        assert part in text
    assert max(map(len, text.splitlines())) <= max(80, len(str(options[0])) + 12)
    steps = ceiling(*options)["attainable"]["steps"]
    assert sum(step["share"] for step in steps) == pytest.approx(1)
    assert steps[0]["terms"][0]["bytes"] == 2 * 32 * DENSE_LAYER


@pytest.mark.parametrize(
    ("gpu", "name"),
    [
        ("A100-SXM4-80GB", "NVIDIA A100-SXM4-80GB"),
        ("H200", "NVIDIA H200"),
        ("H100", "NVIDIA H100 80GB HBM3"),
        ("h100 pcie", "NVIDIA H100 PCIe"),
        ("MI300X", "AMD Instinct MI300X"),
        ("B200", "NVIDIA B200"),
    ],
)
def test_the_options_describe_the_deployment(write, gpu, name):
    model = config(write, num_local_experts=8, num_experts_per_tok=2, intermediate_size=1024)
    result = ceiling(model, "--gpu", gpu, "--gpus", 8, "--parallel", "dep", "--weights", "int4", *CHAT)
    assert (result["gpu"], result["gpus"], result["parallel"], result["weights"]) == (name, 8, "dep", "int4")
    assert [result["shape"][key] for key in ("experts", "experts_per_token", "expert_width")] == [8, 2, 1024]


def test_a_window_lets_more_long_requests_fit(write):
    long = (*H100, "--input-len", 32000, "--output-len", 100)
    assert (
        ceiling(config(write, sliding_window=4000), *long)["batch"]
        >= 8 * ceiling(config(write), *long)["batch"]
    )
    unused = config(write, sliding_window=4000, use_sliding_window=False)
    assert ceiling(unused, *long)["batch"] < 20


def test_a_model_is_found_by_file_folder_or_repository(write):
    env = {"HF_HOME": str(cached(write, "acme/Small-8B"))}
    file = config(write)
    found = [
        ceiling(name, *H100, *CHAT, env=env)["parameters"] for name in (file, file.parent, "acme/Small-8B")
    ]
    assert found == [DENSE_PARAMETERS] * 3
    assert "acme/Small-8B" in refusal("ceiling", "--model", "acme/smal-8b", *H100, *CHAT, env=env)


def test_a_gpu_outside_the_table_takes_its_peaks_from_the_settings(write):
    settings = write(
        '[[peaks]]\nname = "Acme X1"\nbf16_tflops = 989\nmemory_gb = 80\ndram_gb_per_s = 3350', "c.toml"
    )
    own = ceiling(config(write), "--gpu", "acme x1", *CHAT, "--config", settings)
    assert rate(own) == pytest.approx(rate(ceiling(config(write), *H100, *CHAT)), rel=0.002)


@pytest.mark.parametrize(
    ("changes", "options", "cause"),
    [
        ({"mamba_d_state": 128}, (), "state-space"),
        ({"layer_types": ["linear_attention"]}, (), "linear_attention"),
        ({"index_topk": 2048}, (), "sparse attention"),
        ({"hidden_size": None}, (), "no hidden_size"),
        ({"num_hidden_layers": -3}, (), "out of range"),
        ({"quantization_config": {"quant_method": "novel"}}, (), "'novel' is not known"),
        ({"residual_moe": True}, (), "beside its experts"),
        ({"attn_type_list": [0, 1]}, (), "linear-attention"),
        ({"num_hidden_layers": 320}, (), "does not fit .* It would with --gpus 2 or --weights fp8"),
        ({"architectures": ["LlamaForSequenceClassification"]}, (), "not a decoder-only language model"),
        ({"model_type": "xlm-roberta"}, (), "not a decoder-only language model"),
        ({"max_position_embeddings": 1024}, (), "context is 1,024 tokens, and these lengths need 1,500"),
        ({}, ("--gpus", 3), "does not divide its 32 heads. Give --gpus one of 1, 2, 4, 8, 16, 32,"),
        ({"num_attention_heads": 48}, ("--gpus", 6), "does not divide its 8 KV heads"),
        ({}, ("--gpu", "H201"), "Did you mean .*H200"),
        ({}, ("--weights", "fp3"), "choose from bf16"),
        ({}, ("--input-len", "0"), "--input-len 0"),
        ({}, ("--seq-len", "5"), "needs --train"),
        ({}, ("--peaks", "name=X,memory_gb=1"), "at least name, bf16_tflops"),
    ],
)
def test_what_has_no_ceiling_says_why(write, changes, options, cause):
    assert re.search(cause, refusal("ceiling", "--model", config(write, **changes), *H100, *CHAT, *options))


def test_a_family_that_was_never_checked_is_marked(write):
    novel = config(write, model_type="novel", architectures=["NovelForCausalLM"])
    assert (
        ceiling(novel, *H100, *CHAT)["checked"],
        ceiling(config(write, "b/config.json"), *H100, *CHAT)["checked"],
    ) == (False, True)
    assert "'novel' was never compared" in run("ceiling", "--model", novel, *H100, *CHAT).stdout


def test_the_fit_goes_by_the_index_of_the_models_files(write):
    def with_index(total_size, **changes):
        write(json.dumps({"metadata": {"total_size": total_size}}), "model/model.safetensors.index.json")
        return config(write, **changes)

    near = ceiling(with_index(17e9), *H100, *CHAT)
    assert (near["memory"]["weight_bytes"], list(notes(near))) == (17e9, ["sizes-agree"])
    assert list(notes(ceiling(with_index(30e9), *H100, *CHAT))) == ["sizes-differ"]
    assert "does not fit" in refusal("ceiling", "--model", with_index(100e9), *H100, *CHAT)
    # As in DeepSeek-V3's own repository.
    stale = ceiling(
        with_index(2 * DENSE_PARAMETERS, quantization_config={"quant_method": "fp8"}), *H100, *CHAT
    )
    assert (stale["memory"]["weight_bytes"], list(notes(stale))) == (
        DENSE_PARAMETERS + 2 * DENSE_HEAD,
        ["stale-index"],
    )


def test_training_checks_that_the_model_fits(write):
    options = ("--train", "--seq-len", 1024, "--tokens-per-s", 100)
    assert [ceiling(config(write), *H100, "--gpus", gpus, *options)["fits"] for gpus in (1, 2)] == [
        False,
        True,
    ]
    assert "at least 5 GPUs" in refusal("ceiling", "--model", config(write), "--gpu", "L4", *options)


def test_a_file_that_is_no_config_is_refused(write):
    assert "not a JSON object" in refusal("ceiling", "--model", write("[1,", "a.json"), *H100, *CHAT)
    assert "needs --model, --gpu" in refusal("ceiling", *CHAT)


def test_training_mfu_follows_the_palm_formula(write):
    options = (*H100, "--gpus", 8, "--train", "--seq-len", 8192, "--tokens-per-s")
    flops = 6 * (DENSE_PARAMETERS - DENSE_HEAD) + 12 * 32 * 4096 * 8192
    assert ceiling(config(write), *options, 50000)["mfu_pct"] == pytest.approx(
        100 * 50000 * flops / 8 / 989e12, rel=0.001
    )
    assert "cannot reach" in refusal("ceiling", "--model", config(write), *options, 5e6)


def test_a_report_with_the_model_gives_the_jobs_mfu(write):
    progress = {"progress": {"scope": "job", "steps": 1, "step_time_s": 1, "tokens_per_s": 12000}}
    path = write(recording(30, {}, {}, more=progress), "run.jsonl")
    training = ceiling(
        config(write), *H100, "--gpus", 2, "--train", "--seq-len", 4096, "--tokens-per-s", 12000
    )
    job = report(path, "--model", config(write), "--seq-len", 4096)["job"]
    assert (job["mfu_pct"], job["mfu_lower_bound"]) == (pytest.approx(training["mfu_pct"]), False)
    without_length = report(path, "--model", config(write))["job"]
    assert without_length["mfu_lower_bound"]
    assert without_length["mfu_pct"] < job["mfu_pct"]
    assert report(path)["job"]["mfu_pct"] is None
