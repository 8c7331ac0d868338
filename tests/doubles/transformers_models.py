"""Builds models with transformers' own code, without their weights, and says what it built.

It runs in the environment that has PyTorch. For each case it writes NAME/config.json into the folder that it
is given, and it prints their weights and the values that their caches keep for a token, as JSON.
"""

import json
import re
import sys
from importlib import import_module
from pathlib import Path

import torch
import transformers

WITH_DEFAULTS = """
    afmoe apertus arcee axk1 bamba bloom cohere cohere2 cwm deepseek_v3 deepseek_v32 deepseek_v4 ernie4_5
    ernie4_5_moe ernie4_5_vl_moe_text exaone4 exaone_moe falcon falcon_h1 falcon_mamba flex_olmo gemma gemma2
    gemma3_text gemma4_text gemma4_unified_text glm glm4 glm4_moe glm4_moe_lite glm4v_moe_text glm4v_text
    glm_moe_dsa gpt2 gpt_bigcode gpt_neox gpt_oss gptj granite granite_swa granitemoe granitemoehybrid
    granitemoeshared helium hy_v3 hy_v4 hyperclovax jais2 jamba kimi_linear laguna lfm2 llama llama4_text
    longcat_flash mamba mamba2 mellum mimo_v2_flash minicpm3 minimax minimax_m2 minimax_m3_vl_text ministral3
    mistral mistral4 mixtral nemotron_h olmo olmo2 olmo3 olmo_hybrid olmoe opt phi phi3 phimoe qwen2
    qwen2_5_vl_text qwen2_moe qwen2_vl_text qwen3 qwen3_5_moe_text qwen3_5_text qwen3_moe qwen3_next
    qwen3_vl_moe_text qwen3_vl_text seed_oss smollm3 solar_open stablelm starcoder2 step3p5 vaultgemma youtu
"""
EXPERTS = {"num_experts": 16, "top_k_experts": 2, "moe_intermediate_size": 704, "enable_moe_block": True}
# The keys of published configs, where they lead to other code than the defaults do.
WITH_CHANGES = [
    ("bamba", {"attn_layer_indices": [9, 18, 27]}),
    ("deepseek_v2", {"num_experts_per_tok": 6, "q_lora_rank": None, "first_k_dense_replace": 1}),
    ("deepseek_v4", {"num_hidden_layers": 4, "compress_ratios": [0, 4, 128, 4, 0]}),
    ("dots1", {"n_routed_experts": 8, "n_shared_experts": 2, "num_experts_per_tok": 2}),
    (
        "falcon",
        {"new_decoder_architecture": True, "hidden_size": 4096, "num_attention_heads": 32, "num_kv_heads": 8},
    ),
    ("gemma4_text", EXPERTS | {"attention_k_eq_v": True, "num_global_key_value_heads": 2}),
    ("gemma4_text", {"num_kv_shared_layers": 12, "use_double_wide_mlp": True}),
    ("glm_moe_dsa", {"index_topk_freq": 4, "index_skip_topk_offset": 3}),
    (
        "granitemoehybrid",
        {"num_hidden_layers": 2, "layer_types": ["mamba", "attention"], "num_local_experts": 0},
    ),
    ("hunyuan_v1_dense", {"head_dim": 128}),
    ("hunyuan_v1_moe", {"head_dim": 128, "num_experts": 16, "moe_topk": 2}),
    (
        "kimi_linear",
        {
            "num_hidden_layers": 3,
            "linear_attn_config": {
                "full_attn_layers": [3],
                "kda_layers": [1, 2],
                "head_dim": 64,
                "num_heads": 8,
                "short_conv_kernel_size": 4,
            },
        },
    ),
    (
        "laguna",
        {
            "num_hidden_layers": 2,
            "layer_types": ["full_attention", "sliding_attention"],
            "num_attention_heads_per_layer": [48, 64],
            "gating": "per-element",
        },
    ),
    ("lfm2", {"full_attn_idxs": [2, 5, 8]}),
    ("lfm2_moe", {"num_hidden_layers": 4, "layer_types": ["conv", "conv", "full_attention", "conv"]}),
    ("llama", {"hidden_act": "gelu"}),
    ("llama4_text", {"interleave_moe_layer_step": 2}),
    (
        "minimax_m3_vl_text",
        {
            "num_hidden_layers": 3,
            "moe_layer_freq": [0, 1, 1],
            "sparse_attention_config": {"sparse_attention_freq": [0, 1, 1]},
        },
    ),
    ("ministral", {"head_dim": 128}),
    ("nemotron", {"num_key_value_heads": 8}),
    ("nemotron_h", {"hybrid_override_pattern": "MEM*E-", "moe_latent_size": 1024}),
    ("qwen3_moe", {"decoder_sparse_step": 2, "mlp_only_layers": [1]}),
    (
        "step3p5",
        {
            "num_hidden_layers": 4,
            "layer_types": ["full_attention", "sliding_attention"] * 2,
            "sliding_window": 512,
            "moe_layers_enum": "2,3",
            "attention_other_setting": {"num_attention_heads": 96},
        },
    ),
]
# These have no class for causal language modelling of their own.
TEXT_MODELS = {
    "ernie4_5_vl_moe_text": "ernie4_5_vl_moe.Ernie4_5_VLMoeTextModel",
    "step3p5": "step3p7.Step3p7TextModel",
}
CACHED = re.compile(r"\.(k_proj|v_proj|kv_a_proj_with_mqa)\.weight")


def build(config: transformers.PretrainedConfig) -> torch.nn.Module:
    if path := TEXT_MODELS.get(config.model_type):
        folder, name = path.split(".")
        return getattr(import_module(f"transformers.models.{folder}.modeling_{folder}"), name)(config)
    if type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        return transformers.AutoModelForCausalLM.from_config(config)
    return transformers.AutoModel.from_config(config)


def measure(config: transformers.PretrainedConfig) -> dict[str, int]:
    with torch.device("meta"):
        model = build(config)
    matrices = {
        name: value for name, value in model.named_parameters() if value.dim() > 1 and "bias" not in name
    }
    weights = sum(value.numel() for value in matrices.values())
    if model.get_output_embeddings() is None and not getattr(config, "tie_word_embeddings", False):
        weights += config.vocab_size * config.hidden_size
    cached = sum(value.shape[0] for name, value in matrices.items() if CACHED.search(name))
    return {"weights": weights, "cached_values": cached}


def main(folder: Path) -> None:
    transformers.logging.set_verbosity_error()
    transformers.PreTrainedModel.initialize_weights = lambda *_: None
    built = {}
    for number, (kind, changes) in enumerate(
        [*((kind, {}) for kind in WITH_DEFAULTS.split()), *WITH_CHANGES]
    ):
        config = transformers.AutoConfig.for_model(kind, **json.loads(json.dumps(changes)))
        forms = {"saved": json.loads(config.to_json_string(use_diff=False))}
        if changes:
            # Makers publish their own keys, without the lists that transformers derives from them.
            derived = (
                "layer_types",
                "mlp_layer_types",
                "indexer_types",
                "per_layer_config",
                "layers_block_type",
                "moe_layers",
                "num_sliding_attention_heads",
            )
            forms["published"] = {
                key: value for key, value in forms["saved"].items() if key not in derived
            } | changes
        figures = measure(config)
        for form, keys in forms.items():
            name = f"{kind}-{number}-{form}"
            (folder / name).mkdir()
            (folder / name / "config.json").write_text(json.dumps(keys))
            built[name] = figures
    print(json.dumps(built))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
