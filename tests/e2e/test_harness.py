"""The parts of the test harness that decide whether a test fails, and what the failure says."""

import os
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
import support
from support import ROOT, TIMEOUT_S, wait_until

IMPORTS = "import pytest\nfrom support import cannot_set_up, needs\n"
SKIPS = """
def test_plain():
    pytest.skip("no tool")

@needs("no-such-program")
def test_marked():
    pass

def test_declared():
    pytest.skip(cannot_set_up("no GPU"))

@pytest.mark.skipif(True, reason=cannot_set_up("no root"))
def test_marked_and_declared():
    pass
"""
MODULES = {
    "test_skips": SKIPS,
    "test_plain_module": 'pytest.skip("no package", allow_module_level=True)',
    "test_declared_module": 'pytest.skip(cannot_set_up("no data"), allow_module_level=True)',
}
UNDECLARED = {
    "test_plain": "no tool",
    "test_marked": "no-such-program is not installed",
    "test_plain_module": "no package",
}
DECLARED = {"test_declared", "test_marked_and_declared", "test_declared_module"}


@pytest.mark.parametrize(("strict", "code", "failures"), [("", 0, {}), ("1", 1, UNDECLARED)])
def test_only_strict_mode_fails_a_skip_and_only_an_undeclared_one(write, tmp_path, strict, code, failures):
    shutil.copy(ROOT / "tests/e2e/conftest.py", tmp_path)
    for name, text in MODULES.items():
        write(IMPORTS + text, f"{name}.py")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "--continue-on-collection-errors", "--junitxml=results.xml"],
        cwd=tmp_path,
        env=os.environ
        | {"GPUSOL_TEST_STRICT": strict, "PYTHONPATH": f"{ROOT}/tests/e2e:{ROOT}/tests/doubles"},
        capture_output=True,
        text=True,
        timeout=TIMEOUT_S,
        check=False,
    )
    assert done.returncode == code, done.stdout
    outcomes = {
        case.get("name"): case[0] for case in ElementTree.parse(tmp_path / "results.xml").iter("testcase")
    }
    assert set(outcomes) == DECLARED | set(UNDECLARED)
    assert {name for name, outcome in outcomes.items() if outcome.tag != "skipped"} == set(failures)
    for name, reason in failures.items():
        assert f"forbids this skip: {reason}" in outcomes[name].text


def test_a_wait_in_vain_says_what_was_awaited(monkeypatch, tmp_path):
    monkeypatch.setattr(support, "TIMEOUT_S", 0)
    with pytest.raises(AssertionError, match=r'in vain for: .*"absent"\)\.exists'):
        wait_until(lambda: (tmp_path / "absent").exists())
    with pytest.raises(AssertionError, match="in vain for: a file"):
        wait_until(lambda: (tmp_path / "absent").exists(), "a file")
