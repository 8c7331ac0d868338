"""The ceiling against published results, in ../shared/serving-results.tsv.

The typical level has six fitted constants. Each row is judged by a fit that leaves it out.
"""

import csv
import json
import math
import re
import statistics
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measure import GPUSOL, Result, medians, wall_seconds

Json = dict[str, Any]

SHARED = Path(__file__).resolve().parents[2] / "shared"
RESULTS = SHARED / "serving-results.tsv"
# Each with where its fit starts.
FITTED = {
    **{"compute_share": 0.8, "bandwidth_share": 0.9, "small_experts_share": 0.5, "narrow_share": 1.0},
    **{"layer_ms": 0.02, "request_ms": 0.005},
}


@dataclass
class Row:
    name: str
    measured: float
    study: Json
    published_as: str

    def rate(self, constants: Sequence[float]) -> float:
        """The typical rate with other constants, from the terms that --explain gives."""
        compute, bandwidth, experts, narrow, layer_ms, request_ms = constants
        typical = self.study["typical"]
        level = typical["level"]
        step_ms = 0.0
        for step in typical["steps"]:
            taken_ms = step["all_reduces"] * level["all_reduce_ms"] + step["link_ms"] / level["link_share"]
            taken_ms += step["layers"] * layer_ms + step["decoding_requests"] * request_ms
            for term in step["terms"]:
                share = compute * narrow ** term["peak_doublings"] * (experts if term["small_experts"] else 1)
                taken_ms += max(term["compute_ms"] / share, term["memory_ms"] / bandwidth)
            step_ms += step["share"] * taken_ms
        return float(1000 * typical["batch"] / step_ms)


def read_rows(program: str) -> list[Row]:
    lines = [line for line in RESULTS.read_text().splitlines() if not line.startswith("#")]
    rows = []
    for row in csv.DictReader(lines, delimiter="\t"):
        row["kv"] = row["kv"] or ("fp8" if row["weights"] in ("fp8", "nvfp4") else "bf16")
        command = [
            program,
            "ceiling",
            "--json",
            "--explain",
            "--model",
            str(SHARED / "model-configs" / row["config"]),
        ]
        for key in ("gpu", "gpus", "parallel", "weights", "kv", "input_len", "output_len", "concurrency"):
            command += [f"--{key.replace('_', '-')}", row[key]] if row[key] else []
        rows.append(
            Row(
                row["id"],
                float(row["out_tok_s"]),
                json.loads(subprocess.check_output(command)),
                row["published_as"],
            )
        )
    return rows


def fit(rows: Sequence[Row]) -> list[float]:
    """Least squares of the log error, by a pattern search."""

    def loss(constants: Sequence[float]) -> float:
        return sum(math.log(row.rate(constants) / row.measured) ** 2 for row in rows)

    best = list(FITTED.values())
    min_loss = loss(best)
    stride = 0.5
    while stride > 0.004:
        moves = [
            [value * math.exp(sign * stride) if at == moved else value for at, value in enumerate(best)]
            for moved in range(len(best))
            for sign in (-1, 1)
        ]
        tried, constants = min((loss(move), move) for move in moves)
        if tried < min_loss:
            min_loss, best = tried, constants
        else:
            stride /= 2
    return best


def judge(rows: Sequence[Row]) -> Iterator[Result]:
    reached = [row.measured / row.study["attainable"]["output_tokens_per_s"] for row in rows]
    errors = [
        abs(row.rate(fit([other for other in rows if other is not row])) / row.measured - 1) for row in rows
    ]
    far = sum(error > 0.3 for error in errors)
    shipped = [rows[0].study["typical"]["level"][name] for name in FITTED]
    constants = ", ".join(
        f"{name} {new:.3g} ({old:g})" for name, new, old in zip(FITTED, fit(rows), shipped, strict=True)
    )
    yield Result("highest measured / attainable", max(reached), 1, f"of {len(rows)} rows")
    yield Result(
        "1 - median measured / attainable", 1 - statistics.median(reached), 0.35, f"lowest {min(reached):.2f}"
    )
    yield Result(
        "typical: median error", statistics.median(errors), 0.15, f"fit on all rows (as shipped): {constants}"
    )
    yield Result(
        "typical: share of rows over 30%", far / len(rows), 0.25, f"{far} rows; worst {max(errors):.0%}"
    )


def judge_latencies(rows: Sequence[Row]) -> Iterator[Result]:
    """The published runs start their requests together, and the estimate has them arrive at random."""
    timed = [
        (row.study, re.findall(r"([\d.]+) ms", row.published_as))
        for row in rows
        if "TTFT" in row.published_as
    ]
    for name, is_small in (("up to 4", True), ("more", False)):
        chosen = [
            (study, float(ttft_ms)) for study, (ttft_ms, _) in timed if (study["batch"] <= 4) == is_small
        ]
        shares = [1000 * study["time_to_first_token_s"] / ttft_ms for study, ttft_ms in chosen]
        detail = f"{min(shares):.2f} to {max(shares):.2f} in {len(shares)} rows"
        yield Result(f"TTFT / published, {name} at once", statistics.median(shares), None, detail)
    shares = [1000 * study["typical"]["step_time_s"] / float(tpot_ms) for study, (_, tpot_ms) in timed]
    detail = f"{min(shares):.2f} to {max(shares):.2f} in {len(shares)} rows"
    yield Result("TPOT / published", statistics.median(shares), None, detail)


def sizing(folder: Path, _size: int) -> Iterator[Result]:
    """All GPUs, for a model with experts, which has the most layouts to try."""
    sizes = {"hidden_size": 4096, "intermediate_size": 1536, "num_hidden_layers": 94, "vocab_size": 151936}
    heads = {"num_attention_heads": 64, "num_key_value_heads": 4, "head_dim": 128}
    experts = {"model_type": "qwen3_moe", "num_experts": 128, "num_experts_per_tok": 8}
    (folder / "config.json").write_text(json.dumps(sizes | heads | experts))
    load = ["--input-len", "4000", "--output-len", "500", "--rate", "500", "--ttft", "1s", "--tpot", "50ms"]
    (seconds,) = medians(7, lambda: wall_seconds([GPUSOL, "size", "--model", str(folder), *load]))
    yield Result("size: seconds for all GPUs", seconds, 0.2, "median of 7 runs")


def accuracy(_: Path, _size: int) -> Iterator[Result]:
    if RESULTS.exists():
        rows = read_rows(GPUSOL)
        yield from judge(rows)
        yield from judge_latencies(rows)
    else:
        print(f"accuracy is skipped: the published results are absent ({RESULTS})")
