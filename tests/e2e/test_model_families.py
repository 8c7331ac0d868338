"""Each family of models against its modelling code in transformers."""

import json
import subprocess

import pytest
from support import ROOT, parse, run

PYTHON = ROOT / ".deps" / "pytorch" / "bin" / "python"
HUGE_GPU = ("--peaks", "name=X,bf16_tflops=1000,memory_gb=9000,dram_gb_per_s=4000", "--gpu", "X")
# Their caches do not follow from matrices called k_proj and v_proj: those are fused, serve linear attention
# too, or give both keys and values.
OTHER_CACHES = (
    *("bloom", "deepseek_v4", "falcon-", "gemma4_text", "gpt2", "gpt_bigcode", "gpt_neox", "kimi_linear"),
    *("olmo_hybrid", "phi3"),
)

pytestmark = [
    pytest.mark.full,
    pytest.mark.pytorch,
    pytest.mark.skipif(not PYTHON.exists(), reason="`scripts/test full pytorch` installs PyTorch"),
]


def test_weights_and_caches_are_those_that_transformers_builds(tmp_path):
    built = json.loads(
        subprocess.check_output([PYTHON, ROOT / "tests/doubles/transformers_models.py", tmp_path])
    )
    # transformers gives LongCat's 256 experts that do nothing two matrices each.
    # Its checkpoint, of 560 billion weights, does not have those.
    built[next(name for name in built if name.startswith("longcat"))]["weights"] -= 28 * 256 * 4096 * 6144
    found, expected = {}, {}
    for name, truth in built.items():
        question = ("--model", tmp_path / name, *HUGE_GPU, "--input-len", 9, "--output-len", 9)
        result = parse(run("ceiling", "--json", *question).stdout)
        cached = sum(group["count"] * group.get("kv_values", 0) for group in result["layers"])
        found[name] = (result["checked"], result["parameters"], cached)
        expected[name] = (
            True,
            pytest.approx(truth["weights"], rel=2e-4),
            cached if name.startswith(OTHER_CACHES) else truth["cached_values"],
        )
    assert len(found) > 130
    assert found == expected
