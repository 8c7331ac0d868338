"""The host and its workloads on the real kernel.

Rates depend on the scheduler, so they are judged only roughly. tests/sources/live/host checks them exactly.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from nvml_double import h100
from support import BUILD, MIB, Stream, cannot_set_up, mean, refusal, report, status, wait_until

SPIN = "print()\nwhile True: pass"


def watch(target, duration="1500ms"):
    result = report("--watch", target, "--duration", duration, "--interval", "300ms")
    [workload] = result["workloads"]
    return workload, result["nodes"][0]


def own_tree(workload):
    if workload["scheduler"]:
        pytest.skip(cannot_set_up("the tests run inside a container or job, which is then the workload"))
    return workload


@pytest.mark.full
@pytest.mark.alone
def test_a_spinning_process_shows_in_its_workload_and_the_host(spawn):
    job = spawn(
        f"os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); block = b'x' * {200 * MIB}\n{SPIN}"
    )
    workload, host = watch(job.pid)
    assert 0.25 < mean(own_tree(workload), "cpu.used_cores") < 1.1
    assert 200 * MIB < mean(workload, "memory.used_bytes") < 260 * MIB < mean(host, "memory.used_bytes")
    assert mean(host, "cpu.used_cores") > 0.8 * mean(workload, "cpu.used_cores")
    assert mean(workload, "cpu.allocated_cores") == (1 if os.cpu_count() > 1 else None)


@pytest.mark.full
@pytest.mark.alone
def test_children_that_come_and_go_are_counted_once(spawn):
    child = (
        "end = time.process_time() + 0.45\n        while time.process_time() < end: pass\n        os._exit(0)"
    )
    job = spawn(f"print()\nwhile True:\n    if not os.fork():\n        {child}\n    os.wait()")
    cores = own_tree(watch(job.pid, "2400ms")[0])["metrics"]["cpu.used_cores"]
    assert cores["mean"] > 0.25
    assert cores["max"] < 1.3


def test_threads_are_not_taken_for_children(spawn):
    job = spawn(f"""
import threading
block = b"x" * {100 * MIB}
print()
while True:
    threading.Thread(target=time.sleep, args=[1]).start()
    time.sleep(0.05)
""")
    workload, _ = watch(job.pid, "900ms")
    assert own_tree(workload)["metrics"]["memory.used_bytes"]["max"] < 160 * MIB


@pytest.mark.full
@pytest.mark.alone
def test_loopback_traffic_is_measured(spawn):
    job = spawn("""
import socket
server = socket.create_server(("127.0.0.1", 0))
sender = socket.create_connection(server.getsockname())
receiver = server.accept()[0]
print()
for _ in range(3000):
    sender.sendall(bytes(50_000))
    receiver.recv(50_000, socket.MSG_WAITALL)
    time.sleep(0.005)
""")
    _, host = watch(job.pid)
    assert mean(host, "network.loopback_bytes_per_s") > 1e6


@pytest.mark.full
@pytest.mark.alone
def test_writes_to_disk_are_measured(spawn):
    disk = os.stat(BUILD).st_dev
    if not Path(f"/sys/dev/block/{os.major(disk)}:{os.minor(disk)}").exists():
        pytest.skip(cannot_set_up("the build folder is not on a block device"))
    job = spawn(f"""
import tempfile
file = tempfile.TemporaryFile(dir={str(BUILD)!r})
print()
for _ in range(400):
    os.pwrite(file.fileno(), bytes({MIB}), 0)
    os.fsync(file)
    time.sleep(0.05)
""")
    workload, host = watch(job.pid)
    assert 1e6 < mean(own_tree(workload), "storage.write_bytes_per_s") < 25e6
    assert mean(host, "storage.write_bytes_per_s") > 1e6


def test_ranks_of_one_launcher_are_one_workload(driver, spawn):
    job = spawn("print(*(os.fork() or time.sleep(600) for _ in range(2))); os.wait()")
    ranks = map(int, job.first_line.split())
    driver.set(*(h100(i, processes=[{"pid": pid}]) for i, pid in enumerate(ranks)))
    [workload] = status()["workloads"]
    assert (own_tree(workload)["id"], len(workload["gpus"])) == (f"process/{job.pid}", 2)


def test_a_watched_process_is_followed_until_it_ends(spawn):
    job = spawn()
    with Stream("--watch", job.pid) as frames:
        assert own_tree(frames.next()["workloads"][0])["gpus"] == []
        job.kill()
        frames.until(lambda frame: frame["workloads"] == [])


@pytest.mark.parametrize(
    ("target", "cause"), [("4000001", "no such process"), ("/no/such", "no such cgroup")]
)
def test_watching_what_is_not_there_is_refused(target, cause):
    assert cause in refusal("status", "--watch", target)


def test_a_host_pid_never_borrows_a_name_inside_a_real_namespace(driver):
    unshare = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if subprocess.run([*unshare, sys.executable, "-c", ""], capture_output=True, check=False).returncode:
        pytest.skip(cannot_set_up("this user cannot make a PID namespace"))
    driver.set(h100(processes=[{"pid": 1, "memory": MIB}]))  # In there, gpusol itself is PID 1.
    frame = status("--nvml", driver.library, prefix=unshare, env={"LSAN_OPTIONS": "detect_leaks=0"})
    [process] = frame["processes"]
    assert (process["resolved"], process["command"], process["missing"]["command"]) == (
        False,
        None,
        "not-visible",
    )
    assert (process["gpus"][0]["memory_bytes"], frame["workloads"]) == (MIB, [])


def test_pages_that_forked_loaders_share_count_once(spawn):
    job = spawn(
        f"block = b'x' * {200 * MIB}\n[os.fork() or time.sleep(600) for _ in range(4)]\nprint(); os.wait()"
    )
    [workload] = status("--watch", job.pid)["workloads"]
    assert 200 * MIB < own_tree(workload)["memory"]["used_bytes"] < 260 * MIB


def test_pages_that_a_loader_has_copied_count_again(spawn):
    job = spawn(f"""
block = bytearray(b"x") * {100 * MIB}
if os.fork(): print(); os.wait()
time.sleep(1)
block[::4096] = bytes(len(block) // 4096)
time.sleep(600)
""")
    with Stream("--watch", job.pid) as frames:
        frames.until(lambda frame: own_tree(frame["workloads"][0])["memory"]["used_bytes"] > 200 * MIB)


def test_shared_pages_that_only_the_parent_frees_still_count(spawn, tmp_path):
    job = spawn(f"""
block = b"x" * {200 * MIB}
if not os.fork(): time.sleep(600)
print()
while not os.path.exists({str(tmp_path / "free")!r}): time.sleep(0.05)
del block
time.sleep(600)
""")

    def used_bytes(frame):
        return own_tree(frame["workloads"][0])["memory"]["used_bytes"] or 0

    with Stream("--watch", job.pid) as frames:
        assert used_bytes(frames.next()) > 200 * MIB
        (tmp_path / "free").touch()
        wait_until(lambda: psutil.Process(job.pid).memory_info().rss < 100 * MIB)
        freed_at = time.time()
        # A quiet process may be read ten seconds late, and the child holds all of the block throughout.
        frames.until(lambda _: time.time() > freed_at + 11)
        frames.until(lambda frame: used_bytes(frame) > 200 * MIB)


def test_a_shell_that_hardly_runs_shows_its_short_children_at_once(spawn):
    # Its children fill one core at most. Their time, if it were seen late, would come in one lump.
    child = "for ((i = 0; i < 20000; i++)); do :; done"
    job = spawn(f"print(); os.execvp('bash', ['bash', '-c', 'while :; do ({child}); done'])")
    cores = own_tree(watch(job.pid, "3s")[0])["metrics"]["cpu.used_cores"]
    assert 0.02 < cores["min"] <= cores["max"] < 1.3


def test_a_short_frame_shows_less_cpu_time_than_a_tick(driver, spawn):
    job = spawn("print()\nwhile True: time.sleep(0.01)")
    driver.set(h100(processes=[{"pid": job.pid}]))
    # One tick of 10 ms in a frame of 150 ms would be 0.07 cores, and none would be 0.
    assert 0 < status()["processes"][0]["cpu_cores"] < 0.03
