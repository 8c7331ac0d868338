"""Runs the benchmarks that are named, or all. Exits with 1 if a figure misses its target."""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import accuracy
import agent
import fleet
import job
import live
import logs
import screen
from measure import BUILD

BENCHMARKS = {
    "top": screen.top,
    "stream": live.stream,
    "sampling": live.sampling,
    "status": live.status,
    "run": job.run,
    "report": logs.report,
    "serve": agent.agent,
    "history": agent.history,
    "plan": fleet.plan,
    "accuracy": accuracy.accuracy,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="|".join(BENCHMARKS))
    names = parser.parse_args().names or list(BENCHMARKS)
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {', '.join(unknown)}")

    os.environ["GPUSOL_LOCAL"] = "1"  # An agent on this machine must not do the work.
    missed = False
    for name in names:
        with tempfile.TemporaryDirectory(dir=BUILD) as folder:
            for result in BENCHMARKS[name](Path(folder)):
                verdict = "met" if result.value <= result.target else "MISSED"
                missed |= verdict != "met"
                figures = f"{result.value:7.3f}  target {result.target:<5g}"
                print(f"{result.name:<34}{figures} {verdict:<7}{result.detail}", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
