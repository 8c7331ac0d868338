"""The report as one offline page."""

import os
import re
import subprocess

import pytest
from browser import QUIET
from made_up import IDLE, cycle, held_by, recording
from support import TIMEOUT_S, needs, parse, refusal, run

HOSTILE = "</script><img src=x onerror=document.title='owned'>{0}"

# Drags across the first chart, as a person would, and leaves what every chart then shows in the title.
DRAG = """<script>addEventListener("load", async () => {
  const { plots } = uPlot.sync("charts");
  const pause = () => new Promise((done) => setTimeout(done, 100));
  const ranges = () => plots.map((plot) => Math.round(plot.scales.x.max - plot.scales.x.min));
  const box = plots[1].over.getBoundingClientRect();
  const send = (type, share) => plots[1].over.dispatchEvent(new MouseEvent(type,
    {bubbles: true, movementX: 5, clientX: box.left + box.width * share, clientY: box.top + 20}));
  const whole = ranges();
  for (const [type, share] of [["mousedown", 0.25], ["mousemove", 0.5], ["mouseup", 0.5]]) {
    send(type, share);
    await pause();
  }
  const zoomed = ranges();
  send("dblclick", 0.5);
  await pause();
  document.title += JSON.stringify({whole, zoomed, back: ranges(), images: document.images.length});
})</script>"""


@pytest.fixture
def page(write, tmp_path):
    def make(text):
        run("report", write(text, "run.jsonl"), "--html", tmp_path / "page.html")
        return (tmp_path / "page.html").read_text()

    return make


def charts(html):
    return {
        chart["title"]: chart
        for chart in parse(re.search(r'id="data">(.*?)</script>', html, re.DOTALL)[1])["charts"]
    }


def test_a_week_is_under_2_mb_and_keeps_its_peaks(page):
    def gpu(second):
        return {
            "busy": 50 + second * 7 % 47,
            "power_w": 999 if second == 300_000 else 300 + second % 91,
            "used": 40 + second % 13,
        }

    html = page(recording(7 * 86_400, *[gpu] * 20, interval=240, more=held_by()))
    assert len(html.encode()) < 2_000_000
    assert max(charts(html)["Power"]["high"]) == 999
    assert max(charts(html)["Power"]["lines"][0]["values"]) < 999
    assert not re.search(r"""(src|href)=["']?(http|//)|url\(|@import""", html)


def test_only_an_earlier_page_is_replaced(write, page):
    assert page(recording(9, {})) != page(recording(9, IDLE))
    log = write(recording(9, {}), "precious.jsonl")
    assert "holds something else" in refusal("report", "--html", log)
    assert log.read_text() == recording(9, {})


@needs("chromium")
def test_in_a_browser_all_charts_zoom_together_and_outside_text_stays_text(page, write, tmp_path):
    job = {
        "job": {"workload": "process/7", "command": HOSTILE, "phase": HOSTILE},
        "progress": {"steps": 1, "step_time_s": 1},
    }
    html = page(recording(401, cycle(3, 2), node=HOSTILE, more=held_by(node=HOSTILE) | job))
    command = [
        "chromium",
        "--headless",
        *QUIET,
        *["--no-sandbox"] * (os.geteuid() == 0),
        f"--user-data-dir={tmp_path}/profile",
    ]
    address = write(html + DRAG, "dragged.html").as_uri()
    shown = subprocess.run(
        [*command, "--virtual-time-budget=5000", "--dump-dom", address],
        env=os.environ | {"LD_LIBRARY_PATH": ""},
        capture_output=True,
        text=True,
        timeout=TIMEOUT_S,
        check=True,
    ).stdout
    seen = parse(re.search(r"<title>gpusol: [^{<]*(\{.*?)</title>", shown)[1])
    count = len(charts(html)) + 1
    assert (seen["whole"], seen["back"], seen["images"]) == ([400] * count, [400] * count, 0)
    assert seen["zoomed"] == pytest.approx([100] * count, abs=2)
    assert "&lt;/script&gt;&lt;img" in shown
    assert "of the time, with no kernel to run" in shown
