"""The fleet's page in Chromium, with 1,024 GPUs and with 10,000."""

import json
import re
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import busy_fleet
from browser import Browser
from measure import GPUSOL, Result, at_usual
from metric_stores import fetch, victoria_metrics

# Ends when the frame that shows the selector is on the screen, with the page's clock in seconds.
PAINTED = """new Promise((done) => {
  const look = () => document.querySelector(%s)
    ? setTimeout(() => done(performance.now() / 1000)) : requestAnimationFrame(look);
  requestAnimationFrame(look);
})"""


def painted_s(browser: Browser, selector: str) -> float:
    reply = browser.call("Runtime.evaluate", expression=PAINTED % json.dumps(selector), awaitPromise=True)
    return float(reply["result"]["value"])


def visit(browser: Browser, address: str, gpus: int) -> tuple[float, ...]:
    """The seconds to open the map, to filter it, and to open a GPU with its charts."""
    browser.new_window()
    browser.open(address)
    seconds = [painted_s(browser, ".tile")]
    if browser.count(".tile") != gpus:
        raise RuntimeError("the map lacks GPUs")
    for clicked, awaited in ((".owners a", ".faded"), (".tile", "canvas")):
        start = browser.value(f"document.querySelector('{clicked}').click(); performance.now() / 1000")
        seconds.append(painted_s(browser, awaited) - start)
    return tuple(seconds)


def browser_page(folder: Path, size: int) -> Iterator[Result]:
    if not (shutil.which("victoria-metrics") and shutil.which("chromium")):
        print("page is skipped: it needs VictoriaMetrics and Chromium")
        return
    gpus = 1024 if size == 1 else 10_000
    with victoria_metrics(folder, busy_fleet.series(gpus, past_s=1800, future_s=900)) as url:
        command = [GPUSOL, "serve", "--listen", "0", "--prometheus", url, "--interval", "1h"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                address = re.findall(r"http://\S+/", next(iter(server.stderr or ())))[0]
                while json.loads(fetch(f"{address}api/v1/fleet?node=none"))["loading"]:
                    time.sleep(0.2)
                with closing(Browser(folder / "chromium")) as browser:
                    visits = [visit(browser, address, gpus) for _ in range(3)]
            finally:
                server.terminate()
    opened, filtered, drilled = map(statistics.median, zip(*visits, strict=True))
    detail = f"for {gpus} GPUs; a filter takes {filtered:.2f}, and a GPU's view {drilled:.2f}"
    yield Result("fleet page until it shows, s", opened, at_usual(size, 2), detail)
