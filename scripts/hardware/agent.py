"""The agent: its metrics under load, and whether `pause --driver` really closes the driver."""

import re
import subprocess
import urllib.request
from pathlib import Path

from hardware.rig import PATIENCE_S, Rig, running, wait_until


def has_driver_open(pid: int) -> bool:
    """Whether the process or one of its workers has NVIDIA's library or one of its devices."""
    family = subprocess.run(
        ["pgrep", "-P", str(pid)], capture_output=True, text=True, check=False
    ).stdout.split()
    folders = [Path("/proc", member) for member in (str(pid), *family)]
    return any(
        "libnvidia-ml" in (folder / "maps").read_text()
        or any(str(link.resolve()).startswith("/dev/nvidia") for link in (folder / "fd").iterdir())
        for folder in folders
    )


def metric(url: str, name: str) -> float | None:
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            url + "metrics", timeout=10
        ) as reply:
            found = re.search(rf"^{name}{{.*}} (\S+)$", reply.read().decode(), re.MULTILINE)
    except OSError:
        return None
    return float(found[1]) if found else None


def check(rig: Rig) -> None:
    log, socket = rig.recordings / "agent.log", ["--socket", str(rig.recordings.with_name("agent.sock"))]
    history = ["--history", str(rig.recordings / "history.db")]
    command = rig.command("serve", "--listen", "127.0.0.1:0", *history, *socket)
    wanted = "gpusol_gpu_sol_compute_ratio" if rig.routes else "gpusol_gpu_busy_ratio"

    def pause(*arguments: str) -> None:
        subprocess.run(
            [rig.gpusol, "pause", *socket, *arguments], capture_output=True, timeout=PATIENCE_S, check=True
        )

    with rig.working("training"), log.open("w") as messages, running(command, stderr=messages) as agent:
        wait_until(lambda: "listening on" in log.read_text() or agent.poll() is not None, "the agent")
        url = re.findall(r"http://\S+/", log.read_text())[0]
        wait_until(lambda: metric(url, wanted) is not None, wanted)
        value = metric(url, wanted) or 0
        rig.record("the agent under a training loop", value > 0.3, f"{wanted} is {value}")
        was_open = has_driver_open(agent.pid)
        pause("--driver", "1m")
        is_open = has_driver_open(agent.pid)
        pause("--resume")
        wait_until(lambda: metric(url, wanted) is not None, "the figures to return")
        summary = (
            f"the driver was {'open' if was_open else 'closed'}, and then {'open' if is_open else 'closed'}"
        )
        rig.record("pause --driver", was_open and not is_open, summary)
