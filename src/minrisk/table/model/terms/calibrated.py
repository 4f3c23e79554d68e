"""Evidence from another model's probabilities."""

from dataclasses import dataclass

import numpy as np

from minrisk.arrays import Floats, Ints, ratio
from minrisk.errors import MinriskError
from minrisk.table.features.rows import Labelled
from minrisk.table.features.schema import Schema
from minrisk.table.model.counts.cells import Cells
from minrisk.table.model.forms.formula import Formula
from minrisk.table.model.forms.lookups import Lookup
from minrisk.table.model.forms.quadratic import Linear
from minrisk.table.model.marginals import Histogram, Marginals
from minrisk.table.model.terms.base import Term

REST = -1  # in place of a feature, for the class whose probability is what the others leave


@dataclass(frozen=True, eq=False)
class Calibrated(Term[Cells]):
    """Each class's `Σ powers[band] × log(p + floors[band])`.

    The counts play no part in that. They are the probabilities' histograms, for drift to show by.
    """

    features: tuple[int, ...]  # by class: the number that is its probability
    typical: tuple[float, ...]  # by class: the probability that reasons are measured from
    floors: tuple[float, ...]
    powers: tuple[tuple[float, ...], ...]  # [class][band]
    edges: tuple[tuple[float, ...], ...]  # of the bins of each number, as far as they are counted

    def count(self, data: Labelled) -> Cells:
        if data.classes != len(self.features):
            raise MinriskError("These rows have a class that the probabilities lack. Fit again.")
        tables = [
            Cells.of(data, np.searchsorted(edges, values, side="right"), len(edges) + 1).table
            for edges, values in zip(self.edges, data.rows.by_feature, strict=False)
        ]
        return Cells(np.hstack(tables))

    def marginals(self) -> Marginals:
        ends, found = np.cumsum([len(edges) + 1 for edges in self.edges]), Marginals()
        for feature, table in enumerate(np.split(self.counts.table, ends[:-1], axis=1)):
            edges, sizes = np.array(self.edges[feature]), table.sum(axis=0)
            ranks = ratio(np.cumsum(sizes) - sizes / 2, sizes.sum()).clip(0, 1 - 1e-9)
            if len(edges):  # a probability is never blank
                found.histograms[feature] = Histogram(edges, ranks, np.pad(table, ((0, 0), (0, 1))))
        return found

    def formulas(self) -> list[Formula]:
        """A formula has one weight, so the classes whose power is another take the log of 1."""
        found = []
        for floor, powers in zip(self.floors, np.transpose(self.powers), strict=True):
            for power in dict.fromkeys(powers.tolist()):
                found.append(Formula(self._above(floor, powers == power), "log", power))
        return found

    def _above(self, floor: float, chosen: Ints) -> list[Lookup | Linear]:
        """`p + floor` for the chosen classes, and 1 for the others."""
        features, typical = np.array(self.features), np.array(self.typical)
        given = np.argsort(features)[REST in self.features :]  # the class of each number
        slopes: Floats = (features[:, None] == features[given]) - 1.0 * (features == REST)[:, None]
        scale = np.zeros(len(given)), np.ones(len(given))
        return [
            Lookup((), np.where(chosen, typical + floor, 1)[:, None]),
            Linear(tuple(range(len(given))), *scale, typical[given], slopes * chosen[:, None]),
        ]

    def is_valid(self, schema: Schema, classes: int) -> bool:
        numbers = [*range(len(schema.numbers))]
        return (
            schema.given is not None
            and sorted(schema.given.columns) == sorted(each.column for each in schema.numbers)
            and sorted(self.features) == [REST] * (schema.given.rest is not None) + numbers
            and len(self.features) == len(self.typical) == classes
            and np.shape(self.powers) == (classes, len(self.floors))
            and 0 < len(self.edges) <= len(numbers)
            and all(list(edges) == sorted(edges) for edges in self.edges)
            and self.counts.table.shape == (classes, sum(len(edges) + 1 for edges in self.edges))
            and min(self.floors) > 0
            and min(self.typical) >= 0
        )
