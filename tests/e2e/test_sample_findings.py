"""The diagnosis of real traces. What each must and must not get is model-labelled."""

import pytest
from made_up import finding, ids, shares
from samples import SAMPLES, report_on
from support import ROOT, parse, run

STEADY = {
    "dcgm-csv/h100-train-3b-compute-bound.csv": "compute-bound",
    "dcgm-csv/h100-train-136m-small.csv": "latency-bound",
    "dcgm-csv/h100-infer-speculative-decoding.csv": "underfilled",
    "dcgm-csv/h100-train-tensor-pipeline-parallel.csv": "communication-bound",
}
OTHERS = {
    "dcgm-csv/h100-infer-speculative-decoding.csv": ["underfilled", "input-bound"],
    "dcgm-csv/h100-train-fsdp-cpu-offload.csv": ["input-bound"],
    "dcgmi-dmon/2gpu-busy-no-tensor.txt": ["hung"],
    "dcgmi-dmon/a5000-numeric-header.txt": ["underfilled"],
    "dcgmi-dmon/l4-no-profiling-fields.txt": ["input-bound"],
    "dcgmi-dmon/mig-instances.txt": [],
    "nvidia-smi-csv/vllm-llama13b-batch32.csv": ["memory-bound"],
    "nvidia-smi-csv/8xh100-no-index.csv": ["straggler"],
    "nvidia-smi-csv/3h-no-memory-column.csv": ["input-bound"],
    "nvidia-smi-csv/llm-subsecond.csv": [],
    "nvidia-smi-csv/v100s-plain.csv": ["input-bound"],
    "nvidia-smi-dmon/4xp40-past-midnight.dmon": [],
    "long-traces/8gpu-server-cron.log": ["idle-allocated"] * 6,
}


def indices(result, name):
    named = {gpu for entry in result["findings"] if entry["id"] == name for gpu in entry["gpus"]}
    return {gpu["index"] for gpu in result["gpus"] if gpu["id"] in named}


@pytest.mark.parametrize(
    ("name", "expected"), ({name: [only] for name, only in STEADY.items()} | OTHERS).items()
)
def test_each_trace_gets_exactly_these_findings(name, expected):
    assert ids(report_on(name)) == expected


@pytest.mark.parametrize(("name", "expected"), STEADY.items())
def test_any_five_seconds_of_a_steady_trace_give_the_same_answer(name, expected):
    windows = [
        report_on(name, more=("--from", f"{start}s", "--duration", "5s")) for start in range(5, 115, 10)
    ]
    assert {ids(result)[0] for result in windows} == {expected}
    assert not any("loader" in entry["advice"] for result in windows for entry in result["findings"])


def test_the_headline_counts_the_idle_gpus_of_a_fleet():
    assert report_on("dcgm-prometheus/24xh100-long-form.csv")["verdict"].startswith(
        "4 of 24 GPUs at work: 99% busy"
    )


def test_each_idle_gpu_of_a_shared_server_has_its_own_figures():
    name = "long-traces/8gpu-server-cron.log"
    result = report_on(name)
    index_of = {gpu["id"]: gpu["index"] for gpu in result["gpus"]}
    for entry in result["findings"]:
        for gpu in entry["gpus"]:
            alone = finding(report_on(name, more=("--devices", index_of[gpu])), entry["id"])
            assert (entry["summary"], entry["evidence"]) == (alone["summary"], alone["evidence"])


def test_the_details_of_those_findings():
    assert ids(report_on("dcgm-csv/h100-train-3b-compute-bound.csv"), "warning", "critical") == []
    offload = report_on("dcgm-csv/h100-train-fsdp-cpu-offload.csv")
    assert (offload["findings"][0]["cause"], shares(offload)["steady"]) == ("unknown", 99)
    spinning = report_on("dcgmi-dmon/2gpu-busy-no-tensor.txt")
    assert (indices(spinning, "hung"), spinning["findings"][0]["sure"]) == ({0}, False)
    stalls = report_on("nvidia-smi-csv/8xh100-no-index.csv")
    assert (indices(stalls, "straggler"), stalls["findings"][0]["evidence"]["share_pct"]) == (
        {0},
        pytest.approx(90, abs=5),
    )
    assert indices(report_on("long-traces/8gpu-server-cron.log"), "idle-allocated") >= {1, 4, 5}
    assert not report_on("nvidia-smi-csv/vllm-llama13b-batch32.csv")["findings"][0]["sure"]
    assert "throughput cannot be judged" in report_on("nvidia-smi-csv/llm-subsecond.csv")["verdict"]
    assert (
        ids(
            report_on(
                *(
                    f"dcgm-prometheus/range-{name}.json"
                    for name in ("gpu-util", "tensor-active", "dram-active")
                )
            )
        )
        == []
    )


@pytest.mark.parametrize(
    ("name", "step_time_s", "rate", "unit"),
    [
        ("hf-trainer-tqdm.log", 7.01, 1.141, "samples/s"),
        ("megatron-16-nodes.log", 128.96, 1024 / 128.96, "samples/s"),
        ("megatron-gpt2.log", 2.72, 8 / 2.72, "samples/s"),
        ("modded-nanogpt-8xh100.log", 0.0952, 1 / 0.0952, "steps/s"),
        ("nanogpt.log", 9.828, 491_520 / 9.828, "tokens/s"),
        ("torchtitan-debug-model.log", 0.474, 34_600, "tokens/s"),
    ],
)
def test_real_training_logs_read_alike_from_output_and_from_a_file(
    driver, tmp_path, name, step_time_s, rate, unit
):
    path = SAMPLES / "training-logs" / name
    relayed = run("run", "--progress", "--report", tmp_path / "report.json", "--", "cat", path)
    assert relayed.stdout.encode() == path.read_bytes()
    offline = run(
        "report", "--json", ROOT / "examples" / "simulated-dcgmi-dmon.txt", "--job-log", path
    ).stdout
    for job in (parse(text)["job"] for text in ((tmp_path / "report.json").read_text(), offline)):
        assert (job["step_time_s"], job["throughput"]["mean"]) == pytest.approx(
            (step_time_s, rate), rel=0.005
        )
        assert job["throughput"]["unit"] == unit
