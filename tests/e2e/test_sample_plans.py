"""Plans for the real traces in ../shared/samples, and for the invented histories beside them."""

import pytest
from demand import advice, decision, first, plan
from samples import POD, SAMPLES, maps
from support import notes

TRACES = SAMPLES / "long-traces"
CASES = SAMPLES.parent / "cases" / "plans"


def test_a_shared_server_is_told_to_reclaim_before_any_cut():
    result = plan(TRACES / "8gpu-server-cron.log")
    (own,) = result["workloads"]
    gpu = own["resources"]["gpu"]
    assert {name: gpu["used"][name] for name in ("mean", "p95", "typical_peak")} == pytest.approx(
        {"mean": 0.98, "p95": 2.2, "typical_peak": 3}, rel=0.05
    )
    assert (own["kind"], gpu["most_held"], gpu["target"], own["advice"][0]["id"]) == ("dev", 7, 7, "reclaim")
    assert sum(owner["idle_gpu_hours"] for owner in advice(own)["reclaim"]["owners"]) == pytest.approx(
        411, rel=0.02
    )
    assert own["covered_s"] == pytest.approx(14 * 86_400, rel=0.02)
    assert own["off_peak"] is None
    assert gpu["backtest"] == {"size": 7, "over_capacity_pct": 0}
    assert own["trend"]["headroom_runs_out"] is None
    assert "30 min" in notes(result)["coarse-source"]


def test_a_day_of_production_pods_is_too_little_data():
    own = first(TRACES / "genai-pods-duty-cycle.csv", *POD, *maps("value=busy_pct"))
    assert decision(own) == ("too-little-data", None)


def test_a_servers_reserved_memory_is_not_cut():
    own = first(
        SAMPLES / "nvidia-smi-csv/vllm-llama13b-batch32.csv",
        SAMPLES / "inference-server/vllm-llama13b-batch32-engine.csv",
    )
    assert (own["kind"], own["resources"]["gpu_memory"]["steps"]) == ("serving", [])
    assert own["resources"]["gpu_memory"]["used"]["max"] == pytest.approx(48, abs=1)


@pytest.mark.parametrize(
    ("name", "verdict", "min_target"),
    [
        ("load-jumped-yesterday.csv.zst", "right", 1.2 * 6.16),
        ("month-end-peak.csv.zst", "right", 7.26),
        ("growing.csv.zst", "under", 1.2 * (3.53 + 5.2)),
        ("cut-line-then-restart.csv.zst", "under", 10),
        ("starts-in-1970.csv.zst", "over", 1.2 * 2.85),
    ],
)
def test_a_target_covers_the_peak_and_the_trend(name, verdict, min_target):
    own = first(CASES / name)
    assert decision(own)[0] == verdict
    assert decision(own)[1] >= min_target
    assert own["covered_s"] > 13 * 86_400


@pytest.mark.parametrize(
    "name", ["daytime-missing.csv.zst", "holiday-weekend.prom.zst", "two-replicas.prom.zst"]
)
def test_nothing_is_advised_that_could_hurt(name):
    result = plan(CASES / name)
    assert (result["actions"], result["workloads"][0]["settings"]) == ([], [])


def test_a_check_notices_an_hour_a_day_at_full_load():
    earlier = CASES / "full-an-hour-a-day.plan.json"
    assert first(CASES / "full-an-hour-a-day.prom.zst", "--check", earlier, code=3)["decision"] == "roll-back"
