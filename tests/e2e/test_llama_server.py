"""Discovery against a real llama-server, on a model of random weights."""

import json
import socket
import subprocess
import urllib.request

import pytest
from nvml_double import h100
from support import GIB, ROOT, Stream

pytestmark = pytest.mark.full

# The gguf package is in the environment of deps/full.txt, and not in pytest's.
FULL_PYTHON = ROOT / ".deps" / "full" / "bin" / "python"


@pytest.fixture
def llama(tmp_path):
    subprocess.run([FULL_PYTHON, ROOT / "tests/doubles/tiny_llama.py", tmp_path / "tiny.gguf"], check=True)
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
