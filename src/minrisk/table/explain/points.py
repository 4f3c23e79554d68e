"""A scorecard as its table of points."""

import math
from collections.abc import Iterator, Mapping
from itertools import groupby
from operator import itemgetter
from textwrap import wrap
from typing import Any

import numpy as np
import polars as pl

from minrisk.arrays import ratio
from minrisk.decision import Costs
from minrisk.errors import MinriskError, quoted
from minrisk.files import Batch, write_table
from minrisk.files.bins import BASE
from minrisk.summary import Chart, Table
from minrisk.table.features.spellings import level_names
from minrisk.table.model.model import Model
from minrisk.table.model.points import (
    EVEN,
    LEAST_OF_RAREST,
    LEAST_SHARE,
    ODDS,
    PER_NAT,
    POINTS_TO_DOUBLE,
    SCORE,
    information_value,
)
from minrisk.table.model.terms.characteristic import Characteristic, GroupedLevels, Omission

_WIDEST_BIN = 32  # characters, so that the table fits a terminal
_FORMATS = {"rows": ",.0f", "rate": ".1%", "poin": "z.1f"}  # by how a heading starts


def scorecard(model: Model) -> dict[str, Any]:
    """The base points and each bin's, with the columns whose points range widest first.

    Of two classes, points count towards the commoner. Of more, each has points of its own.
    """
    with np.errstate(divide="ignore"):
        base = model.baseline + np.log(model.prior() if model.totals.any() else 1)
    favoured = int(model.totals.argmax())
    if len(model.classes) == 2:
        contrasts = np.array([[1.0, -1.0] if favoured == 0 else [-1.0, 1.0]])
        names, bases = ["points"], [EVEN + PER_NAT * (base[favoured] - base[1 - favoured])]
    else:
        contrasts = np.eye(len(base))
        names, bases = [f"points_{label}" for label in model.classes], list(PER_NAT * base)
    terms = [term for term in model.characteristics if term.evidence.any()]
    points = [PER_NAT * contrasts @ term.evidence for term in terms]
    if any(term.is_rounded for term in terms):  # whole but for the error of floats
        points, bases = [each.round() for each in points], list(np.round(bases, 9))
    rows = [{"column": BASE, **dict(zip(names, map(float, bases), strict=True))}]
    for j in np.argsort([-np.ptp(each, axis=1).max() for each in points], kind="stable"):
        for cells, of_bin in zip(_bins(model, terms[j], favoured), points[j].T, strict=True):
            rows.append(cells | dict(zip(names, (of_bin + 0.0).tolist(), strict=True)))
    columns = ["column", "bin", "from", "below", "rows", *_rate_name(model, favoured), *names]
    return {
        "towards": model.classes[favoured] if len(model.classes) == 2 else None,
        **_cutoff(model, favoured),
        "rising": _rising_columns(model),
        "reversed": _omitted(model, Omission.REVERSED),
        "has_small_bins": any(map(_has_small_bins, terms)),
        "points": [{name: row.get(name) for name in columns} for row in rows],
    }


def _rising_columns(model: Model) -> dict[str, Any]:
    rising = (term for term in model.characteristics if term.rising is not None)
    return {_column(model, term): model.classes[term.rising or 0] for term in rising}


def _column(model: Model, term: Characteristic) -> str:
    return term.columns(model.schema)[0]


def _omitted(model: Model, why: Omission) -> list[str]:
    return [_column(model, term) for term in model.characteristics if term.omission is why]


def _has_small_bins(term: Characteristic) -> bool:
    return term.follows_rates and len(term.scored) < term.bin_counts.any(axis=0).sum()


def falling_cautions(model: Model) -> Iterator[str]:
    """A warning for each column that is to rise, where the data say otherwise."""
    for column in _omitted(model, Omission.FALLING):
        label = quoted(_rising_columns(model)[column])
        yield (
            f"The data run the other way for {quoted(column)}: more of it goes with less of "
            f"{label}, so as it is to rise it gets few points or none. Check which class you named."
        )


def information_values(model: Model) -> dict[str, float]:
    """By column, for a scorecard that has counted two classes."""
    if len(model.classes) != 2 or not model.totals.all():
        return {}
    return {_column(model, t): information_value(t.bin_counts) for t in model.characteristics}


def scorecard_parameters(model: Model) -> dict[str, Any]:
    """The parameters of `BayesClassifier` that made a scorecard's bins and rules."""
    requested = {column.name for column in model.schema.columns if column.requested}
    bins, special, order = list[dict[str, Any]](), {}, {}
    for term in model.characteristics:
        column, planned = _column(model, term), term.planned_bins
        if term.is_manual:
            bins += [{"column": column, **each.cells()} for each in planned]
        elif codes := [(each.levels or [each.low])[0] for each in planned if each.is_special]:
            special[column] = codes
        if isinstance(term, GroupedLevels) and term.ordered and column in requested:
            order[column] = [key for group in term.groups[: term.ordered] for key in group if key]
    found = {"rising": _rising_columns(model), "bins": bins, "special": special, "order": order}
    is_rounded = any(term.is_rounded for term in model.characteristics)
    return {name: value or None for name, value in found.items()} | {"round_points": is_rounded}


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
        yield {"column": _column(model, term), **held.cells(), "rows": rows, **rates}


def _cutoff(model: Model, favoured: int) -> dict[str, Any]:
    """The `cutoff` and the action `above` it, where one score settles the decision."""
    none = dict.fromkeys(["cutoff", "above"])
    try:
        costs = Costs(model.loss, model.classes)
        second = costs.cutoff()
    except MinriskError:
        return none
    if len(costs.actions) > 2 or model.prices:
        return none
    score = EVEN + PER_NAT * math.log(second / (1 - second)) * (1 if favoured else -1)
    return {"cutoff": score, "above": costs.actions[np.argmin(costs.matrix()[favoured])]}


def points_table(card: Mapping[str, Any]) -> Table:
    """A row for each bin. A long list of levels goes on over further rows."""
    figures = [name for name in card["points"][0] if name.startswith(("rows", "rate", "points"))]
    rows, last, formats = [], None, _FORMATS
    if all(row[n] % 1 == 0 for row in card["points"] for n in figures if n.startswith("points")):
        formats = _FORMATS | {"poin": "z.0f"}
    for row in card["points"]:
        first, *rest = wrap(row["bin"] or "", _WIDEST_BIN) or [""]
        cells = ["" if row[n] is None else format(row[n], formats[n[:4]]) for n in figures]
        rows.append((row["column"] if row["column"] != last else "", first, *cells))
        rows += [("", f"  {line}", *[""] * len(cells)) for line in rest]
        last = row["column"]
    header = ["column", "bin", *(name.replace("_", " ", 1) for name in figures)]
    return Table(header, rows, align="ll")


def bin_charts(model: Model) -> Iterator[Chart]:
    """For each column of a card of two classes: the bins that have rows, by rate and points."""
    from minrisk.report.decision_charts import bins_chart

    if not (values := information_values(model)):
        return
    filled = [row for row in scorecard(model)["points"] if row["rows"]]
    (rate,) = _rate_name(model, int(model.totals.argmax()))
    for column, rows in groupby(filled, key=itemgetter("column")):
        names, rates, points = zip(*map(itemgetter("bin", rate, "points"), rows), strict=True)
        figure = bins_chart(names, rates, points, rate.replace("_", " of ", 1))
        yield Chart(column, figure, f"Rates and points. Information value {values[column]:.3f}.")


def scale_of(card: Mapping[str, Any]) -> Iterator[str]:
    """How to read the points, and what they promise."""
    if (towards := card["towards"]) is None:
        yield (
            "Add up each class's points. The highest total is the likeliest, and a lead of "
            f"{POINTS_TO_DOUBLE} doubles the odds."
        )
    else:
        yield (
            f"Add up the points. A score of {SCORE} is odds of {ODDS} to 1 on {towards}, and "
            f"{POINTS_TO_DOUBLE} more double them."
        )
    if card["cutoff"] is not None:
        yield f"Above {card['cutoff']:.1f}, the decision is {card['above']}."
    for column, label in card["rising"].items():
        yield f"More {column} never makes {label} less likely."
    if card["has_small_bins"]:
        yield (
            f"A learned bin with under {LEAST_SHARE:.0%} of the rows, and under {LEAST_OF_RAREST} "
            "of the rarest class, gets no points."
        )
    if card["reversed"]:
        yield (
            "Left out, as beside the other columns they could help only in reverse, with points "
            f"against their own rates: {', '.join(card['reversed'])}."
        )


def save_points(model: Model, path: str) -> None:
    """Write the table of points, in the format that the name ends with."""
    if model.kind != "scorecard":
        kind = "effects" if model.effects else f"the kind {quoted(model.kind)}"
        raise MinriskError(
            f"A model of {kind} has no table of points. Only a scorecard has, which is fitted "
            "with --target and --model scorecard. For any model's figures, give --json."
        )
    frame = pl.DataFrame(scorecard(model)["points"], infer_schema_length=None)
    rounded = pl.col("^(rows|rate_.*|points.*)$").cast(float).round(3)
    with write_table(path) as writer:
        writer.write(Batch(frame.with_columns(rounded, pl.col("from", "below").cast(float))))
