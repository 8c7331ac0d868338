"""`gpusol plan` on files and history. tests/analysis/plan/ tests the sizing."""

import csv
import json
from datetime import UTC, datetime, timedelta

import pytest
from demand import DAY, HOUR, advice, busy, daily, decision, deployment, first, log, plan, workload
from made_up import START, recording
from models import config
from support import notes, parse, run


def test_an_oversized_server_gets_a_safe_path(write):
    path = write(deployment(7, daily(5, 30)), "run.jsonl")
    result = plan(path, "--price", 2, "--timezone", "Asia/Tokyo")
    (own,) = result["workloads"]
    gpu = own["resources"]["gpu"]
    assert (own["name"], own["kind"], gpu["basis"], gpu["allocated"]) == ("ml/llm", "serving", "busy", 8)
    assert (gpu["verdict"], gpu["steps"], gpu["larger_steps"]) == ("over", [7, 6, 5, 4, 3], [3])
    assert (gpu["used"]["max"], gpu["backtest"]) == (
        pytest.approx(2.4, abs=0.01),
        {"size": 3, "over_capacity_pct": 0},
    )
    assert (own["off_peak"]["start_hour"], own["off_peak"]["end_hour"]) == (8, 16)
    assert own["settings"] == ["kubectl -n ml scale deployment/llm --replicas=7"]
    assert own["cost"]["wasted"] == pytest.approx(2 * 8 * (1 - 0.175) * 7 * 24, rel=0.001)
    assert [decision(own, name) for name in ("cpu", "memory", "gpu_memory")] == [
        ("over", 20),
        ("over", 100),
        ("right", 640),
    ]

    cut, autoscale, *_ = result["actions"]
    assert (cut["title"], cut["owner"]) == ("Cut ml/llm from 8 to 3 GPUs", "namespace ml")
    assert cut["saving"]["text"] == "Saves about 3,650 GPU-hours ($7,300) a month."
    assert [line[-1] for step in cut["steps"] for line in step["settings"]] == list("76543")
    assert result["saving"]["per_month"] == pytest.approx(7300 + autoscale["saving"]["per_month"])
    replicas = advice(own)["autoscale"]["replicas_by_hour_of_week"]
    assert (replicas[12], replicas[0], len(replicas)) == (2, 4, 168)
    assert 'pod=~"llm-' in "".join(autoscale["steps"][-1]["settings"])


def test_its_hours_are_those_of_usage_and_its_saving_is_the_same_under_every_grouping(write):
    def more(second):
        job = workload("slurm/7", [2, 3], user="ada")
        return {"workloads": [workload("jupyter-a", [0, 1], user="bob"), *[job] * (second < DAY)]}

    gpus = [busy(daily(0, 80)), busy(lambda _: 0), *[busy(lambda second: 90 * (second < DAY), 0)] * 2]
    path = write(recording(4 * DAY, *gpus, busy(lambda _: 30), interval=1800, more=more), "run.jsonl")
    for by in ("workload", "namespace", "user", "job", "node"):
        result = plan(path, "--by", by, "--price", 3)
        usage = parse(run("usage", path, "--json", "--by", by, "--price", 3).stdout)
        for part in ("installed", "unallocated", "allocated", "busy", "idle", "unmeasured"):
            assert result["total"][f"{part}_gpu_hours"] == usage["total"][f"{part}_gpu_hours"]
        wasted = sum(own["cost"]["wasted"] for own in result["workloads"])
        assert wasted == pytest.approx(usage["total"]["cost"]["idle"])
        assert wasted == pytest.approx(3 * (96 * (0.6 + 1 + 0.7) + 48 * 0.1), rel=0.001)
        assert result["saving"] == {"gpu_hours_per_month": 730, "per_month": 3 * 730}


def test_only_current_data_says_that_now_is_peak_time(write):
    days = (datetime.now(UTC) - START).days
    shift = (datetime.now(UTC).hour - 15) * HOUR

    def text(by, first_day):
        rows = log(
            7, *[lambda s: daily(5, 30)(s - by)] * 4, interval=1800, start=START + timedelta(days=first_day)
        )
        return " ".join(run("plan", write(rows)).stdout.split())

    assert "Now is peak time" in text(shift, days - 7)
    assert "Now is peak time" not in text(shift + DAY // 2, days - 7)
    old = text(shift, days - 37)
    assert "It is 30 days old" in old
    assert "Now is peak time" not in old
    assert "next begin" not in old


def test_the_kind_of_a_workload_can_be_given(write):
    path = write(log(7, *[lambda _: 30] * 8, interval=1800))
    own = first(path)
    assert (own["kind"], decision(own), own["off_peak"]) == ("training", ("right", 8), None)
    assert "Fewer GPUs would only make it slower" in own["resources"]["gpu"]["remark"]
    assert [first(path, "--kind", kind)["kind"] for kind in ("serving", "dev")] == ["serving", "dev"]
    assert decision(first(path, "--kind", "serving")) == ("over", 3)


def test_a_finished_job_is_judged_on_its_run_and_keeps_room_above_a_rare_peak(write):
    def more(second):
        job = workload(
            "slurm/7", [0, 1, 2, 3], memory=40 if second == 600 else 4, network={"rx_bytes_per_s": 1e7}
        )
        return {
            "workloads": [job] * (second < HOUR) + [workload("slurm/8", [4])],
            "host": {"network": {"link_bytes_per_s": 1.25e9}},
        }

    path = write(
        recording(2 * HOUR, {}, {}, *[busy(lambda _: 0, 0)] * 2, {}, interval=30, more=more), "run.jsonl"
    )
    jobs = {own["name"]: own for own in plan(path)["workloads"]}
    assert list(jobs) == ["slurm/7", "slurm/8", "(no owner)"]
    finished, running = jobs["slurm/7"], jobs["slurm/8"]
    assert [decision(finished, name) for name in ("gpu", "cpu", "memory")] == [
        ("over", 2),
        ("over", 3),
        ("over", 48),
    ]
    assert finished["settings"][0] == "#SBATCH --gpus=2"
    assert (finished["resources"]["network"]["allocated"], decision(running)) == (
        1250,
        ("too-little-data", None),
    )
    assert first(path, "--network-limit", "1Gb/s")["resources"]["network"]["allocated"] == 125


def test_a_job_that_is_seen_only_in_part_or_very_briefly_is_not_judged(write):
    def more(second):
        long = workload("slurm/7", [0], memory=90 if second < 600 else 5)
        return {"workloads": [long] * (second < HOUR) + [workload("slurm/8", [1])] * (1800 < second < 1980)}

    path = write(recording(2 * HOUR, {}, {}, interval=60, more=more), "run.jsonl")
    jobs = plan(path, "--from", f"{START + timedelta(minutes=20):%F %T}")["workloads"][:2]
    assert [decision(job, "memory") for job in jobs] == [("too-little-data", None)] * 2
    assert "--from" in jobs[0]["resources"]["memory"]["remark"]


def server(kv=10, tokens=100, waiting=0, per_token=0.02):
    readings = {
        "kv_cache_pct": kv,
        "output_tokens_per_s": tokens,
        "waiting_requests": waiting,
        "time_per_token_s": per_token,
    }
    return readings | {"engine": "vllm", "running_requests": 200, "input_len": 1000, "output_len": 500}


def test_with_its_model_a_server_is_judged_by_its_tokens(write):
    path = write(deployment(3, lambda _: 100, server=lambda _: server()), "run.jsonl")
    resources = first(path, "--model", config(write))["resources"]
    assert (resources["gpu"]["basis"], resources["gpu_memory"]["unit"]) == ("server", "% of KV cache")
    assert first(path)["resources"]["gpu"]["basis"] == "busy"


def test_idle_notebooks_are_reclaimed_by_owner_and_shared_by_memory_and_overlap(write):
    def hours(start):
        return lambda second: 90 if (second // HOUR - start) % 24 < 2 else 0

    users = {
        "a": busy(hours(0), 8),
        "b": busy(hours(5), 8),
        "clashes": busy(hours(0), 8),
        "large": busy(hours(9), 65),
    }
    pods = [workload(f"jupyter-{user}", [gpu], user=user) for gpu, user in enumerate(users)]
    path = write(recording(4 * DAY, *users.values(), interval=300, more={"workloads": pods}), "run.jsonl")
    entries = {own["name"]: advice(own) for own in plan(path)["workloads"]}
    assert entries["ml/jupyter-a"]["reclaim"]["owners"] == [{"name": "a", "idle_gpu_hours": 4 * 22}]
    assert {name for name in entries if "time-slice" in entries[name]} == {"ml/jupyter-a", "ml/jupyter-b"}
    assert "replicas: 2" in entries["ml/jupyter-a"]["time-slice"]["settings"][-1]
    assert [own["name"] for own in plan(path, "--by", "user")["workloads"]] == list(users)
    assert [
        (own["name"], decision(own))
        for by in ("namespace", "node")
        for own in plan(path, "--by", by)["workloads"]
    ] == [("ml", ("right", 4)), ("n1", ("right", 4))]


def test_the_trend_gives_a_date_with_its_uncertainty(write):
    def load(second):
        return daily(0.3, 1)(second) * (20 + second / DAY + second // DAY % 2)

    trend = first(write(log(14, load, interval=1800)))["trend"]
    assert trend["earliest"] < trend["headroom_runs_out"] < trend["latest"]
    assert trend["uptime_pct"] == 100


def test_a_gpu_that_lacks_samples_is_not_idle(write):
    lines = log(4, *[lambda _: 50] * 2).splitlines(keepends=True)
    kept = [line for line in lines if not (line.startswith("2026/01/07") and ", 1, " in line)]
    gpu = first(write("".join(kept)))["resources"]["gpu"]
    assert (gpu["used"]["mean"], gpu["allocated"]) == (1, 2)


def test_a_log_its_history_and_its_agent_give_the_same_plan(agents, write):
    path = write(
        log(7, *[daily(5, 42)] * 4, memory=lambda gpu, second: 30_000 + 999 * (second == 6000), interval=150)
    )
    agent = agents.replay(path)
    sources = [
        first(path),
        first(agents.history),
        agent.api("plan")["workloads"][0],
        first(f"http://{agent.address}", "--from", "2026-01-01"),
    ]
    assert [decision(own) for own in sources] == [("over", 3)] * 4
    assert [own["resources"]["gpu_memory"]["used"]["max"] for own in sources] == [
        pytest.approx(4 * 30_999 / 1024, rel=0.001)
    ] * 4


@pytest.mark.parametrize(
    ("after", "expected", "reason"),
    [
        ({}, "go-on", "have held"),
        ({"tokens": 50}, "hold", "Throughput is down"),
        ({"per_token": 0.03}, "roll-back", "time per token is up by 50%"),
    ],
)
def test_check_says_whether_to_go_on(write, after, expected, reason):
    def readings(second):
        return server(**{"kv": 1, "tokens": 800 / 7} | after) if second >= 7 * DAY else server(kv=1)

    path = write(
        deployment(8, daily(5, 30), lambda second: 8 if second < 7 * DAY else 7, readings, interval=1800),
        "run.jsonl",
    )
    earlier = write(json.dumps(plan(path, "--to", f"{START + timedelta(days=7):%F %T}")), "plan.json")
    (result,) = plan(path, "--check", earlier, code=3 * (expected == "roll-back"))["workloads"]
    assert result["decision"] == expected
    assert reason in " ".join(result["reasons"])
    assert result["next"]["gpu"] == (6 if expected == "go-on" else None)


def test_outside_text_stays_text_in_every_form(write, tmp_path):
    name = "=1+1;<img src=x>$(id)\x1b[2J-5d8f7b6c9-bcdfg"
    pod = workload(name, [0, 1, 2, 3], namespace="@ns", memory=1)
    path = write(
        recording(7 * DAY, *[busy(daily(1, 9))] * 4, interval=1800, more={"workloads": [pod]}), "run.jsonl"
    )
    text = run("plan", path, "--html", tmp_path / "plan.html").stdout
    assert "kubectl -n NAMESPACE set resources KIND/NAME" in text
    assert "\x1b" not in text
    assert "<img" not in (tmp_path / "plan.html").read_text()
    assert {row["name"][:2] for row in csv.DictReader(run("plan", "--csv", path).stdout.splitlines())} == {
        "'@"
    }
    assert "30 min" in notes(plan(path))["coarse-source"]
