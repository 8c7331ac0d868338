"""`gpusol serve` for a fleet. busy_fleet.py says what runs on it."""

import re
import shutil
from contextlib import contextmanager

import busy_fleet
import pytest
from metric_stores import victoria_metrics
from support import listed_options, wait_until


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


def gpus_of(fleet):
    return {gpu["id"]: gpu for node in fleet["nodes"] for gpu in node["gpus"]}


def texts_in(value, key=""):
    """All but the commands and settings that are for other programs."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from texts_in(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from texts_in(item, key)
    elif isinstance(value, str) and key not in ("confirm", "command", "commands", "settings"):
        yield value


def assert_plain_words(document):
    """A flag is one that `serve` takes, or stands in a whole command. One of a thing has no plural."""
    own = listed_options("serve")
    own -= {"--from", "--to"}  # A node's agent refuses these.
    for text in texts_in(document):
        words = re.sub(r"`[a-z][^`]*`", "", text)
        assert set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", words)) <= own, text
        assert not re.search(
            r"(?<![\d.,/-])1 (\w+ )?(GPU|GPU-hour|node|replica|workload|job|action|hour|day)s\b|[Aa]ll 1\b",
            text,
        ), text
