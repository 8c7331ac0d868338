"""Real logs in ../shared/samples. A test module that imports this is skipped when they are absent."""

import pytest
from support import ROOT, cannot_set_up, report

SAMPLES = ROOT.parent / "shared" / "samples"
if not (SAMPLES / "expected.tsv").exists():
    pytest.skip(cannot_set_up("the real sample logs are absent (../shared/samples)"), allow_module_level=True)


def maps(*mappings):
    return [word for mapping in mappings for word in ("--map", mapping)]


POD = maps("timestamp_anon=time", "container_ip=gpu")
OPTIONS = {
    "long-traces/genai-pods-duty": POD + maps("value=busy_pct"),
    "long-traces/genai-pods-memory": POD + maps("value=memory.used_bytes"),
}


def report_on(*names, more=()):
    options = next((words for start, words in OPTIONS.items() if names[0].startswith(start)), [])
    return report(*(SAMPLES / name for name in names), *options, *more)
