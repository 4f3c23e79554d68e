"""A table's clusters, and what sets each apart."""

import math
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from minrisk import summary
from minrisk.arrays import Floats, Ints, ratio
from minrisk.errors import counted, percent
from minrisk.files import Batch, Table, write_table
from minrisk.result import Result
from minrisk.table.data.dataset import Progress
from minrisk.table.features.rows import MISSING, Features
from minrisk.table.features.schema import Feature
from minrisk.table.mixture.anomalies import LONGEST_CELL, spelled, with_free_names
from minrisk.table.mixture.fit import Fitted
from minrisk.table.mixture.margins import without_strays

_TELLING_GAP = 0.3  # standard deviations between a cluster and the whole: a visible difference
_DEEPEST_TINT = 2  # standard deviations
_NORMAL_DEVIATION = 1.25  # in mean distances from the mean, which a long tail sways less
_MOST_MARKS = 3
_MOST_TRAITS = 20  # lines of the table: about a screen


class Trait(NamedTuple):
    """A number's mean, or a level's share, in each cluster and overall."""

    name: str
    level: str | None
    cells: list[str]
    overall: str
    gaps: Floats  # of those same figures from the overall one, in standard deviations

    @property
    def title(self) -> str:
        return self.name if self.level is None else f"{self.name} is {self.level}"

    def wording(self, cluster: int) -> str:
        words = f"{self.title} ({self.cells[cluster]}, against {self.overall})"
        if self.level is not None:
            return words
        return f"high {words}" if self.gaps[cluster] > 0 else f"low {words}"


@dataclass(frozen=True, eq=False, repr=False)
class Clustering(Result):
    """How many rows each cluster has, and what it is like."""

    name: str  # of the table
    sizes: list[int]
    traits: list[Trait]  # the most telling first

    def to_dict(self) -> dict[str, Any]:
        clusters = [
            {"cluster": n, "rows": rows, "traits": _marks(self.traits, n)[:_MOST_MARKS]}
            for n, rows in enumerate(self.sizes)
        ]
        return {"rows": sum(self.sizes), "clusters": clusters}

    def summary(self) -> summary.Summary:
        rows, several = sum(self.sizes), len(self.sizes) > 1
        paragraphs = [
            [
                f"Cluster {n}: {counted(each['rows'], 'row')}, {percent(each['rows'] / rows)}",
                *(f"  {mark}" for mark in each["traits"] or ["much like the whole table"]),
            ]
            for n, each in enumerate(self.to_dict()["clusters"])
        ]
        side_by_side = summary.Table(
            ["cluster", *range(len(self.sizes)), "all"],
            [[each.title, *each.cells, each.overall] for each in self.traits[:_MOST_TRAITS]],
            title="Side by side",
            note="A number's mean, or a level's share of the rows. The most telling come first.",
        )
        lead = "Each is described by how it differs from the whole and from its nearest neighbour."
        return summary.Summary(
            *paragraphs,
            side_by_side if several else None,
            title=f"Clusters of {self.name}",
            headline=f"The {counted(rows, 'row')} form {counted(len(self.sizes), 'cluster')}",
            lead=[lead if several else "No part of them stands apart."],
            method="A mixture fitted by expectation-maximisation. Sizes count every row, and the "
            "descriptions come from a sample of up to 20,000.",
        )

    def to_html(self) -> str:
        from minrisk.report.page import summary_page

        tints = [(trait.gaps / _DEEPEST_TINT).clip(-1, 1).tolist() for trait in self.traits]
        return summary_page(self.summary(), template="mixture.html", tints=tints)


def cluster(fitted: Fitted, table: Table, path: str | None, progress: Progress) -> Clustering:
    """The clusters in words. A `path` gets the table with each row's, and its probability."""
    model, sample = fitted
    sizes = np.zeros(len(model.clusters), dtype=int)
    found = model.map_blocks(
        lambda _, block, rows: (block, model.probabilities(rows)),
        table,
        partial(progress, "Clustering"),
    )
    with nullcontext() if path is None else write_table(path, table) as writer:
        for batch, probabilities in found:
            assert isinstance(batch, Batch)
            added = pl.DataFrame(
                {"cluster": probabilities.argmax(axis=1), "p_cluster": probabilities.max(axis=1)}
            )
            if writer:
                writer.write(batch, with_free_names(added, table))
            sizes += np.bincount(added["cluster"], minlength=len(sizes))
    members = model.probabilities(sample).argmax(axis=1) == np.arange(len(sizes))[:, None]
    traits = [*_number_traits(without_strays(sample), members), *_level_traits(sample, members)]
    traits.sort(key=lambda trait: -(trait.gaps**2 @ sizes))
    return Clustering(table.name, sizes.tolist(), traits)


def _marks(traits: list[Trait], cluster: int) -> list[str]:
    """What sets a cluster apart from the whole and from its neighbour, so that few read alike."""
    if not traits:
        return []
    gaps = np.transpose([trait.gaps for trait in traits])
    own, others = gaps[cluster], np.delete(gaps, cluster, axis=0)
    neighbour = min(others, key=lambda other: np.square(other - own).sum(), default=own)
    # A level that a cluster lacks says less than the one that it has instead.
    side = np.where([trait.level is None for trait in traits], np.sign(own), 1)
    telling = np.flatnonzero(side * own >= _TELLING_GAP)
    by_whole, by_neighbour = (
        telling[np.argsort(-(side * gap)[telling], kind="stable")] for gap in (own, own - neighbour)
    )
    by_column: dict[str, str] = {}
    for place in (*by_whole[:1], *by_neighbour[:1], *by_whole):
        by_column.setdefault(traits[place].name, traits[place].wording(cluster))
    return list(by_column.values())


def _name(feature: Feature) -> str:
    return " ".join(feature) if feature.aspect not in ("", "day") else feature.column


def _number_traits(rows: Features, members: Ints) -> Iterator[Trait]:
    for feature, column in zip(rows.schema.numbers, rows.by_feature, strict=True):
        values, groups = column[known := ~np.isnan(column)], members[:, known]
        if len(np.unique(values)) < 2:
            continue
        overall = values.mean()
        deviation = _NORMAL_DEVIATION * abs(values - overall).mean()
        own = np.array([values[group].mean() if group.any() else np.nan for group in groups])
        # Enough digits to show the least gap that is put in words.
        digits = max(3, 2 + math.ceil(math.log10(1 + abs(overall) / deviation)))
        cells = ["" if np.isnan(value) else spelled(feature, value, digits) for value in own]
        gaps = np.nan_to_num((own - overall) / deviation)
        yield Trait(_name(feature), None, cells, spelled(feature, overall, digits), gaps)


def _level_traits(rows: Features, members: Ints) -> Iterator[Trait]:
    for feature, levels in zip(rows.schema.categories, rows.categories, strict=True):
        commonest = {int(np.bincount(levels.codes[own]).argmax()) for own in members if own.any()}
        for code in sorted(commonest):
            flags, name = (levels.codes == code).astype(float), levels.names[code]
            shares, overall = ratio(members @ flags, members.sum(axis=1)), flags.mean()
            gaps = ratio(shares - overall, flags.std()) * members.any(axis=1)
            name = "missing" if name == MISSING else name[:LONGEST_CELL]
            yield Trait(_name(feature), name, [*map(percent, shares)], percent(overall), gaps)
