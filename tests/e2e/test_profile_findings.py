"""What `profile` finds in simulated jobs, whose fault and whose time without it are known."""

import pytest
from made_traces import (
    ELEMENTWISE,
    FP32_GEMM,
    GEMM,
    Job,
    loader_bound,
    shapes,
    training_step,
)
from support import notes, parse, run


@pytest.fixture
def profile(write):
    def of(*jobs):
        paths = [write(job.text(), f"ranks/{at}.json") for at, job in enumerate(jobs)]
        return parse(run("profile", "--json", *paths).stdout)

    return of


def losses(result):
    return [(one["id"], one["cause"]) for one in result["findings"] if one["severity"] != "info"]


def products(job, count=10, length=2000, **options):
    for _ in range(count):
        job.op(length, **options)


def logging_step(job, syncs):
    products(job)
    if syncs:
        with (
            job.frame("train.py(8): train"),
            job.frame("<built-in method item of Tensor object at 0x1>", "train.py:19"),
        ):
            job.item()
    job.cpu(8000)


def small_step(job, overhead):
    for _ in range(100):
        job.cpu(overhead)
        job.op(20)


def bookkeeping_step(job, length):
    products(job)
    with job.frame("train.py(8): train"), job.frame("metrics.py(40): update"):
        job.cpu(length)


def copying_step(job, length, memory="Pageable"):
    job.copy(length, memory, 100_000_000)
    products(job)


def reducing_step(job, length):
    products(job)
    job.all_reduce(length)


def pointwise_step(job, count):
    for _ in range(5):
        job.op(2000)
        products(job, count, 500, name="aten::mul", kernel=ELEMENTWISE)


def narrow_step(job, blocks):
    products(job, length=2000 * 12 // blocks, blocks=blocks)


def vocabulary_step(job, size):
    job.op(700 if size % 8 == 0 else 3500, inputs=shapes([4096, 1024], [1024, size]))


def precision_step(job, kernel):
    products(job, length=2000 if kernel == GEMM else 24_000, kernel=kernel)


@pytest.mark.parametrize(
    ("step", "faulty", "fixed", "finding", "where"),
    [
        (training_step, 30_000, 0, ("input-bound", "data-loader"), "train.py:11"),
        (logging_step, True, False, ("input-bound", "sync"), "aten::item from train.py:19"),
        (small_step, 60, 0, ("input-bound", "launch"), ""),
        (bookkeeping_step, 30_000, 0, ("input-bound", "cpu"), "update(), defined at metrics.py:40"),
        (copying_step, 10_000, 1, ("copy-bound", "pageable"), "aten::copy_"),
        (reducing_step, 10_000, 1, ("communication-bound", "exposed"), ""),
        (pointwise_step, 6, 1, ("unfused", None), "aten::mul"),
        (narrow_step, 12, 132, ("underfilled", "small-grids"), "aten::mm"),
        (vocabulary_step, 50_257, 50_304, ("no-tensor-cores", "shapes"), "aten::mm"),
        (precision_step, FP32_GEMM, GEMM, ("no-tensor-cores", "fp32"), "aten::mm"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_fault_is_found_with_its_place_and_what_its_fix_saves(profile, step, faulty, fixed, finding, where):
    slow, fast = (
        Job().repeat(lambda job, setting=setting: step(job, setting), 30) for setting in (faulty, fixed)
    )
    result = profile(slow)
    assert losses(result) == [finding]
    assert where in (result["findings"][0]["where"] or "")
    gain = slow.step_time() - fast.step_time()
    assert 0.9 * gain <= result["findings"][0]["saving_us"] <= 1.15 * gain
    assert losses(profile(fast)) == []


def test_the_parts_of_a_step_are_those_of_the_job(profile):
    def step(job):
        job.load(7000)
        job.copy(1000, "Pinned", 1000)
        products(job)
        job.all_reduce(3000, elements=150_000_000)
        job.item()

    (gpu,) = profile(Job().repeat(step))["gpus"]
    steady = gpu["steady"]
    parts = {name: time / steady["steps"] for name, time in steady["time_us"].items()}
    assert parts == {
        "total": 31_005,
        "compute": 20_000,
        "exposed_communication": 3000,
        "copies": 1000,
        "idle": 7005,
    }
    assert (steady["idle"][0]["cause"], steady["idle"][0]["time_us"]) == (
        "data-loader",
        7000 * steady["steps"],
    )
    assert sum(cause["time_us"] for cause in gpu["idle"]) == gpu["time_us"]["idle"]
    assert gpu["collectives"][0]["bus_bytes_per_s"] == pytest.approx(300e6 * 1.5 / 0.003)


def test_an_operators_sol_follows_from_its_shapes(profile):
    (operator,) = profile(loader_bound(0))["gpus"][0]["operators"]
    assert operator["flops"] == 60 * 2 * 8192 * 8192 * 8848
    assert operator["sol"] == pytest.approx({"compute_pct": 60.0, "memory_pct": 6.33}, abs=0.02)


def test_a_gpu_without_a_name_has_no_sol_until_it_is_named(write):
    job = loader_bound(0)
    del job.header["deviceProperties"]
    path = write(job.text(), "trace.json")
    unnamed, named = (parse(run("profile", "--json", path, *more).stdout) for more in ([], ["--gpu", "H200"]))
    assert unnamed["gpus"][0]["operators"][0]["sol"] == {"compute_pct": None, "memory_pct": None}
    assert "--gpu" in notes(unnamed)["no-peaks"]
    assert named["gpus"][0]["operators"][0]["sol"]["compute_pct"] == pytest.approx(60, abs=0.1)


def test_a_sync_that_waits_for_nothing_is_not_blamed(profile):
    def step(job):
        small_step(job, 60)
        job.item()

    assert losses(profile(Job().repeat(step))) == [("input-bound", "launch")]


def test_faster_kernels_save_little_while_the_cpu_sets_the_pace(profile):
    def step(job, length):
        job.load(30_000)
        for _ in range(20):
            job.cpu(1000)
            job.op(length, kernel=FP32_GEMM)

    slow, fast = (Job().repeat(lambda job, length=length: step(job, length)) for length in (1000, 100))
    saving = next(one["saving_us"] for one in profile(slow)["findings"] if one["id"] == "no-tensor-cores")
    assert slow.step_time() - fast.step_time() <= saving < 1000


@pytest.mark.parametrize("late", [0, 2])
def test_the_late_rank_and_its_reason(profile, late):
    def rank(number):
        def step(job):
            job.load(6000 if number == late else 10)
            products(job)
            job.all_reduce(1000 if number == late else 6990)
            job.item()

        return Job(number, 4).repeat(step)

    found = next(one for one in profile(*map(rank, range(4)))["findings"] if one["id"] == "straggler")
    assert (found["gpus"], found["cause"], found["sure"]) == ([str(late)], "data-loader", True)
    assert found["saving_us"] == pytest.approx(5990)


def test_ranks_that_are_alike_have_no_straggler(profile):
    ranks = (
        Job(number, 4).repeat(lambda job, own=number: reducing_step(job, 9000 + 50 * own))
        for number in range(4)
    )
    assert losses(profile(*ranks)) == [("communication-bound", "exposed")]


def test_a_slow_first_step_is_left_out(profile):
    job = Job().repeat(lambda job: (job.op(10), job.cpu(900_000), products(job), job.item()), 1)
    result = profile(job.repeat(products))
    assert losses(result) == []
    assert [step["steady"] for step in result["gpus"][0]["each_step"]] == [False] + [True] * 6


@pytest.mark.parametrize("at_start", [True, False])
def test_one_gap_at_an_edge_is_no_finding(profile, at_start):
    job = Job()
    products(job, 1 if at_start else 50)
    job.cpu(700_000)
    products(job, 50 if at_start else 1)
    result = profile(job)
    assert (losses(result), result["gpus"][0]["steady"]["time_us"]["total"]) == ([], 100_000)


def test_a_whole_programs_slow_beginning_is_left_out(profile):
    job = Job()
    for _ in range(60):
        job.op(100)
        job.cpu(50_000)
    products(job, 400)
    result = profile(job)
    assert (losses(result), result["gpus"][0]["steady"]["time_us"]["total"]) == ([], 800_000)


def test_a_cold_start_is_called_one(profile):
    job = Job()
    for call in ("cudaFree", "cudaMalloc", "cudaLaunchKernel"):
        job.copy(5000, "Pageable", 1000)
        job.call(call, 2_000_000)
    small_step(job, 60)
    result = profile(job)
    assert (result["findings"], "cold start" in result["verdict"]) == ([], True)


def test_allocations_in_every_step_are_no_start_up(profile):
    result = profile(Job().repeat(lambda job: (products(job), job.call("cudaMalloc", 30_000)), 10))
    assert losses(result) == [("input-bound", "cpu")]
    assert "empty_cache" in result["findings"][0]["advice"]


@pytest.mark.parametrize("mark", ["Optimizer.step#AdamW.step", "iteration {}", "execute_context_{}"])
def test_steps_are_told_without_a_schedule(profile, mark):
    job = Job()
    for number in range(8):
        with job.label(mark.format(number)):
            bookkeeping_step(job, 30_000)
    (gpu,) = profile(job)["gpus"]
    assert gpu["steps"] == {"count": 0, "median_us": None}
    assert gpu["steady"]["step_us"] == pytest.approx(30_050, rel=0.01)


@pytest.mark.parametrize("is_recorded", [True, False])
def test_a_graph_is_judged_by_its_kernels_and_a_lost_one_is_no_wait(profile, is_recorded):
    def step(job):
        job.op(100)
        job.call("cudaGraphLaunch")
        for _ in range(10):
            job.queue("kernel", FP32_GEMM, 2000)
        del job.events[len(job.events) - 10 * (not is_recorded) :]
        job.item()

    result = profile(Job().repeat(step))
    assert losses(result) == [("no-tensor-cores", "fp32") if is_recorded else ("unexplained-idle", "unknown")]
    assert ("graphs" if is_recorded else "lost-graphs") in notes(result)


def test_the_backward_pass_is_put_down_to_its_forward_line(profile):
    def step(job):
        number = {"Sequence number": job.steps}
        with job.frame("model.py(20): forward"), job.frame("nn.Module: Linear_3", "model.py:24"):
            job.op(10, "aten::addmm", inputs=number | {"Fwd thread id": 0})
        job.thread = 2
        with job.inside("cpu_op", "AddmmBackward0", number | {"Fwd thread id": 1}):
            products(job)
        job.thread = 1

    where = profile(Job().repeat(step))["gpus"][0]["operators"][0]["where"]
    assert where == "the backward pass of model.py:24 in forward(), in module Linear"


def test_compare_names_the_wait_and_the_operator_that_changed(write):
    before = write(loader_bound().text(), "before.json")
    after = write(Job().repeat(lambda job: products(job, 10, 1500), 9).text(), "after.json")
    result = parse(run("compare", "--json", before, after).stdout)
    assert (result["changes"][0]["a"], result["changes"][0]["b"]) == (30_050, 15_000)
    assert sum(part["difference_us"] for part in result["parts"]) == pytest.approx(-15_050)
    assert [(one["name"], one["difference_us"]) for one in result["operators"]] == [
        ("aten::mm", pytest.approx(-5000))
    ]
    assert "input-bound" in result["findings"]["went"]
    assert "Fixed: waits for the DataLoader" in run("compare", before, after).stdout
