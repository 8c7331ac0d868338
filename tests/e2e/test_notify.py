"""`serve --notify`, and what the agent keeps over a restart."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from made_up import IDLE, held_by, recording
from nvml_double import GPU_IS_LOST, h100, uuid
from support import GIB, TIMEOUT_S, refusal, wait_until


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.is_open.wait(TIMEOUT_S)
        status = self.server.status
        if status == 200 and (self.path, self.headers["Content-Type"]) == ("/T0/s3cret", "application/json"):
            self.server.posts.append(body)
        self.send_response(status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hook():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hook) as server:
        server.posts, server.status, server.is_open = [], 200, threading.Event()
        server.is_open.set()
        server.option = ("--notify", f"http://127.0.0.1:{server.server_port}/T0/s3cret")
        server.told = lambda: [(post["id"], post["status"]) for post in server.posts]
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.is_open.set()
        server.shutdown()


def held(pid, busy=0):
    return h100(busy=busy, processes=[{"pid": pid, "memory": 20 * GIB}], used=20 * GIB, gpm=None)


def idle_s(frame):
    return [
        own["evidence"]["idle_s"] for own in frame["assessment"]["findings"] if own["id"] == "idle-allocated"
    ]


def test_a_finding_is_posted_once_at_its_start_and_once_at_its_end_with_its_owner(agents, hook, write):
    def state(second):
        return IDLE if second < 3000 else {}

    holder = held_by(gpus=(0, 1), name="slurm/7", scheduler="slurm", user="<!channel>")
    agents.replay(write(recording(3600, state, state, interval=10, more=holder), "run.jsonl"), *hook.option)
    wait_until(lambda: len(hook.posts) >= 2)
    assert hook.told() == [("idle-allocated", "firing"), ("idle-allocated", "resolved")]
    start, end = hook.posts
    assert (start["user"], start["workload"], start["gpus"]) == (
        "<!channel>",
        "slurm/7",
        ["GPU-n1-0", "GPU-n1-1"],
    )
    assert "on GPU 0, 1 of n1, held by &lt;!channel&gt; (slurm/7)" in start["text"]
    assert (end["key"], end["from"], end["to"]) == (
        start["key"],
        "2026-01-05T10:00:00.000Z",
        "2026-01-05T10:50:10.000Z",
    )


def test_a_job_is_not_blamed_for_the_idle_time_of_the_one_before_it(agents, hook, write):
    def holder(second):
        return held_by(name=f"slurm/{1 + second // 2400}", scheduler="slurm")

    agents.replay(write(recording(4800, IDLE, interval=10, more=holder), "run.jsonl"), *hook.option)
    wait_until(lambda: len(hook.posts) >= 3)
    assert [(post["workload"], post["status"], post["from"][11:16]) for post in hook.posts] == [
        ("slurm/1", "firing", "10:00"),
        ("slurm/1", "resolved", "10:00"),
        ("slurm/2", "firing", "10:40"),
    ]


def test_a_receiver_that_hangs_or_fails_delays_no_frame_and_loses_no_alert(agents, driver, hook):
    driver.set(h100(0, busy=0), h100(1, busy=0, faults={"*": GPU_IS_LOST}))
    hook.is_open.clear()
    hook.status = 503
    agent = agents.start(*hook.option)
    wait_until(lambda: agents.history.with_suffix(".db.alerts").exists())
    (frames,) = agent.values("gpusol_frames_total")
    wait_until(lambda: agent.values("gpusol_frames_total")[0] > frames + 5)
    assert "cannot post" not in agent.log.read_text()
    hook.is_open.set()
    agent.says("HTTP status 503. It will be tried again")
    agent.stop()
    assert "s3cret" not in agent.log.read_text()

    hook.status = 200
    agent = agents.start(*hook.option)
    wait_until(lambda: hook.posts)
    wait_until(lambda: agent.values("gpusol_frames_total")[0] > 8)
    assert [told for told in hook.told() if told[0] == "presence"] == [("presence", "firing")]


def test_a_restart_neither_begins_the_idle_time_again_nor_repeats_its_alert(agents, driver, hook, spawn):
    pid = spawn().pid
    driver.set(held(pid))
    options = ("--threshold", "idle_s=4,steady_s=0.5", *hook.option)
    agent = agents.start(*options)
    wait_until(lambda: ("idle-allocated", "firing") in hook.told())
    agent.stop()

    started_at = time.monotonic()
    agent = agents.start(*options)
    agent.until(idle_s)
    assert idle_s(agent.api("frame"))[0] > 3
    assert idle_s(agent.api("frame"))[0] > time.monotonic() - started_at + 1
    driver.set(held(pid, busy=100))
    wait_until(lambda: ("idle-allocated", "resolved") in hook.told())
    assert [status for name, status in hook.told() if name == "idle-allocated"] == ["firing", "resolved"]


def test_a_gpu_without_a_process_has_its_pod_in_the_metrics_and_the_alert(
    agents, driver, hook, write, tmp_path
):
    driver.set(h100(busy=0, used=0, gpm=None))
    entry = {"PodUID": "aaaaaaaa-1", "ResourceName": "nvidia.com/gpu", "DeviceIDs": {"0": [uuid(0)]}}
    write(
        json.dumps({"Data": {"PodDeviceEntries": [entry]}}),
        "kubelet/device-plugins/kubelet_internal_checkpoint",
    )
    write("", "log/pods/lab_notebook_aaaaaaaa-1/main/0.log")
    write("", "sys/fs/cgroup/kubepods/podaaaaaaaa-1/cgroup.procs")
    folders = (
        "--kubelet-dir",
        tmp_path / "kubelet",
        "--kubelet-logs",
        tmp_path / "log",
        "--sysfs",
        tmp_path / "sys",
    )
    agent = agents.start(*folders, "--threshold", "idle_s=1,steady_s=0.5", *hook.option)
    wait_until(lambda: hook.posts)
    assert "held by pod lab/notebook" in hook.posts[0]["text"]
    assert agent.values("gpusol_workload_gpu_allocated_ratio", namespace="lab", pod="notebook") == [1]


def test_a_wrong_address_is_refused_without_being_shown():
    assert "s3cret" not in refusal("serve", "--notify", "hooks.example/s3cret")
