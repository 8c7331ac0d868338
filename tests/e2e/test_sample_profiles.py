"""Real traces in ../shared/traces, against figures that were worked out without gpusol."""

import csv
import functools
import json

import pytest
from support import ROOT, cannot_set_up, parse, run

TRACES = ROOT.parent / "shared" / "traces"
if not (TRACES / "expected.tsv").exists():
    pytest.skip(cannot_set_up("the real traces are absent (../shared/traces)"), allow_module_level=True)

with (TRACES / "expected.tsv").open() as table:
    EXPECTED = list(csv.DictReader(table, delimiter="\t"))


@functools.cache
def profile(name):
    return parse(run("profile", "--json", TRACES / name).stdout)


def kineto(name):
    return profile(f"kineto/{name}.json.gz")


def kinds(result):
    return [(finding["id"], finding["cause"]) for finding in result["findings"]]


def figures_of(gpu):
    time = gpu["time_us"]
    kernel = (gpu["kernels"] or [{}])[0]
    operator = (gpu["operators"] or [{}])[0]
    return {
        "gpu": gpu["name"],
        "kernels": gpu["kernel_count"],
        "unlinked_kernels": gpu["unlinked_kernel_count"] or 0,
        **{f"{key}_us": time[key] for key in ("span", "busy", "compute", "idle", "memcpy")},
        "comm_us": time["communication"],
        "exposed_comm_us": time["exposed_communication"],
        "idle_in_loader_us": sum(one["time_us"] for one in gpu["idle"] if one["cause"] == "data-loader"),
        "steps": gpu["steps"]["count"],
        "median_step_us": gpu["steps"]["median_us"],
        "gemm_calls": gpu["gemm"]["calls"],
        "gemm_flops": gpu["gemm"]["flops"],
        "gemm_kernel_us": gpu["gemm"]["time_us"],
        "top_op": operator.get("name"),
        "top_op_us": operator.get("time_us"),
        "top_kernel": kernel.get("name"),
        "top_kernel_us": kernel.get("time_us"),
        "top_kernel_calls": kernel.get("calls"),
    }


@pytest.mark.parametrize("row", EXPECTED, ids=lambda row: f"{row['file']}:{row['device']}")
def test_the_figures_are_right_and_the_parts_add_up(row):
    result = profile(row["file"])
    device = int(row["device"]) if row["device"] else None
    gpu = next(gpu for gpu in result["gpus"] if gpu["device"] == device)
    found = {key: value for key, value in figures_of(gpu).items() if row[key]}
    assert found == {
        key: row[key] if isinstance(value, str) else pytest.approx(float(row[key]), abs=0.002, rel=0)
        for key, value in found.items()
    }
    assert result["warnings"] == []
    assert sum(one["time_us"] for one in gpu["idle"]) == pytest.approx(gpu["time_us"]["idle"])
    if steady := gpu["steady"]:
        assert steady["time_us"]["total"] == pytest.approx(steady["to_us"] - steady["from_us"])


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("kineto/h100-bert-launch-bound.json.gz", ("input-bound", "launch")),
        ("kineto/b200-vllm-eager.json.gz", ("input-bound", "launch")),
        ("kineto/mi300x-resnet-ddp.json.gz", ("communication-bound", "exposed")),
        ("nsys/h100-2gpu-copy-bound.sqlite", ("copy-bound", "large")),
        ("ncu/t4-copy-details.csv", ("memory-bound", None)),
        ("ncu/rtx5090-gemv-details.csv", ("underfilled", None)),
    ],
)
def test_the_first_finding(name, first):
    assert kinds(profile(name))[0] == first


def test_the_loader_is_blamed_until_it_has_workers():
    slow, fixed = "v100-resnet50-loader-bound", "v100-resnet50-4-workers"
    assert kinds(kineto(slow))[0] == ("input-bound", "data-loader")
    assert "resnet50_profiler_api.py:42" in kineto(slow)["findings"][0]["where"]
    assert ("input-bound", "data-loader") not in kinds(kineto(fixed))
    files = (TRACES / "kineto" / f"{name}.json.gz" for name in (slow, fixed))
    changes = parse(run("compare", "--json", *files).stdout)
    assert min(changes["parts"], key=lambda part: part["difference_us"])["name"] == "data-loader"


@pytest.mark.parametrize(
    "name",
    [
        "a100-alexnet-syncs",
        "mi300x-sglang-prefill",
        "mi300x-vllm-decode-graph",
        "mi300x-compile-triton",
        "h100-qwen-prefill",
    ],
)
def test_a_cold_start_an_edge_or_a_busy_gpu_is_no_wait(name):
    assert {"input-bound", "copy-bound", "unexplained-idle"} & set(dict(kinds(kineto(name)))) == set()


def test_the_rank_with_the_least_communication_is_the_late_one():
    result = profile("kineto/v100-dlrm-8-ranks")
    assert [gpu["rank"] for gpu in result["gpus"]] == list(range(8))
    assert [finding["gpus"] for finding in result["findings"] if finding["id"] == "straggler"] == [["7"]]


def test_the_reports_of_nsys_agree_with_its_database():
    whole, trace, summary = (
        profile(f"nsys/t4-cupy-power-iteration{end}")["gpus"][0]
        for end in (".sqlite", "_cuda_gpu_trace.csv.gz", "_cuda_gpu_kern_sum.csv")
    )
    assert trace["kernels"] == whole["kernels"] == summary["kernels"]
    assert (trace["time_us"], trace["name"]) == (whole["time_us"], "Tesla T4")
    assert summary["time_us"]["span"] is None
    assert "cudaMemcpyAsync" in profile("nsys/t4-cupy-power-iteration_cuda_api_sum.csv")["verdict"]


@pytest.mark.parametrize(
    ("name", "figures"),
    [
        ("t4-copy-details", (21058.944, 1.30, 61.84, 61.84)),
        ("rtx5090-gemv-details", (6.75, 9.15, 19.66, 19.66)),
        ("b200-int8-gemm-details", (22.59, 15.01, 44.98, 1.36)),
        ("b200-int8-gemm-raw", (22.59, 15.01, 44.98, 1.36)),
    ],
)
def test_nsight_computes_figures(name, figures):
    (kernel,) = profile(f"ncu/{name}.csv")["gpus"][0]["kernels"]
    assert (kernel["time_us"], *kernel["sol"].values()) == pytest.approx(figures, abs=0.006)


def test_rocprof():
    (gpu,) = profile("rocprof/mi350x-train_results.json.gz")["gpus"]
    assert (gpu["name"], gpu["kernel_count"]) == ("AMD Instinct MI350X", 43915)
    with (TRACES / "rocprof" / "kernel_trace.csv").open() as file:
        times = [int(row["End_Timestamp"]) - int(row["Start_Timestamp"]) for row in csv.DictReader(file)]
    kernels = [kernel for gpu in profile("rocprof/kernel_trace.csv")["gpus"] for kernel in gpu["kernels"]]
    assert sum(kernel["time_us"] for kernel in kernels) == pytest.approx(sum(times) / 1000)


def test_the_line_of_a_call_is_told_from_that_of_a_definition():
    assert "train.py:10" in json.dumps(kineto("cpu-only-torch-2.14")["gpus"][0]["cpu"])
    assert "defined at" in kineto("h100-qwen-prefill")["gpus"][0]["operators"][0]["where"]
