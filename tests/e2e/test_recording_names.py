"""A recording's name holds the latest run, and no earlier one is lost."""

import subprocess

import pytest
from made_up import recording
from support import notes, parse, report, run


def record(path, word):
    return run("run", "--record", path, "--", "true", word).stderr


def command_in(path):
    return report(path)["job"]["command"]


@pytest.mark.parametrize("name", ["run.jsonl", "run.jsonl.zst"])
def test_earlier_runs_are_moved_aside_in_their_order(tmp_path, name):
    path = tmp_path / name
    record(path, "first")
    path.chmod(0o600)
    assert f"{name}.1" in record(path, "second")
    record(path, "third")
    assert [command_in(f"{path}{end}") for end in (".1", ".2", "")] == [
        "true first",
        "true second",
        "true third",
    ]
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", ["run.jsonl", "run.jsonl.zst"])
@pytest.mark.parametrize("kept", [2, 9, 200, -5, None], ids=lambda kept: f"{kept} bytes" if kept else "zeros")
def test_what_a_kill_left_is_kept_and_the_job_starts(tmp_path, name, kept):
    path = tmp_path / name
    record(path, "first")
    remains = path.read_bytes()[:kept] if kept else bytes(4096)
    path.write_bytes(remains)
    record(path, "second")
    assert (command_in(path), (tmp_path / f"{name}.1").read_bytes()) == ("true second", remains)


def test_a_link_goes_on_to_lead_to_the_latest_run(tmp_path):
    record(tmp_path / "real.jsonl", "first")
    (tmp_path / "link.jsonl").symlink_to("real.jsonl")
    record(tmp_path / "link.jsonl", "second")
    assert [command_in(tmp_path / name) for name in ("real.jsonl.1", "real.jsonl")] == [
        "true first",
        "true second",
    ]


@pytest.mark.parametrize("name", ["train.py", "weights.zst"])
def test_a_file_that_is_no_recording_stays_where_it_is(write, name):
    content = subprocess.check_output(["zstd" if name.endswith("zst") else "cat"], input=b"import torch\n")
    path = write(content, name)
    assert "holds something else" in run("run", "--record", path, "--", "true", code=125).stderr
    assert (path.read_bytes(), list(path.parent.glob(f"{name}.*"))) == (content, [])


def tries(*rates, node="n1", killed=False):
    """Runs of 20 s in one file, as release 0.1 added them."""

    def more(second):
        ends = second % 20 == 19 and not killed
        job = {"workload": f"process/{7 + killed * (second // 20)}", "exit_code": 0 if ends else None}
        return {"job": job, "progress": {"steps": 1, "step_time_s": 1, "tokens_per_s": rates[second // 20]}}

    return recording(20 * len(rates), {}, node=node, more=more)


@pytest.mark.parametrize("killed", [False, True])
def test_of_several_runs_in_one_file_the_last_is_used_and_named(write, killed):
    path = write(tries(100, 200, 900, killed=killed), "after.jsonl")
    result = report(path)
    assert (result["job"]["throughput"]["mean"], result["duration_s"]) == (900, 19)
    note = notes(result)["several-runs"]
    assert "run 3" in note
    assert "several runs" in run("report", path).stdout.split("\n\n")[0]
    assert report(path, *note.rstrip(".").split()[-2:])["job"]["throughput"]["mean"] == 200
    comparison = parse(run("compare", "--json", write(tries(500), "before.jsonl"), path).stdout)
    assert (comparison["winner"], notes(comparison)["several-runs"]) == ("b", f"{path}: {note}")


def test_the_last_run_of_several_nodes_is_whole(write):
    result = report(*(write(tries(100, 900, node=node), f"{node}.jsonl") for node in ("n1", "n2")))
    assert ([gpu["samples"] for gpu in result["gpus"]], result["job"]["throughput"]["mean"]) == (
        [20, 20],
        900,
    )
