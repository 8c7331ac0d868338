"""A job's own measure of its steps, which is the truth that gpusol's is held to."""

import atexit
import json
import os
import time
from pathlib import Path

facts = {}
_lengths = []
_last = None


def end_step():
    global _last
    now = time.monotonic()
    if _last is not None:
        _lengths.append(now - _last)
    _last = now


def begin_step():
    """After a pause. The job's first step stays out of the mean."""
    global _last
    if _last is not None:
        _last = time.monotonic()


@atexit.register
def _write():
    if os.environ.get("RANK", "0") == "0":
        Path("truth.json").write_text(json.dumps(facts | {"step_s": sum(_lengths) / len(_lengths)}))
