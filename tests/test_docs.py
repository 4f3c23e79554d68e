"""The manual's examples run, and print what it says. Each page starts in an empty folder.

A `console` block holds commands after `$ ` and their output, in which `...` stands for anything.
A command must succeed, unless its output shows an error; then it must fail.
A `python` block is a doctest if it has prompts. Blocks of other kinds are not run.
"""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(console|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n", re.MULTILINE)


def pages(where):
    chosen = [page for page in PAGES if where(page.read_text())]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: str(page.relative_to(ROOT)))


def run_console(block):
    _, *parts = COMMAND.split(block)
    for command, expected in zip(parts[::2], parts[1::2], strict=True):
        done = subprocess.run(
            ["bash", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        pattern = ".*".join(map(re.escape, re.split(r"^\.\.\.\n|\.\.\.", expected, flags=re.M)))
        assert re.fullmatch(pattern, done.stdout, re.DOTALL), f"$ {command}\n{done.stdout}"
        shows_error = re.search(r"^minrisk[^:\n]*: error:", expected, re.MULTILINE)
        assert bool(done.returncode) == bool(shows_error), f"$ {command}\n{done.stdout}"


def run_python(block, names):
    if ">>>" not in block:
        exec(block, names)
        return
    test = doctest.DocTestParser().get_doctest(block, names, "block", None, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert not runner.run(test, clear_globs=False).failed
    names.update(test.globs)


@pages(BLOCK.search)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")  # results and notes then come in their order
    monkeypatch.delenv("BOGOFILTER_DIR", raising=False)
    names = {}
    for kind, block in BLOCK.findall(page.read_text()):
        if kind == "console":
            run_console(block)
        else:
            run_python(block, names)


def test_a_failure_cannot_hide_behind_an_ellipsis():
    with pytest.raises(AssertionError, match="exit 3"):
        run_console("$ echo oops; exit 3\n...\n")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pages(lambda text: "](" in text)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]+`", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
