"""From a table's cells to each row's total and size, and from those to `Counts`.

There is a reader for each kind of outcome.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from minrisk.arrays import Floats
from minrisk.errors import MinriskError, counted, hint, listed, quoted
from minrisk.files import Batch
from minrisk.rates import checks
from minrisk.rates.counts import Amounts, Counts, Events, Ratings, Trials
from minrisk.rates.spread import Rows

MOST_GRADES = 101  # a score out of 100
_OUTCOMES_KEPT = 100  # to show what counted as a failure


class Reader(ABC):
    """Reads one table. `findings` say what it took for what."""

    def __init__(self, columns: Mapping[str, str]) -> None:
        self._columns = columns
        self.findings: dict[str, Any] = {}

    @abstractmethod
    def read(self, batch: Batch) -> tuple[Floats, Floats]:
        """Each row's total and its trials or exposure, with NaN where the row cannot be used."""

    def finish(self, rows: pl.DataFrame, warnings: list[str]) -> pl.DataFrame:
        """The rows to count, after settling and checking what only the whole table can show."""
        return rows

    def counts(self, rows: Rows) -> Counts:
        """The totals of each group."""
        return Trials(*checks.successes_in_trials(rows.sum(rows.total), rows.sum(rows.size)))


def reader_for(columns: Mapping[str, str], success: Any, grades: Sequence[Any] | None) -> Reader:
    """The reader for the roles that the columns were given."""
    options = {
        name for name, given in [("success", success), ("grades", grades)] if given is not None
    }
    match sorted(options | set(columns) - {"by", "within", "unit"}):
        case ["outcome", "success"]:
            return _Outcomes(
                columns, success if isinstance(success, list | tuple | set) else [success]
            )
        case ["successes", "trials"]:
            return _Trials(columns)
        case ["events", "exposure"]:
            return _Events(columns)
        case ["amount"] | ["amount", "trials"]:
            return _Amounts(columns)
        case ["rating"] | ["grades", "rating"]:
            return _Ratings(columns, grades)
    raise MinriskError(
        "Give outcome and success, or successes and trials, or events and exposure, "
        "or amount, or rating."
    )


def label_keys(texts: pl.Series) -> pl.Series:
    """Labels without what varies as people type them: case, width and a closing full stop."""
    return texts.str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".")


class _Trials(Reader):
    """Rows that hold successes and trials."""

    def read(self, batch: Batch) -> tuple[Floats, Floats]:
        columns = self._columns["successes"], self._columns["trials"]
        return _pair(batch, columns, checks.successes_in_trials)


class _Outcomes(Reader):
    """Rows that are one trial each."""

    def __init__(self, columns: Mapping[str, str], successes: Any) -> None:
        super().__init__(columns)
        self._wanted = {_typed_key(typed, "--success"): str(typed) for typed in successes}
        self._seen: dict[str, str] = {}

    def read(self, batch: Batch) -> tuple[Floats, Floats]:
        codes, levels = batch.levels(self._columns["outcome"])
        keys = label_keys(levels)
        hits = keys.is_in(list(self._wanted))
        for shown in (hits, ~hits & (len(self._seen) < _OUTCOMES_KEPT)):
            for place in shown.arg_true().head(_OUTCOMES_KEPT):
                self._seen.setdefault(keys[place], levels[place])
        return np.append(hits.to_numpy(), np.nan)[codes], np.ones(len(batch))

    def finish(self, rows: pl.DataFrame, warnings: list[str]) -> pl.DataFrame:
        for key, typed in self._wanted.items():
            if key not in self._seen:  # it is probably misspelt
                column = quoted(self._columns["outcome"])
                absent = f"No row has {quoted(typed)} in the column {column}"
                if len(self._seen) > 1:
                    raise MinriskError(f"{absent}. {hint(typed, self._seen.values())}")
                warnings.append(f"{absent}: they all have {listed(self._seen.values())}.")
        self.findings = {
            "success": [self._seen.get(key, typed) for key, typed in self._wanted.items()],
            "failure": sorted(
                level for key, level in self._seen.items() if key not in self._wanted
            ),
        }
        return rows


class _Events(Reader):
    """Rows that hold events and exposure."""

    def read(self, batch: Batch) -> tuple[Floats, Floats]:
        columns = self._columns["events"], self._columns["exposure"]
        return _pair(batch, columns, _events_in_exposure)

    def counts(self, rows: Rows) -> Counts:
        return Events(*checks.events_in_exposure(rows.sum(rows.total), rows.sum(rows.size)))


class _Amounts(Reader):
    """Rows that hold the amount of one trial, or that of a number of trials."""

    def read(self, batch: Batch) -> tuple[Floats, Floats]:
        if "trials" in self._columns:
            columns = self._columns["amount"], self._columns["trials"]
            return _pair(batch, columns, _amounts_in_trials)
        cells = _numbers(batch, self._columns["amount"])
        blank, amounts = np.isnan(cells), np.where(np.isnan(cells), 0, cells)
        _check_by_row(batch, checks.amounts, "the amount", amounts)
        return amounts, 1.0 - blank

    def finish(self, rows: pl.DataFrame, warnings: list[str]) -> pl.DataFrame:
        """A blank is the table's way to write 0, unless it has zeros too."""
        filled, column = rows.filter(pl.col("size") > 0), quoted(self._columns["amount"])
        blanks = float(rows.filter(size=0)["repeats"].sum())
        if not blanks or "trials" in self._columns:
            return filled
        if (filled["total"] != 0).all():
            warnings.append(
                f"Took {counted(blanks, 'blank')} in {column} for 0, since it has no 0 of its own. "
                "To leave those rows out, remove them."
            )
            return rows.with_columns(size=1.0)
        warnings.append(
            f"Left out {counted(blanks, 'row')} with no amount in {column}. "
            "If they had none, fill in 0."
        )
        return filled

    def counts(self, rows: Rows) -> Counts:
        return Amounts._of(rows)


class _Ratings(Reader):
    """Rows that are one rating each: a number, or one of the grades that were given."""

    def __init__(self, columns: Mapping[str, str], grades: Sequence[Any] | None) -> None:
        super().__init__(columns)
        self._scores: dict[str, float] = {}
        self._grades = np.empty(0)
        if grades is not None:
            typed = [str(grade) for grade in grades]
            numbers = _typed(typed).numbers("typed")[0]
            scores = numbers if np.isfinite(numbers).all() else np.arange(1.0, len(typed) + 1)
            keys = [_typed_key(grade, "A grade") for grade in typed]
            self._scores, self._grades = dict(zip(keys, scores, strict=True)), np.unique(scores)
            if len(self._scores) < max(len(typed), 2):
                raise MinriskError(f"Give at least 2 grades, each once, not {listed(typed)}.")
            self.findings = {"grades": typed}

    def read(self, batch: Batch) -> tuple[Floats, Floats]:
        column = self._columns["rating"]
        if self._scores:
            return self._read_grades(batch, column), np.ones(len(batch))
        way_out = " If it is a grade, give them all from the lowest up, with --grades."
        ratings = _numbers(batch, column, way_out)
        _check_by_row(batch, checks.amounts, "the rating", np.nan_to_num(ratings, posinf=np.inf))
        self._grades = np.union1d(self._grades, ratings[~np.isnan(ratings)])
        if len(self._grades) > MOST_GRADES:
            raise MinriskError(
                f"The column {quoted(column)} has over {MOST_GRADES} different ratings. "
                "Round them, or compare them as amounts (--amount)."
            )
        return ratings, np.ones(len(batch))

    def _read_grades(self, batch: Batch, column: str) -> Floats:
        codes, levels = batch.levels(column)
        scores = label_keys(levels).replace_strict(self._scores, default=np.nan).to_numpy()
        for row in np.flatnonzero(np.append(np.isnan(scores), False)[codes])[:1]:
            cell = levels[int(codes[row])]
            raise MinriskError(
                f"{batch.where(row)}, column {quoted(column)}: {quoted(cell)} is not one of the "
                f"grades. {hint(cell, self.findings['grades'])}"
            )
        return np.asarray(np.append(scores, np.nan)[codes])

    def finish(self, rows: pl.DataFrame, warnings: list[str]) -> pl.DataFrame:
        if len(self._grades) < 2 or np.ptp(self._grades) < checks.SMALLEST:
            raise MinriskError(
                f"Every rating in {quoted(self._columns['rating'])} is the same, so the scale is "
                "unknown. Give it, as in --grades 1 2 3 4 5."
            )
        return rows

    def counts(self, rows: Rows) -> Counts:
        table = np.zeros((rows.groups, len(self._grades)))
        np.add.at(table, (rows.group, np.searchsorted(self._grades, rows.total)), rows.repeats)
        return Ratings(table, self._grades)


def _typed(texts: list[str]) -> Batch:
    """Typed values as cells, so that they are read as the table's are."""
    cells = [text.encode(errors="replace").decode() for text in texts]
    return Batch(pl.DataFrame({"typed": cells}, schema={"typed": pl.String}))


def _typed_key(typed: Any, what: str) -> str:
    """A typed label, spelled as a cell would be: `1.0` is `1`, and `TRUE` is `true`."""
    levels = _typed([str(typed)]).levels("typed")[1]
    if levels.is_empty():
        raise MinriskError(f"{what} is {quoted(typed)}, which marks a missing value.")
    return str(label_keys(levels)[0])


def _events_in_exposure(events: Floats, exposure: Floats) -> None:
    rule = "a whole number. For money or another amount, use compare --amount"
    checks.require("events", events, events % 1 == 0, rule)
    checks.events_in_exposure(events, exposure)


def _amounts_in_trials(amounts: Floats, trials: Floats) -> None:
    checks.require("trials", trials, (trials > 0) | (amounts == 0), "above 0 beside an amount")
    checks.amounts("the amount", amounts)
    checks.counts("trials", trials)


def _pair(batch: Batch, columns: tuple[str, str], check: Any) -> tuple[Floats, Floats]:
    count, size = (_numbers(batch, column) for column in columns)
    # A blank beside a number may be a 0 or an unknown, and either guess could mislead.
    for row in np.flatnonzero(np.isnan(count) != np.isnan(size))[:1]:
        raise MinriskError(
            f"{batch.where(row)}: the column {quoted(columns[int(np.isnan(size[row]))])} has no "
            "number. Fill it in, with 0 if there were none, or remove the row."
        )
    _check_by_row(batch, check, np.nan_to_num(count), np.nan_to_num(size))
    return count, size


def _check_by_row(batch: Batch, check: Any, *arguments: Any) -> None:
    try:
        check(*arguments)
    except checks.Impossible as error:
        raise MinriskError(f"{batch.where(error.index[0])}: {error.without_position}") from None


def _numbers(batch: Batch, column: str, way_out: str = "") -> Floats:
    values, invalid = batch.numbers(column)
    for row in invalid[:1]:
        cell = batch.texts(column)[int(row)]
        raise MinriskError(
            f"{batch.where(row)}, column {quoted(column)}: {quoted(cell)} is not a number.{way_out}"
        )
    return values
