"""A mixture in the table's words: why a row is odd, and what sets a cluster apart."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from minrisk.arrays import Floats, Ints, ratio
from minrisk.errors import figure, printable
from minrisk.table.data.blocks import Block, as_batch
from minrisk.table.features.encoder import Encoder
from minrisk.table.features.rows import MISSING, Features
from minrisk.table.features.schema import Feature
from minrisk.table.mixture.model import MixtureModel
from minrisk.table.model.axes import LevelAxis

_SURPRISING = 1.0  # nats beyond a typical cell; a normal number gets there at 1.7 deviations
_BESIDE_THE_ODDEST = 0.25  # of its surprise: one wild cell makes the others look a little odd too
_RARE = 0.05  # of the rows: below it, a level is odd on its own
_LONGEST_CELL = 60  # so that a reason fits a line
_TELLING_GAP = 0.3  # standard deviations between a cluster and the whole: a visible difference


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
        lines = [f"{self.usual_share:.2%} of usual rows are as odd."]
        return "\n".join(map(printable, lines + [f"  {cell.text}" for cell in self.cells]))


def anomalies(model: MixtureModel, encoder: Encoder, block: Block, rows: Features) -> list[Anomaly]:
    scores, surprises = model.scores(rows), model.surprises(rows)
    cells: list[list[OddCell]] = [[] for _ in scores]
    least = np.maximum(_SURPRISING, _BESIDE_THE_ODDEST * surprises.max(axis=0))
    for column, of_rows in zip(model.features_of, surprises, strict=True):
        if len(odd := np.flatnonzero(of_rows > least)):
            name = encoder.names[column]
            texts = as_batch(block.take(odd), [name]).texts(name).str.head(_LONGEST_CELL)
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
                causes[row] = f"that {aspect} is " * bool(aspect) + _rarity(share)
    for place in numbers:
        feature, low, high = model.schema.numbers[place], margins.low[place], margins.high[place]
        usual = " to ".join(dict.fromkeys(_spelled(feature, end) for end in (low, high)))
        subject = f"its {feature.aspect} is " * (feature.aspect in ("hour", "length"))
        for row, value in enumerate(rows.numbers[:, place]):
            if np.isnan(value):
                causes[row] = _rarity(margins.blanks[place] / margins.rows)
            elif value < low or (value > high and feature.aspect != "day"):
                causes[row] = f"{subject}usually {usual}"
    return causes


def _rarity(share: float) -> str:
    return f"in {figure(100 * share)}% of usual rows" if share else "never seen"


def _spelled(feature: Feature, value: float) -> str:
    if feature.aspect == "day":
        return str(np.datetime64(int(value // 1), "D"))
    return f"{value:.0f}" if value % 1 == 0 and 1_000 <= value < 10_000 else figure(value)  # a year


class Trait(NamedTuple):
    """A number's median or a level's share, in each cluster and overall."""

    name: str
    level: str | None
    cells: list[str]
    overall: str
    gaps: list[float]  # from the whole, in standard deviations

    def wording(self, cluster: int) -> str:
        if self.level is not None:
            return f"{self.name} is {self.level} ({self.cells[cluster]}, against {self.overall})"
        side = "high" if self.gaps[cluster] > 0 else "low"
        return f"{side} {self.name} ({self.cells[cluster]}, against {self.overall})"


class Profiles(NamedTuple):
    """What the clusters are like, from a sample of the rows."""

    traits: list[Trait]  # the most telling first
    marks: list[list[str]]  # by cluster, in words


def profiles(model: MixtureModel, rows: Features, most: int = 3) -> Profiles:
    members = model.probabilities(rows).argmax(axis=1) == np.arange(len(model.clusters))[:, None]
    traits = [*_number_traits(model, rows, members), *_level_traits(model, rows, members)]
    marks = [_marks(traits, cluster)[:most] if traits else [] for cluster in range(len(members))]
    sizes = members.sum(axis=1)
    return Profiles(sorted(traits, key=lambda trait: -(np.square(trait.gaps) @ sizes)), marks)


def _marks(traits: list[Trait], cluster: int) -> list[str]:
    """What sets a cluster apart from the whole and from its neighbour, so that few read alike."""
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


def _gaps(members: Ints, values: Floats) -> list[float]:
    known = ~np.isnan(values)
    offsets = np.where(known, values - values[known].mean(), 0)
    gaps = ratio(members @ offsets, (members & known).sum(axis=1) * values[known].std())
    return list(gaps.tolist())


def _number_traits(model: MixtureModel, rows: Features, members: Ints) -> Iterator[Trait]:
    warped = model.margins.warped(rows).numbers
    for place in np.flatnonzero(model.margins.spread):
        feature, values = model.schema.numbers[place], rows.numbers[:, place]
        groups = (values[own & ~np.isnan(values)] for own in (*members, members.any(axis=0)))
        # Where most rows tie, as in a flag of 0 and 1, medians would all be alike.
        centre = np.mean if np.mean(values == model.margins.median[place]) > 0.5 else np.median
        *cells, overall = (_spelled(feature, float(centre(g))) if len(g) else "" for g in groups)
        yield Trait(_name(feature), None, cells, overall, _gaps(members, warped[:, place]))


def _level_traits(model: MixtureModel, rows: Features, members: Ints) -> Iterator[Trait]:
    for feature, levels in zip(model.schema.categories, rows.categories, strict=True):
        commonest = {int(np.bincount(levels.codes[own]).argmax()) for own in members if own.any()}
        for code in sorted(commonest):
            flags, name = (levels.codes == code).astype(float), levels.names[code]
            cells = [f"{share:.0%}" for share in ratio(members @ flags, members.sum(axis=1))]
            name = "missing" if name == MISSING else name[:_LONGEST_CELL]
            yield Trait(_name(feature), name, cells, f"{flags.mean():.0%}", _gaps(members, flags))
