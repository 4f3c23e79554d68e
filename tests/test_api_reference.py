"""The made references leave nothing out, and their docstrings have one style."""

import re
from pathlib import Path

import pytest

from docs.tools import api_reference, command_reference
from tests.test_public import PINNED, flags

DOCS = Path(__file__).parents[1] / "docs"


@pytest.fixture(scope="module")
def entries():
    public, results = api_reference.entries()
    return public + results


def with_members(entries):
    return [each for entry in entries for each in (entry, *api_reference.members(entry))]


@pytest.mark.slow
def test_every_class_function_and_property_has_a_docstring(entries):
    code = [
        each for each in with_members(entries) if not each.is_attribute or "property" in each.labels
    ]
    assert [each.path for each in code if not each.docstring] == []


@pytest.mark.slow
def test_docstrings_are_in_the_numpy_style(entries):
    def strays(docstring):
        prose = "\n".join(part.value for part in docstring.parse("numpy") if part.kind == "text")
        return re.search(r"^>>>|^\w+:$", prose, re.MULTILINE)

    described = [each for each in with_members(entries) if each.docstring]
    assert [each.path for each in described if strays(each.docstring)] == []


@pytest.mark.slow
def test_every_pinned_name_is_in_the_reference(entries):
    shown = {("minrisk", entry.name) for entry in entries}
    for entry in entries:
        names = [each.name for each in api_reference.members(entry)]
        words = re.findall(r"\w+", entry.docstring.value) + list(getattr(entry, "parameters", []))
        shown |= {(entry.name, getattr(name, "name", name)) for name in names + words}
    pinned = re.findall(r"^(\w+)(?:\.report)?\.(\w+)", PINNED.read_text(), re.MULTILINE)
    assert sorted(set(pinned) - shown) == []


def test_every_flag_is_under_its_command():
    page = command_reference.fill((DOCS / "commands.md").read_text())
    _, *parts = re.split(r"^#+ (minrisk.*)$", page, flags=re.MULTILINE)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    typed = [name.rsplit(" ", 1) for name, _ in flags()]
    missing = [each for each in typed if not re.search(f"[` ]{each[1]}[` ,]", sections[each[0]])]
    assert missing == []
