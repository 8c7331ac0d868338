"""The page of a fleet's server, in a real browser. busy_fleet.py says what runs on the fleet."""

import busy_fleet
from fleet_servers import fleet_server, serve_fleet
from nvml_double import h100
from support import needs, wait_until

pytestmark = needs("chromium")

GPUS = 64
UP = range(GPUS - 8)


def place_of(gpu):
    return f"{busy_fleet.node_name(gpu)} GPU {gpu % 8}"


def tiles(browser, selector):
    return browser.each(f".tile{selector}", "one.ariaLabel.split(':')[0]")


def test_the_map_has_every_gpu_and_the_filters_narrow_it(agents, browser, tmp_path):
    with fleet_server(agents, tmp_path, GPUS) as server:
        browser.open(f"http://{server.address}/")
        browser.has(".tile", GPUS)
        for kind, level in (("idle", "idle"), ("free", "free"), ("small", "low")):
            assert tiles(browser, f".level-{level}") == [
                place_of(gpu) for gpu in UP if busy_fleet.kind_of(gpu) == kind
            ]
        assert (browser.text(".down .node-name"), len(tiles(browser, ".level-unknown"))) == (
            "down gpu0007",
            8,
        )
        assert "`" not in browser.text()

        def matches(holds):
            expected = [place_of(gpu) for gpu in UP if holds(gpu)]
            wait_until(lambda: tiles(browser, ":not(.faded, .level-unknown)") == expected, expected)

        browser.click(".owners a", "user0")
        matches(lambda gpu: busy_fleet.holder_of(gpu).get("user") == "user0")
        browser.choose("Finding", "idle-allocated")
        browser.reload()
        matches(
            lambda gpu: busy_fleet.holder_of(gpu).get("user") == "user0" and busy_fleet.kind_of(gpu) == "idle"
        )
        assert browser.each(".wastes .owner") == ["user0, slurm/1000"]
        browser.click("a", "Clear the filters")
        browser.choose("Namespace", "serving")
        matches(lambda gpu: busy_fleet.kind_of(gpu) == "serve")
        browser.value("history.back()")
        matches(lambda _: True)
        browser.choose("GPU model", busy_fleet.A100)
        matches(lambda gpu: gpu // 8 % 4 == 2)
        assert all(url.startswith((f"http://{server.address}/", "data:")) for url in browser.requests())


def test_it_leads_to_the_gpu_the_owner_and_the_fix_by_keyboard_and_on_a_phone(agents, browser, tmp_path):
    with fleet_server(agents, tmp_path, GPUS) as server:
        browser.open(f"http://{server.address}/")
        browser.has(".tile", GPUS)
        browser.tab_to("gpu0000")
        for _ in range(3):
            browser.press("ArrowRight")
        browser.shows("user1, slurm/5000", ".tip")
        browser.press("Enter")
        browser.shows("GPU 2, H100", "h1")
        browser.shows("Kernels too small", ".lanes")
        for name, title in (("user1, slurm/5000", "slurm/5000"), ("Kernels too small", "Kernels too small")):
            browser.has(".gpu .verdict a")
            browser.tab_to(name)
            browser.press("Enter")
            browser.shows(title, "h1")
        browser.shows("raise the batch size")

        browser.resize(360, 740)
        for address, seen in (
            ("", "Largest wastes"),
            ("view=workload&workload=slurm/9000", "gpu0003"),
            ("view=node&node=gpu0007", "down"),
            ("view=usage&by=user&range=day", "user0"),
        ):
            browser.open(f"http://{server.address}/#{address}")
            browser.shows(seen, "main")
            browser.has(".working", 0)
            assert browser.overflowing() == []
        browser.click("table a", "user0")
        browser.click(".waste-title", "Held but idle")
        browser.shows("Held but idle", "h1")
        browser.shows("user0, slurm/1000", ".finding")


def test_an_agent_that_stops_is_shown_as_down(agents, browser, driver):
    driver.set(h100())
    agent = agents.start()
    server = serve_fleet(agents, "--connect", agent.address)
    browser.open(f"http://{server.address}/")
    browser.has(".tile.level-high", 1)
    agent.stop()
    browser.has(".down .level-unknown", 1)
    browser.click(".silent a")
    browser.has(".crumbs")
    browser.shows("down", ".silent")
    assert browser.count(".gpu") == 0
