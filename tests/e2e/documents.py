"""Real output of every kind of JSON document, with as many members filled as the doubles allow."""

from amd_trees import AmdTree
from demand import DAY, daily, deployment, log
from engines import vllm_metrics
from fleets import Fleet
from logs import CLEAN
from made_up import recording
from models import cached, config
from nvml_double import GPU_IS_LOST, a100, h100, idle_h100
from support import GIB, GPUSOL, ROOT, parse, run, stream

EXAMPLE = ROOT / "examples" / "simulated-node.jsonl.zst"
STORED = [ROOT / "tests" / "data" / name for name in ("schema-1.jsonl", "history-1.db")]


def printed(*arguments, **options):
    return [parse(line) for line in run(*arguments, "--json", **options).stdout.splitlines()]


def of_files(write):
    undated = write("index, utilization.gpu [%]\n" + "0, 100\n0, 0\n" * 30 + "0, x\n", "undated.csv")
    fuzz = ROOT / "tests" / "data" / "fuzz" / "recording.jsonl"
    for path in (EXAMPLE, *STORED, undated, fuzz, write(CLEAN)):
        yield from printed("status", path)
        yield from printed("report", path, "--price", 2)
    yield from printed("health", fuzz, code=3)
    failed = recording(60, {}, more=lambda _: {"job": {"workload": "process/1", "exit_code": 1}})
    yield from printed("compare", write(failed, "failed.jsonl"), write(failed, "failed-again.jsonl"))
    yield from printed(
        "status", write("index, clocks_throttle_reasons.sw_power_cap, utilization.gpu [%]\n0, Active, 50 %\n")
    )
    yield from printed(
        "compare", write(recording(60, {}), "a.jsonl"), write(recording(60, {"tensor": 9}), "b.jsonl")
    )

    def server(second):
        return {"engine": "vllm", "output_tokens_per_s": daily(100, 900)(second), "kv_cache_pct": 1}

    for name, text in {
        "pods.jsonl": deployment(7, daily(5, 40), server=server, interval=900),
        "days.csv": log(30, lambda second: 20 + second / DAY, lambda _: 0),
    }.items():
        done = run("plan", write(text, name), "--json", "--price", 2)
        yield parse(done.stdout)
        yield from printed("plan", write(text, name), "--check", write(done.stdout, "plan.json"))
    fleet = Fleet(1, nodes=1)
    hours = ("usage", write(fleet.recording(0), "fleet.jsonl"), "--sacct", write(fleet.sacct(), "jobs.txt"))
    for by in ("job", "node"):
        yield from printed(*hours, "--by", by, "--month", "2026-02", "--price", 2)
    yield from printed("usage", undated)
    trace = ROOT / "tests" / "data" / "fuzz" / "pytorch-trace.json"
    for name in (trace.name, "ncu-details.csv", "nsys-summary.csv"):
        yield from printed("profile", trace.with_name(name))
    yield from printed("compare", trace, trace)
    model = ("ceiling", "--model", config(write), "--gpu", "H200", "--explain")
    yield from printed(*model, "--input-len", 100, "--output-len", 100, "--concurrency", 4)
    yield from printed(*model, "--train", "--seq-len", 1024, "--tokens-per-s", 5000)
    yield from printed("ceiling", "--list-gpus")
    load = ("--input-len", 100, "--output-len", 100, "--rate", 5, "--tpot", "6ms", "--price", 2)
    yield from printed("size", "--model", config(write), *load, "--gpu", "H200,T4")


def of_a_machine(write, driver, engines, agents, spawn, folder):
    """Also leaves an agent running."""
    driver.set(idle_h100())
    yield from printed(
        "verify", "--counters", "gpm", "--duration", "300ms", "--tolerance", 100, "--cublas", driver.toolkit
    )
    engine = engines.start("vllm", "acme/Small-8B", env={"HF_HOME": str(cached(write, "acme/Small-8B"))})
    engine.serve({"/metrics": vllm_metrics(waiting=50)})
    gpus = [
        engine.gpu(0),
        a100(1, processes=[{"pid": spawn().pid, "memory": GIB, "busy": 50}], throttle=0x20),
        h100(2, faults={"*": GPU_IS_LOST}),
    ]
    driver.set(*gpus)
    tree = AmdTree(folder)
    tree.card()
    tree.kfd_node(2, processes={spawn().pid: GIB})
    tree.kfd_node(3, partition=1)
    tree.put({"class/infiniband/mlx5_0/ports/1/state": "4: ACTIVE"})
    yield from printed("doctor")
    yield from printed("endpoints")
    yield from printed("health", code=3)
    job = f"{GPUSOL} mark train; for i in 1 2 3 4; do echo iter $i: loss 3, time 200ms; sleep 0.2; done"
    run(
        "run",
        "--progress",
        "--profile",
        "--profiler=pytorch",
        f"--profile-dir={folder}",
        "--record",
        folder / "job.jsonl",
        "--report",
        folder / "job.json",
        "--",
        "sh",
        "-c",
        job,
    )
    yield from stream(folder / "job.jsonl")
    yield parse((folder / "job.json").read_text())
    agent = agents.start(*tree.options, "--devices", "0,1,2,3", "--dcgm-names", "--threshold", "steady_s=1")
    agent.until(
        lambda frame: (
            frame["assessment"]["findings"]
            and any(own["at_concurrency"] for own in frame["assessment"]["ceilings"])
            and frame["gpus"][1]["sol"]["compute_pct"]
        )
    )
    yield agent.api("frame")
    agent.until(lambda _: agent.ask("/api/v1/report")[0] == 200)
    yield from (agent.api(route) for route in ("report", "history", "plan", "fleet", "about"))
