"""No command opens a connection that docs/trust.md does not name, as its system calls show."""

import re
import signal
import subprocess

import psutil
import pytest
from models import config
from nvml_double import a100, h100, idle_h100
from support import GPUSOL, ROOT, SANITIZED, cannot_set_up, wait_until
from tmux import Tmux

pytestmark = pytest.mark.skipif(SANITIZED, reason=cannot_set_up("a sanitizer does not work under a tracer"))

EXAMPLE = ROOT / "examples" / "simulated-node.jsonl.zst"
# The C library asks these for the names of users.
NAME_SERVICES = re.compile(r"/(var/)?run/(nscd|systemd/userdb)/|/var/lib/sss/")


class Tracer:
    def __init__(self, folder):
        self.log = folder / "calls"
        self.prefix = [
            "strace",
            "-f",
            "--seccomp-bpf",
            "-e",
            "trace=socket,connect,bind,sendto,sendmsg,sendmmsg",
            "-s",
            "0",
            "-o",
            self.log,
        ]

    def places(self):
        """Each address that was bound, connected to or sent to."""
        text = self.log.read_text()
        assert "+++ exited" in text
        ports = re.findall(r'sin6?_port=htons\((\d+)\).*?"([^"]+)"', text)
        paths = re.findall(r'sun_path=(@?)"([^"]*)"', text)
        return {f"{host}:{port}" for port, host in ports} | {
            mark or path for mark, path in paths if not NAME_SERVICES.match(path)
        }

    def run(self, *arguments):
        done = subprocess.run([*self.prefix, GPUSOL, *map(str, arguments)], capture_output=True, check=False)
        assert done.returncode in (0, 1, 3), done.stderr
        return self.places()


@pytest.fixture
def tracer(tmp_path, driver):
    driver.set(h100(0), a100(1))
    return Tracer(tmp_path)


@pytest.mark.parametrize(
    "arguments",
    [
        ["status"],
        ["stream", "--count", 1],
        ["report", "--duration", "1s"],
        ["report", EXAMPLE],
        ["compare", EXAMPLE, EXAMPLE],
        ["plan", EXAMPLE],
        ["health"],
        ["doctor"],
        ["endpoints"],
        ["mark", "x"],
        ["generate", "man"],
        ["--version"],
    ],
    ids=lambda arguments: arguments[0],
)
def test_by_itself_a_command_connects_to_nothing(tracer, arguments):
    assert tracer.run(*arguments) == set()
    assert "AF_INET" not in tracer.log.read_text()


def test_nor_do_ceiling_verify_and_top(tracer, write, driver, tmp_path):
    assert (
        tracer.run("ceiling", "--model", config(write), "--gpu", "H200", "--input-len", 9, "--output-len", 9)
        == set()
    )
    driver.set(idle_h100())
    assert (
        tracer.run("verify", "--counters", "gpm", "--duration", "200ms", "--cublas", driver.toolkit) == set()
    )
    terminal = Tmux(tmp_path)
    try:
        terminal.start(before=" ".join(map(str, tracer.prefix)))
        terminal.shows("H100|idle")
        terminal.keys("q")
        terminal.shows("exit=0")
    finally:
        terminal.close()
    assert tracer.places() == set()


def test_run_has_only_its_own_socket_for_marks(tracer):
    assert tracer.run("run", "--", GPUSOL, "mark", "x") == {"@"}


def test_only_what_is_named_or_found_on_a_gpu_is_reached(tracer, driver, engines, exporter):
    assert tracer.run("status", "--counters", "dcgm", "--dcgm-url", exporter.url) == {exporter.url}
    assert tracer.run("plan", "--prometheus", exporter.url) == {exporter.url}
    engine, bystander = engines.start("vllm", "acme/Small-8B"), engines.start("vllm", "acme/Other")
    driver.set(engine.gpu())
    assert tracer.run("endpoints") == {engine.url}
    assert tracer.run("health") == set()
    assert tracer.run("status", "--no-discovery", "--server", bystander.url) == {bystander.url}


def test_the_agent_only_listens_and_its_clients_reach_only_it(tracer, agents, tmp_path):
    (tmp_path / "agent").mkdir()
    own = Tracer(tmp_path / "agent")
    agent = agents.start(prefix=own.prefix)
    assert tracer.run("status") == tracer.run("pause", "1s") == {str(agents.socket)}
    assert tracer.run("status", "--connect", agent.address) == {agent.address}
    psutil.Process(agent.process.pid).children()[0].send_signal(signal.SIGTERM)
    wait_until(lambda: agent.process.poll() is not None)
    assert own.places() == {"127.0.0.1:0", str(agents.socket)}
    assert not re.search(r"connect\(.*AF_INET", own.log.read_text())
