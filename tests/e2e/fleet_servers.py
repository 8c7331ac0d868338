"""`gpusol serve` for a fleet. busy_fleet.py says what runs on it."""

import shutil
from contextlib import contextmanager

import busy_fleet
import pytest
from metric_stores import victoria_metrics
from support import wait_until


def serve_fleet(agents, *arguments, **options):
    """A fleet's server that has had its first answers. It asks its source once a minute, or each 2 s."""
    server = agents.start(*arguments, interval=None, **options)
    if "--token-file" not in arguments:
        wait_until(lambda: not server.api("fleet")["loading"])
    return server


@contextmanager
def fleet_server(agents, folder, gpus, *arguments, past_s=3 * 3600):
    """On a real VictoriaMetrics."""
    if not shutil.which("victoria-metrics"):
        pytest.skip("VictoriaMetrics is not installed")
    with victoria_metrics(folder, busy_fleet.series(gpus, past_s)) as url:
        yield serve_fleet(agents, "--prometheus", url, "--price", "H100=4,A100=2", *arguments)
