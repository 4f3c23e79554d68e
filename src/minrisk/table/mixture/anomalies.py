"""A table's oddest rows, and the cells that make them odd."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from minrisk.errors import counted, figure
from minrisk.files import Batch, Table, write_table
from minrisk.result import Result
from minrisk.summary import Summary
from minrisk.table.data import frames
from minrisk.table.data.blocks import Block, as_batch
from minrisk.table.data.dataset import Progress
from minrisk.table.data.row_sample import LowestRows
from minrisk.table.decide.output import free_prefix
from minrisk.table.features.encoder import Encoder
from minrisk.table.features.rows import Features
from minrisk.table.features.schema import Feature
from minrisk.table.mixture.model import ROWS_AT_ONCE, MixtureModel
from minrisk.table.model.axes import LevelAxis

LONGEST_CELL = 60  # so that a reason fits a line
_SURPRISING = 1.0  # nats beyond a typical cell; a normal number gets there at 1.7 deviations
_BESIDE_THE_ODDEST = 0.25  # of its surprise: one wild cell makes the others look a little odd too
_RARE = 0.05  # of the rows: below it, a level is odd on its own
_REASONS = 3
_EXPLAINED = 0.05  # the usual share up to which a row of a whole table gets reasons
_SHOWN = 10  # with their reasons, so many rows fill a screen


@dataclass(frozen=True)
class OddCell:
    """A cell that makes its row improbable.

    `surprise` is how much higher the row's score would be with a typical cell in that `column`,
    and `text` says it in words.
    """

    column: str
    surprise: float
    text: str


@dataclass(frozen=True)
class Anomaly:
    """How odd one row is.

    `score` is that of `score_samples`, and `usual_share` the share of usual rows that are as odd.
    `cells` has the odd ones, the oddest first.
    """

    score: float
    usual_share: float
    cells: list[OddCell]

    def __str__(self) -> str:
        return str(Summary(_lines("", self.usual_share, [cell.text for cell in self.cells])))


def _lines(place: str, usual_share: float, reasons: list[str]) -> list[str]:
    heading = f"{place}{usual_share:.2%} of usual rows are as odd."
    return [heading, *(f"  {reason}" for reason in reasons)]


def explain(model: MixtureModel, encoder: Encoder, block: Block, rows: Features) -> list[Anomaly]:
    """How odd each row of a block is, and why."""
    scores, surprises = model.scores(rows), model.surprises(rows)
    cells: list[list[OddCell]] = [[] for _ in scores]
    least = np.maximum(_SURPRISING, _BESIDE_THE_ODDEST * surprises.max(axis=0))
    for column, of_rows in zip(model.features_of, surprises, strict=True):
        if len(odd := np.flatnonzero(of_rows > least)):
            name = encoder.names[column]
            texts = as_batch(block.take(odd), [name]).texts(name).str.head(LONGEST_CELL)
            causes = _causes(model, column, rows.take(odd))
            for row, text, cause in zip(odd, texts.fill_null("missing"), causes, strict=True):
                cells[row].append(
                    OddCell(column, float(of_rows[row]), f"{column} is {text}: {cause}")
                )
    return [
        Anomaly(score, share, sorted(own, key=lambda cell: -cell.surprise))
        for score, share, own in zip(
            scores.tolist(), model.usual_shares(scores).tolist(), cells, strict=True
        )
    ]


def _causes(model: MixtureModel, column: str, rows: Features) -> list[str]:
    """Whether each cell is odd on its own, or only beside the others."""
    (numbers, categories), margins = model.features_of[column], model.margins
    causes = ["unusual beside the other cells"] * len(rows)
    for place in categories:
        tally, aspect = model.densities[0].tallies[place], model.schema.categories[place].aspect
        shares = np.append(tally.table.sum(axis=0), 0) / tally.totals.sum()
        for row, share in enumerate(shares[LevelAxis(place, tally.keys).place(rows)]):
            if share < _RARE:
                causes[row] = f"that {aspect} is {_rarity(share)}" if aspect else _rarity(share)
    for place in numbers:
        feature, low, high = model.schema.numbers[place], margins.low[place], margins.high[place]
        usual = " to ".join(dict.fromkeys(spelled(feature, end) for end in (low, high)))
        subject = f"its {feature.aspect} is " if feature.aspect in ("hour", "length") else ""
        for row, value in enumerate(rows.numbers[:, place]):
            if np.isnan(value):
                causes[row] = _rarity(margins.blanks[place] / margins.rows)
            elif value < low or (value > high and feature.aspect != "day"):
                causes[row] = f"{subject}usually {usual}"
    return causes


def _rarity(share: float) -> str:
    return f"in {figure(100 * share)}% of usual rows" if share else "never seen"


def spelled(feature: Feature, value: float, digits: int = 3) -> str:
    """A value of that feature, as a date, a year or a figure."""
    if feature.aspect == "day":
        return str(np.datetime64(int(value // 1), "D"))
    is_year = value % 1 == 0 and 1_000 <= value < 10_000
    return f"{value:.0f}" if is_year else figure(value, digits)


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(Result):
    """A table's oddest rows, the oddest first."""

    name: str  # of the table
    rows: int  # how many were kept: all, or the oddest
    oddest: list[dict[str, Any]]  # those to show
    places: list[str]  # and where each of them is

    def to_dict(self) -> dict[str, Any]:
        """`oddest` is what `minrisk anomalies --json` prints."""
        return {"rows": self.rows, "oddest": self.oddest}

    def summary(self) -> Summary:
        return Summary(
            *(
                _lines(f"{place}: ", each["usual_share"], each["reasons"])
                for place, each in zip(self.places, self.oddest, strict=True)
            ),
            title=f"Anomalies in {self.name}",
            headline=f"The {counted(len(self.oddest), 'oddest row')}",
            lead=["Under each are the cells that make it improbable, the oddest first."],
            method="Rows are ranked by their density under mixtures of the usual rows.",
        )

    def to_html(self) -> str:
        from minrisk.report.page import summary_page

        return summary_page(self.summary(), template="mixture.html")


def rank(
    model: MixtureModel, table: Table, top: int | None, path: str | None, progress: Progress
) -> Ranking:
    """The `top` oddest rows. Without it, a `path` gets all, which then have to fit in memory."""
    shown = top or _SHOWN
    lowest = LowestRows(top if path else shown)
    for block, scores in model.map_blocks(
        lambda _, block, rows: (block, model.scores(rows)), table, partial(progress, "Scoring")
    ):
        lowest.add(block, scores)
    batch, scores = lowest.lowest()
    assert isinstance(batch, Batch)
    shares = model.usual_shares(scores)
    found = pl.DataFrame({"row": batch.row_numbers, "score": scores, "usual_share": shares})
    # Explaining a row takes as long as scoring it once for each column, so usual ones go without.
    odd = np.flatnonzero((shares <= _EXPLAINED) | (np.arange(len(batch)) < shown))
    reasons = _reasons(model, Encoder(model.schema, table.columns), batch.take(odd))
    if path:
        lists = pl.Series(reasons, dtype=pl.List(pl.String))
        lists = lists.extend_constant(None, len(batch) - len(odd))
        added = found.with_columns(
            lists.list.get(n, null_on_oob=True).alias(f"reason_{n + 1}") for n in range(_REASONS)
        )
        with write_table(path, table) as writer:
            writer.write(batch, with_free_names(added, table))
    oddest = [
        row | {"reasons": own} for row, own in zip(found[:shown].to_dicts(), reasons, strict=False)
    ]
    places = [batch.where(n).replace(f"{table.name}, row", "Row") for n in range(len(oddest))]
    return Ranking(table.name, len(batch), oddest, places)


def _reasons(model: MixtureModel, encoder: Encoder, batch: Batch) -> list[list[str]]:
    """Each row's oddest cells, in words."""
    explained = frames.map_blocks(
        lambda block: explain(model, encoder, block, encoder.encode(block)[0]), batch, ROWS_AT_ONCE
    )
    return [[cell.text for cell in each.cells[:_REASONS]] for some in explained for each in some]


def with_free_names(added: pl.DataFrame, table: Table) -> pl.DataFrame:
    """The columns to add to a table, under a prefix if it has any of their names."""
    return added.select(pl.all().name.prefix(free_prefix(added.columns, table.columns)))
