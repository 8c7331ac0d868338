"""Discovery against a real llama-server, on a model of random weights."""

import json
import socket
import subprocess
import urllib.request

import gguf
import numpy as np
import pytest
from nvml_double import h100
from support import GIB, Stream

WIDTH = 32


def write_model(path):
    tokens = [b"<unk>", b"<s>", b"</s>", *(f"<0x{byte:02X}>".encode() for byte in range(256))]
    writer = gguf.GGUFWriter(path, "llama")
    sizes = {"context_length": 256, "embedding_length": WIDTH, "feed_forward_length": WIDTH, "block_count": 1}
    for name, size in (sizes | {"attention.head_count": 2}).items():
        writer.add_uint32(f"llama.{name}", size)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(tokens)
    writer.add_token_types([2, 3, 3] + [6] * 256)
    matrices = ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down")
    shapes = {f"blk.0.{name}": (WIDTH, WIDTH) for name in matrices} | {"token_embd": (len(tokens), WIDTH)}
    shapes |= dict.fromkeys(("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"), WIDTH)
    chance = np.random.default_rng(6)
    for name, shape in shapes.items():
        writer.add_tensor(f"{name}.weight", chance.standard_normal(shape, dtype=np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@pytest.fixture
def llama(tmp_path):
    write_model(tmp_path / "tiny.gguf")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["--port", str(port), "--metrics", "--api-key", "s3cret", "--threads", "1", "--offline"]
    with subprocess.Popen(
        ["llama-server", "-m", tmp_path / "tiny.gguf", *options], stderr=subprocess.DEVNULL
    ) as process:
        yield process.pid, port
        process.kill()


def test_llama_server_is_found_and_its_tokens_are_counted(driver, llama, write):
    pid, port = llama
    driver.set(h100(processes=[{"pid": pid, "memory": GIB}]))
    with Stream("--server-key-file", write("s3cret", "key")) as stream:
        stream.until(lambda frame: frame["servers"][0]["output_tokens_per_s"] == 0)
        question = {"prompt": "Hello", "n_predict": 40, "ignore_eos": True, "grammar": "root ::= [a-z]+"}
        request = urllib.request.Request(
            f"http://127.0.0.1:{port}/completion",
            json.dumps(question).encode(),
            {"Authorization": "Bearer s3cret"},
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            timings = json.load(reply)["timings"]
        frame = stream.until(lambda frame: frame["servers"][0]["output_tokens_per_s"])
    (server,) = frame["servers"]
    assert (server["engine"], server["id"], server["waiting_requests"]) == (
        "llama.cpp",
        f"127.0.0.1:{port}",
        0,
    )
    assert server["model"].endswith("tiny.gguf")
    ratio = server["output_tokens_per_s"] / server["prompt_tokens_per_s"]
    assert ratio == pytest.approx(timings["predicted_n"] / timings["prompt_n"], rel=0.001)
    assert "lengths of requests" in frame["assessment"]["ceilings"][0]["problem"]
    assert "s3cret" not in json.dumps(frame)
