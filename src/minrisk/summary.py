"""A result in words: sentences, facts and tables, and their renderers for terminal and notebook.

A result subclasses `minrisk.result.Result`, and gives `to_dict()` and `summary()`::

    def summary(self) -> Summary:
        return Summary(
            "One sentence is a paragraph.",
            ["So is a list of them,", "each on its own line in a terminal."],
            Facts(Fact("Cost per row", "0.53", "95% interval 0.48 to 0.58")),
            Table(["action", "rows"], [["grant", "700"]], title="Decisions"),
            title="Decisions on loans",
            headline="The model saves 24%",
        )

It then prints as its command does, shows in a notebook, and has `save_report`. Its `charts()` go
on that page. A command ends with `minrisk.cli.output.print_result(result, as_json, page)`.

Every cell and sentence is plain text, with its figures written out by `minrisk.errors.figure` and
`percent`. The renderers escape it, so users' text stays text. The third renderer is
`minrisk.report.page.summary_page`.
"""

import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from minrisk.errors import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WIDEST_LINE = 10_000  # in a pipe, where a row that is one line is easier to search
_NARROWEST_TEXT = 12  # a column of words in less is harder to read than a line that overflows
_GAP = 3  # between two columns
_NOTEBOOK_ROWS = 20


class Table(NamedTuple):
    """Rows under a header, with a `title` above them and a `note` below.

    `align` has an `l` or `r` per column; any further columns go right. Those on the left are text,
    and wrap to fit a terminal; the first also wraps at `widest_name`. A figure is never cut or
    wrapped. A page shades the row whose index is `marked`.
    """

    header: Sequence[object]
    rows: Sequence[Sequence[object]]
    title: str = ""
    note: str = ""
    align: str = "l"
    widest_name: int | None = None
    marked: int | None = None


class Cell(NamedTuple):
    """A table's figure with a `detail`, such as its interval. A `flagged` one is bold on a page."""

    value: str
    detail: str = ""
    flagged: bool = False

    @classmethod
    def with_ends(cls, value: str, low: str, high: str, *, flagged: bool = False) -> "Cell":
        """A figure with its interval. One of no width, as a single row's is, says nothing."""
        return cls(value, "" if low == high else f"{low} to {high}", flagged)

    def __str__(self) -> str:
        return f"{self.value} ({self.detail})" if self.detail else self.value


class Fact(NamedTuple):
    """One named figure. `detail` is its interval, or what it means."""

    name: str
    value: str
    detail: str = ""


class Facts(list[Fact]):
    """A few figures that belong together: lines in a terminal, and tiles on a page.

    Where they are not `aligned`, each value follows its name and a colon.
    """

    def __init__(self, *facts: Fact, aligned: bool = True) -> None:
        super().__init__(facts)
        self.aligned = aligned


class Chart(NamedTuple):
    """A figure for a page. `note` says how to read it."""

    title: str
    figure: "Figure"
    note: str = ""


Part = list[str] | Facts | Table


class Summary:
    """What a result says, in the order in which it is read.

    Parameters
    ----------
    *parts : str, list of str, Facts, Table or None
        A terminal puts an empty line between them. None, and any that is empty, is left out.
    title, headline, method : str
        For a page: what it is about, its conclusion in one line, and its footer.
    lead : sequence of str
        The sentences under a page's headline; by default the first paragraph.
    warnings : sequence of str
        For a page and a notebook. A terminal has had them on stderr.
    """

    def __init__(
        self,
        *parts: Part | str | None,
        title: str = "",
        headline: str = "",
        method: str = "",
        lead: Sequence[str] = (),
        warnings: Sequence[str] = (),
    ) -> None:
        self.parts: list[Part] = [
            [part] if isinstance(part, str) else part
            for part in parts
            if part and (not isinstance(part, Table) or part.rows)
        ]
        self.title, self.headline, self.lead = title, headline, lead
        self.method, self.warnings = method, warnings

    def __repr__(self) -> str:
        """The text for a terminal."""
        return "\n\n".join("\n".join(_terminal_lines(part)) for part in self.parts)

    def _repr_html_(self) -> str:
        """The HTML for a notebook, which styles it itself."""
        parts = [*self.parts, *([warning] for warning in self.warnings)]
        body = "\n".join(line for part in parts for line in _notebook_lines(part))
        # The classes keep a notebook from reading dollar signs in names as a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">\n{body}\n</div>'


def _terminal_lines(part: Part) -> Iterator[str]:
    if isinstance(part, Table):
        if part.title:
            yield printable(f"{part.title}:")
        yield from _table_lines(part)
        if part.note:
            yield _wrapped(part.note)
    elif isinstance(part, Facts):
        width = max(len(fact.name) for fact in part)
        for name, value, detail in part:
            line = f"{name:{width}}  {value}" if part.aligned else f"{name}: {value}"
            yield printable(f"{line}  ({detail})" if detail else line)
    else:
        yield from map(_wrapped, part)


def _room() -> int:
    from shutil import get_terminal_size

    return get_terminal_size().columns if sys.stdout.isatty() else _WIDEST_LINE


def _wrapped(line: str) -> str:
    """A sentence, broken between words where a terminal would break it within one."""
    from textwrap import fill

    text, room = printable(line), _room()
    indent = " " * (len(text) - len(text.lstrip()))
    return fill(text, room, subsequent_indent=2 * indent) if len(text) > room else text


def _table_lines(table: Table) -> list[str]:
    import rich.table
    from rich import box
    from rich.cells import cell_len
    from rich.console import Console
    from rich.text import Text

    grid = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    names, *body = ([printable(cell) for cell in row] for row in (table.header, *table.rows))
    least = 0
    for j, (name, side) in enumerate(zip(names, table.align.ljust(len(names), "r"), strict=False)):
        width = max(cell_len(row[j]) for row in (names, *body) if j < len(row))
        wraps = side == "l" and width > _NARROWEST_TEXT
        least += (_NARROWEST_TEXT if wraps else width) + _GAP
        grid.add_column(
            Text(name),
            justify="left" if side == "l" else "right",
            overflow="fold",
            no_wrap=not wraps,
            max_width=None if j else table.widest_name,
        )
    for row in body:
        grid.add_row(*map(Text, row))
    # Without a height, a dumb terminal's size would overrule the width.
    console = Console(
        width=max(_room(), least), height=len(body) + 2, color_system=None, force_jupyter=False
    )
    with console.capture() as drawn:
        console.print(grid)
    return [line.rstrip() for line in drawn.get().splitlines()]


def _notebook_lines(part: Part) -> Iterator[str]:
    if isinstance(part, Table):
        if part.title:
            yield f"<p>{_tagged('strong', part.title)}</p>"
        yield f"<table><thead><tr>{_tagged('th', *part.header)}</tr></thead><tbody>"
        yield from (f"<tr>{_tagged('td', *row)}</tr>" for row in part.rows[:_NOTEBOOK_ROWS])
        if (more := len(part.rows) - _NOTEBOOK_ROWS) > 0:
            yield f'<tr><td colspan="{len(part.header)}">and {more:,} more</td></tr>'
        yield "</tbody></table>"
        if part.note:
            yield _tagged("p", part.note)
    elif isinstance(part, Facts):
        yield "<table>"
        yield from (f"<tr>{_tagged('th', name)}{_tagged('td', *rest)}</tr>" for name, *rest in part)
        yield "</table>"
    else:
        yield f"<p>{'<br>'.join(_tagged('span', line) for line in part)}</p>"


def _tagged(tag: str, *texts: object) -> str:
    """Each text in an element of its own."""
    from html import escape

    return "".join(f"<{tag}>{escape(printable(text))}</{tag}>" for text in texts)
