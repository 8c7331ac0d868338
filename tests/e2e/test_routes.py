"""The choice among the routes, the exporter, MIG totals and absolute figures."""

import pytest
from machines import scrape
from made_up import recording
from nvml_double import NO_PERMISSION, UNKNOWN, a100, gpm, h100, pm
from support import GIB, Stream, mean, report, run, sol, source, status, why_no_sol

PROFILED = {"SM_ACTIVE": 0.8, "PIPE_TENSOR_ACTIVE": 0.25, "DRAM_ACTIVE": 0.5}


def routes(frame):
    return [gpu["sol"]["source"] for gpu in frame["gpus"]]


def test_auto_takes_for_each_gpu_the_first_route_that_works(driver, exporter):
    driver.set(h100(0, pm=pm("GH100")), a100(1), a100(2), h100(3, gpm=None))
    exporter.body = scrape(0, **PROFILED) + scrape(1, **PROFILED)
    frame = status("--devices", "0,1,2,3")
    assert routes(frame) == ["gpm", "pm-sampling", "pm-sampling", "none"]
    assert source(frame, "pm-sampling")["detail"].startswith("GPU 3: GV100 has no counters")
    frame = status("--dcgm-url", exporter.url)
    assert routes(frame) == ["gpm", "dcgm", "none", "none"]
    assert [sol(gpu) for gpu in frame["gpus"]] == [14, 25, None, None]
    assert frame["gpus"][1]["sol"]["compute_lower_bound"]
    assert source(frame, "dcgm")["detail"].startswith("GPU 2, 3: dcgm-exporter at http://127.0.0.1:")
    assert exporter.paths[0] == "/metrics"


def test_a_named_route_is_the_only_one_tried(driver, exporter):
    driver.set(h100(0, pm=pm("GH100")), a100(1))
    exporter.body = scrape(0, **PROFILED)
    found = {
        name: routes(status("--counters", name, "--dcgm-url", exporter.url))
        for name in ("gpm", "pm-sampling")
    }
    assert (found, exporter.paths) == ({"gpm": ["gpm", "none"], "pm-sampling": ["pm-sampling"] * 2}, [])
    assert routes(status("--counters", "dcgm", "--dcgm-url", exporter.url)) == ["dcgm", "none"]


@pytest.mark.parametrize("fault", [NO_PERMISSION, UNKNOWN])
def test_a_route_that_fails_hands_over_and_takes_back(driver, fault):
    driver.set(h100(pm=pm("GH100")))
    with Stream("--devices", 0) as frames:
        frames.until(lambda frame: routes(frame) == ["gpm"])
        driver.set(h100(pm=pm("GH100"), faults={"nvmlGpmSampleGet": fault}))
        frame = frames.until(lambda frame: routes(frame) == ["pm-sampling"])
        assert source(frame, "gpm")["ok"] is False
        assert "replaced" not in source(frame, "gpm")
        driver.set(h100(pm=pm("GH100")))
        frames.until(lambda frame: routes(frame) == ["gpm"])
        frames.next()
        assert routes(status("--counters", "pm-sampling")) == ["pm-sampling"]


def test_an_exporter_that_stumbles_is_missing_and_keeps_the_counters(driver, exporter):
    driver.set(a100(faults={"cuptiPmSamplingEnable": "crash"}))
    exporter.body = scrape(**PROFILED)
    with Stream("--dcgm-url", exporter.url) as frames:
        frames.until(lambda frame: sol(frame["gpus"][0]) == 25)
        exporter.status = 503
        frame = frames.until(lambda frame: why_no_sol(frame["gpus"][0]) == "read-failed")
        assert "HTTP status 503" in source(frame, "dcgm")["detail"]
        assert "pm-sampling" not in [entry["name"] for entry in frames.next()["sources"]]
        exporter.status, exporter.body = 200, scrape(**PROFILED | {"PIPE_TENSOR_ACTIVE": 0.3})
        frames.until(lambda frame: sol(frame["gpus"][0]) == 30)


def test_an_exporter_whose_zeros_may_only_be_old_is_not_fought(driver, exporter):
    driver.set(a100())
    exporter.body = scrape(**dict.fromkeys(PROFILED, 0))
    assert why_no_sol(status("--dcgm-url", exporter.url)["gpus"][0]) == "stuck-at-zero"


@pytest.mark.parametrize(
    ("reply", "reason", "words"),
    [
        ({"body": "<html>{\x1b[2J"}, "not-in-source", "does not list this GPU"),
        ({"body": scrape(PCIE_RX_BYTES=5)}, "not-in-source", "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE"),
        (
            {"body": scrape(PIPE_TENSOR_ACTIVE=140737488355328, SM_ACTIVE=7)},
            "not-in-source",
            "no profiling fields",
        ),
        ({"body": scrape(**dict.fromkeys(PROFILED, 0))}, "stuck-at-zero", "read 0 on a busy GPU"),
        ({"body": "x" * (17 << 20)}, "read-failed", "over 16 MiB"),
        ({"status": 302}, "read-failed", "HTTP status 302"),
        ({"delay_s": 5}, "read-failed", "Check that it runs"),
    ],
)
def test_an_exporter_that_misbehaves_costs_only_the_counters(driver, exporter, reply, reason, words):
    driver.set(a100())
    vars(exporter).update(reply)
    frame = status("--counters", "dcgm", "--dcgm-url", f"http://{exporter.url}/metrics")
    assert (frame["gpus"][0]["busy_pct"], why_no_sol(frame["gpus"][0])) == (98, reason)
    assert words in source(frame, "dcgm")["detail"]
    assert set(exporter.paths) == {"/metrics"}


def part(instance, profile, **rest):
    return {"instance": instance, "name": f"NVIDIA H100 MIG {profile}", "total": 10 * GIB, "used": GIB} | rest


def mig_card(*slices, make=h100, **rest):
    return make(busy=None, busy_samples=None, slices=slices, **rest)


HALF = part(1, "3g.40gb", gpm=gpm(graphics=70, tensor=70, dram=40), processes=[{"pid": 4000001}])
SMALL = part(9, "1c.1g.20gb+me", gpm=gpm(graphics=70, tensor=35, dram=20), processes=[{"pid": 4000002}])


def test_a_mig_card_has_a_total_by_slice_size_and_each_slice_its_processes(driver):
    driver.set(mig_card(HALF, SMALL))
    frame = status()
    [card] = frame["gpus"]
    assert [sol(each) for each in card["slices"]] == [70, 35]
    assert (card["busy_pct"], sol(card), card["sol"]["memory_pct"], card["sol"]["source"]) == (
        40,
        35,
        25,
        "gpm",
    )
    assert [(p["pid"], p["gpus"][0]["instance_id"]) for p in frame["processes"]] == [
        (4000001, 1),
        (4000002, 9),
    ]
    assert "0/gi9  4000002" in run("status").stdout


def test_there_is_no_total_where_slices_may_be_hidden_or_one_is_unread(driver):
    hidden = {"faults": {"nvmlDeviceGetMemoryInfo_v2": NO_PERMISSION}}
    rest = part(2, "3g.20gb", gpm=gpm(tensor=0))
    driver.set(
        mig_card(HALF, **hidden),
        mig_card(HALF, SMALL, part(2, "1g.10gb"), index=1),
        mig_card(HALF, SMALL, rest, index=2, **hidden),
    )
    partly_seen, partly_read, filled = status()["gpus"]
    assert (why_no_sol(partly_seen), why_no_sol(partly_read)) == ("not-visible", "not-supported")
    assert (sol(filled), filled["memory"]["used_bytes"]) == (35, 3 * GIB)


def test_the_slices_of_an_a100_get_sol_from_the_exporter_alone(driver, exporter):
    driver.set(mig_card(part(1, "3g.40gb"), part(2, "4g.40gb"), make=a100))
    assert "--dcgm-url" in source(status(), "pm-sampling")["detail"]
    exporter.body = scrape(labels=',GPU_I_ID="2"', PIPE_TENSOR_ACTIVE=0.35) + scrape(
        labels=',GPU_I_ID="1"', PIPE_TENSOR_ACTIVE=0.7
    )
    [card] = status("--dcgm-url", exporter.url)["gpus"]
    assert [sol(device) for device in (*card["slices"], card)] == [70, 35, 50]


def test_absolute_figures_follow_the_clocks_and_name_their_precision(driver):
    at_peak = {"sm_clock": 1830, "gpm": gpm(tensor=100, dram=100)}
    fp32 = {"sm_clock": 1980, "gpm": gpm(tensor=0, fp32=50), "memory_clock": 1000}
    t4 = {"name": "Tesla T4", "sm_clock": 1590, "gpm": gpm(tensor=100, dram=50), "bus_bits": None}
    driver.set(h100(0, **at_peak), h100(1, **fp32), h100(2, **t4), h100(3, name="NVIDIA H2000"))
    gpus = status()["gpus"]
    figures = [
        [gpu["absolute"][key] for key in ("estimated_tflops", "assumed_precision", "dram_bytes_per_s")]
        for gpu in gpus
    ]
    datasheets = [
        [989.5, "bf16", 3350e9],
        [33.5, "fp32", 0.78 * 1280e9],
        [65, "fp16", 160e9],
        [None, None, 0.78 * 3350e9],
    ]
    assert figures == [pytest.approx(row, rel=0.005) for row in datasheets]
    assert gpus[3]["missing"]["absolute.estimated_tflops"] == "no-known-peak"
    assert "about 989 TFLOP/s (estimate, if bf16), DRAM 3.4 TB/s" in run("status").stdout


def test_a_log_gets_absolute_figures_from_the_datasheet(write):
    model = ',modelName="NVIDIA A100-SXM4-80GB"'
    text = scrape(labels=model, **PROFILED)
    [gpu] = report(write(text))["gpus"]
    assert (mean(gpu, "absolute.dram_bytes_per_s"), mean(gpu, "absolute.estimated_tflops")) == (
        2039e9 / 2,
        None,
    )
    clocked = write(text + scrape(labels=model, CLOCK=1410).replace("PROF_", "DEV_SM_"))
    [gpu] = report(clocked)["gpus"]
    assert (mean(gpu, "absolute.estimated_tflops"), gpu["assumed_precisions"]) == (
        pytest.approx(312 / 4, rel=0.005),
        ["bf16"],
    )
    assert "estimate that assumes bf16" in run("report", clocked).stdout


@pytest.mark.parametrize("pipes", [{"fp16_pct": 80, "fp32_pct": 1}, {}], ids=["plain-fp16", "fp32-unread"])
def test_no_tflops_are_estimated_from_a_pipe_that_may_not_do_the_work(write, pipes):
    gpu = {"counters": {"tensor_pct": 0} | pipes, "sm_clock_mhz": 1980}
    assert status(write(recording(1, gpu), "run.jsonl"))["gpus"][0]["absolute"]["estimated_tflops"] is None
