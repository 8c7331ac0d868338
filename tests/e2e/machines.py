"""A dcgm-exporter on loopback, and /proc trees of machines that a test cannot be run on."""

import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from nvml_double import uuid


def scrape(index=0, labels="", **fields):
    return "".join(
        f'DCGM_FI_PROF_{name}{{gpu="{7 - index}",UUID="{uuid(index)}"{labels}}} {value}\n'
        for name, value in fields.items()
    )


class Exporter(ThreadingHTTPServer):
    """Serves `body` with `status`, after `delay_s`. A test can change them at any time."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Reply)
        self.body, self.status, self.delay_s, self.paths = "", 200, 0, []
        self.replies = {}  # Other bodies, by how the path starts.
        self.url = f"127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, *_):
        """A reader that hangs up is no fault of the test's."""


class Reply(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        time.sleep(self.server.delay_s)
        self.send_response(self.server.status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        bodies = (body for start, body in self.server.replies.items() if self.path.startswith(start))
        self.wfile.write(next(bodies, self.server.body).encode())

    def log_message(self, *_):
        pass


def procfs(write, uid=1000, capabilities=0, module="580.95.05", kernel="6.8.0", programs=(), files=None):
    """The options for a /proc with these rights. `programs` get the PIDs from 100 up."""
    tree = {
        "self/status": f"Uid:\t{uid}\t{uid}\t{uid}\t{uid}\nCapEff:\t{capabilities:016x}\n",
        "self/uid_map": "0 0 4294967295\n",
        "sys/kernel/osrelease": kernel,
        "driver/nvidia/params": "RmProfilingAdminOnly: 1\n",
        "driver/nvidia/version": f"NVRM version: NVIDIA UNIX x86_64 Kernel Module  {module}  Tue\n",
        **{f"{pid}/stat": f"{pid} ({name}) S 1{' 0' * 48}\n" for pid, name in enumerate(programs, 100)},
    } | (files or {})
    paths = [write(text, f"proc/{name}") for name, text in tree.items()]
    return ["--procfs", paths[0].parents[1]]
