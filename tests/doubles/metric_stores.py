"""Real Prometheus and VictoriaMetrics servers on loopback."""

import json
import socket
import subprocess
import time
import urllib.parse
import urllib.request
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

# Its labels, with "__name__", and its values at those Unix times.
Series = tuple[dict[str, str], Sequence[int], Sequence[float]]

opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def fetch(url: str, data: Any = None) -> bytes:
    with opener.open(url, data) as reply:
        return bytes(reply.read())


def query(url: str, text: str) -> list[float]:
    reply = json.loads(fetch(f"{url}/api/v1/query?query={urllib.parse.quote(text)}"))
    return [float(series["value"][1]) for series in reply["data"]["result"]]


@contextmanager
def running(command: Sequence[str], listen_option: str, ready_path: str) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    with subprocess.Popen([*command, f"{listen_option}={address}"], stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with suppress(OSError):
                    fetch(f"http://{address}{ready_path}")
                    break
                time.sleep(0.1)
            yield f"http://{address}"
        finally:
            server.kill()


@contextmanager
def prometheus(
    folder: Path, series: Iterable[Series] = (), settings: Any = None, more: Sequence[str] = ()
) -> Iterator[str]:
    (folder / "prometheus.yml").write_text(json.dumps(settings or {}))
    if series:
        with (folder / "samples").open("w") as samples:
            for labels, times, values in series:
                name = (
                    labels["__name__"]
                    + "{"
                    + ",".join(f'{key}="{value}"' for key, value in labels.items() if key != "__name__")
                    + "}"
                )
                samples.writelines(
                    f"{name} {value} {second}\n" for second, value in zip(times, values, strict=True)
                )
            samples.write("# EOF\n")
        fill = [
            "promtool",
            "tsdb",
            "create-blocks-from",
            "--quiet",
            "--max-block-duration=500h",
            "openmetrics",
            "samples",
            "tsdb",
        ]
        subprocess.run(fill, cwd=folder, check=True)
    options = [
        f"--config.file={folder}/prometheus.yml",
        f"--storage.tsdb.path={folder}/tsdb",
        "--storage.tsdb.retention.time=99y",
    ]
    with running(["prometheus", *options, *more], "--web.listen-address", "/-/ready") as url:
        yield url


def import_lines(series: Iterable[Series]) -> Iterator[bytes]:
    # A large fleet repeats a few lists, whose text takes longer to write than to import.
    texts: dict[tuple[int, int], tuple[Any, str]] = {}
    for labels, times, values in series:
        key = id(times), id(values)
        if key not in texts:
            samples = {"timestamps": [1000 * second for second in times], "values": values}
            texts[key] = (times, values), json.dumps(samples)[1:]
        yield f'{{"metric":{json.dumps(labels)},{texts[key][1]}\n'.encode()


@contextmanager
def victoria_metrics(folder: Path, series: Iterable[Series]) -> Iterator[str]:
    options = [
        f"-storageDataPath={folder}/storage",
        "-retentionPeriod=1200",
        "-search.disableCache",
        "-search.maxQueryDuration=5m",
    ]
    with running(["victoria-metrics", *options], "-httpListenAddr", "/health") as url:
        lines = import_lines(series)
        fetch(f"{url}/api/v1/import", lines)
        time.sleep(1)
        fetch(f"{url}/internal/force_flush")
        yield url
