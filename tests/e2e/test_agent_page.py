"""The agent's page, in a real browser."""

from urllib.parse import parse_qs

import pytest
from agents import free_port
from browser import Browser
from demand import daily, deployment
from made_up import recording
from nvml_double import gpm, h100
from support import GIB, ROOT, needs, wait_until

pytestmark = needs("chromium")

HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture
def browser(tmp_path):
    chromium = Browser(tmp_path / "profile")
    yield chromium
    chromium.close()
    assert chromium.heard("Runtime.exceptionThrown") == []
    assert [note for note in chromium.heard("Log.entryAdded") if note["entry"]["source"] == "security"] == []


def test_it_follows_the_gpus_asks_for_the_token_and_outlasts_a_restart(agents, browser, driver, spawn, write):
    processes = [{"pid": spawn("print(); time.sleep(600)", HOSTILE).pid, "memory": GIB}]
    driver.set(h100(name=HOSTILE, processes=processes))
    options = ("--listen", free_port(), "--token-file", write("s3cret", "token"), "--show-arguments")
    agent = agents.start(*options)
    browser.open(f"http://{agent.address}/")
    browser.shows("wants its token")
    browser.call("Input.insertText", text="s3cret")
    browser.press("Enter")
    browser.shows("At work: 98% busy, 14% of peak arithmetic, 78% of peak bandwidth")
    browser.shows("MEMORY-BOUND")
    assert (
        browser.value("document.body.innerText").count(HOSTILE),
        browser.value("document.images.length"),
    ) == (2, 0)

    agent.stop()
    browser.shows("these figures are old")
    driver.set(h100(gpm=gpm(tensor=55)))
    agents.start(*options)
    browser.shows("55% of peak arithmetic")
    asked = {request["request"]["url"] for request in browser.heard("Network.requestWillBeSent")}
    assert {
        url for url in asked if not url.startswith((f"http://{agent.address}/", "data:")) or "s3cret" in url
    } == set()


def test_trends_go_by_keyboard_and_mouse_and_a_link_keeps_them(agents, browser, write):
    text = recording(
        10 * 86_400, lambda second: {"busy": 90 if second < 9 * 86_400 else 60, "sm": 60}, interval=1800
    )
    agent = agents.replay(write(text, "run.jsonl"))
    browser.open(f"http://{agent.address}/")
    browser.shows("60% busy")
    for name, seen in (("Trends", "mean of each 5 s"), ("Day", "mean of each 2 min"), ("Month", "87% busy")):
        browser.tab_to(name)
        browser.press("Enter")
        browser.shows(seen)
    assert browser.value("location.hash") == "#view=trends&range=month"

    browser.drag(".u-over", 0.7, 0.9)
    browser.shows("90% busy")
    place = {name: values[0] for name, values in parse_qs(browser.value("location.hash")[1:]).items()}
    assert int(place["to"]) - int(place["from"]) == pytest.approx(6 * 86_400, rel=0.05)
    link, span = browser.value("location.href"), browser.value("document.getElementById('span').innerText")
    browser.open("about:blank")
    browser.open(link)
    browser.shows(span)


def test_it_fits_a_phone_and_keeps_its_theme(agents, browser):
    agent = agents.replay(ROOT / "examples" / "simulated-node.jsonl.zst")
    browser.resize(360, 740)
    for view, seen in (("trends", "Where the peak went"), ("live", "of the attainable")):
        browser.open(f"http://{agent.address}/#view={view}")
        browser.shows(seen)
        assert browser.value("document.documentElement.scrollWidth") <= 360
    browser.tab_to("Theme")
    papers = []
    for _ in range(3):
        browser.press("ArrowDown")
        papers.append(browser.value("getComputedStyle(document.body).backgroundColor"))
    assert papers == ["rgb(255, 255, 255)", "rgb(15, 19, 24)", "rgb(0, 0, 0)"]
    browser.call("Page.reload")
    wait_until(lambda: browser.value("document.documentElement.dataset.theme") == "contrast")


def test_it_has_the_plan(agents, browser, write):
    agent = agents.replay(write(deployment(7, daily(5, 30)), "run.jsonl"))
    browser.resize(360, 740)
    browser.open(f"http://{agent.address}/#view=plan")
    browser.shows("kubectl -n ml scale deployment/llm --replicas=7")
    assert browser.value("document.querySelectorAll('.heat td[class]').length") == 7 * 24
    assert browser.value("document.documentElement.scrollWidth") <= 360


def test_a_fault_shows_with_what_to_do_until_it_clears(agents, browser, driver):
    driver.set(h100(pcie_width=8))
    browser.open(f"http://{agents.start().address}/")
    browser.shows("The PCIe link has 8 of its 16 lanes")
    browser.shows("Reseat the card")
    driver.set(h100())
    wait_until(lambda: "PCIe link" not in browser.value("document.body.innerText"))
