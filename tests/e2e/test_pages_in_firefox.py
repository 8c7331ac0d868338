"""A smoke test of the pages in a second browser."""

import pytest
from firefox import firefox
from fleet_servers import fleet_server
from support import ROOT, needs, run, wait_until

pytestmark = [pytest.mark.full, needs("firefox-esr")]


def test_the_way_from_the_fleet_to_a_gpu_and_the_saved_pages(agents, tmp_path):
    example = ROOT / "examples" / "simulated-node.jsonl.zst"
    trace = ROOT / "tests" / "data" / "fuzz" / "pytorch-trace.json"
    with firefox(tmp_path / "firefox") as browser, fleet_server(agents, tmp_path, 64) as server:
        browser.open(f"http://{server.address}/")
        browser.shows("Largest wastes")
        assert browser.value("document.querySelectorAll('.tile').length") == 64
        browser.drag(".tile", 0.5, 0.5)
        browser.shows("Compute SOL")
        browser.drag(".u-over", 0.3, 0.6)
        wait_until(lambda: "from=" in browser.value("location.hash"))
        for view, seen in (("usage", "GPU-hours by"), ("plan", "The data covers")):
            browser.open(f"http://{server.address}/#view={view}&range=day")
            browser.shows(seen)
        for command, source, part in (
            ("report", example, ".u-over"),
            ("usage", example, ".stack"),
            ("plan", example, ".hero"),
            ("profile", trace, "table"),
        ):
            run(command, source, "--html", tmp_path / f"{command}.html")
            browser.open((tmp_path / f"{command}.html").as_uri())
            browser.has(part)
        assert browser.errors == []
