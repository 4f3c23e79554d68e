"""A scorecard as its table of points."""

import math
from collections.abc import Iterator, Mapping
from textwrap import wrap
from typing import Any

import numpy as np
import polars as pl

from minrisk.arrays import ratio
from minrisk.decision import Costs
from minrisk.errors import MinriskError, quoted
from minrisk.files import Batch, write_table
from minrisk.summary import Table
from minrisk.table.features.rows import MISSING
from minrisk.table.features.spellings import level_names
from minrisk.table.model.model import Model
from minrisk.table.model.terms.characteristic import Bin, Characteristic

# The scale that lenders know best: a score of 600 is odds of 50 to 1, and 20 points double them.
_SCORE, _ODDS, _POINTS_TO_DOUBLE = 600, 50, 20
_PER_NAT = _POINTS_TO_DOUBLE / math.log(2)
_EVEN = _SCORE - _PER_NAT * math.log(_ODDS)  # the score at odds of 1 to 1

_WIDEST_BIN = 32  # characters, so that the table fits a terminal
_FORMATS = {"rows": ",.0f", "rate": ".1%", "poin": "z.1f"}  # by how a heading starts


def scorecard(model: Model) -> dict[str, Any]:
    """The base points and each bin's, with the columns whose points range widest first.

    Of two classes, points count towards the commoner. Of more, each has points of its own.
    """
    with np.errstate(divide="ignore"):
        base = model.intercepts + np.log(model.prior() if model.totals.any() else 1)
    favoured = int(model.totals.argmax())
    if len(model.classes) == 2:
        contrasts = np.array([[1.0, -1.0] if favoured == 0 else [-1.0, 1.0]])
        names, bases = ["points"], [_EVEN + _PER_NAT * (base[favoured] - base[1 - favoured])]
    else:
        contrasts = np.eye(len(base))
        names, bases = [f"points_{label}" for label in model.classes], list(_PER_NAT * base)
    terms = [term for term in model.characteristics if term.evidence.any()]
    points = [_PER_NAT * contrasts @ term.evidence for term in terms]
    rows = [{"column": "(base)", **dict(zip(names, map(float, bases), strict=True))}]
    for j in np.argsort([-np.ptp(each, axis=1).max() for each in points], kind="stable"):
        for cells, of_bin in zip(_bins(model, terms[j], favoured), points[j].T, strict=True):
            rows.append(cells | dict(zip(names, (of_bin + 0.0).tolist(), strict=True)))
    columns = ["column", "bin", "from", "below", "rows", *_rate_name(model, favoured), *names]
    return {
        "towards": model.classes[favoured] if len(model.classes) == 2 else None,
        "cutoff": _cutoff(model, favoured),
        "rising": rising_columns(model),
        "points": [{name: row.get(name) for name in columns} for row in rows],
    }


def rising_columns(model: Model) -> dict[str, Any]:
    return {
        term.columns(model.schema)[0]: model.classes[term.rising_class]
        for term in model.characteristics
        if term.rising_class is not None
    }


def _rate_name(model: Model, favoured: int) -> list[str]:
    return [f"rate_{model.classes[1 - favoured]}"] if len(model.classes) == 2 else []


def _bins(model: Model, term: Characteristic, favoured: int) -> Iterator[dict[str, Any]]:
    counts = term.bin_counts
    counts = counts * ratio(model.totals, counts.sum(axis=1))[:, None]  # in the table's own weights
    for held, of_bin in zip(term.bins, counts.T, strict=True):
        if held.levels and (levels := term.marginals().levels):
            held = held._replace(levels=(*level_names(model.spellings, min(levels), held.levels),))
        rows = float(of_bin.sum())
        rate = float(1 - of_bin[favoured] / rows) if rows else None
        rates = dict.fromkeys(_rate_name(model, favoured), rate)
        yield {"column": term.columns(model.schema)[0], **_name(held), "rows": rows, **rates}


def _name(held: Bin) -> dict[str, Any]:
    if held.levels is None:
        return {"bin": _range(held.low, held.high), "from": held.low, "below": held.high}
    names = ["(missing)" if key == MISSING else key for key in held.levels]
    return {"bin": "; ".join(names or ["(any other)"])}


def _range(low: float | None, high: float | None) -> str:
    """
    >>> _range(None, 0.5), _range(1500.0, 20000.0), _range(-3.0, None)
    ('under 0.5', '1,500 to under 20,000', '-3 or more')
    """
    if high is None:
        return "(any number)" if low is None else f"{low:,.15g} or more"
    return f"under {high:,.15g}" if low is None else f"{low:,.15g} to under {high:,.15g}"


def _cutoff(model: Model, favoured: int) -> float | None:
    """The score above which the favoured class is decided, where one score settles that."""
    try:
        costs = Costs(model.loss, model.classes)
        second = costs.cutoff()
    except MinriskError:
        return None
    if len(costs.actions) > 2 or model.prices:
        return None
    return _EVEN + _PER_NAT * math.log(second / (1 - second)) * (1 if favoured else -1)


def points_table(card: Mapping[str, Any]) -> Table:
    """A row for each bin. A long list of levels goes on over further rows."""
    figures = [name for name in card["points"][0] if name.startswith(("rows", "rate", "points"))]
    rows, last = [], None
    for row in card["points"]:
        first, *rest = wrap(row["bin"] or "", _WIDEST_BIN) or [""]
        cells = ["" if row[n] is None else format(row[n], _FORMATS[n[:4]]) for n in figures]
        rows.append((row["column"] if row["column"] != last else "", first, *cells))
        rows += [("", f"  {line}", *[""] * len(cells)) for line in rest]
        last = row["column"]
    header = ["column", "bin", *(name.replace("_", " ", 1) for name in figures)]
    return Table(header, rows, align="ll")


def scale_of(card: Mapping[str, Any]) -> Iterator[str]:
    """How to read the points, and what they promise."""
    if (towards := card["towards"]) is None:
        yield (
            "Add up each class's points. The highest total is the likeliest, and a lead of "
            f"{_POINTS_TO_DOUBLE} doubles the odds."
        )
    else:
        yield (
            f"Add up the points. A score of {_SCORE} is odds of {_ODDS} to 1 on {towards}, and "
            f"{_POINTS_TO_DOUBLE} more double them."
        )
    if card["cutoff"] is not None:
        yield f"Above {card['cutoff']:.1f}, the decision is {towards}."
    for column, label in card["rising"].items():
        yield f"More {column} never makes {label} less likely."


def save_points(model: Model, path: str) -> None:
    """Write the table of points, in the format that the name ends with."""
    if model.kind != "scorecard":
        raise MinriskError(
            f"A model of the kind {quoted(model.kind)} has no table of points. "
            "Fit one with --model scorecard."
        )
    frame = pl.DataFrame(scorecard(model)["points"], infer_schema_length=None)
    rounded = pl.col("^(rows|rate_.*|points.*)$").cast(float).round(3)
    with write_table(path) as writer:
        writer.write(Batch(frame.with_columns(rounded, pl.col("from", "below").cast(float))))
