"""A running `gpusol serve`, and readers for what it says."""

import http.client
import re
import socket
import subprocess
import tempfile
from pathlib import Path

from support import GPUSOL, TIMEOUT_S, code_of, parse, wait_until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def self_signed(folder):
    """A certificate for 127.0.0.1, and its key."""
    certificate, key = folder / "cert.pem", folder / "key.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=agent -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], capture_output=True, check=True)
    return certificate, key


def samples(text):
    """Prometheus's text as (name, labels, value)."""
    lines = (re.fullmatch(r"(\w+)\{(.*)} (\S+)", line) for line in text.splitlines() if line[0] != "#")
    return [
        (line[1], dict(re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', line[2])), float(line[3])) for line in lines
    ]


class Agent:
    def __init__(self, log, arguments, prefix, env):
        self.log = log
        with log.open("w") as messages:
            self.process = subprocess.Popen(
                [*prefix, GPUSOL, "serve", *map(str, arguments)], stderr=messages, env=env
            )
        self.port = int(self.says(r"listening on \S+:(\d+)/")[1])
        self.address = f"127.0.0.1:{self.port}"

    def says(self, pattern):
        wait_until(
            lambda: re.search(pattern, self.log.read_text()) or self.process.poll() is not None,
            f"{pattern!r} in {self.log}",
        )
        found = re.search(pattern, self.log.read_text())
        assert found, self.log.read_text()
        return found

    def ask(self, path, method="GET", body=None, **headers):
        """The status and the text of the reply."""
        connection = http.client.HTTPConnection(self.address, timeout=TIMEOUT_S)
        try:
            connection.request(method, path, body, headers)
            reply = connection.getresponse()
            return reply.status, reply.read().decode()
        finally:
            connection.close()

    def text(self, path, **headers):
        status, text = self.ask(path, **headers)
        assert status == 200, text
        return text

    def api(self, path, **headers):
        return parse(self.text(f"/api/v1/{path}", **headers))

    def values(self, name, **labels):
        return [
            value
            for found, own, value in samples(self.text("/metrics"))
            if found == name and labels.items() <= own.items()
        ]

    def until(self, holds):
        wait_until(lambda: holds(self.api("frame")), code_of(holds))

    def stop(self):
        self.process.terminate()
        return self.process.wait(TIMEOUT_S)


class Agents(list):
    def __init__(self, folder):
        self.folder = folder
        # A socket's path must be short, and other users must reach it.
        self.sockets = tempfile.TemporaryDirectory()
        Path(self.sockets.name).chmod(0o755)
        self.socket = Path(self.sockets.name) / "gpusol" / "agent.sock"
        self.history = folder / "state" / "gpusol" / "history.db"
        self.env = {
            "XDG_RUNTIME_DIR": self.sockets.name,
            "GPUSOL_SOCKET": "",
            "XDG_STATE_HOME": str(folder / "state"),
        }

    def start(self, *arguments, prefix=(), env=None, awaits_frame=True, interval="200ms"):
        options = ["--listen", "127.0.0.1:0", *(["--interval", interval] if interval else []), *arguments]
        self.append(Agent(self.folder / f"agent{len(self)}.log", options, prefix, env))
        if awaits_frame:
            wait_until(lambda: self[-1].ask("/healthz")[0] == 200)
        return self[-1]

    def replay(self, path, *arguments):
        """An agent that has put a file into the history."""
        agent = self.start(path, "--history", self.history, *arguments)
        agent.says("all frames are read")
        return agent

    def close(self):
        for agent in self:
            agent.process.kill()
            agent.process.wait()
        self.sockets.cleanup()
