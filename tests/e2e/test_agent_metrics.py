"""The agent's /metrics, as Prometheus's own tools see it."""

import subprocess

import pytest
from agents import samples
from made_up import IDLE, NO_COUNTERS, held_by, recording
from metric_stores import prometheus, query
from nvml_double import GPU_IS_LOST, h100, uuid
from support import GIB, ROOT, mean, needs, report, wait_until

HOSTILE = 'a"b\\c\nd} 1\x1b[2J'


def lint(text):
    done = subprocess.run(
        ["promtool", "check", "metrics"], input=text, capture_output=True, text=True, check=False
    )
    return done.stdout + done.stderr


@needs("promtool")
def test_every_kind_of_series_passes_promtool(agents, driver, spawn):
    simulated = agents.replay(ROOT / "examples" / "simulated-node.jsonl.zst").text("/metrics")
    driver.set(h100(name=HOSTILE, processes=[{"pid": spawn().pid, "memory": GIB}]), h100(0))
    assert lint(simulated) + lint(agents.start("--no-history").text("/metrics")) == ""
    prefixes = {"_".join(name.split("_")[:2]) for name, _, _ in samples(simulated)}
    assert {
        f"gpusol_{part}" for part in ("gpu", "slice", "host", "workload", "server", "finding")
    } <= prefixes


def test_figures_are_in_base_units_and_missing_ones_are_left_out(agents, driver):
    driver.set(h100(0), h100(1, faults={"*": GPU_IS_LOST}))
    agent = agents.start()
    expected = {
        **{
            "busy_ratio": [0.98],
            "sol_compute_ratio": [0.14],
            "power_watts": [520],
            "sm_clock_hertz": [1485e6],
        },
        **{
            "temperature_celsius": [62],
            "memory_used_bytes": [70 * GIB],
            "counters_l2_ratio": [],
            "up": [1, 0],
        },
    }
    assert {name: agent.values(f"gpusol_gpu_{name}") for name in expected} == expected


def test_counters_keep_what_happened_between_scrapes(agents, write):
    def gpu(second):
        return IDLE if second >= 40 else {} if second >= 10 else NO_COUNTERS

    agent = agents.replay(write(recording(100, gpu), "run.jsonl"))
    expected = {"busy_ratio": 0, "up_seconds_total": 100, "busy_seconds_total": 40}
    expected |= {"sol_compute_seconds_total": 30 * 0.6, "sol_compute_measured_seconds_total": 90}
    assert {name: agent.values(f"gpusol_gpu_{name}")[0] for name in expected} == pytest.approx(expected)


def test_a_gpu_is_all_its_one_workloads_even_where_its_processes_cannot_be_told_apart(agents, write):
    held = held_by()
    held["processes"].append(held["processes"][0] | {"pid": 8})
    agent = agents.replay(write(recording(3, {}, more=held), "run.jsonl"))
    assert agent.values("gpusol_workload_gpu_sol_compute_ratio") == [0.6]


def test_the_shares_of_a_gpu_add_up_and_leave_with_their_process(agents, driver, spawn):
    jobs = [{"pid": spawn().pid, "memory": GIB, "busy": busy} for busy in (10, 20, 60)]
    driver.set(h100(processes=jobs))
    agent = agents.start()
    wait_until(lambda: len(agent.values("gpusol_workload_gpu_sol_compute_ratio")) == 3)
    assert sum(agent.values("gpusol_workload_gpu_sol_compute_ratio")) == pytest.approx(0.14)
    assert sum(agent.values("gpusol_workload_gpu_allocated_ratio")) == pytest.approx(1)
    driver.set(h100(processes=jobs[:1]))
    agent.until(lambda frame: len(frame["processes"]) == 1)
    assert f"process/{jobs[1]['pid']}" not in agent.text("/metrics")


@pytest.mark.parametrize(
    ("identity", "labels", "dcgm_labels"),
    [
        ({"name": "slurm/44", "scheduler": "slurm"}, {"slurm_job": "44"}, {"hpc_job": "44"}),
        (
            {"name": "pod/1", "scheduler": "kubernetes", "namespace": "ml", "container": "main"},
            *[{"pod": "web-0", "namespace": "ml", "container": "main"}] * 2,
        ),
    ],
)
def test_workloads_and_findings_have_labels(agents, write, identity, labels, dcgm_labels):
    more = held_by(**identity)
    more["workloads"][0]["name"] = "web-0"
    agent = agents.replay(write(recording(60, {}, more=more), "run.jsonl"), "--dcgm-names")
    assert agent.values("gpusol_workload_gpu_allocated_ratio", uuid="GPU-n1-0", **labels) == [1]
    assert agent.values("gpusol_workload_cpu_used_cores", **labels) == [1]
    assert agent.values("gpusol_finding", finding="compute-bound", gpu="0") == [1]
    assert agent.values("DCGM_FI_DEV_GPU_UTIL", **dcgm_labels) == [100]


def test_dcgm_names_have_the_exporters_units_and_labels(agents, driver, write):
    fields = {"82": 54, "94": 7, "142": 1, "143": 2, "145": 0}
    driver.set(h100(fields=fields, xids=[13]))
    agent = agents.start("--dcgm-names")
    expected = {
        "DEV_GPU_UTIL": 98,
        "DEV_FB_USED": 71680,
        "DEV_SM_CLOCK": 1485,
        "PROF_PIPE_TENSOR_ACTIVE": 0.14,
    }
    expected |= {"DEV_POWER_USAGE": 520, "DEV_PCIE_REPLAY_COUNTER": 7, "DEV_UNCORRECTABLE_REMAPPED_ROWS": 2}
    labels = {"gpu": "0", "UUID": uuid(0), "device": "nvidia0", "modelName": "NVIDIA H100 80GB HBM3"}
    assert {name: agent.values(f"DCGM_FI_{name}", **labels)[0] for name in expected} == expected
    assert agent.values("DCGM_FI_DEV_XID_ERRORS") == [0]
    assert (
        mean(report(write(agent.text("/metrics"), "scrape.prom"))["gpus"][0], "memory.used_bytes") == 70 * GIB
    )

    driver.set(h100(fields=fields, xids=[13, 79], faults={"*": GPU_IS_LOST}))
    agent.until(lambda frame: frame["gpus"][0]["state"] == "lost")
    wait_until(lambda: agent.values("DCGM_FI_DEV_XID_ERRORS", err_code="79") == [79])
    assert agent.values("DCGM_FI_DEV_GPU_UTIL") == []


def test_a_real_prometheus_scrapes_it_with_a_token(agents, driver, write, tmp_path):
    driver.set(h100())
    token = write("s3cret\n", "token")
    agent = agents.start("--token-file", token, "--dcgm-names")
    job = {
        "job_name": "gpusol",
        "bearer_token_file": str(token),
        "static_configs": [{"targets": [agent.address]}],
    }
    with prometheus(tmp_path, settings={"global": {"scrape_interval": "1s"}, "scrape_configs": [job]}) as url:
        sol = "rate({0}_seconds_total[1m]) / rate({0}_measured_seconds_total[1m])".format(
            "gpusol_gpu_sol_memory"
        )
        wait_until(lambda: query(url, sol))
        assert query(url, sol) + query(url, "avg(DCGM_FI_DEV_GPU_TEMP)") == pytest.approx(
            [0.78, 62], rel=0.02
        )
