"""Runs its argument as a cell of a real Jupyter kernel, and prints what the cell displays, as JSON."""

import json
import sys

from jupyter_client.manager import KernelManager

shown = []
manager = KernelManager(transport="ipc")
manager.start_kernel()
try:
    kernel = manager.client()
    kernel.start_channels()
    kernel.wait_for_ready(60)
    kernel.execute_interactive(sys.argv[1], output_hook=shown.append, timeout=60)
finally:
    manager.shutdown_kernel(now=True)
print(
    json.dumps([message["content"] for message in shown if message["msg_type"] in ("display_data", "error")])
)
