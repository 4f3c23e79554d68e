"""What commands print: results on stdout, notes and progress on stderr.

Everything passes through `printable`, and nothing is read as markup, so users' text stays text.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from minrisk.errors import printable
from minrisk.plain import plain

TYPE_CHECKING = False  # spares the import of `typing`
if TYPE_CHECKING:
    from minrisk.result import Result


def say(line: str = "") -> None:
    """Print one line of the result."""
    print(printable(line))


def note(line: str) -> None:
    """Print one line about the work, apart from the result."""
    print(printable(line), file=sys.stderr)


def print_result(result: "Result", as_json: bool = False, page: str | None = None) -> None:
    """Print a result. Its `page` is written first, so that a closed pipe cannot lose it."""
    write_page(result, page)
    if as_json:
        print_json(result.to_dict())
    else:
        print(result)


def write_page(result: "Result", page: str | None, *level: float, **goal: float | None) -> None:
    """Write the `page` of `--report`, if one was asked for. A comparison's has a level and goal."""
    if page:
        result.save_report(page, *level, **goal)
        note(f"Wrote the report to {page}.")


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
