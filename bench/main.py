"""Runs the benchmarks that are named, or all. Exits with 1 if a figure misses its target."""

import argparse
import itertools
import os
import sys
import tempfile
from pathlib import Path

import accuracy
import agent
import browser_page
import capture
import fleet
import fleet_page
import job
import live
import logs
import python_module
import release
import screen
import traces
from measure import BUILD

BENCHMARKS = {
    "top": screen.top,
    "stream": live.stream,
    "sampling": live.sampling,
    "status": live.status,
    "run": job.run,
    "capture": capture.capture,
    "module": python_module.module,
    "report": logs.report,
    "many-gpus": logs.many_gpus,
    "profile": traces.profile,
    "serve": agent.agent,
    "release": release.release,
    "page": browser_page.browser_page,
    "history": agent.history,
    "plan": fleet.plan,
    "fleet": fleet_page.fleet_page,
    "limits": logs.limits,
    "accuracy": accuracy.accuracy,
    "size": accuracy.sizing,
}
# A history is as large as it can get, and the others have no size.
OF_ONE_SIZE = {"capture", "history", "many-gpus", "module", "limits", "accuracy", "size", "release"}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="|".join(BENCHMARKS))
    parser.add_argument(
        "--size", type=int, choices=(1, 10), help="only the usual size, or only ten times that"
    )
    arguments = parser.parse_args()
    names = arguments.names or list(BENCHMARKS)
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {', '.join(unknown)}")

    os.environ["GPUSOL_LOCAL"] = "1"  # An agent on this machine must not do the work.
    missed = False
    for name, size in itertools.product(names, [arguments.size] if arguments.size else [1, 10]):
        if size > 1 and name in OF_ONE_SIZE:
            continue
        with tempfile.TemporaryDirectory(dir=BUILD) as folder:
            for result in BENCHMARKS[name](Path(folder), size):
                misses = result.target is not None and result.value > result.target
                missed |= misses
                verdict = (
                    ""
                    if result.target is None
                    else f"target {result.target:<5g}{'MISSED' if misses else 'met'}"
                )
                print(
                    f"{size:>2}× {result.name:<34}{result.value:8.3f}  {verdict:<19}{result.detail}",
                    flush=True,
                )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
