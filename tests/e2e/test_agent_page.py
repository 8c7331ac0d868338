"""The page of one node's agent, in a real browser."""

import re

import pytest
from agents import free_port
from demand import DAY, HOUR, daily, deployment
from made_up import IDLE, START, held_by, recording
from nvml_double import gpm, h100
from support import GIB, ROOT, cannot_set_up, needs, parse, run, wait_until

pytestmark = needs("chromium")

EXAMPLE = ROOT / "examples" / "simulated-node.jsonl.zst"
CRON_LOG = ROOT.parent / "shared" / "samples" / "long-traces" / "8gpu-server-cron.log"
HOSTILE = "<img src=x onerror=alert(1)>"


def test_it_asks_for_the_token_until_it_is_right_and_outlasts_a_restart(
    agents, browser, driver, spawn, write
):
    processes = [{"pid": spawn("print(); time.sleep(600)", HOSTILE).pid, "memory": GIB}]
    driver.set(h100(name=HOSTILE, processes=processes))
    options = ("--listen", free_port(), "--token-file", write("s3cret", "token"), "--show-arguments")
    agent = agents.start(*options)
    browser.open(f"http://{agent.address}/")
    for typed, seen in (("wrong", "wants its token"), ("s3cret", "That is not its token")):
        browser.shows(seen)
        wait_until(lambda: browser.focused() == "Token")
        assert browser.each("input", "one.value") == [""]
        browser.type(typed)
    browser.shows("At work: 98% busy, 14% of peak arithmetic, 78% of peak bandwidth")
    browser.shows("Memory-bound", ".gpu")
    assert (HOSTILE in browser.text(".gpu"), HOSTILE in browser.text("table"), browser.count("img")) == (
        True,
        True,
        0,
    )

    agent.stop()
    browser.shows("these figures are old")
    browser.has(".stale .gpu")
    driver.set(h100(gpm=gpm(tensor=55)))
    agents.start(*options)
    browser.shows("55% of peak arithmetic")
    own = (f"http://{agent.address}/", "data:")
    assert [url for url in browser.requests() if not url.startswith(own) or "s3cret" in url] == []


def test_selected_text_and_the_keyboards_place_last_while_figures_update(agents, browser, driver):
    driver.set(h100(gpm=gpm(tensor=31)))
    browser.open(f"http://{agents.start().address}/")
    browser.shows("31% of peak arithmetic", ".lead")
    browser.tab_to("GPU 0")
    select = "getSelection().setBaseAndExtent(one.lastChild, 9, one.lastChild, 17)"
    browser.each(".lead p", select)
    driver.set(h100(gpm=gpm(tensor=62)))
    browser.shows("62% of peak arithmetic", ".lead")
    assert browser.value("String(getSelection())") == "98% busy"
    browser.tab_to("GPU 0")
    driver.set(h100(gpm=gpm(tensor=47)))
    browser.shows("47% of peak arithmetic", ".lead")
    assert browser.focused() == "GPU 0"


def test_a_card_names_its_job_and_leads_to_its_gpu_its_job_and_its_finding(agents, browser):
    browser.open(f"http://{agents.replay(EXAMPLE).address}/")
    browser.has(".gpu", 8)
    browser.shows("training, slurm/4411", ".gpu")
    browser.shows("Kernels too small", "[aria-label='Findings now']")
    assert all(browser.each(".finding", "one.querySelector('.owner')?.innerText"))
    for selector, name, title, gpus in (
        (".gpu h3 a", "GPU 3", "GPU 3, H100", ["GPU 3"]),
        (".gpu .owner", "training, slurm/4411", "slurm/4411", ["GPU 0", "GPU 1", "GPU 2"]),
        (".gpu .verdict a", "Kernels too small", "Kernels too small", ["GPU 5"]),
    ):
        browser.click(selector, name)
        browser.shows(title, "h1")
        browser.has(".lane a")
        browser.has(".gpu", len(gpus))
        assert browser.each(".choices button", "one.innerText.trim()") == gpus
        assert sorted(set(browser.each("[aria-label=Processes] td[data-title=GPU]"))) == gpus
        browser.value("history.back()")
        browser.has(".gpu", 8)


def test_trends_go_by_keyboard_and_mouse_and_a_link_keeps_them(agents, browser, write):
    def gpu(second):
        return {"busy": 90 if second < 9 * DAY else 60, "sm": 60}

    agent = agents.replay(write(recording(10 * DAY, gpu, gpu, interval=1800), "run.jsonl"))
    browser.open(f"http://{agent.address}/")
    browser.shows("60% busy")
    for name, seen in (("Trends", "87% busy"), ("Hour", "60% busy"), ("Month", "87% busy")):
        browser.tab_to(name)
        browser.press("Enter")
        wait_until(lambda name=name: name in browser.each("a[aria-current]"))
        browser.shows(seen, ".summary")
    assert browser.address() == {"view": "trends", "range": "month"}

    browser.click(".choices button", "GPU 1")
    browser.drag(".u-over", 0.7, 0.9)
    browser.shows("90% busy", ".summary")
    assert int(browser.address()["to"]) - int(browser.address()["from"]) == pytest.approx(6 * DAY, rel=0.05)
    span = browser.text(".resolution")
    browser.reload()
    browser.shows(span)
    assert browser.each(".choices button", "one.ariaPressed") == ["false", "true"]


def test_old_history_has_its_true_resolution_and_a_note(agents, browser, write):
    def gpu(second):
        return {"power_w": 100 + second // 60}

    agent = agents.replay(write(recording(3 * HOUR, gpu, interval=10), "run.jsonl"))
    minute = int(START.timestamp()) + 50 * 60
    for length, end in ((40, "10:51:00"), (110, "10:52:00")):
        browser.open(f"http://{agent.address}/#view=trends&from={minute + 5}&to={minute + 5 + length}&tz=UTC")
        browser.shows(f"10:50:00 to {end} UTC. Lines: the mean of each 1 min.")
        assert "1 min" in browser.text(".callout")
        assert re.search(r"10:50:00 to 10:51:00 UTC\s+GPU 0\s+150 W", browser.readout("Power", 0.25))


def test_a_week_has_a_finding_of_its_second_day_on_the_time_axis(agents, browser, write):
    def gpu(second):
        return IDLE if DAY <= second < 2 * DAY else {}

    agent = agents.replay(
        write(recording(7 * DAY, gpu, interval=1200, more=held_by(user="ana")), "run.jsonl")
    )
    browser.open(f"http://{agent.address}/#view=trends&range=week")
    browser.shows("Held but idle", ".lanes")
    lane = browser.each(".lane a").index("Held but idle")
    edges = browser.each(
        ".lane-track", "['left', 'width'].map((key) => parseFloat(one.firstChild.style[key]))"
    )
    assert edges[lane] == pytest.approx([100 / 7] * 2, abs=1)
    assert "ana, n1/process/7" in browser.text(".finding")


@pytest.mark.skipif(not CRON_LOG.exists(), reason=cannot_set_up("the real sample logs are absent"))
def test_a_week_of_a_real_log_has_the_finding_that_report_gives(agents, browser):
    browser.open(f"http://{agents.replay(CRON_LOG).address}/#view=trends")
    browser.click("a", "Week")
    browser.has("[aria-busy=true]", 0)
    browser.shows("idle-allocated", "[aria-label='Findings in this span']")


def test_text_and_charts_follow_the_chosen_zone(agents, browser):
    browser.call("Emulation.setTimezoneOverride", timezoneId="Asia/Tokyo")
    browser.open(f"http://{agents.replay(EXAMPLE).address}/")
    for zone, hour in (("Asia/Tokyo", "19"), ("UTC", "10")):
        browser.choose("Time zone", zone)
        browser.shows(zone, ".resolution")
        browser.shows(zone, "[aria-label=Jobs]")
        assert set(re.findall(r"\d-\d\d (\d\d):", browser.text())) == {hour}
        assert {text[:2] for text in browser.axis_texts("Busy") if ":" in text} == {hour}


def test_it_fits_a_phone_and_keeps_its_theme(agents, browser):
    agent = agents.replay(EXAMPLE)
    browser.resize(360, 740)
    for view, seen in (
        ("trends", "Where the peak went"),
        ("usage", "GPU-hours by"),
        ("live", "tokens/s is attainable"),
    ):
        browser.open(f"http://{agent.address}/#view={view}")
        browser.shows(seen)
        assert browser.overflowing() == []
    assert browser.value("document.querySelector('.lead p').getBoundingClientRect().bottom") < 740
    browser.reload()
    browser.has(".gpu")
    browser.tab_to("Theme")
    papers = []
    for _ in range(3):
        browser.press("ArrowDown")
        papers.append(browser.value("getComputedStyle(document.body).backgroundColor"))
    assert papers == ["rgb(245, 246, 248)", "rgb(15, 19, 24)", "rgb(0, 0, 0)"]
    browser.reload()
    browser.has(":root[data-theme=contrast]")


def test_the_plans_price_grouping_and_span_can_be_changed(agents, browser, write):
    path = write(deployment(7, daily(5, 30), interval=1800), "run.jsonl")
    browser.open(f"http://{agents.replay(path).address}/#view=plan")
    browser.shows("kubectl -n ml scale deployment/llm --replicas=7")
    hours = parse(run("plan", path, "--json").stdout)["saving"]["gpu_hours_per_month"]
    assert browser.text(".hero .saving b") == f"{hours:,.0f} GPU-hours"
    assert "`" not in browser.text()

    browser.tab_to("Price of a GPU-hour")
    browser.type("3")
    browser.choose("Currency", "EUR")
    browser.choose("Group by", "namespace")
    browser.has("section[aria-label=ml]")
    browser.reload()
    browser.shows(f"€{3 * hours:,.0f}", ".hero .saving")
    assert browser.each("input[placeholder]", "one.value") == ["3"]
    browser.click("a", "Day")
    wait_until(lambda: re.search(r"The data covers (1 day|2\d hours)", browser.text()), browser.text("h1"))


def test_a_plan_that_fails_says_why_and_is_not_left_at_work(agents, browser):
    agent = agents.replay(EXAMPLE)
    for query, cause in (("price=dear", "price cannot be read"), ("from=1700000000&to=1700003600", "no GPU")):
        browser.open(f"http://{agent.address}/#view=plan&{query}")
        browser.shows(cause, ".callout")
        assert (browser.each("h1"), browser.count(".working")) == (["Plan"], 0)


def test_the_flags_that_its_pages_advise_are_those_of_serve(agents, browser, write):
    """A flag after the name of another command is that command's."""
    host = {
        "host": {
            "network": {"rx_bytes_per_s": 1e8, "tx_bytes_per_s": 1e8},
            "storage": {"read_bytes_per_s": 1e8},
        }
    }
    agent = agents.replay(
        write(recording(4 * DAY, {"busy": 10}, IDLE, interval=1800, more=host), "run.jsonl")
    )
    known = set(re.findall(r"--[a-z-]+", run("serve", "--help").stdout))
    for view, seen in (
        ("plan", "The data covers"),
        ("usage", "What became"),
        ("trends", "Where the peak went"),
    ):
        browser.open(f"http://{agent.address}/#view={view}")
        browser.shows(seen)
        browser.each("pre, code", "one.innerText.startsWith('--') || one.remove()")
        assert set(re.findall(r"--[a-z-]+", browser.text())) <= known


def test_a_fault_shows_with_what_to_do_until_it_clears(agents, browser, driver):
    driver.set(h100(pcie_width=8))
    browser.open(f"http://{agents.start().address}/")
    browser.shows("The PCIe link has 8 of its 16 lanes", "[aria-label='Hardware health']")
    browser.shows("Reseat the card")
    driver.set(h100())
    browser.has("[aria-label='Hardware health']", 0)
