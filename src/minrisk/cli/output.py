"""What commands print: results on stdout, notes and progress on stderr.

Everything passes through `printable`, and nothing is read as markup, so users' text stays text.
"""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from shutil import get_terminal_size

from minrisk.errors import printable
from minrisk.plain import plain

_WIDEST_TABLE = 10_000  # in a pipe, where a row that is one line is easier to search
_NARROWEST_TEXT = 12  # a column of words in less is harder to read than a line that overflows
_GAP = 3  # between two columns


def say(line: str = "") -> None:
    """Print one line of the result."""
    print(printable(line))


def say_wrapped(line: str, indent: str = "") -> None:
    """Print a line that may hold long names, in as many as a terminal needs."""
    from textwrap import fill

    width = get_terminal_size().columns
    print(fill(printable(line), width, initial_indent=indent, subsequent_indent=2 * indent))


def note(line: str) -> None:
    """Print one line about the work, apart from the result."""
    print(printable(line), file=sys.stderr)


def print_table(
    header: Sequence[object],
    rows: Iterable[Sequence[object]],
    align: str = "l",
    widest_name: int | None = None,
) -> None:
    """Print a table. `align` has an `l` or `r` per column; any further columns go right.

    Those on the left are text, and wrap to fit a terminal; the first also wraps at `widest_name`.
    A figure is never cut or wrapped.
    """
    from rich import box
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    names, *body = ([printable(cell) for cell in row] for row in (header, *rows))
    least = 0
    for j, (name, side) in enumerate(zip(names, align.ljust(len(names), "r"), strict=False)):
        width = max(cell_len(row[j]) for row in (names, *body) if j < len(row))
        wraps = side == "l" and width > _NARROWEST_TEXT
        least += (_NARROWEST_TEXT if wraps else width) + _GAP
        table.add_column(
            Text(name),
            justify="left" if side == "l" else "right",
            overflow="fold",
            no_wrap=not wraps,
            max_width=None if j else widest_name,
        )
    for row in body:
        table.add_row(*map(Text, row))
    room = get_terminal_size().columns if sys.stdout.isatty() else _WIDEST_TABLE
    # Without a height, a dumb terminal's size would overrule the width.
    console = Console(width=max(room, least), height=len(body) + 2, highlight=False)
    with console.capture() as drawn:
        console.print(table)
    print(*(line.rstrip() for line in drawn.get().splitlines()), sep="\n")


def print_json(figures: object) -> None:
    """Print strict JSON: arrays become lists, and NaN and the infinities become null."""
    import json

    print(json.dumps(plain(figures), indent=2, allow_nan=False, default=str))


@contextmanager
def progress(hidden: bool = False) -> Iterator[Callable[[str, float], None]]:
    """Yield `report(stage, share done)`, which draws a bar where stderr is a terminal."""
    if hidden or not sys.stderr.isatty():
        yield lambda _stage, _share: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=1)

        def report(stage: str, share: float) -> None:
            if stage != bar.tasks[0].description:
                bar.reset(task, description=stage)  # each stage has its own time remaining
            bar.update(task, completed=share)

        yield report
