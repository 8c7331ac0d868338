"""Plans for the real traces in ../shared/samples."""

import pytest
from demand import advice, decision, first, plan
from samples import POD, SAMPLES, maps
from support import notes

TRACES = SAMPLES / "long-traces"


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
    assert gpu["backtest"]["over_capacity_pct"] > 0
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
