"""What a cell cannot say alone: whether `1.234` has a fraction, and `01/02/2024` a day first."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import polars as pl

from minrisk.columns.dates import POSIX_CENTURY, fits_orders
from minrisk.columns.numbers import fits_marks
from minrisk.columns.units import UNIT

MARKS = (".", ",")
ORDERS = ("dmy", "mdy")
_COMMA_IN_DOUBT = r"^\W*[1-9][0-9]{0,2},[0-9]{3}\W*$"
HEAD_ROWS = 10_000  # of a frame or a typed file, settle its notation: as many as a text file's head


@dataclass(frozen=True)
class Notation:
    """How a column spells its values. The defaults say that nothing has shown it."""

    decimal: str | None = None
    date_order: str | None = None
    century: int = POSIX_CENTURY  # the first of the hundred years that two digits stand for
    booleans: tuple[str, ...] = ()  # its words for false and true, if it has no others
    durations: bool = False  # whether it holds times of day or durations, to be read as seconds
    missing: tuple[str, ...] = ()  # the markers of a missing cell, with "", in place of the usual
    local_time: bool = False  # whether a timestamp is read by its own clock, and not in UTC
    marks: tuple[str, ...] = ()  # what stands next to the digits of its dates, such as `/` and `pm`
    rewritten: bool = False  # whether its dates are a program's own, which no export reads
    unit: str = ""  # which its numbers carry, such as `km`
    separator: str = ""  # between the options in a cell, where it is a list of ticked boxes

    def __post_init__(self) -> None:
        known = self.decimal in (None, *MARKS) and self.date_order in (None, *ORDERS)
        if not (known and 1000 <= self.century <= 9900 and len(self.booleans) in (0, 2)):
            raise ValueError("a column's notation is unknown")

    def merged(self, other: Self) -> Self:
        """The notation of two sets of rows together. What they disagree on is open again."""
        return replace(
            self,
            decimal=unanimous([self.decimal, other.decimal]),
            date_order=unanimous([self.date_order, other.date_order]),
            century=other.century if self.century == POSIX_CENTURY else self.century,
            booleans=self.booleans if self.booleans == other.booleans else (),
            durations=self.durations or other.durations,
            missing=self.missing or other.missing,
            marks=tuple(sorted({*self.marks, *other.marks})),
            rewritten=self.rewritten or other.rewritten,
            unit=self.unit or other.unit,
        )


UNKNOWN = Notation()


class Clues(NamedTuple):
    """What the first rows of a table say of one column's notation."""

    clear: Notation  # what the user gave, or else the column's own cells show
    likely: Notation  # the same, completed by the other columns and the format's habit
    guessed: bool = False  # whether the likely point is only a guess, which earns a warning

    def with_mark(self, mark: str) -> "Clues":
        """The clues of a column whose decimal mark is beyond doubt."""
        return Clues(replace(self.clear, decimal=mark), replace(self.likely, decimal=mark))

    def with_guess(self, text: pl.Series) -> "Clues":
        """Where nothing shows a mark and the text has a cell such as `1,234`, guess thousands."""
        if self.likely.decimal or not text.str.contains(_COMMA_IN_DOUBT).any():
            return self
        return Clues(self.clear, replace(self.likely, decimal="."), guessed=True)


def settle(head: pl.DataFrame, given: Notation, usual_mark: str | None) -> dict[str, Clues]:
    """The clues to each column's notation, from the first rows of a table."""
    cells = _telling_cells(head)
    marks, orders = _votes(cells, fits_marks, MARKS), _votes(cells, fits_orders, ORDERS)
    mark, order = _fallback(marks, usual_mark), _fallback(orders, None)
    if cells.height:  # a number with a unit may be a name, so it speaks only for its own column
        bare = pl.col("cell").str.replace(rf"([0-9])\s*{UNIT}\.?$", "$1")
        marks = (
            _votes(cells.filter(bare != pl.col("cell")).with_columns(bare), fits_marks, MARKS)
            | marks
        )
    found = {}
    for place, name in enumerate(head.columns):
        own = Notation(given.decimal or marks.get(place), given.date_order or orders.get(place))
        own = replace(own, missing=given.missing)
        found[name] = Clues(own, Notation(own.decimal or mark, own.date_order or order))
    return found


def departure(clues: Mapping[str, Clues], learned: Mapping[str, Notation]) -> Notation:
    """Where some columns clearly go against training, the whole file was saved another way."""
    pairs = [(clues[name].clear, old) for name, old in learned.items() if name in clues]
    return Notation(
        unanimous(new.decimal for new, old in pairs if new.decimal != (old.decimal or ".")),
        unanimous(new.date_order for new, old in pairs if new.date_order != old.date_order),
    )


def binding(clues: Clues, departed: Notation, learned: Notation) -> Notation:
    """What a column's cells are held to. The rest is left to each cell, and then to `learned`."""
    clear, likely, _ = clues
    return Notation(
        clear.decimal or (departed if learned.decimal else likely).decimal,
        clear.date_order or (departed if learned.date_order else likely).date_order,
    )


def unanimous(choices: Iterable[str | None]) -> str | None:
    """The one choice that was made, if there is just one."""
    made = set(choices) - {None}
    return made.pop() if len(made) == 1 else None


def _telling_cells(head: pl.DataFrame) -> pl.DataFrame:
    """The distinct cells with punctuation between digits, beside their column's position."""
    texts = {i: cells for i, cells in enumerate(head.get_columns()) if cells.dtype == pl.String}
    if not texts or not head.height:
        return pl.DataFrame()
    cells = pl.concat(texts.values(), rechunk=True).alias("")
    telling = (cells.str.contains(r"[0-9][.,/-][0-9]") & (cells.str.len_bytes() < 60)).arg_true()
    places = pl.Series(list(texts)).gather(telling // head.height)
    return pl.DataFrame({"place": places, "cell": cells.gather(telling).str.strip_chars()}).unique()


def _votes(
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


def _fallback(shown: Mapping[int, str], usual: str | None) -> str | None:
    """The choice for columns that show none: the format's usual one, or else a unanimous one.

    Columns that all go against the usual choice only put it in doubt.
    """
    choices = set(shown.values())
    if usual is not None:
        return usual if usual in choices or not choices else None
    return unanimous(choices)
