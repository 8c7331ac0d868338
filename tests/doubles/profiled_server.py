"""The profiling routes of vLLM or SGLang, as its first argument says. It prints its port, and each POST."""

import gzip
import json
import os
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

ENGINE, *OPTIONS = sys.argv[1:]
FOLDER = os.environ.get("SGLANG_TORCH_PROFILER_DIR")
if "--profiler-config" in OPTIONS:
    FOLDER = json.loads(OPTIONS[-1])["torch_profiler_dir"]


def save(folder, *names):
    for name in names:
        Path(folder, name).write_bytes(gzip.compress(Path(os.environ["MADE_TRACE"]).read_bytes()))


class Routes(BaseHTTPRequestHandler):
    def answer(self, status, body=""):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())

    def do_GET(self):
        self.answer(200 if self.path == "/v1/models" else 404, json.dumps({"data": [{"owned_by": ENGINE}]}))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])) or "{}")
        print(self.path, json.dumps(body), flush=True)
        if ENGINE == "vllm" and FOLDER and self.path == "/stop_profile":
            save(FOLDER, "rank-0.1.pt.trace.json.gz", "host_7.async_llm.1.pt.trace.json.gz")
        if ENGINE == "sglang" and "num_steps" in body:
            save(body.get("output_dir", FOLDER), "1-TP-0.trace.json.gz", "1-TP-1.trace.json.gz")
        self.answer(404 if ENGINE == "vllm" and not FOLDER else 200)

    def log_message(self, *_):
        pass


server = HTTPServer(("127.0.0.1", 0), Routes)
print(server.server_port, flush=True)
server.serve_forever()
