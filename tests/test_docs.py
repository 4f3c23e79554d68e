"""The manual's examples run, and print what it says. Each page starts in an empty folder.

A `console` block holds commands after `$ ` and their output. A command must succeed, unless its
output shows an error; then it must fail. A `python` block is a doctest if it has prompts. Blocks
of other kinds are not run.

In an output, `...` stands for anything that is left out. A whole number must be equal, and any
other figure within 1%, or within one in its last digit.

`REWRITE_DOCS=1 pytest tests/test_docs.py -k PAGE` writes the real outputs into a page. Where only
figures have moved, what was left out stays out; otherwise the whole output goes in. Read the diff,
and the sentences that quote those figures.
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
OMISSION = re.compile(r"(^\.\.\.\n|\.\.\.)", re.MULTILINE)
FIGURE = r"(?<![\w.])[-+]?\d+(?:\.\d+)?(?:e[-+]\d+)?"


def pages(where):
    chosen = [page for page in PAGES if where(page.read_text())]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: str(page.relative_to(ROOT)))


def is_close(shown, real):
    decimals = re.search(r"\.(\d+)(e.*)?", shown)
    if not decimals:
        return float(shown) == float(real)
    last_digit = float(f"1{decimals[2] or ''}") / 10 ** len(decimals[1])
    return abs(float(shown) - float(real)) <= max(0.01 * abs(float(shown)), 1.001 * last_digit)


def pattern_of(stretch, space):
    """The figures of a stretch of output, and a pattern for it that captures any others there."""
    parts = re.split(f"({FIGURE})", stretch)
    # A table's columns and rules are as wide as its figures.
    words = (re.sub(space, " ", part).split(" ") for part in parts[::2])
    texts = (space.join(map(re.escape, each)) for each in words)
    return parts[1::2], re.sub("─+", "─+", f"({FIGURE})".join(texts))


def aligned(shown, real, space, any_figures=False):
    """The real output, less what `shown` leaves out; None if `shown` does not describe it."""
    parts, position = OMISSION.split(shown), 0
    for place in range(0, len(parts), 2):
        figures, pattern = pattern_of(parts[place], space)
        start = r"\A" if place == 0 else "(?m:^)" if parts[place - 1].endswith("\n") else ""
        end = r"\Z" if place == len(parts) - 1 else ""
        found = list(re.compile(f"{start}(?=({pattern}){end})").finditer(real, position))
        close = [each for each in found if all(map(is_close, figures, each.groups()[1:]))]
        if not (chosen := close or (found if any_figures else [])):
            return None
        parts[place], position = chosen[0][1], chosen[0].end(1)
    return "".join(parts)


def checked(example, shown, real, rewrite, space=" +"):
    """The output that the page should show for an example."""
    found = aligned(shown, real, space, any_figures=rewrite)
    if rewrite:
        return real if found is None else found
    assert found is not None, f"{example}\n{real}"
    return shown


def run_console(block, rewrite=False):
    text, *parts = COMMAND.split(block)
    for command, shown in zip(parts[::2], parts[1::2], strict=True):
        done = subprocess.run(
            ["bash", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        shows_error = re.search(r"^minrisk[^:\n]*: error:", shown, re.MULTILINE)
        assert bool(done.returncode) == bool(shows_error), f"$ {command}\n{done.stdout}"
        text += f"$ {command}\n{checked(f'$ {command}', shown, done.stdout, rewrite)}"
    return text


class Recorder(doctest.DocTestRunner):
    """Keeps each example's output, and leaves the comparison to `checked`."""

    def report_success(self, out, test, example, got):
        example.got = re.sub(r"(?m)^\n", "<BLANKLINE>\n", got)

    report_failure = report_success

    def report_unexpected_exception(self, out, test, example, exc_info):
        raise exc_info[1]


def run_python(block, names, rewrite=False):
    if ">>>" not in block:
        exec(block, names)
        return block
    test = doctest.DocTestParser().get_doctest(block, names, "block", None, 0)
    Recorder(verbose=False).run(test, clear_globs=False)
    names.update(test.globs)
    lines = block.splitlines(keepends=True)
    for example in reversed(test.examples):
        first = example.lineno + example.source.count("\n")
        output = checked(example.source, example.want, example.got, rewrite, space=r"\s+")
        lines[first : first + example.want.count("\n")] = [output]
    return "".join(lines)


@pages(BLOCK.search)
@pytest.mark.slow
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")  # results and notes then come in their order
    monkeypatch.delenv("BOGOFILTER_DIR", raising=False)
    rewrite, names = bool(os.environ.get("REWRITE_DOCS")), {}

    def run(match):
        kind, block = match.groups()
        if kind == "console":
            return f"```console\n{run_console(block, rewrite)}```"
        return f"```python\n{run_python(block, names, rewrite)}```"

    text = BLOCK.sub(run, page.read_text())
    if rewrite:
        page.write_text(text)


@pytest.mark.parametrize(
    "block",
    [
        "$ echo oops; exit 3\n...\n",
        "$ echo cost 0.462\ncost 0.451\n",
        "$ echo 2001 rows\n2000 rows\n",
        "$ echo gain -0.5\ngain 0.5\n",
        "$ echo loss 0.5\ncost 0.5\n",
        "$ echo one; echo two\none\n",
        "$ echo one; echo two\ntwo\n",
        "$ echo a 1.5; echo b 2.5\n...\nb 1.5\n",
    ],
)
def test_a_wrong_output_fails(block):
    with pytest.raises(AssertionError):
        run_console(block)


def test_a_wrong_doctest_fails():
    with pytest.raises(AssertionError):
        run_python(">>> 1 / 3\n0.35\n", {})
    with pytest.raises(ZeroDivisionError):
        run_python(">>> 1 / 0\n", {})


def test_a_figure_may_move_a_little():
    run_console("$ echo 'cost  0.4531'; echo 1 0.1; echo 1 0.8\ncost 0.451\n...\n1 0.7\n")
    run_python(">>> 1 / 3\n0.333\n", {})


def test_rewriting_keeps_omissions_unless_the_words_have_changed():
    command = "$ echo head; echo cost 0.7\n"
    assert run_console(command + "...\ncost 0.2\n", True) == command + "...\ncost 0.7\n"
    assert run_console(command + "...\nloss 0.7\n", True) == command + "head\ncost 0.7\n"
    assert run_python(">>> 1 / 4\n>>> 2\n3\n\n", {}, True) == ">>> 1 / 4\n0.25\n>>> 2\n2\n\n"


@pages(BLOCK.search)
def test_no_figure_is_cut_short(page):
    blocks = "".join(block for _, block in BLOCK.findall(page.read_text()))
    assert re.findall(r".*\d[.,]?\.\.\..*", blocks) == []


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
