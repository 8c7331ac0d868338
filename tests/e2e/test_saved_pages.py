"""The files that --html writes, in a real browser."""

import re

import pytest
from demand import DAY, busy, daily, deployment, workload
from fleets import Fleet
from made_up import IDLE, cycle, held_by, recording
from support import ROOT, needs, parse, refusal, run, wait_until

pytestmark = needs("chromium")

EXAMPLE = ROOT / "examples" / "simulated-node.jsonl.zst"
TRACE = ROOT / "tests" / "data" / "fuzz" / "pytorch-trace.json"
HOSTILE = "</script><!--<script><img src=x onerror=document.title='owned'>{0}"
BLUE, AMBER = "0,114,178", "230,159,0"


@pytest.fixture
def saved(browser, write, tmp_path):
    """Opens the page of a command, on a file or on the text of a recording. Returns the page's file."""

    def open_page(command, source, *options):
        page = tmp_path / f"{command}.html"
        run(
            command,
            write(source, "run.jsonl") if isinstance(source, str) else source,
            *options,
            "--html",
            page,
        )
        browser.open(page.as_uri())
        browser.shows(command, ".site")
        return page

    return open_page


def document_in(page):
    return parse(re.search(r'id="data">(.*?)</script>', page.read_text(), re.DOTALL)[1])


def test_a_week_is_under_2_mb_keeps_its_peaks_and_loads_nothing(saved, browser):
    def gpu(second):
        return {
            "busy": 50 + second * 7 % 47,
            "power_w": 999 if second == 300_000 else 300 + second % 91,
            "used": 40 + second % 13,
        }

    page = saved("report", recording(7 * DAY, *[gpu] * 20, interval=240, more=held_by()))
    assert page.stat().st_size < 2_000_000
    power = document_in(page)["history"]["series"][0]["metrics"]["power_w"]
    assert max(power["max"]) == 999 > max(power["mean"])
    assert "1,000 W" in browser.axis_texts("Power")
    assert browser.requests() == [page.as_uri()]


def test_only_an_earlier_page_is_replaced(saved, write):
    assert saved("report", recording(9, {})).read_text() != saved("report", recording(9, IDLE)).read_text()
    log = write(recording(9, {}), "precious.jsonl")
    assert "holds something else" in refusal("report", "--html", log)
    assert log.read_text() == recording(9, {})


@pytest.mark.parametrize("command", ["report", "usage", "plan"])
def test_outside_text_stays_text(saved, browser, command):
    job = {"job": {"workload": HOSTILE, "command": HOSTILE, "phase": HOSTILE}}
    saved(
        command,
        recording(
            600, IDLE, interval=60, node=HOSTILE, more=held_by(name=HOSTILE, node=HOSTILE, user=HOSTILE) | job
        ),
    )
    browser.shows(HOSTILE)
    assert (browser.count("img"), browser.count("script")) == (0, 3)


def test_all_charts_zoom_together_and_the_address_keeps_the_zoom_and_the_chosen_gpu(saved, browser):
    saved("report", recording(400, lambda second: {"power_w": 100 + second}, cycle(3, 2)))
    browser.click(".choices button", "GPU 0")
    browser.drag(".u-over", 0.25, 0.5)
    browser.shows(" to 10:03:2", ".resolution")
    for _ in range(2):
        # The middle of seconds 100 to 200.
        readout = browser.readout("Power", 0.5)
        assert int(re.search(r"GPU 0\s+(\d+) W", readout)[1]) == pytest.approx(250, abs=2)
        assert "GPU 1" not in readout
        browser.reload()
    browser.click(".u-over", clicks=2)
    browser.shows("10:00:00 to 10:06:40 UTC", ".resolution")
    browser.value("history.back()")
    browser.shows(" to 10:03:2", ".resolution")


def test_the_keyboard_reads_and_zooms_a_chart(saved, browser):
    saved("report", recording(400, lambda second: {"power_w": 100 + second}))
    browser.tab_to("Zoom in")
    browser.press("Enter")
    browser.shows("10:01:40 to 10:05:00 UTC", ".resolution")
    browser.tab_to("Power")
    browser.press("ArrowRight")
    browser.shows(" W", ".readout")
    assert int(re.search(r"GPU 0\s+(\d+) W", browser.text(".readout"))[1]) == pytest.approx(300, abs=2)


def test_a_finger_zooms_by_a_drag_and_by_a_pinch(saved, browser):
    browser.resize(390, 740)
    saved("report", recording(400, {}))
    browser.shows("10:00:00 to 10:06:40 UTC", ".resolution")

    def seconds_after_touch(*fingers):
        before = browser.text(".resolution")
        browser.touch(".u-over", *fingers)
        # The address changes a moment before the charts do, and the next gesture starts from the charts.
        wait_until(lambda: browser.text(".resolution") != before)
        return int(browser.address()["to"]) - int(browser.address()["from"])

    assert seconds_after_touch((0.25, 0.75)) == pytest.approx(200, abs=8)
    assert seconds_after_touch((0.4, 0.1), (0.6, 0.9)) == pytest.approx(50, abs=5)


def test_24_gpus_are_all_shown(saved, browser):
    saved("report", recording(20, *[{"power_w": 100 + gpu} for gpu in range(24)]))
    names = [f"GPU {gpu}" for gpu in range(24)]
    assert browser.each("table[aria-label=GPUs] td:first-child") == names
    assert browser.each(".choices button", "one.innerText.trim()") == names
    assert "Lowest 100 W, highest 123 W" in browser.readout("Power", 0.5)


def test_each_of_hundreds_of_gpus_has_a_tile_and_charts_of_its_own(saved, browser):
    nodes = [
        recording(4, *[{"power_w": 100 + 8 * node + gpu} for gpu in range(8)], node=f"n{node}").splitlines(
            True
        )
        for node in range(40)
    ]
    saved("report", "".join(line for lines in zip(*nodes, strict=True) for line in lines))
    assert browser.count(".tile") == 320
    browser.shows("16 of 320 are shown")
    assert re.search(r"Mean of 320 GPUs\s+260 W\s+Lowest 100 W, highest 419 W", browser.readout("Power", 0.5))
    browser.click(".tile", "n39 GPU 7: Compute SOL 60%")
    browser.shows("n39 GPU 7", "h1")
    assert re.search(r"GPU 7\s+419 W", browser.readout("Power", 0.5))


def test_a_gpu_keeps_its_colour_where_another_lacks_a_metric(saved, browser):
    def colours(chart):
        browser.has(f"[aria-label='{chart}'] canvas")
        pixels = """{
          const { data } = one.getContext("2d").getImageData(0, 0, one.width, one.height);
          const pixels = Array.from({length: data.length / 4}, (_, at) => data.slice(4 * at, 4 * at + 4));
          return [...new Set(pixels.filter((own) => own[3] === 255).map((own) => own.slice(0, 3).join()))];
        }"""
        return set(browser.each(f"[aria-label='{chart}'] canvas", pixels)[0]) & {BLUE, AMBER}

    saved("report", recording(20, {"power_w": None, "tensor": 20}, {}))
    assert (colours("Compute SOL"), colours("Power")) == ({BLUE, AMBER}, {AMBER})
    browser.click("table[aria-label=GPUs] a", "GPU 1")
    browser.shows("GPU 1", "h1")
    assert colours("Compute SOL") == {AMBER}


def test_text_and_charts_are_in_the_one_zone_that_the_page_names(saved, browser):
    def gpu(second):
        return {"throttle": ["hardware-thermal"] if second in (60, 300) else []}

    browser.call("Emulation.setTimezoneOverride", timezoneId="America/Los_Angeles")
    saved("report", recording(600, gpu), "--timezone", "Asia/Kolkata")
    text = browser.text()
    assert "Times are in Asia/Kolkata" in text
    assert "2026-01-05 15:31:01 to 15:35:01 Asia/Kolkata" in text
    assert set(re.findall(r"(?<!:)\b(\d\d):\d\d\b", " ".join([text, *browser.axis_texts("Busy")]))) == {"15"}
    assert "15:35" in browser.readout("Busy", 0.55)


def test_a_log_without_dates_has_seconds_on_its_axis(saved, browser, write):
    saved("report", write("index, utilization.gpu [%]\n" + "0, 100\n0, 0\n" * 60), "--interval", "1s")
    assert {"30 s", "1 min", "50%", "100%"} <= set(browser.axis_texts("Busy"))
    assert "1970" not in browser.text()


def test_findings_gpus_and_workloads_lead_to_their_own_views(saved, browser):
    saved("report", EXAMPLE)
    browser.click(".finding h3 a", "Kernels too small")
    browser.shows("Kernels too small", "h1")
    assert (browser.count(".finding"), browser.each(".choices button", "one.innerText.trim()")) == (
        1,
        ["GPU 5"],
    )
    assert "Kernels too small" in browser.text(".lanes")
    browser.click(".finding a", "simulated/process/7300")
    browser.shows("dev, simulated/process/7300", "h1")
    browser.click(".crumbs a", "Report")
    browser.shows("7 of 8 GPUs at work", "h1")


def test_the_plan_has_the_hours_that_nobody_held(saved, browser):
    """One job has 2 of 8 GPUs for 100 hours."""
    gpus = [busy(lambda _: 95)] * 2 + [busy(lambda _: 0, used=0)] * 6
    saved(
        "plan", recording(100 * 3600, *gpus, interval=1800, more={"workloads": [workload("slurm/1", [0, 1])]})
    )
    browser.shows("600 GPU-hours were not allocated to anyone", ".hero")
    assert re.search(r"Unallocated GPU-hours\s+600\.0 75%", browser.text(".stats"))


def test_the_plan_leads_with_its_saving_and_has_each_step_in_full(saved, browser):
    browser.resize(360, 640)
    plan = document_in(saved("plan", deployment(7, daily(5, 30), interval=1800), "--price", 2))
    saving = browser.value("document.querySelector('.hero .saving b').getBoundingClientRect().bottom")
    assert (browser.text(".hero .saving b"), saving < 200) == (f"${plan['saving']['per_month']:,.0f}", True)
    for action, card in zip(plan["actions"], browser.each(".action"), strict=True):
        steps = [
            text for step in action["steps"] for text in (step["text"].replace("`", ""), *step["settings"])
        ]
        assert [text for text in (action["title"], action["owner"], *steps) if text not in card] == []
    assert "`" in str(plan["actions"])
    assert "`" not in browser.text()
    assert browser.count(".week .load") == 7 * 24


def test_one_gpu_is_not_called_gpus(saved, browser):
    text = recording(
        3 * DAY, busy(daily(5, 30)), interval=1800, more={"workloads": [workload("slurm/1", [0])]}
    )
    for command in ("plan", "usage", "report"):
        saved(command, text)
        assert not re.findall(r".*(?<![\d.,])1 GPUs.*", browser.text())


def test_usage_has_each_groups_hours_and_the_address_keeps_their_order(saved, browser):
    fleet = Fleet(3, minutes=400, nodes=1)
    saved("usage", fleet.recording(0), "--by", "user")
    truth = fleet.truth(lambda _, job: job and job.user)
    browser.click("table button", "Busy")
    browser.reload()
    browser.has("[aria-sort=descending]")
    shown = zip(
        browser.each("td[data-title=User]"), map(float, browser.each("td[data-title=Busy]")), strict=True
    )
    users = sorted(filter(None, truth), key=lambda user: -truth[user]["busy"])
    assert list(shown) == [(user, pytest.approx(truth[user]["busy"], abs=0.06)) for user in users]


def test_every_page_fits_a_phone_with_its_verdict_in_view(saved, browser):
    browser.resize(360, 640)
    pods = deployment(3, daily(5, 30), interval=3600)
    for page in (
        ("report", EXAMPLE),
        ("usage", pods, "--by", "job", "--price", 2),
        ("plan", pods),
        ("profile", TRACE),
    ):
        saved(*page)
        assert browser.overflowing() == []
        assert browser.value("document.querySelector('h1').getBoundingClientRect().bottom") < 640
        cut = browser.each(
            ".stack span, td, th", "one.checkVisibility() && one.scrollWidth > one.parentNode.clientWidth + 1"
        )
        assert not any(cut)
