"""An inference server's processes: one that listens, and a renamed child that stands for the one on the GPU.

ENGINE_DOUBLE names a folder. Each request is answered by the `script.json` in it, and noted in `requests`.
A reply is a body, a status, or "hang". "{N}" in a body is a counter that grows by N a second.
"""

import json
import os
import re
import subprocess
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

FOLDER = Path(os.environ["ENGINE_DOUBLE"])


class Reply(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        script = json.loads((FOLDER / "script.json").read_text())
        key = self.headers.get("Authorization", "").removeprefix("Bearer ")
        with (FOLDER / "requests").open("a") as requests:
            print(self.path, key, file=requests)
        reply = script["replies"].get(self.path, 404) if script["key"] in (None, key) else 401
        if reply == "hang":
            time.sleep(600)
        self.send_response(reply if isinstance(reply, int) else 200)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        elapsed = time.time() - script["since"]
        self.wfile.write(
            re.sub(r"\{([\d.]+)}", lambda rate: str(float(rate[1]) * elapsed), str(reply)).encode()
        )

    def log_message(self, *_: object) -> None:
        pass


server = ThreadingHTTPServer(("127.0.0.1", int(os.environ["ENGINE_PORT"])), Reply)
child = subprocess.Popen([os.environ["ENGINE_TITLE"], "600"], executable="sleep")
print(server.server_port, child.pid, flush=True)
server.serve_forever()
