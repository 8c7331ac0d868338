"""`gpusol usage` on files, against fleets whose hours are known and against the output of a real Slurm."""

import csv
import json
from datetime import UTC, datetime

import pytest
from fleets import MODELS, PRICE_OPTION, PRICES, TEAMS, Fleet, all_parts, hours_of, written
from made_up import IDLE, held_by, recording
from support import ROOT, left_out, notes, parse, refusal, report, run, stand_in

# From Slurm 22.05.8, with two nodes of four GPUs. The working folder in all-columns.txt was replaced.
SLURM = ROOT / "tests" / "data" / "slurm"
GROUPINGS = {
    "user": lambda _, job: job and job.user,
    "account": lambda _, job: job and TEAMS[job.user],
    "namespace": lambda _, job: job and "(no namespace)",
    "workload": lambda _, job: job and f"slurm/{job.number}",
    "job": lambda _, job: job and f"slurm/{job.number}",
    "node": lambda node, _: f"gpu{node}",
    "gpu-model": lambda node, _: MODELS[node],
}


def usage(*arguments, **options):
    return parse(run("usage", "--json", *arguments, **options).stdout)


def groups(result):
    return {group["name"]: group for group in result["groups"]}


def files_of(fleet, write, **options):
    paths = [write(fleet.recording(node, **options), f"{node}.jsonl") for node in range(fleet.nodes)]
    return *paths, "--sacct", write(fleet.sacct(), "jobs.txt")


def near(hours):
    return pytest.approx(all_parts(hours), abs=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_every_grouping_equals_the_truth_and_has_the_same_total(write, seed):
    fleet = Fleet(seed, minutes=400)
    files = files_of(fleet, write)
    total = fleet.truth(lambda *_: "all")["all"]
    assert min(all_parts(total).values()) > 0
    for by, name_of in GROUPINGS.items():
        result = usage(*files, "--by", by)
        assert hours_of(result["total"]) == near(total)
        assert result["total"]["installed_gpu_hours"] == pytest.approx(12 * 400 / 60)
        assert {name: hours_of(group) for name, group in groups(result).items()} == {
            name: near(hours) for name, hours in fleet.truth(name_of).items() if name
        }
    assert result["total"]["delivered"]["compute_pct"] == pytest.approx(25)


def test_the_report_has_the_same_hours_and_the_same_cost_by_model(write):
    fleet = Fleet(5, minutes=400)
    files = files_of(fleet, write)[:3]
    result = usage(*files, *PRICE_OPTION, "--currency", "eur")
    by_model = fleet.truth(GROUPINGS["gpu-model"])
    idle_cost = sum(PRICES[model] * hours["idle"] for model, hours in by_model.items())
    assert (result["currency"], result["total"]["cost"]["idle"]) == ("EUR", pytest.approx(idle_cost))
    assert f"(€{idle_cost:.2f}) were allocated and idle" in result["verdict"]
    assert report(*files, *PRICE_OPTION)["usage"] == result["total"]

    partly = usage(*files, "--price", "H100=4", "--by", "gpu-model")
    assert [name for name, group in groups(partly).items() if group["cost"]] == [MODELS[0]]
    assert partly["total"]["cost"] is None
    assert "has no price" in notes(partly)["no-price"]
    assert "all prices in USD" in refusal("usage", *files, "--price", "H100=$4,A10=1EUR")


def test_a_month_has_the_one_before_beside_it_and_begins_in_the_users_zone(write):
    fleet = Fleet(6)
    files, options = (
        files_of(fleet, write),
        ("--month", "2026-02", "--timezone", "Europe/Berlin", "--by", "node"),
    )
    result = usage(*files[:3], *options)
    assert (result["from"], result["previous"]["month"]) == ("2026-01-31T23:00:00.000Z", "2026-01")
    for node, group in groups(result).items():
        assert hours_of(group) == near(fleet.truth(GROUPINGS["node"], range(300, 720))[node])
        assert hours_of(group["previous"]) == near(fleet.truth(GROUPINGS["node"], range(300))[node])
    # These records are in UTC.
    assert "Check --timezone" in notes(usage(*files, *options))["sacct-times"]
    assert "2026-11" in refusal("usage", *files, "--month", "November")


def test_jobs_have_their_owner_times_efficiency_and_main_finding(write):
    fleet = Fleet(7)
    found = groups(usage(*files_of(fleet, write), "--by", "job"))
    for job in fleet.jobs:
        own = found[f"slurm/{job.number}"]
        assert (own["owner"], own["job_name"], own["start"], own["end"], own["efficiency_pct"]) == (
            job.user,
            f"run {job.number}",
            written(job.minutes.start) + ".000Z",
            written(job.minutes.stop) + ".000Z",
            pytest.approx(job.busy_pct),
        )
        is_held_idle = job.busy_pct == 0 and len(job.minutes) >= 30 and not job.unread
        assert ((own["main_finding"] or {}).get("id") == "idle-allocated") == is_held_idle, job


def test_a_training_jobs_pods_are_one_job_that_has_finished(write):
    def pod(node, name):
        holder = held_by(name=f"pod/{name}", node=node, scheduler="kubernetes", namespace="ml")
        holder["workloads"][0]["name"] = name
        state = {"sm": 20, "tensor": 4, "dram": 5}
        return write(
            recording(
                7200,
                lambda second: state if second < 3600 else IDLE | {"used": 0},
                interval=30,
                node=node,
                more=lambda second: holder if second < 3600 else {},
            ),
            f"{node}.jsonl",
        )

    (job,) = usage(pod("n1", "bert-master-0"), pod("n2", "bert-worker-0"), "--by", "job")["groups"]
    assert (job["name"], job["owner"], job["allocated_gpu_hours"]) == ("ml/bert", "ml", 2)
    assert (job["end"], job["main_finding"]["id"]) == ("2026-01-05T11:00:00.000Z", "underfilled")


def test_slurms_records_give_a_job_the_gpus_that_it_never_touched_but_guess_nobodys_work(write):
    fleet = Fleet(8)
    result = usage(*files_of(fleet, write, names_jobs=False), "--by", "job")
    truth = fleet.truth(GROUPINGS["job"])
    named = {name: group for name, group in groups(result).items() if name in truth}
    assert len(named) > 5
    for name, group in named.items():
        job = fleet.jobs[int(name.removeprefix("slurm/")) - 100]
        assert group["busy_pct"] == pytest.approx(job.busy_pct)
        assert group["allocated_gpu_hours"] <= truth[name].total() + 1e-4
    assert result["total"]["busy_gpu_hours"] == pytest.approx(sum(own["busy"] for own in truth.values()))
    assert "sacct-shared-node" in notes(result)


@pytest.fixture
def slurm_nodes(write):
    """What agents saw of the real Slurm's jobs. Job 7 ran from second 46 on, and never opened a GPU."""
    start = datetime(2026, 12, 30, 2, 47, 32, tzinfo=UTC).timestamp()
    jobs = {
        "gpu01": [(1, (0, 1), 0, 41), (2, (2, 3), 1, 32), (6, (0,), 46, 56)],
        "gpu02": [(2, (0, 1), 1, 32), (5, (2,), 1, 21), (3, (3,), 1, 21)],
    }

    def frame(node, second):
        held = {job: [f"{node}-{gpu}" for gpu in gpus] for job, gpus, a, b in jobs[node] if a <= second < b}
        time = datetime.fromtimestamp(start + second + 1, UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")
        ids = [f"{node}-{gpu}" for gpu in range(4)]
        return {"type": "frame", "schema": 1, "time": time, "interval_s": 1, "node": node} | {
            "gpus": [
                {"id": own, "busy_pct": 100 * any(own in gpus for gpus in held.values())} for own in ids
            ],
            "workloads": [
                {"id": f"slurm/{job}", "scheduler": "slurm", "gpus": gpus} for job, gpus in held.items()
            ],
        }

    return [
        write(
            "".join(json.dumps(frame(node, at), separators=(",", ":")) + "\n" for at in range(66)),
            f"{node}.jsonl",
        )
        for node in jobs
    ]


def gpu_seconds(result):
    return {name: round(3600 * group["allocated_gpu_hours"]) for name, group in groups(result).items()}


@pytest.mark.parametrize("name", ["steps.txt", "allocations.txt", "all-columns.txt"])
def test_the_output_of_a_real_sacct_is_joined(slurm_nodes, name):
    options = (*slurm_nodes, "--sacct", SLURM / name)
    assert gpu_seconds(usage(*options, "--by", "user")) == {"user1": 82 + 10, "user2": 40, "user3": 124 + 80}
    result = usage(*options, "--by", "job")
    jobs = groups(result)
    assert (jobs["slurm/2"]["job_name"], jobs["slurm/6"]["state"], left_out(result)) == (
        "asr|big",
        "failed",
        {},
    )
    assert [jobs["slurm/7"][key] for key in ("account", "efficiency_pct", "end")] == ["speech", 0, None]


def test_saccts_default_columns_give_accounts(slurm_nodes):
    result = usage(*slurm_nodes, "--sacct", SLURM / "default.txt", "--by", "account")
    # Without JobIDRaw, the tasks of an array cannot be found.
    assert gpu_seconds(result) == {"vision": 92, "speech": 124, "(no account)": 40}
    assert "lack 2 jobs" in notes(result)["sacct-lacks-jobs"]
    assert "--parsable2" in refusal("usage", *slurm_nodes, "--sacct", slurm_nodes[0])


def test_sacct_is_run_for_the_time_of_the_source(slurm_nodes, tmp_path):
    script = f'echo "$TZ $SLURM_TIME_FORMAT $*" >{tmp_path}/asked; /bin/cat {SLURM}/allocations.txt'
    stand_in(tmp_path / "bin/sacct", script)
    options = (*slurm_nodes, "--run-sacct", "--by", "account")
    assert gpu_seconds(usage(*options, env={"PATH": f"{tmp_path}/bin"})) == {"vision": 132, "speech": 204}
    asked = (tmp_path / "asked").read_text()
    assert asked.startswith("UTC %s --allusers")
    assert "--starttime=2026-12-30T02:47:32" in asked
    assert "--sacct FILE" in run("usage", *options, env={"PATH": str(tmp_path)}, code=1).stderr


def test_a_saved_scrape_has_its_labels_and_its_slices(write):
    def sample(minute, labels, busy):
        card = 'gpu="0",UUID="GPU-0",modelName="NVIDIA A100-SXM4-80GB",Hostname="n"'
        return f"DCGM_FI_PROF_GR_ENGINE_ACTIVE{{{card},{labels}}} {busy} {60_000 * (29_460_000 + minute)}\n"

    held = 'GPU_I_ID="1",GPU_I_PROFILE="3g.40gb",namespace="ml",pod="p",team="vision"'
    free = 'GPU_I_ID="2",GPU_I_PROFILE="4g.40gb"'
    text = "".join(sample(minute, held, 0.5) + sample(minute, free, 0) for minute in range(420))
    result = usage(write(text, "dcgm.prom"), "--by", "label:team")
    assert hours_of(result["total"]) == pytest.approx(
        {"unallocated": 4, "busy": 1.5, "idle": 1.5, "unmeasured": 0}, abs=0.02
    )
    assert groups(result)["vision"]["allocated_gpu_hours"] == pytest.approx(3, abs=0.02)


def test_outside_text_stays_text_in_every_form(write, tmp_path):
    name = "=1+1<script>\x1b[2J"
    path = write(recording(7200, IDLE, interval=60, more=held_by(user=name)), "run.jsonl")
    options = ("usage", path, "--by", "user", "--price", 3)
    assert "\x1b" not in run(*options, "--html", tmp_path / "page.html").stdout
    assert "<script>" not in (tmp_path / "page.html").read_text()
    (row,) = csv.DictReader(run(*options, "--csv").stdout.splitlines())
    assert (row["name"][:2], float(row["idle_gpu_hours"]), float(row["idle_cost"])) == ("'=", 2, 6)


def test_an_agents_history_has_the_same_hours(agents, write):
    fleet = Fleet(9, minutes=400, nodes=1)
    agent = agents.replay(write(fleet.recording(0), "0.jsonl"))
    result = usage("--connect", agent.address, "--from", "2026-01-31", "--by", "user")
    total = fleet.truth(lambda *_: "all")["all"]
    assert hours_of(result["total"]) == pytest.approx(all_parts(total), abs=0.02)
