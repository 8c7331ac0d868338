"""A server in a report, and logs of its metrics. tests/analysis/findings/ tests its three findings."""

import pytest
from made_up import finding, recording
from models import config
from support import mean, notes, report


def serving(write, *options, **readings):
    server = {"id": "s:8000", "engine": "vllm", "gpus": ["GPU-n1-0"], "input_len": 1000, "output_len": 500}
    server |= {
        "output_tokens_per_s": 500,
        "prompt_tokens_per_s": 1000,
        "waiting_requests": 0,
        "preemptions_per_s": 0,
    }
    text = recording(120, {"tensor": 4, "dram": 70}, more={"servers": [server | readings]})
    return report(write(text, "run.jsonl"), *options)


def test_a_finding_names_its_server_and_is_sure_with_the_model(write):
    load = {"running_requests": 4, "kv_cache_pct": 1}
    found = finding(serving(write, "--model", config(write), **load), "underloaded-server")
    assert (found["server"], found["sure"]) == ("s:8000", True)
    assert finding(serving(write, **load), "underloaded-server")["sure"] is False


def test_the_settings_say_how_many_gpus_do_one_replicas_work(write):
    model = config(write, num_local_experts=8, num_experts_per_tok=2, intermediate_size=2048)

    def mbu(replicas, seen, **settings):
        server = {"id": "s", "engine": "sglang", "gpus": [f"GPU-n1-{gpu}" for gpu in range(seen)]}
        server |= {"settings": {"tensor_parallel": 1, "data_parallel": replicas} | settings}
        load = {"output_tokens_per_s": 500, "prompt_tokens_per_s": 1000, "running_requests": 8}
        server |= {key: replicas * value for key, value in load.items()} | {
            "input_len": 1000,
            "output_len": 500,
        }
        path = write(recording(20, *[{}] * seen, more={"servers": [server]}), "run.jsonl")
        return report(path, "--model", model)["ceilings"][0]["mbu_pct"]

    assert [mbu(1, 2), mbu(4, 4)] == [pytest.approx(mbu(1, 1))] * 2
    assert mbu(4, 4, dp_attention=True) < 0.9 * mbu(1, 1)


def test_scrapes_go_by_the_times_on_their_samples(write):
    scrapes = "".join(
        f"vllm:num_requests_running {t % 4} {at}\nvllm:generation_tokens_total {1500 * t} {at}\n"
        for t, at in enumerate(range(1_767_607_200_000, 1_767_607_500_000, 15_000))
    )
    result = report(write(scrapes, "vllm.prom"))
    assert (result["duration_s"], mean(result["servers"][0], "output_tokens_per_s")) == (285, 100)


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_a_table_of_metrics_is_a_log(write, separator):
    rows = [("Time", "num_requests_running", "generation_tokens_total"), *((t, 4, 70 * t) for t in range(30))]
    result = report(write("".join(separator.join(map(str, row)) + "\n" for row in rows)))
    assert mean(result["servers"][0], "output_tokens_per_s") == pytest.approx(70)


def test_an_old_name_beside_the_new_one_is_not_added_to_it(write):
    scrapes = "".join(
        f'vllm:generation_tokens_total{{engine="0"}} {100 * t}\n'
        f'vllm:generation_tokens_total{{engine="1"}} {50 * t}\n'
        "vllm:kv_cache_usage_perc 0.3\nvllm:gpu_cache_usage_perc 0.3\n"
        for t in range(9)
    )
    result = report(write(scrapes, "vllm.prom"), "--interval", "2s")
    assert (
        mean(result["servers"][0], "output_tokens_per_s"),
        mean(result["servers"][0], "kv_cache_pct"),
    ) == (75, 30)
    assert "assumed-interval" in notes(result)
