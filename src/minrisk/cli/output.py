"""What commands print: results on stdout, notes and progress on stderr.

Everything passes through `printable`, and nothing is read as markup, so users' text stays text.
"""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from minrisk.errors import printable
from minrisk.plain import plain

_WIDEST_TABLE = 10_000  # a figure is never cut or wrapped to fit the terminal


def say(line: str = "") -> None:
    """Print one line of the result."""
    print(printable(line))


def note(line: str) -> None:
    """Print one line about the work, apart from the result."""
    print(printable(line), file=sys.stderr)


def print_table(
    header: Sequence[object], rows: Iterable[Sequence[object]], align: str = "l"
) -> None:
    """Print a table. `align` has an `l` or `r` per column; any further columns go right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name, side in zip(header, align.ljust(len(header), "r"), strict=False):
        table.add_column(Text(printable(name)), justify="left" if side == "l" else "right")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console(width=_WIDEST_TABLE, highlight=False)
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
