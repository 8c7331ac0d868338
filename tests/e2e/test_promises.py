"""What programs may rely on. tests/data/promises.txt lists it, and may only grow.

With GPUSOL_PROMISE=1, what is new is added to that list.
"""

import json
import os
import re

import pytest
from agents import samples
from documents import of_a_machine, of_files
from jsonschema import Draft202012Validator
from nvml_double import h100
from support import ROOT, commands, listed_options, refusal, run

PROMISES = ROOT / "tests" / "data" / "promises.txt"
SCHEMAS = {path.stem: json.loads(path.read_text()) for path in (ROOT / "docs" / "schemas").glob("*.json")}
# Their members depend on the data.
MAPS = {"missing", "evidence", "throttle_pct", "metrics"}


def promised():
    lines = (line.split(": ") for line in PROMISES.read_text().splitlines())
    return {(place, name) for place, names in lines for name in names.split()}


def keeps(kind, found, is_complete=True):
    """Nothing of that kind is gone. Where all are sure to have been found, none is unlisted either."""
    found = {(f"{kind} {place}".strip(), name) for place, name in found}
    if os.environ.get("GPUSOL_PROMISE"):
        places = {}
        for place, name in sorted(promised() | found):
            places.setdefault(place, []).append(name)
        PROMISES.write_text("".join(f"{place}: {' '.join(names)}\n" for place, names in places.items()))
    listed = {entry for entry in promised() if entry[0].split()[0] == kind}
    assert listed, f"nothing of the kind {kind} is promised"
    assert listed - found == set()
    if is_complete:
        assert found - listed == set()


def members(value, path):
    if isinstance(value, list):
        for item in value:
            yield from members(item, f"{path}[]")
    elif isinstance(value, dict):
        for name, item in value.items():
            yield path, name
            yield from members(item, f"{path}.{name}") if name not in MAPS else ()


def declared(schema, path):
    if "$ref" in schema:
        schema = SCHEMAS[re.match(r"\w+", path)[0]]["$defs"][schema["$ref"].rpartition("/")[2]]
    for name, inner in schema.get("properties", {}).items():
        yield path, name
        yield from declared(inner, f"{path}.{name}")
    if "items" in schema:
        yield from declared(schema["items"], f"{path}[]")


def test_commands_and_flags():
    found = {(command, flag) for command in commands() for flag in (*listed_options(command), "--help")}
    for command in commands():
        # The help leaves out those that the command has no use for. An error names the first unknown one.
        unlisted = {flag for place, flag in promised() if place == f"flag {command}"} - {
            flag for own, flag in found if own == command
        }
        if unlisted:
            assert "no option --unheard-of." in refusal(
                command, *(f"{flag}=1" for flag in unlisted), "--unheard-of"
            )
        found |= {(command, flag) for flag in unlisted}
    keeps("flag", found)
    assert run("--endpoints", "--json").stdout.startswith('{"type":"endpoints"')


def test_routes():
    keeps("route", {("", path) for path in json.loads((ROOT / "docs" / "openapi.json").read_text())["paths"]})


def test_the_catalogue():
    rows = re.findall(
        r"^## (.*)|^\| `(\S+)` \|.*?(?:`(gpusol_\S+)` \|)?$",
        run("generate", "reference").stdout,
        re.MULTILINE,
    )
    found, owner = set(), ""
    for title, key, series in rows:
        owner = title.replace(" ", "-") or owner
        found |= {(owner, name) for name in (key, series) if name}
    keeps("metric", found)


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["status"], 0),
        (["stream", "--count", 1, "--output", "/dev/full"], 1),
        (["status", "--bogus"], 2),
        (["report", "/dev/null"], 2),
        (["health", "--expect-gpus", 2], 3),
        (["run", "--fail-under", "compute=99", "--", "true"], 3),
        (["run", "--", "sh", "-c", "exit 42"], 42),
        (["run", "--bogus", "--", "true"], 125),
        (["run", "--", "/dev/null"], 126),
        (["run", "--", "no-such-program"], 127),
    ],
)
def test_exit_codes(driver, arguments, code):
    driver.set(h100())
    run(*arguments, code=code)


def test_documents_fit_their_schemas_and_keep_their_members_and_series(
    write, driver, engines, agents, spawn, tmp_path
):
    documents = [*of_files(write), *of_a_machine(write, driver, engines, agents, spawn, tmp_path)]
    found = {member for document in documents for member in members(document, document["type"])}
    for kind, schema in SCHEMAS.items():
        Draft202012Validator.check_schema(schema)
        validator = Draft202012Validator(schema)
        own = [document for document in documents if document["type"] == kind]
        assert [
            f"{error.json_path}: {error.message[:200]}"
            for document in own
            for error in validator.iter_errors(document)
        ] == []
        assert not validator.is_valid(own[0] | {"schema": "1"})
        assert {member for member in found if re.match(rf"{kind}(\.|$)", member[0])} - set(
            declared(schema, kind)
        ) == set()
    assert set(SCHEMAS) == {"frame", "report", "plan", "usage", "profile", "fleet"}
    keeps("field", found, is_complete=False)
    # Those of the catalogue depend on this machine's kernel, and are listed above.
    catalogue = {name for _, name in promised()} - {name for place, name in promised() if place == "series"}
    names = {name for name, _, _ in samples(agents[0].text("/metrics"))}
    keeps("series", {("", name) for name in names - catalogue}, is_complete=False)
