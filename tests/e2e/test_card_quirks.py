"""Cards and drivers whose figures do not mean what those of an H100 do."""

import pytest
from machines import procfs, scrape
from nvml_double import NOT_SUPPORTED, RESET_REQUIRED, a100, gpm, h100, pm
from support import GIB, mean, parse, report, run, sol, status


def test_geforce_training_at_seventy_percent_of_its_peak_reads_as_that(driver):
    """The datasheet's 165.2 TFLOP/s at 2520 MHz show as 50% on the counter."""
    clocks = {"sm_clock": 2520, "sm_clock_max": 3105}
    driver.set(a100(name="NVIDIA GeForce RTX 4090", pm=pm("AD102", tensor=35, fp32=5), **clocks))
    [gpu] = status()["gpus"]
    assert (sol(gpu), gpu["burst"]["compute_max_pct"], gpu["counters"]["tensor_pct"]) == (70, 70, 35)
    assert gpu["absolute"]["estimated_tflops"] == pytest.approx(0.7 * 165.2, rel=0.005)
    result = report("--duration", "1s")
    assert [finding["id"] for finding in result["findings"] if finding["severity"] != "info"] == []
    assert result["gpus"][0]["waterfall"]["clock_pct"] == pytest.approx(0, abs=0.1)


def test_the_tensor_pipe_limits_a_geforce_even_where_another_counter_is_higher(write):
    text = scrape(labels=',modelName="NVIDIA GeForce RTX 3090"', PIPE_TENSOR_ACTIVE=0.3, PIPE_FP32_ACTIVE=0.4)
    [gpu] = status(write(text))["gpus"]
    assert (sol(gpu), gpu["sol"]["compute_limiter"]) == (60, "tensor")


def test_no_tflops_are_estimated_where_the_counters_ceiling_is_not_known(driver):
    driver.set(h100(name="NVIDIA GeForce RTX 5090", sm_clock=2850, sm_clock_max=3090))
    [gpu] = report("--duration", "500ms")["gpus"]
    assert (mean(gpu, "absolute.estimated_tflops"), gpu["waterfall"]["clock_pct"]) == (None, 0)


@pytest.mark.parametrize(
    ("name", "mhz", "tflops"),
    [
        ("NVIDIA H800", 1830, 989.5),
        ("NVIDIA A800-SXM4-80GB", 1410, 312),
        ("NVIDIA B300 SXM6 AC", 1856, 2250),
        ("NVIDIA GB300", 2008, 2500),
        ("NVIDIA GB10", 2543, 125),
        ("AMD Instinct MI300A", 2100, 980.6),
        ("AMD Instinct MI350X", 2200, 2300),
        ("AMD Instinct MI300X VF", 2100, 1307.4),
    ],
)
def test_a_full_tensor_pipe_gives_the_datasheets_rate(driver, name, mhz, tflops):
    driver.set(h100(name=name, sm_clock=mhz, gpm=gpm(tensor=100)))
    assert status()["gpus"][0]["absolute"]["estimated_tflops"] == pytest.approx(tflops, rel=0.005)


def test_a_gb10_has_the_hosts_free_memory_and_no_pcie_link_to_fault(driver):
    driver.set(h100(name="NVIDIA GB10", total=None, pcie_generation=1, pcie_width=1))
    frame = status()
    host = frame["host"]["memory"]
    assert frame["gpus"][0]["memory"]["free_bytes"] == host["total_bytes"] - host["used_bytes"]
    assert parse(run("health", "--json", "--strict").stdout)["gpus"][0]["faults"] == []


def test_busy_time_by_process_comes_from_the_newer_call_where_only_that_answers(driver):
    faults = {"nvmlDeviceGetProcessUtilization": NOT_SUPPORTED}
    driver.set(h100(processes=[{"pid": 4000001, "busy": 90}], faults=faults))
    assert status()["processes"][0]["gpus"][0]["busy_pct"] == 90


def test_in_a_container_the_work_of_a_hidden_process_is_not_given_to_an_idle_one(agents, driver, write):
    driver.set(h100(processes=[{"pid": 100, "memory": GIB}]))
    machine = procfs(write, programs=["python"], files={"self/ns/mnt": ""})
    agent = agents.start(*machine)
    assert agent.values("gpusol_workload_gpu_memory_used_bytes") == [GIB]
    assert agent.values("gpusol_workload_gpu_busy_ratio") == []


@pytest.mark.parametrize("call", ["*", "nvmlDeviceGetUtilizationRates", "nvmlDeviceGetClockInfo"])
def test_a_gpu_that_asks_for_a_reset_is_not_called_lost(driver, call):
    driver.set(h100(faults={call: RESET_REQUIRED}))
    [fault] = parse(run("health", "--json", code=3).stdout)["gpus"][0]["faults"]
    assert (fault["id"], fault["cause"]) == ("recovery", "reset")
    assert "gpusol pause --driver -- nvidia-smi --gpu-reset" in fault["action"]


def test_a_log_of_a_gpu_that_asks_for_a_reset_says_so_too(write):
    log = write(
        "index, utilization.gpu [%], power.draw [W]\n0, 50 %, 300 W\n0" + ", [GPU requires reset]" * 2 + "\n"
    )
    [fault] = parse(run("health", "--json", "--interval", "1s", log, code=3).stdout)["gpus"][0]["faults"]
    assert (fault["id"], fault["cause"]) == ("recovery", "reset")
