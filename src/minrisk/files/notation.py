"""What a cell cannot say alone: whether `1.234` has a fraction, and `01/02/2024` a day first."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import polars as pl

from minrisk.files.dates import shows_order
from minrisk.files.numerals import shows_mark

MARKS = (".", ",")
ORDERS = ("dmy", "mdy")


@dataclass(frozen=True)
class Notation:
    """A column's decimal mark and order of day and month; None where nothing has shown it."""

    decimal: str | None = None
    date_order: str | None = None


def settle(head: pl.DataFrame, given: Notation, usual_mark: str | None) -> dict[str, Notation]:
    """Each column's notation, from the first rows of a file.

    What the user gave comes first, then what the column shows, then what the other columns
    show, and last the mark that is usual in this format.
    """
    marks: Mapping[int, str] = {}
    orders: Mapping[int, str] = {}
    cells = _telling_cells(head)
    if cells.height:
        marks = _shown(cells, shows_mark, MARKS)
        orders = _shown(cells, shows_order, ORDERS)
    mark, order = _commonest(marks) or usual_mark, _commonest(orders)
    return {
        name: Notation(
            given.decimal or marks.get(place, mark), given.date_order or orders.get(place, order)
        )
        for place, name in enumerate(head.columns)
    }


def _telling_cells(head: pl.DataFrame) -> pl.DataFrame:
    """The distinct cells with punctuation between digits, beside their column's position."""
    texts = {i: cells for i, cells in enumerate(head.get_columns()) if cells.dtype == pl.String}
    if not texts or not head.height:
        return pl.DataFrame()
    cells = pl.concat(texts.values(), rechunk=True)
    telling = cells.str.contains(r"^.{0,30}[0-9][.,/-][0-9]").arg_true()
    places = pl.Series(list(texts)).gather(telling // head.height)
    return pl.DataFrame({"place": places, "cell": cells.gather(telling).str.strip_chars()}).unique()


def _shown(
    cells: pl.DataFrame, shows: Callable[[pl.Expr, str], pl.Expr], choices: tuple[str, str]
) -> dict[int, str]:
    """For each column that leans one way, the choice that more of its cells show."""
    first, second = (shows(pl.col("cell"), choice).cast(pl.Int32) for choice in choices)
    votes = cells.select("place", lead=first - second).group_by("place").sum()
    return {place: choices[lead < 0] for place, lead in votes.iter_rows() if lead}


def _commonest(choices: Mapping[int, str]) -> str | None:
    ranked = Counter(choices.values()).most_common()
    return ranked[0][0] if ranked and (len(ranked) == 1 or ranked[0][1] > ranked[1][1]) else None
