"""The API reference is current, and leaves nothing out. `make docs` writes it anew."""

import inspect
import re

from docs import make_reference
from tests.test_public import PINNED


def test_the_page_is_current():
    assert make_reference.PAGE.read_text(encoding="utf-8") == make_reference.page(), "run make docs"


def test_every_public_name_has_a_docstring():
    bare = [
        f"{value.__name__}.{member or ''}"
        for values in make_reference.sections().values()
        for value in values
        for member in [None, *(make_reference.members(value) if inspect.isclass(value) else ())]
        if not make_reference.docstring(value, member)
    ]
    assert bare == []


def test_every_pinned_name_is_on_the_page():
    _, *parts = re.split(r"^### (\w+)$", make_reference.page(), flags=re.MULTILINE)
    entries = dict(zip(parts[::2], parts[1::2], strict=True))
    pinned = re.findall(r"^(?:minrisk\.report|(\w+))\.(\w+)", PINNED.read_text(), re.MULTILINE)
    missing = [
        (owner, name)
        for owner, name in pinned
        if not (name in entries if owner in ("", "minrisk") else name in entries.get(owner, ""))
    ]
    assert missing == []
