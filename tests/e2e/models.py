"""Model configs of the tests' own, small enough to work out by hand."""

import json

DENSE = {
    **{"model_type": "llama", "architectures": ["LlamaForCausalLM"], "torch_dtype": "bfloat16"},
    **{"hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 32, "vocab_size": 128000},
    **{"num_attention_heads": 32, "num_key_value_heads": 8},
}
DENSE_LAYER = 2 * 4096 * 128 * (32 + 8) + 3 * 4096 * 14336
DENSE_HEAD = 128000 * 4096
DENSE_PARAMETERS = 32 * DENSE_LAYER + 2 * DENSE_HEAD


def config(write, name="model/config.json", **changes):
    return write(json.dumps(DENSE | changes), name)


def cached(write, repository, home="hf", **changes):
    """Lays a model out as the Hugging Face hub does, and returns HF_HOME."""
    folder = f"{home}/hub/models--{repository.replace('/', '--')}"
    blob = config(write, f"{folder}/blobs/f00d", **changes)
    snapshot = write("abc123\n", f"{folder}/refs/main").parents[1] / "snapshots" / "abc123"
    snapshot.mkdir(parents=True)
    (snapshot / "config.json").symlink_to("../../blobs/f00d")
    return blob.parents[3]
