"""Starts tests/doubles/engine.py under the command lines of real engines."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

from nvml_double import h100
from support import GIB, ROOT

LAUNCHES = {
    "vllm": (["vllm", "serve"], "VLLM::EngineCore"),
    "sglang": (["-m", "sglang.launch_server"], "sglang::scheduler_TP0"),
    "trtllm": (["trtllm-serve"], "python"),
    "tgi": (["text-generation-launcher"], "python"),
    "llama.cpp": (["llama-server"], "python"),
    "nim": (["-m", "nim_llm_sdk.entrypoints.launch"], "python"),
    "other": (["train.py"], "python"),
}


def vllm_metrics(running=8, waiting=0, cache=0.05, tokens_per_s=800, preemptions_per_s=0):
    """Requests of 1,000 tokens in and 500 out."""
    ended = tokens_per_s / 500
    gauges = {"num_requests_running": running, "num_requests_waiting": waiting, "kv_cache_usage_perc": cache}
    counters = {
        **{"generation_tokens_total": tokens_per_s, "prompt_tokens_total": 1000 * ended},
        **{"request_prompt_tokens_count": ended, "request_prompt_tokens_sum": 1000 * ended},
        **{"request_generation_tokens_sum": tokens_per_s, "num_preemptions_total": preemptions_per_s},
        **{"time_to_first_token_seconds_sum": 0.25 * ended, "time_to_first_token_seconds_count": ended},
        **{"inter_token_latency_seconds_sum": running, "inter_token_latency_seconds_count": tokens_per_s},
    }
    values = gauges | {name: f"{{{rate}}}" for name, rate in counters.items()}
    return "".join(
        f'vllm:{name}{{engine="0",model_name="alias"}} {value}\n' for name, value in values.items()
    )


class Engine:
    def __init__(self, folder, kind, arguments, env, prefix, port):
        folder.mkdir()
        self.folder = folder
        self.serve({"/metrics": vllm_metrics()})
        words, title = LAUNCHES[kind]
        self.process = subprocess.Popen(
            [*prefix, sys.executable, ROOT / "tests/doubles/engine.py", *words, *map(str, arguments)],
            env=os.environ
            | {"ENGINE_DOUBLE": str(folder), "ENGINE_TITLE": title, "ENGINE_PORT": str(port)}
            | env,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self.port, self.gpu_pid = map(int, self.process.stdout.readline().split())
        self.url = f"127.0.0.1:{self.port}"

    def serve(self, replies, key=None, age_s=100):
        """Counters go on as if they had grown at these rates for `age_s`."""
        draft = self.folder / "draft"
        draft.write_text(json.dumps({"replies": replies, "key": key, "since": time.time() - age_s}))
        draft.replace(self.folder / "script.json")

    def requests(self):
        """Each as its path, and then its key if it had one."""
        path = self.folder / "requests"
        return [line.strip() for line in path.read_text().splitlines()] if path.exists() else []

    def gpu(self, index=0):
        return h100(index, processes=[{"pid": self.gpu_pid, "memory": 70 * GIB}])

    def stop(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.process.stdout.close()


class Engines(list):
    def __init__(self, folder):
        self.folder = folder

    def start(self, kind="vllm", *arguments, env=None, prefix=(), port=0):
        self.append(Engine(self.folder / f"engine{len(self)}", kind, arguments, env or {}, prefix, port))
        return self[-1]
