"""The files that `profile` reads, whole and damaged, and the page that it writes."""

import gzip
import json
import os

import pytest
from logs import CLEAN
from made_traces import GEMM, Job, loader_bound
from support import needs, parse, refusal, run, stand_in

NCU_HEADER = '"ID","Process ID","Kernel Name","Section Name","Metric Name","Metric Unit","Metric Value"\n'


def profile(*arguments, **options):
    return parse(run("profile", "--json", *arguments, **options).stdout)


def warnings(result):
    return {warning["id"]: warning["count"] for warning in result["warnings"]}


def syncing():
    """Six steps of 20 ms of kernels, with 8 ms between them."""
    return Job().repeat(lambda job: ([job.op(2000) for _ in range(10)], job.item(), job.cpu(7995)))


def ncu_details(duration='"us","1,250.50"', memory="71.25"):
    rows = (
        f'"Duration",{duration}',
        f'"Memory Throughput","%","{memory}"',
        '"Memory Throughput","Gbyte/s","900"',
    )
    rows += ('"Compute (SM) Throughput","%","12"',)
    return (
        "loss 0.3\n==PROF== Connected\n"
        + NCU_HEADER
        + "".join(f'"0","7","scale(float *)","S",{row}\n' for row in rows)
    )


def test_each_format_of_one_job_gives_its_figures(write, tmp_path):
    job = syncing()
    for name, text in job.rocprof_csvs().items():
        write(text, f"rocprof/host/{name}")
    files = {
        write(gzip.compress(job.text().encode()), "trace.json.gz"): "sync",
        write(json.dumps(json.loads(job.text()), indent=2, sort_keys=True), "sorted.json"): "sync",
        write(json.dumps(job.events), "bare.json"): "sync",
        job.nsys_database(tmp_path / "report.sqlite"): "sync",
        write(job.rocprof_json(), "results.json"): "sync",
        tmp_path / "rocprof": "sync",
        write(job.nsys_csv(), "trace.csv"): "unknown",
    }
    for path, cause in files.items():
        result = profile(path)
        (gpu,) = result["gpus"]
        assert (gpu["time_us"]["span"], gpu["time_us"]["busy"]) == (160_000, 120_000), path
        assert [(one["name"], one["calls"]) for one in gpu["kernels"]] == [(GEMM, 60)]
        assert (gpu["idle"][0]["cause"], result["warnings"]) == (cause, [])
        assert parse(run("report", "--json", path).stdout) == result
    assert profile("-", stdin=job.text().encode())["gpus"][0]["kernel_count"] == 60


def test_times_since_the_epoch_keep_their_nanoseconds(write):
    event = (
        '{{"ph":"X","cat":"Kernel","name":"k","pid":0,"tid":"stream 7","ts":1623142623531625.{},"dur":0.001}}'
    )
    path = write(f'{{"traceEvents":[{event.format("001")},{event.format("004")}]}}', "old.json")
    assert profile(path)["gpus"][0]["time_us"]["idle"] == 0.002


@pytest.mark.parametrize(
    "text",
    [
        ncu_details(),
        ncu_details('"nsecond","1,250,500"'),
        ncu_details('"us","1.250,50"', "71,25"),
        ncu_details('"ms","1,2505"', "71,25").replace('","', '";"'),
        '"ID","Kernel Name","gpu__time_duration.sum","sm__throughput.avg.pct_of_peak_sustained_elapsed",'
        '"gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed"\n"","","ms","%","%"\n'
        '"0","scale(float *)","1.2505","12","71.25"\n',
    ],
)
def test_nsight_compute_in_any_unit_and_locale(write, text):
    (kernel,) = profile(write(text))["gpus"][0]["kernels"]
    assert (kernel["short_name"], kernel["time_us"], kernel["limiter"]) == ("scale", 1250.5, "memory")
    assert kernel["sol"] == {"compute_pct": 12, "memory_pct": 71.25, "dram_pct": None}


def test_a_summary_has_kernels_and_no_timeline(write):
    result = profile(
        write("Time (%),Total Time (ns),Instances,Name\n75,3000,3,a\n25,1000,9,b\nx,y,7,c\nTotal,4000,12,\n")
    )
    (gpu,) = result["gpus"]
    assert (gpu["kernel_count"], gpu["kernels"][0]["time_us"], gpu["time_us"]["idle"]) == (12, 3, None)
    assert warnings(result) == {"bad-row": 1, "other-row": 1}


@pytest.mark.parametrize("steps", [6, 400], ids=["small", "many batches"])
@pytest.mark.parametrize(
    ("name", "warning"),
    [
        (b'say "hi" twice', "bad-json"),
        (b'one " quote', "bad-json"),
        (b"line\nbreak", "invalid-text"),
        (b"\x01\xff\xfe", "invalid-text"),
        (rb"C:\Users\new\train.py(3): f", None),
        (b'x", "load": N/A, "y": "},{', None),
    ],
)
def test_invalid_json_costs_only_its_event(write, steps, name, warning):
    job = Job().repeat(lambda job: [job.op(100) for _ in range(3)], steps)
    for at in (0, len(job.events) // 2, len(job.events) + 2):
        job.events.insert(at, job.events[0] | {"cat": "python_function", "name": "BAD"})
    text = job.text().encode().replace(b"BAD", name)[:-1] + b', "INFO": ["a "quoted" word"]}'
    for variant in (text, text.replace(b",\n", b",")):
        result = profile(write(variant, "trace.json"))
        assert result["gpus"][0]["kernel_count"] == 3 * steps
        assert warnings(result) == ({warning: 3} if warning else {})


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_cut_trace_is_read_up_to_the_cut_and_nothing_is_sure(write, pack):
    whole = pack(loader_bound().text().encode())
    result = profile(write(whole[: len(whole) * 4 // 5], "trace.json.tmp"))
    assert 20 < result["gpus"][0]["kernel_count"] < 60
    assert (warnings(result), "cut off" in result["verdict"]) == ({"cut-off": 1}, True)
    assert {finding["sure"] for finding in result["findings"]} == {False}


def test_a_folder_gives_its_ranks_in_order_and_names_what_it_skips(write, tmp_path):
    for rank in range(11):
        write(Job(rank, 11).repeat(lambda job: job.op(100)).text(), f"ranks/{rank}.json")
    write("notes", "ranks/README")
    result = profile(tmp_path / "ranks", tmp_path / "ranks" / "3.json")
    assert [gpu["rank"] for gpu in result["gpus"]] == list(range(11))
    assert warnings(result) == {"other-file": 1}


def test_the_jobs_environment_is_never_shown(tmp_path):
    path = syncing().nsys_database(tmp_path / "report.sqlite", secret="HF_TOKEN=hunter2")
    shown = run("profile", path, "--html", tmp_path / "p.html").stdout + json.dumps(profile(path))
    assert "hunter2" not in shown + (tmp_path / "p.html").read_text()


def test_a_closed_report_goes_through_nvidias_exporter(write, tmp_path):
    database = syncing().nsys_database(tmp_path / "made.sqlite")
    table = write(ncu_details(), "made.csv")
    stand_in(tmp_path / "bin/nsys", f'[ "$1 $4" = "export --output" ] && [ -f "$6" ] && cp {database} "$5"')
    stand_in(tmp_path / "bin/ncu", f'[ -f "$2" ] && cat {table}')
    (tmp_path / "scratch").mkdir()
    env = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "TMPDIR": str(tmp_path / "scratch")}
    for name, kernels, command in (
        ("a b.nsys-rep", 60, "nsys export --type sqlite"),
        ("a.ncu-rep", 1, "ncu --import"),
    ):
        report = write(b"\0closed", name)
        assert profile(report, env=env)["gpus"][0]["kernel_count"] == kernels
        assert command in refusal("report", report, env={"PATH": str(tmp_path / "scratch")})
    assert list((tmp_path / "scratch").iterdir()) == []


def test_refusals_name_the_cause(write, tmp_path):
    trace = write(loader_bound().text(), "trace.json")
    assert "gpusol report" in refusal("profile", write(CLEAN))
    assert "empty" in refusal("profile", write("", "empty.json"))
    assert "no whole operator" in refusal("profile", write('{"traceEvents": []}', "none.json"))
    assert "only with another" in refusal("compare", trace, write(CLEAN))
    assert "--fail-under" in refusal("report", trace, "--fail-under", "busy=50")
    assert "trace.json" in refusal("profile", trace, "--html", trace)
    blank = gzip.compress(b'{"traceEvents": [') + gzip.compress(b"x" * (1 << 20)) * 70
    assert "64 MiB" in refusal("profile", write(blank, "blank.json.gz"))
    os.truncate(trace, 33 << 30)
    assert "32 GiB" in refusal("profile", trace)
    trace.unlink()
    assert str(tmp_path) in refusal("profile", trace)


@needs("chromium")
def test_the_page_stands_alone_sorts_and_keeps_text_as_text(browser, write, tmp_path):
    hostile = "<img src=x onerror=alert(1)>\x1b[2J"
    job = loader_bound().repeat(lambda job: job.op(7, hostile), 1)
    path = write(job.text(), "trace.json")
    assert "\x1b" not in run("profile", path, "--html", tmp_path / "p.html").stdout
    browser.open((tmp_path / "p.html").as_uri())
    browser.shows(profile(path)["verdict"], "h1")
    assert (browser.count("img"), browser.count("circle")) == (0, 1)
    for order, first in (("descending", "aten::mm"), ("ascending", "<img")):
        browser.click("table[aria-label=Operators] button", "Time")
        browser.has(f"[aria-sort={order}]")
        assert browser.text("table[aria-label=Operators] td").startswith(first)
    assert [url[:5] for url in browser.requests()] == ["file:"]
