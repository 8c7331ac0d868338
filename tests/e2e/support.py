"""Runs the real binary, and reads its output with parsers that are not its own."""

import inspect
import json
import os
import re
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("GPUSOL_TEST_BUILD", ROOT / "build" / "release"))
GPUSOL = BUILD / "gpusol"
DOUBLES = BUILD / "tests" / "doubles"
SANITIZED = BUILD.name in ("sanitize", "threads")
MIB = 1 << 20
GIB = 1 << 30
TIMEOUT_S = 120 if SANITIZED else 60
CANNOT_SET_UP = "cannot be set up: "


def run(*arguments, code=0, env=None, stdin=b"", prefix=()):
    """The finished process, with its output as strictly decoded UTF-8."""
    done = subprocess.run(
        [*prefix, GPUSOL, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        env=os.environ | (env or {}),
        timeout=TIMEOUT_S,
        check=False,
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert done.returncode == code, (done.returncode, done.stderr)
    return done


def stand_in(path, script):
    """Writes a shell script that stands in for a program.

    Through `env`, its process is named `sh`. Were it named `nsys` or `ncu`, the gpusol of every other running
    test would leave the counters to it.
    """
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/usr/bin/env /bin/sh\n{script}\n")
    path.chmod(0o755)


def commands():
    return re.findall(r"^  ([a-z]+) ", run("--help").stdout, re.MULTILINE)


def listed_options(command):
    """Those that its help describes. Examples are indented further where they begin with one."""
    return set(re.findall(r"^  (--[a-z-]+)", run(command, "--help").stdout, re.MULTILINE))


def cannot_set_up(lack):
    """The reason for a skip that no installation could prevent, and which GPUSOL_TEST_STRICT=1 so allows.

    That is data in ../shared, something that the kernel, the user or the hardware lacks, or a sanitizer.
    """
    return CANNOT_SET_UP + lack


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def needs_namespaces():
    works = subprocess.run(["unshare", "--mount", "true"], capture_output=True, check=False).returncode == 0
    return pytest.mark.skipif(not works, reason=cannot_set_up("this user cannot mount a file system"))


def parse(line):
    def refuse(constant):
        raise ValueError(f"{constant} is not JSON")

    return json.loads(line, parse_constant=refuse)


def report(*arguments, **options):
    return parse(run("report", "--json", *arguments, **options).stdout)


def status(*arguments, **options):
    return parse(run("status", "--json", *arguments, **options).stdout)


def stream(*arguments, **options):
    return [parse(line) for line in run("stream", "--json", *arguments, **options).stdout.splitlines()]


def refusal(*arguments, **options):
    """The message of a command that must refuse its input."""
    done = run(*arguments, code=2, **options)
    assert done.stdout == "", done.stdout
    return done.stderr


def mean(owner, key):
    statistics = owner["metrics"][key]
    return statistics and statistics["mean"]


def left_out(result):
    return {warning["id"]: (warning["count"], warning["first_line"]) for warning in result["warnings"]}


def notes(result):
    return {note["id"]: note["message"] for note in result["notes"]}


def source(frame, name):
    return next(entry for entry in frame["sources"] if entry["name"] == name)


def sol(device):
    return device["sol"]["compute_pct"]


def why_no_sol(device):
    return device["missing"].get("sol.compute_pct")


def code_of(function):
    return " ".join(inspect.getsource(function).split())


def wait_until(holds, awaited=None):
    """A failure shows `awaited`, or else the code of the condition."""
    deadline = time.monotonic() + TIMEOUT_S
    while not holds():
        assert time.monotonic() < deadline, f"waited {TIMEOUT_S} s in vain for: {awaited or code_of(holds)}"
        time.sleep(0.02)


def read_until(pipe, words):
    """Reads up to the line that has the words. A failure shows all that came instead."""
    seen = words[:0]
    for line in pipe:
        seen += line
        if words in line:
            break
    assert words in seen, seen


class Stream:
    """A running `gpusol stream --json`."""

    def __init__(self, *arguments, interval="130ms", env=None, prefix=()):
        self.process = subprocess.Popen(
            [
                *prefix,
                GPUSOL,
                "stream",
                "--json",
                "--interval",
                interval,
                "--duration",
                f"{TIMEOUT_S}s",
                *map(str, arguments),
            ],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | (env or {}),
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def next(self):
        line = self.process.stdout.readline()
        assert line, f"the stream ended: {self.process.stderr.read()}"
        return parse(line.decode())

    def until(self, holds):
        """The first frame from here on for which `holds` is true. One that lacks a source does not count."""
        while True:
            frame = self.next()
            with suppress(StopIteration):
                if holds(frame):
                    return frame
