"""What one agent says of its own node and its past, for the page's views."""

from datetime import datetime, timedelta

import pytest
from demand import DAY, HOUR, daily, deployment, log
from fleet_servers import assert_plain_words, gpus_of
from made_up import IDLE, START, cycle, held_by, recording
from models import config
from nvml_double import h100
from support import ROOT, cannot_set_up, notes, report, wait_until

AT = int(START.timestamp())


def serve_file(agents, path, has_history, *more):
    agent = agents.replay(path, *more) if has_history else agents.start(path, *more)
    agent.says("all frames are read")
    return agent


def seconds_of(span):
    return tuple((datetime.fromisoformat(span[key]) - START).total_seconds() for key in ("from", "to"))


def slurm(number, user, *gpus):
    return {
        "id": f"slurm/{number}",
        "scheduler": "slurm",
        "user": user,
        "gpus": [f"GPU-n1-{gpu}" for gpu in gpus],
    }


def test_a_live_node_is_a_fleet_of_one(agents, driver, spawn):
    driver.set(h100(0, processes=[{"pid": spawn().pid}]), h100(1, busy=0, used=0, gpm=None))
    agent = agents.start()
    wait_until(lambda: agent.api("fleet")["totals"]["compute_pct"])
    fleet = agent.api("fleet")
    assert [(gpu["level"], bool(gpu["user"])) for gpu in gpus_of(fleet).values()] == [
        ("high", True),
        ("free", False),
    ]
    assert fleet["verdict"] == agent.api("frame")["assessment"]["verdict"]
    assert agent.api(f"frame?gpu={h100(1)['uuid']}")["assessment"]["verdict"] == "The GPU is idle."
    assert agent.ask("/api/v1/frame?node=another")[0] == 404


def test_a_job_in_bursts_has_its_mean_and_a_new_job_starts_afresh(agents, write):
    def more(second):
        return {"workloads": [slurm(1, "ana", 0), slurm(2 + (second >= 115), "bo", 1)]}

    text = recording(120, cycle(5, 5), lambda second: IDLE if second >= 115 else {}, more=more)
    fleet = serve_file(agents, write(text, "run.jsonl"), False).api("fleet")
    assert [(gpu["job"], gpu["busy_pct"]) for gpu in gpus_of(fleet).values()] == [
        ("slurm/1", 50),
        ("slurm/3", 0),
    ]
    assert [(own["job"], own["wasted_gpus"]) for own in fleet["wastes"]] == [
        ("slurm/3", 1),
        ("slurm/1", pytest.approx(0.5, abs=0.05)),
    ]
    assert "end-of-file" in notes(fleet)


def test_a_span_shorter_than_the_rows_gives_its_row_and_the_true_step(agents, write):
    agent = agents.replay(
        write(
            recording(
                3 * HOUR, lambda second: {"busy": second // 60 % 100, "sm": 0, "tensor": 0}, interval=2
            ),
            "run.jsonl",
        )
    )
    for begin, length, means in (
        (3610, 40, [60]),
        (3640, 40, [60, 61]),
        (3605, 110, [60, 61]),
        (3659, 1, [60]),
    ):
        span = f"from={AT + begin}&to={AT + begin + length}"
        charts = agent.api(f"history?{span}&metrics=busy_pct")
        assert (datetime.fromisoformat(charts["from"]), charts["step_s"]) == (START + timedelta(hours=1), 60)
        assert charts["series"][0]["metrics"]["busy_pct"]["mean"] == means
        assert "kept for only an hour" in notes(charts)["coarse-history"]
        assert agent.api(f"report?{span}")["gpus"][0]["covered_s"] == 60 * len(means)
    recent = agent.api("history?from=-1h")
    assert (recent["step_s"], notes(recent)) == (5, {})
    assert agent.api("history?from=-90m")["step_s"] == 60
    assert list(notes(agent.api("history?from=-9h&to=-8h"))) == ["no-data"]


def test_a_day_whose_minutes_are_gone_is_in_hours(agents, write):
    agent = agents.replay(write(recording(40 * DAY, {}, interval=1200), "run.jsonl"))
    charts = agent.api(f"history?from={AT + DAY + 600}&to={AT + DAY + 900}")
    assert (charts["step_s"], charts["points"], len(charts["series"])) == (HOUR, 1, 1)
    assert "kept for 35 days" in notes(charts)["coarse-history"]


def findings_of(result):
    keys = ("id", "gpus", "from", "to", "summary", "owner", "spans")
    return [{key: finding[key] for key in keys} for finding in result["findings"]]


@pytest.mark.parametrize("has_history", [True, False])
@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        pytest.param(
            lambda: recording(2 * DAY, cycle(3 * HOUR, 2700), interval=300), "idle-allocated", id="days"
        ),
        pytest.param(lambda: recording(300, cycle(1, 1)), "input-bound", id="minutes"),
    ],
)
def test_any_span_around_a_file_has_the_findings_of_report(agents, write, has_history, text, wanted):
    path = write(text(), "run.jsonl")
    expected = findings_of(report(path))
    assert wanted in [finding["id"] for finding in expected]
    agent = serve_file(agents, path, has_history)
    for span in ("-7d", "-365d"):
        assert findings_of(agent.api(f"report?from={span}")) == expected


@pytest.mark.parametrize("has_history", [True, False])
def test_a_week_of_a_real_cron_log_has_the_findings_of_report(agents, has_history):
    path = ROOT.parent / "shared" / "samples" / "long-traces" / "8gpu-server-cron.log"
    if not path.exists():
        pytest.skip(cannot_set_up("the real sample logs are absent (../shared/samples)"))
    agent = serve_file(agents, path, has_history)
    begin = datetime.fromisoformat(agent.api("about")["now"]) - timedelta(days=7)
    expected = findings_of(report(path, "--from", begin.isoformat()))
    assert "idle-allocated" in [finding["id"] for finding in expected]
    assert findings_of(agent.api("report?from=-7d")) == expected


def test_a_week_from_an_agent_keeps_idle_stretches_that_are_shorter_than_an_hour(agents, write):
    agent = agents.replay(write(recording(DAY, cycle(3 * HOUR, 2700), interval=300), "run.jsonl"))
    result = report("--connect", agent.address, "--from", AT - 6 * DAY, "--to", AT + DAY)
    assert "idle-allocated" in [finding["id"] for finding in result["findings"]]


def test_a_finding_names_only_the_job_that_held_the_gpu_while_it_held(agents, write):
    def more(second):
        return {"workloads": [slurm(1 + second // (3 * HOUR), ("ana", "bo", "cy")[second // (3 * HOUR)], 0)]}

    def gpu(second):
        return IDLE if second // HOUR in (3, 5) else {}

    agent = agents.replay(write(recording(9 * HOUR, gpu, {}, interval=60, more=more), "run.jsonl"))
    result = agent.api("report?from=-1d&gpu=GPU-n1-0")
    (idle,) = (finding for finding in result["findings"] if finding["id"] == "idle-allocated")
    assert (idle["owner"], idle["jobs"]) == ("bo, slurm/2", ["slurm/2"])
    assert [seconds_of(span) for span in idle["spans"]] == [(3 * HOUR, 4 * HOUR), (5 * HOUR, 6 * HOUR)]
    assert [(job["user"], seconds_of(job)[0] / HOUR) for job in result["jobs"]] == [
        ("ana", 0),
        ("bo", 3),
        ("cy", 6),
    ]
    own = agent.api("report?from=-1d&workload=slurm/3")
    assert [(gpu["id"], gpu["covered_s"]) for gpu in own["gpus"]] == [("GPU-n1-0", 3 * HOUR)]
    assert "idle-allocated" not in [finding["id"] for finding in own["findings"]]


def test_a_served_job_keeps_its_arguments_to_itself(agents, write):
    job = {
        "workload": "process/7",
        "command": "python train.py private",
        "shell_command": "python train.py 'private'",
    }
    agent = serve_file(
        agents, write(recording(60, cycle(1, 1), more=held_by() | {"job": job}), "run.jsonl"), False
    )
    assert [
        path
        for path in ("frame", "frame?gpu=GPU-n1-0", "fleet", "report")
        if "private" in agent.text(f"/api/v1/{path}")
    ] == []


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(lambda: deployment(4, daily(5, 30), interval=900), id="pods"),
        pytest.param(lambda: deployment(4, daily(1, 10), lambda _: 1, interval=900), id="one-pod"),
        pytest.param(lambda: log(4, lambda _: 0, interval=900), id="one-idle-gpu"),
        pytest.param(lambda: log(1 / 24, lambda _: 0), id="one-gpu-hour"),
        pytest.param(lambda: log(4, daily(5, 30), lambda _: 0, interval=900), id="two-gpus"),
    ],
)
def test_answers_name_only_flags_of_serve_and_count_in_plain_words(agents, write, text):
    agent = serve_file(agents, write(text(), "run.txt"), False, "--model", config(write), "--price", 1)
    for path in (
        "fleet",
        "report?from=-5d",
        "plan",
        "plan?by=user",
        "usage?by=user",
        "usage?by=account",
        "usage?by=namespace",
    ):
        assert_plain_words(agent.api(path))
