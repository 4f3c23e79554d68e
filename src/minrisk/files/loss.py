"""A cost matrix in a file: true classes down the first column, actions across the header."""

import os
import re

import numpy as np
import polars as pl

from minrisk.columns.batch import Batch
from minrisk.columns.names import match_columns
from minrisk.columns.numerals import number, number_or_none
from minrisk.decision import Loss
from minrisk.decision.cost_cell import typed_amount
from minrisk.errors import MinriskError, listed, quoted
from minrisk.files.table import open_table

MOST_CELLS = 1_000_000  # the most classes, squared; a table of data given by mistake stops here

_LAYOUT = "Put the true classes down the first column and the actions across the header."
_NAMES_ACTIONS = re.compile(r"(?i)\W*(?:predict|decision|decide|action)")
_NAMES_TRUTH = re.compile(r"(?i)true|truth|actual")
_DASH = re.compile(r"\W{0,2}[-–—]\W{0,2}")


def read_loss(path: str | os.PathLike[str]) -> Loss:
    """Read a cost matrix from a CSV file, a workbook or any other table, as `--loss` does.

    The true classes go down the first column, and the actions across the header. A header that is
    no class is a further action; if none is a class, they are the only actions. A cell is a
    number, or arithmetic on columns.
    """
    path = os.fspath(path)
    batch = _small_table(path)
    corner, *headers = batch.frame.columns
    if number_or_none(corner, f"The first cell of {path}") is not None:
        raise MinriskError(f"{path} starts with the number {corner}, not with labels. {_LAYOUT}")
    if _NAMES_ACTIONS.match(corner) and not _NAMES_TRUTH.search(corner):
        raise MinriskError(f"The first column of {path} is headed {quoted(corner)}. {_LAYOUT}")
    classes = _classes(batch, corner)
    actions = _actions(path, classes, headers)
    costs: dict[str, dict[str, float | str]] = {name: {} for name in classes}
    for header, action in actions.items():
        for name, cost in zip(classes, _costs(batch, header), strict=True):
            if cost is None and action != name:
                raise MinriskError(
                    f"{batch.where(classes.index(name))}, column {quoted(header)}: the cost is "
                    "missing. Only a right decision's may be left empty."
                )
            costs[name][action] = cost or 0.0
    further = [action for action in actions.values() if action not in costs]
    return Loss(costs, dict.fromkeys(further) if len(further) < len(actions) else None)


def _small_table(path: str) -> Batch:
    table, batches, rows = open_table([path], matrix=True), [], 0
    for batch in table.batches():
        batches.append(batch)
        rows += len(batch)
        if rows * (len(table.columns) - 1) > MOST_CELLS:
            raise MinriskError(f"{path} has more than {MOST_CELLS:,} costs. {_LAYOUT}")
    if rows < 2 or len(table.columns) < 3:
        raise MinriskError(f"{path} needs at least two classes and two actions. {_LAYOUT}")
    return Batch.concat(batches)


def _classes(batch: Batch, column: str) -> list[str]:
    """The first column, spelled as the same labels are in a table of data."""
    codes, levels = batch.levels(column)
    for row, code in enumerate(codes):
        if code < 0:
            raise MinriskError(f"{batch.where(row)}: the true class is missing. {_LAYOUT}")
        if code != row:
            raise MinriskError(
                f"{batch.where(row)}: {quoted(levels[int(code)])} has a row already."
            )
    return levels.to_list()


def _actions(path: str, classes: list[str], headers: list[str]) -> dict[str, str]:
    """Each header's action. All classes need one or none, lest a slip pass for an action."""
    codes, levels = Batch(pl.DataFrame({"header": headers})).levels("header")
    spelled = {levels[int(c)] if c >= 0 else h: h for c, h in zip(codes, headers, strict=True)}
    if len(spelled) < len(headers):
        raise MinriskError(f"Two of the headers of {path} name the same action: {listed(headers)}.")
    found = match_columns(classes, spelled)
    own = {spelled[action]: name for name, action in found.items()}
    for name in classes:
        if found and name not in found:
            spare = [header for header in headers if header not in own]
            way_out = f"Is it one of {listed(spare)}? Spell it alike." if spare else _LAYOUT
            raise MinriskError(f"{path} has a row for {quoted(name)}, but no column. {way_out}")
    return {header: own.get(header, header) for header in headers}


def _costs(batch: Batch, column: str) -> list[float | str | None]:
    """A column's amounts, with None for an empty cell."""
    numbers, invalid = batch.numbers(column, way_out="Write it as in 1500 or 1.50")
    costs: list[float | str | None] = numbers.tolist()
    for row in np.flatnonzero(np.isnan(numbers)).tolist():
        cell = batch.frame[row, column]
        text = "" if cell is None else str(cell).strip()
        what = f"{batch.where(row)}, column {quoted(column)}: the cost"
        if not text or _DASH.fullmatch(text):
            costs[row] = None
        elif row in invalid:  # a fraction, or a column's name
            costs[row] = typed_amount(text, what)
        else:  # a mark for a missing value, such as N/A
            costs[row] = number(text, what)
    return costs
