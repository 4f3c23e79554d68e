"""Seeded tables as people really keep them, each beside the values that its cells stand for."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
import polars as pl

NAMES = [
    *["decision", "risk", "select", "order", "v", "k", "data", "probabilities", "p_val", "n0"],
    *[
        'a "quoted" name',
        "it's",
        "Größe (m²)",
        "年收入",
        "a.b",
        "50% off?",
        "x;y, z",
        "back\\slash",
    ],
    "How satisfied are you with the way in which your last complaint was handled?",
]
CLASSES = [
    ("bad", "good"),
    (0, 1),
    ("it's late", "Ünpaid", 'paid "in full"'),
    (1, 2, 3),
    ("N", "Y"),
]
LEVELS = [
    ["İzmir", "Izmir", "İSTANBUL", "Ankara", "ankara"],
    ["10 µg", "Cafe\u0301", "Café", "New\xa0York", "Straße", "ΟΔΟΣ"],
    ["Ростов-на-Дону", "Санкт-Петербург", "東京", "ﬁn", "🙂"],
    ["250.00", "401.90", "V58.61", "E11.9", "V10"],
    ["1,000", "none", "10,000+", "<500", "500 to 999", "2,000-9,999"],
    ["cash  ", "  card", "cheque", "CASH", "\tcredit"],
    ["o'clock", '5" pipe', "100%_x", "a\\b", "-- no", "=1+1"],
    ["007", "07", "7", "070", "0700"],
    ["a", "A", "aa", "Aa", "b"],
    ["2", "3", "4", "5+", "2.0"],
]
FLAGS = [("false", "true"), ("No", "Yes"), ("0", "1"), ("FALSE", "TRUE"), ("n", "y"), ("f", "t")]
NUMBERS = [  # each spells a number of two decimals, and has the factor by which it is then read
    (lambda x: f"{x:.2f}", 1),
    (lambda x: f" {x:.6e}", 1),
    (lambda x: f"{x:,.2f}", 1),
    (lambda x: f"${x:,.2f}" if x >= 0 else f"(${-x:,.2f})", 1),
    (lambda x: f"{x:,.2f} €".translate(str.maketrans(",.", ".,")), 1),
    (lambda x: f"{x:,.2f}".translate(str.maketrans(",.-", "\xa0,−")), 1),
    (lambda x: f"{x:.2f}%", 0.01),
    (lambda x: f"{x:.2f} km", 1),
    (lambda x: f"{x:,.2f}m²", 1),
    (lambda x: f"{x:.2f} EUR", 1),
]
DAYS = ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%B %d, %Y"]
TIMES = ["", "", " %H:%M:%S", " %I:%M:%S %p", " %H:%M:%S UTC"]
BLANKS = [None, None, "NA", "n/a", "NULL", "#N/A", " "]
MISFITS = {"number": ["lots", "12abc", "1.2.3"], "date": ["0000-00-00", "2025-02-30", "2025-03-??"]}
WORDS = "late paid twice called never moved house new job asked for more time".split()


class Column(NamedTuple):
    kind: str | None  # as the model must take it, where there is only one right way
    cells: list
    values: list  # numbers as floats, dates as datetimes, levels as they are written
    effect: np.ndarray


@dataclass(frozen=True)
class Table:
    """The predictors have drawn names. The others are `y`, `amount`, `weight` and `branch`."""

    cells: pl.DataFrame  # text
    values: pl.DataFrame
    names: dict[str, str]  # of the predictors, by what they hold
    kinds: dict[str, str]
    classes: tuple

    def __getitem__(self, rows):
        return replace(self, cells=self.cells[rows], values=self.values[rows])

    def with_column(self, name, values):
        values = pl.Series(name, values)
        cells = self.cells.with_columns(values.cast(pl.String))
        return replace(self, cells=cells, values=self.values.with_columns(values))

    def without(self, *names):
        return replace(self, cells=self.cells.drop(names), values=self.values.drop(names))

    def with_surprises(self):
        """The last three rows get what no fit has seen: a level, and cells that do not fit."""
        cells, values = self.cells.clone(), self.values.clone()
        cells[-3, self.names["level"]] = values[-3, self.names["level"]] = "never seen"
        for row, (kind, misfits) in enumerate(MISFITS.items(), -2):
            name = self.names[kind]
            cells[row, name], values[row, name] = misfits[len("".join(cells.columns)) % 3], None
        return replace(self, cells=cells, values=values)


def draw(random, rows, with_text=False):
    """A table in which every column bears on the class."""
    makers = {"level": _levels, "other level": _levels, "number": _numbers, "date": _dates}
    makers |= {"other number": _numbers, "flag": _flags, "clock": _clocks}
    if with_text:
        makers |= {"text": _texts, "boxes": _boxes}
    names = dict(zip(makers, random.permutation(NAMES).tolist(), strict=False))
    columns = {names[role]: _blanked(random, make(random, rows)) for role, make in makers.items()}
    effects = [column.effect for column in columns.values()]
    score = sum(effects) + 2 * effects[0] * effects[2] + random.logistic(size=rows)
    classes = pick(random, CLASSES)
    cuts = np.quantile(score, np.arange(1, len(classes)) / len(classes))
    table = Table(
        pl.DataFrame({name: column.cells for name, column in columns.items()}),
        pl.DataFrame({name: column.values for name, column in columns.items()}),
        names,
        {name: column.kind for name, column in columns.items() if column.kind},
        classes,
    )
    return (
        table.with_column("amount", random.integers(100, 900, rows))
        .with_column("weight", random.lognormal(size=rows).round(2) + 0.5)
        .with_column("branch", [f"b{n}" for n in random.integers(rows // 3, size=rows)])
        .with_column("y", [classes[k] for k in np.searchsorted(cuts, score)])
    )


def pick(random, choices):
    return choices[random.integers(len(choices))]


def _blanked(random, column):
    marker = pick(random, BLANKS)
    for row in np.flatnonzero(random.random(len(column.cells)) < pick(random, [0, 0.03, 0.15])):
        column.cells[row], column.values[row] = marker, None
    return column


def _levels(random, rows):
    levels = pick(random, LEVELS)
    codes = random.integers(len(levels), size=rows)
    cells = [levels[code] for code in codes]
    return Column("category", cells, list(cells), np.linspace(-1.5, 1.5, len(levels))[codes])


def _flags(random, rows):
    words, codes = pick(random, FLAGS), random.integers(2, size=rows)
    cells = [words[code] for code in codes]
    return Column(None, cells, list(cells), codes - 0.5)


def _numbers(random, rows):
    (spell, factor), effect = pick(random, NUMBERS), random.normal(size=rows)
    # Tenths tie, and so fall on the edges of bins.
    numbers = pick(random, [(900 * effect + 800).round(2), effect.round(1)]).tolist()
    values = [round(number * factor, 4) for number in numbers]
    return Column("number", [*map(spell, numbers)], values, effect)


def _dates(random, rows):
    day, time = pick(random, DAYS), pick(random, TIMES)
    days, seconds = (
        random.integers(700, size=rows),
        random.integers(86_400 if time else 1, size=rows),
    )
    steps = zip(days.tolist(), seconds.tolist(), strict=True)
    moments = [datetime(2023, 1, 2) + timedelta(*step) for step in steps]
    effect = days / 350 + (days % 7 > 4) + (seconds > 60_000) - 1.5
    return Column("date", [each.strftime(day + time) for each in moments], moments, effect)


def _clocks(random, rows):
    layout, minutes = (
        pick(random, ["%H:%M", "%H:%M:%S", "%I:%M %p"]),
        random.integers(1440, size=rows),
    )
    cells = [(datetime.min + timedelta(minutes=each)).strftime(layout) for each in minutes.tolist()]
    return Column("number", cells, (60.0 * minutes).tolist(), minutes / 720 - 1)


def _texts(random, rows):
    cells = [" ".join(random.choice(WORDS, 5)) for _ in range(rows)]
    return Column("text", cells, list(cells), np.array([cell.count("late") for cell in cells]))


def _boxes(random, rows):
    options, ticked = np.array(["email", "phone", "Post", "text message"]), random.random((rows, 4))
    cells = [";".join(options[row < 0.5]) or None for row in ticked]
    return Column("text", cells, list(cells), (ticked[:, 0] < 0.5) - 0.5)
