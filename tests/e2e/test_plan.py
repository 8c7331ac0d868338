"""`gpusol plan` on files and history."""

import csv
import itertools
import json
import random
from datetime import UTC, datetime, timedelta

import pytest
from demand import DAY, HOUR, advice, busy, daily, decision, deployment, first, log, plan, workload
from made_up import START, recording
from models import config
from support import notes, parse, run


def test_an_oversized_server_gets_a_safe_path(write):
    path = write(deployment(7, daily(5, 30)), "run.jsonl")
    own = first(path, "--price", 2, "--timezone", "Asia/Tokyo")
    gpu = own["resources"]["gpu"]
    assert (own["name"], own["kind"], gpu["basis"], gpu["allocated"]) == ("ml/llm", "serving", "busy", 8)
    assert (gpu["verdict"], gpu["steps"], gpu["larger_steps"]) == ("over", [7, 6, 5, 4, 3], [3])
    assert (gpu["used"]["max"], gpu["backtest"]) == (
        pytest.approx(2.4, abs=0.01),
        {"size": 3, "over_capacity_pct": 0},
    )
    assert (own["off_peak"]["start_hour"], own["off_peak"]["end_hour"]) == (8, 16)
    assert own["settings"] == ["kubectl -n ml scale deployment/llm --replicas=7"]
    assert own["cost"]["wasted"] == pytest.approx(2 * 5 * 7 * 24)
    assert [decision(own, name) for name in ("cpu", "memory", "gpu_memory")] == [
        ("over", 20),
        ("over", 100),
        ("right", 640),
    ]

    levers = advice(own)
    replicas = levers["autoscale"]["replicas_by_hour_of_week"]
    assert (replicas[12], replicas[0], len(replicas)) == (1, 3, 168)
    assert 'pod=~"llm-' in "".join(levers["autoscale"]["settings"])
    assert levers["batch-off-peak"]["saving"]["gpu_hours_per_month"] == pytest.approx(8 * 730 / 24)


def test_it_warns_when_now_is_peak_time(write):
    shift = (datetime.now(UTC).hour - 15) * HOUR
    peak, quiet = (
        write(log(4, *[lambda s, by=by: daily(5, 30)(s - by)] * 8), f"{by}.csv")
        for by in (shift, shift + DAY // 2)
    )
    assert "Now is peak time" in run("plan", peak).stdout
    assert "Now is peak time" not in run("plan", quiet).stdout


def test_under_three_days_nothing_is_cut(write):
    assert decision(first(write(log(2.9, *[daily(5, 30)] * 8)))) == ("too-little-data", None)
    assert decision(first(write(log(3, *[daily(5, 30)] * 8)))) == ("over", 3)


def test_a_hot_server_is_scaled_up(write):
    own = first(write(deployment(4, daily(40, 98)), "run.jsonl"))
    assert (decision(own), list(advice(own))[0]) == (("under", 10), "scale-up")


def test_training_is_not_cut_for_a_low_load(write):
    own = first(write(log(4, *[lambda _: 30] * 8)))
    assert (own["kind"], decision(own), own["off_peak"]) == ("training", ("right", 8), None)
    assert "not in fewer GPUs" in own["resources"]["gpu"]["remark"]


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
    finished, running = plan(path)["workloads"]
    assert [decision(finished, name) for name in ("gpu", "cpu", "memory")] == [
        ("over", 3),
        ("over", 2.4),
        ("over", 48),
    ]
    assert finished["settings"][0] == "#SBATCH --gpus=3"
    assert (finished["resources"]["network"]["allocated"], decision(running)) == (
        1250,
        ("too-little-data", None),
    )
    assert first(path, "--network-limit", "1Gb/s")["resources"]["network"]["allocated"] == 125


def server(kv=10, tokens=100, waiting=0, per_token=0.02):
    readings = {
        "kv_cache_pct": kv,
        "output_tokens_per_s": tokens,
        "waiting_requests": waiting,
        "time_per_token_s": per_token,
    }
    return readings | {"engine": "vllm", "running_requests": 200, "input_len": 1000, "output_len": 500}


def test_a_server_is_judged_by_its_tokens_and_its_cache_and_not_by_busy_time(write):
    def sized(*options, **readings):
        return first(
            write(deployment(3, lambda _: 100, server=lambda _: server(**readings)), "run.jsonl"), *options
        )

    model = ("--model", config(write))
    question = ("ceiling", "--json", *model, "--gpu", "H100 SXM", "--input-len", 1000, "--output-len", 500)
    safe_rate = 0.6 * parse(run(*question).stdout)["typical"]["output_tokens_per_s"]
    light = sized(*model, tokens=0.3 * safe_rate)
    assert (light["resources"]["gpu"]["basis"], decision(light)) == ("server", ("over", 3))
    assert light["resources"]["gpu_memory"]["unit"] == "% of KV cache"
    assert decision(sized(*model, kv=70)) == ("right", 8)
    queued = sized(*model, waiting=5)
    assert {resource["verdict"] for resource in queued["resources"].values()} == {"right", "too-little-data"}
    assert sized()["resources"]["gpu"]["basis"] == "busy"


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
    levers = {own["name"]: advice(own) for own in plan(path)["workloads"]}
    assert levers["ml/jupyter-a"]["reclaim"]["owners"] == [{"name": "a", "idle_gpu_hours": 4 * 22}]
    assert [name for name in levers if "time-slice" in levers[name]] == ["ml/jupyter-a", "ml/jupyter-b"]
    assert "replicas: 2" in levers["ml/jupyter-a"]["time-slice"]["settings"][-1]
    assert [own["name"] for own in plan(path, "--by", "user")["workloads"]] == list(users)
    assert [
        (own["name"], decision(own))
        for by in ("namespace", "node")
        for own in plan(path, "--by", by)["workloads"]
    ] == [("ml", ("right", 4)), ("n1", ("right", 4))]


def test_a_small_server_fits_a_mig_slice(write):
    text = recording(4 * DAY, busy(daily(2, 20), 12), interval=300)
    assert "2g MIG slice" in advice(first(write(text, "run.jsonl")))["mig"]["summary"]


def test_the_trend_gives_a_date_with_its_uncertainty_and_latency_drift(write):
    def load(second):
        return daily(0.3, 1)(second) * (20 + second / DAY + second // DAY % 2)

    text = deployment(
        14, load, server=lambda second: server(kv=1, per_token=0.02 + 0.01 * (second > 7 * DAY))
    )
    trend = first(write(text, "run.jsonl"))["trend"]
    earliest, likely, latest = (
        datetime.fromisoformat(trend[key]) for key in ("earliest", "headroom_runs_out", "latest")
    )
    assert earliest < START + timedelta(days=100 / 1.2 - 20.5) < latest
    assert earliest < likely < latest < earliest + timedelta(days=30)
    assert (trend["per_token_drift_pct"], trend["uptime_pct"]) == (pytest.approx(50, abs=0.1), 100)
    assert first(write(log(14, daily(5, 30))))["trend"]["headroom_runs_out"] is None


def test_gaps_and_lost_gpus_are_not_idle(write):
    def node(name):
        gpu = {"busy": 60, "sm": 60}
        lost = {
            "state": "lost",
            "busy": None,
            "sm": None,
            "tensor": None,
            "fp32": None,
            "integer": None,
            "dram": None,
        }
        job = {"workloads": [{"id": "slurm/7", "scheduler": "slurm", "gpus": [f"GPU-{name}-0"]}]}
        return recording(
            6 * DAY,
            lambda second: lost if name == "n1" and second < DAY else gpu,
            interval=300,
            node=name,
            more=job,
        ).splitlines(keepends=True)

    other = node("n2")
    own = first(write("".join(node("n1")), "a.jsonl"), write("".join(other[:600] + other[900:]), "b.jsonl"))
    assert own["resources"]["gpu"]["used"]["mean"] == pytest.approx(1.2)
    assert own["trend"]["uptime_pct"] == pytest.approx(100 - 100 * 288 / (2 * 1728 - 300))


def test_a_gpu_that_lacks_samples_is_not_idle(write):
    lines = log(4, *[lambda _: 50] * 2).splitlines(keepends=True)
    kept = [line for line in lines if not (line.startswith("2026/01/07") and ", 1, " in line)]
    gpu = first(write("".join(kept)))["resources"]["gpu"]
    assert (gpu["used"]["mean"], gpu["allocated"]) == (1, 2)


def test_no_plan_breaks_the_headroom_rule_or_takes_an_unmarked_large_step(write):
    chance = random.Random(8)
    shapes = [
        (
            chance.randint(1, 6),
            daily(chance.uniform(0, 10), chance.uniform(10, 70)),
            chance.uniform(0.05, 9),
            chance.uniform(1, 60),
        )
        for _ in range(12)
    ]
    ends = list(itertools.accumulate(shape[0] for shape in shapes))

    def more(_):
        pods = (
            workload(
                f"w{at}",
                range(end - size, end),
                cores * chance.uniform(0.5, 1),
                memory * chance.uniform(0.5, 1),
            )
            for at, (end, (size, _, cores, memory)) in enumerate(zip(ends, shapes, strict=True))
        )
        return {"workloads": list(pods)}

    gpus = [busy(load, chance.choice([0, 30])) for size, load, _, _ in shapes for _ in range(size)]
    path = write(recording(4 * DAY, *gpus, interval=1200, more=more), "run.jsonl")
    cuts = [
        (kind, name, resource)
        for kind in ("serving", "training", "dev")
        for own in plan(path, "--kind", kind)["workloads"]
        for name, resource in own["resources"].items()
        if resource["verdict"] == "over"
    ]
    assert len(cuts) > 40
    for kind, name, resource in cuts:
        used, target = resource["used"], resource["target"]
        assert used["p95"] < resource["allocated"] / 2
        assert target >= 1.2 * used["max" if "memory" in name else "typical_peak"] - 1e-4
        assert kind != "serving" or used["p95"] <= 0.8 * target + 1e-4
        assert name != "gpu" or kind == "serving" or target >= resource["most_held"]
        assert resource["steps"][-1] == target
        for before, after in itertools.pairwise([resource["allocated"], *resource["steps"]]):
            assert (after < 0.8 * before - 1e-6) == (after in resource["larger_steps"])
            assert after <= 0.9 * before + 1e-6 or after == target


def test_a_log_its_history_and_its_agent_give_the_same_plan(agents, write):
    path = write(
        log(4, *[daily(5, 42)] * 8, memory=lambda gpu, second: 30_000 + 999 * (second == 6000), interval=150)
    )
    agent = agents.replay(path)
    sources = [
        first(path),
        first(agents.history),
        agent.api("plan")["workloads"][0],
        first(f"http://{agent.address}", "--from", "2026-01-01"),
    ]
    assert [decision(own) for own in sources] == [("over", 5)] * 4
    assert [own["resources"]["gpu_memory"]["used"]["max"] for own in sources] == [
        pytest.approx(8 * 30_999 / 1024, rel=0.001)
    ] * 4


@pytest.mark.parametrize(
    ("days", "replicas", "after", "expected", "reason"),
    [
        (6, 7, {}, "go-on", "have held"),
        (6, 8, {}, "hold", "No allocation has changed"),
        (4.5, 7, {}, "hold", "Wait for a whole day"),
        (6, 7, {"tokens": 50}, "hold", "Throughput is down"),
        (6, 7, {"per_token": 0.03}, "roll-back", "time per token is up by 50%"),
        (6, 7, {"per_token": None}, "hold", "time per token has not been read"),
        (6, 7, {"waiting": 3}, "roll-back", "Requests wait"),
        (6, 2, {}, "roll-back", "GPU: the p95 is 100%"),
    ],
)
def test_check_says_whether_to_go_on(write, days, replicas, after, expected, reason):
    def readings(second):
        return server(**{"kv": 1, "tokens": 800 / replicas} | after) if second >= 4 * DAY else server(kv=1)

    path = write(
        deployment(days, daily(5, 30), lambda second: 8 if second < 4 * DAY else replicas, readings),
        "run.jsonl",
    )
    earlier = write(json.dumps(plan(path, "--to", f"{START + timedelta(days=4):%F %T}")), "plan.json")
    (result,) = plan(path, "--check", earlier, code=3 * (expected == "roll-back"))["workloads"]
    assert result["decision"] == expected
    assert reason in " ".join(result["reasons"])
    assert result["next"]["gpu"] == (6 if expected == "go-on" else None)


def test_outside_text_stays_text_in_every_form(write, tmp_path):
    name = "=1+1;<img src=x>$(id)\x1b[2J-5d8f7b6c9-bcdfg"
    pod = workload(name, [0, 1, 2, 3], namespace="@ns", memory=1)
    path = write(
        recording(4 * DAY, *[busy(daily(1, 9))] * 4, interval=1800, more={"workloads": [pod]}), "run.jsonl"
    )
    text = run("plan", path, "--html", tmp_path / "plan.html").stdout
    assert "kubectl -n NAMESPACE set resources KIND/NAME" in text
    assert "\x1b" not in text
    assert "<img" not in (tmp_path / "plan.html").read_text()
    assert {row["name"][:2] for row in csv.DictReader(run("plan", "--csv", path).stdout.splitlines())} == {
        "'@"
    }
    assert "30 min" in notes(plan(path))["coarse-source"]
