"""Cuts that `gpusol plan` must not advise, though the sums allow them."""

import json
from datetime import timedelta

import pytest
from demand import DAY, HOUR, POD_ENDINGS, advice, busy, daily, decision, deployment, first, plan, workload
from made_up import START, recording


def days_of(write, days, gpus, more, interval=1800):
    return write(recording(days * DAY, *gpus, interval=interval, more=more), "run.jsonl")


def replicas(count, **readings):
    return [workload(f"llm-5d8f7b6c9-{POD_ENDINGS[gpu]}", [gpu], **readings) for gpu in range(count)]


def checked(write, path, **options):
    earlier = plan(path, "--to", f"{START + timedelta(days=4):%F %T}")
    return first(path, "--check", write(json.dumps(earlier), "plan.json"), **options)


def test_a_jobs_fullest_node_decides_its_memory(write):
    def node(name, memory):
        job = workload("slurm/7", [], memory=memory) | {"gpus": [f"GPU-{name}-0"]}
        text = recording(
            2 * HOUR, {}, interval=300, node=name, more=lambda s: {"workloads": [job] * (s < HOUR)}
        )
        return write(text, f"{name}.jsonl")

    others = [node(name, 5) for name in ("n2", "n3", "n4")]
    assert decision(first(node("n1", 60), *others), "memory") == ("over", 4 * 72)
    assert decision(first(node("n1", 95), *others), "memory")[0] == "under"


def test_a_peak_in_a_jobs_last_minute_counts_whole(write):
    def more(second):
        return {
            "workloads": [workload("slurm/7", [0], memory=50 if second == HOUR else 10)] * (second <= HOUR)
        }

    memory = first(write(recording(2 * HOUR, {}, interval=60, more=more), "run.jsonl"))["resources"]["memory"]
    assert (memory["used"]["max"], memory["target"]) == (50, 60)


def test_a_job_that_is_seen_only_in_part_or_very_briefly_is_not_judged(write):
    def more(second):
        long = workload("slurm/7", [0], memory=90 if second < 600 else 5)
        return {"workloads": [long] * (second < HOUR) + [workload("slurm/8", [1])] * (1800 < second < 1980)}

    path = write(recording(2 * HOUR, {}, {}, interval=60, more=more), "run.jsonl")
    jobs = plan(path, "--from", f"{START + timedelta(minutes=20):%F %T}")["workloads"]
    assert [decision(job, "memory") for job in jobs] == [("too-little-data", None)] * 2
    assert "--from" in jobs[0]["resources"]["memory"]["remark"]


def test_memory_that_has_been_raised_is_no_longer_short(write):
    def more(second):
        size = {"used_bytes": 95e9, "allocated_bytes": 100e9 if second < DAY else 140e9}
        return {"workloads": [pod | {"memory": size} for pod in replicas(2)]}

    assert decision(first(days_of(write, 4, [{}] * 2, more)), "memory")[0] == "right"


def test_gpus_of_different_servers_or_of_one_split_model_are_no_replicas(write):
    def server(name, gpus):
        job = workload(f"slurm/{name}", gpus)
        return job, {"id": str(name), "workload": job["id"], "model": str(name), "gpus": job["gpus"]}

    for servers, by in (([server(gpu, [gpu]) for gpu in range(8)], "node"), ([server(1, range(8))], "job")):
        more = dict(zip(("workloads", "servers"), zip(*servers, strict=True), strict=True))
        own = first(days_of(write, 4, [busy(lambda _: 15)] * 8, more), "--by", by)
        assert (own["kind"], decision(own), own["service"]["queue_pct"]) == ("serving", ("right", 8), None)


@pytest.mark.parametrize(("cores", "expected"), [(15.5, ("right", 8)), (8, ("over", 5)), (1, ("over", 2))])
def test_enough_replicas_stay_for_their_cpu(write, cores, expected):
    path = days_of(write, 4, [busy(lambda _: 15)] * 8, {"workloads": replicas(8, cores=cores)})
    assert decision(first(path)) == expected


def test_a_request_of_cpu_does_not_become_a_limit(write):
    own = first(days_of(write, 4, [busy(lambda _: 70)] * 2, {"workloads": replicas(2)}))
    assert own["settings"][0].endswith("-c CONTAINER --requests=cpu=13000m --limits=memory=81920Mi")


def test_an_autoscalers_rule_does_not_skip_the_steps(write):
    own = first(write(deployment(4, daily(5, 30)), "run.jsonl"))
    assert (decision(own), "  maxReplicaCount: 8" in advice(own)["autoscale"]["settings"]) == (
        ("over", 3),
        True,
    )


def test_a_server_that_has_gone_is_not_scaled(write):
    path = days_of(write, 6, [busy(lambda _: 15)] * 8, lambda s: {"workloads": replicas(8 * (s < 4 * DAY))})
    own = first(path)
    assert (decision(own), own["settings"], own["advice"]) == (("too-little-data", None), [], [])


@pytest.mark.parametrize(("held", "expected"), [(45, None), (30, "would fit on 4")])
def test_what_one_gpu_holds_is_not_split_over_two(write, held, expected):
    sharing = advice(first(days_of(write, 4, [busy(lambda _: 0, held)] * 8, {}))).get("time-slice")
    assert (sharing and expected in sharing["summary"] and expected) == expected


def test_a_gap_is_not_uptime(write):
    lines = recording(4 * DAY, {}, interval=1800).splitlines(keepends=True)
    assert first(write("".join(lines[:50] + lines[100:]), "run.jsonl"))["trend"]["uptime_pct"] is None


def test_a_check_goes_by_single_gpus_where_the_plan_did(write):
    def more(second):
        return {"workloads": [workload("notebook-0", range(8 if second < 4 * DAY else 7))]}

    result = checked(write, days_of(write, 6, [busy(lambda _: 50), *[busy(lambda _: 0, 0)] * 7], more))
    assert (result["decision"], result["next"]["gpu"]) == ("go-on", 6)


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [((4, 98), (5, 98), "Raise it further"), ((8, 30), (7, 78), "would be 91% of the next size")],
)
def test_a_check_holds_where_going_on_or_back_would_harm(write, before, after, reason):
    def state(second):
        return before if second < 4 * DAY else after

    gpus = [busy(lambda second: state(second)[1])] * 8
    result = checked(write, days_of(write, 6, gpus, lambda second: {"workloads": replicas(state(second)[0])}))
    assert (result["decision"], reason in " ".join(result["reasons"])) == ("hold", True)
