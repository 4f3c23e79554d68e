"""What a cell cannot say alone: whether `1.234` has a fraction, and `01/02/2024` a day first."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import polars as pl

from minrisk.files.dates import fits_orders
from minrisk.files.numerals import fits_marks

MARKS = (".", ",")
ORDERS = ("dmy", "mdy")


@dataclass(frozen=True)
class Notation:
    """A column's decimal mark and order of day and month; None where nothing has shown it."""

    decimal: str | None = None
    date_order: str | None = None


def settle(head: pl.DataFrame, given: Notation, usual_mark: str | None) -> dict[str, Notation]:
    """Each column's notation, from the first rows of a file.

    What the user gave comes first, then what the column shows, then what the file does.
    """
    cells = _telling_cells(head)
    marks, orders = _shown(cells, fits_marks, MARKS), _shown(cells, fits_orders, ORDERS)
    mark, order = _elsewhere(marks, usual_mark), _elsewhere(orders, None)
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
    cells = pl.concat(texts.values(), rechunk=True).alias("")
    telling = (cells.str.contains(r"[0-9][.,/-][0-9]") & (cells.str.len_bytes() < 60)).arg_true()
    places = pl.Series(list(texts)).gather(telling // head.height)
    return pl.DataFrame({"place": places, "cell": cells.gather(telling).str.strip_chars()}).unique()


def _shown(
    cells: pl.DataFrame,
    fits: Callable[[pl.Series], tuple[pl.Series, pl.Series]],
    choices: tuple[str, str],
) -> dict[int, str]:
    """For each column that leans one way, the choice that more of its cells fit.

    Most of its cells must fit one, so that `192.168.100.200` among addresses shows nothing.
    """
    if not cells.height:
        return {}
    first, second = (fit.fill_null(False).cast(pl.Int32) for fit in fits(cells["cell"]))
    votes = pl.DataFrame(
        {"place": cells["place"], "lead": first - second, "fitting": 2 * (first | second) - 1}
    )
    totals = votes.group_by("place").sum().iter_rows()
    return {place: choices[lead < 0] for place, lead, fitting in totals if lead and fitting >= 0}


def _elsewhere(shown: Mapping[int, str], usual: str | None) -> str | None:
    """The choice for columns that show none: the format's usual one, or else a unanimous one.

    Columns that all go against the usual choice only put it in doubt.
    """
    choices = set(shown.values())
    if usual is not None:
        return usual if usual in choices or not choices else None
    return choices.pop() if len(choices) == 1 else None
