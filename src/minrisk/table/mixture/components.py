"""A mixture's components. Each is counted as a class would be, from its share of every row."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import softmax

from minrisk.arrays import Floats
from minrisk.table.features.rows import Features, Labelled
from minrisk.table.features.schema import Schema
from minrisk.table.model.axes import LevelAxis, cells_of, tally_levels
from minrisk.table.model.counts.scatter import Scatter
from minrisk.table.model.counts.tally import Tally
from minrisk.table.model.forms.formula import Form, Formula
from minrisk.table.model.forms.lookups import Lookup
from minrisk.table.model.scorer import Scorer
from minrisk.table.model.terms.gaussian import CovarianceTerm

_CORRELATED = 100  # numbers in one covariance. Further ones get another, so the work stays linear
_FREEDOM = 10.0  # tails heavy enough that one far number does not settle the component
_LEVEL_STRENGTH = 3.0  # pseudo-counts of the whole table's levels; from 1 to 10 hardly differ
_JUDGED_RIDGE = 0.1  # of its own. Under all of it, any split gains by narrowing the ridge
_LEAST_SHARE = 1e-3  # of a row; skipping smaller ones makes a round several times quicker


@dataclass(frozen=True, eq=False)
class _Shapes(CovarianceTerm):
    pooling: float
    ridge: float

    def _prior(self, columns: int) -> tuple[float, float]:
        return self.pooling * max(columns, 1), self.ridge

    def _freedom(self, rows: float, columns: int) -> float:
        return _FREEDOM

    def formulas(self) -> list[Formula]:
        return [Formula([self._form])]


def level_shares(tally: Tally) -> Floats:
    """Each level's share of all the rows, and last that of a level never seen: half a row's."""
    shares: Floats = (np.append(tally.table.sum(axis=0), 0) + 0.5) / (tally.totals.sum() + 1)
    return shares


def _blocks(numbers: int) -> list[tuple[int, ...]]:
    return [tuple(range(numbers)[at : at + _CORRELATED]) for at in range(0, numbers, _CORRELATED)]


@dataclass(frozen=True, eq=False)
class Components:
    """Within each, numbers follow a multivariate Student t, and categories are independent."""

    totals: Floats
    scatters: tuple[Scatter, ...]  # by block of numbers
    tallies: tuple[Tally, ...]  # by category
    pooling: float  # pseudo-counts per number, of the covariance that all components share
    ridge: float  # in each number's variance

    @classmethod
    def of(cls, rows: Features, shares: Floats, pooling: float, ridge: float) -> Self:
        """Count each row in each component, by its `shares[component, row]`."""
        labels, members = np.nonzero(shares > min(_LEAST_SHARE, 0.5 / len(shares)))
        data = Labelled(
            rows.take(members), labels.astype(np.int32), shares[labels, members], len(shares)
        )
        scatters = (Scatter.of(data, data.rows.select(b)) for b in _blocks(rows.numbers.shape[1]))
        tallies = (tally_levels(data, feature) for feature in range(len(rows.categories)))
        return cls(data.totals, tuple(scatters), tuple(tallies), pooling, ridge)

    def __len__(self) -> int:
        return len(self.totals)

    @cached_property
    def _shapes(self) -> list[_Shapes]:
        blocks = _blocks(sum(scatter.moments.mean.shape[1] for scatter in self.scatters))
        pairs = zip(self.scatters, blocks, strict=True)
        return [_Shapes(scatter, block, self.pooling, self.ridge) for scatter, block in pairs]

    @cached_property
    def _densities(self) -> list[Form]:
        return [shapes.formulas()[0].forms[0] for shapes in self._shapes]

    @cached_property
    def _lookups(self) -> list[Lookup]:
        lookups = []
        for feature, tally in enumerate(self.tallies):
            counts = np.pad(tally.table, ((0, 0), (0, 1))) + _LEVEL_STRENGTH * level_shares(tally)
            table = np.log(counts / (self.totals[:, None] + _LEVEL_STRENGTH))
            lookups.append(Lookup((LevelAxis(feature, tally.keys),), table))
        return lookups

    @cached_property
    def _scorer(self) -> Scorer:
        weights = np.log(np.maximum(self.totals, _LEAST_SHARE) / self.totals.sum())
        forms = [Lookup((), weights[:, None]), *self._lookups, *self._densities]
        return Scorer([Formula(forms)], len(self))

    def log_joint(self, rows: Features) -> Floats:
        """[component, row]: the logarithm of the component's weight times its density."""
        return self._scorer(rows)

    def completed_log_likelihoods(self, rows: Features) -> Floats:
        """Each row's log density, less the entropy of its component: overlap counts against it."""
        joint = replace(self, ridge=_JUDGED_RIDGE * self.ridge).log_joint(rows)
        return np.asarray((softmax(joint, axis=0) * joint).sum(axis=0))

    def leaving_out(self, rows: Features, numbers: list[int], categories: list[int]) -> Floats:
        """What `log_joint` gains when these features are integrated out."""
        gain = np.zeros((len(self), len(rows)))
        for feature in categories:
            lookup = self._lookups[feature]
            gain -= lookup.table.take(cells_of(rows, lookup.axes), axis=1)
        blanked = replace(rows, numbers=rows.numbers.copy() if numbers else rows.numbers)
        blanked.numbers[:, numbers] = np.nan
        for block in {feature // _CORRELATED for feature in numbers}:
            density = Scorer([Formula([self._densities[block]])], len(self))
            gain += density(blanked) - density(rows)
        return gain

    def checks(self, schema: Schema) -> Iterator[bool]:
        """Whether the fields agree with each other and with the schema. Kernels rely on it."""
        yield self.totals.ndim == 1 and self.totals.min() >= 0 and min(self.pooling, self.ridge) > 0
        yield [shapes.features for shapes in self._shapes] == _blocks(len(schema.numbers))
        yield len(self.tallies) == len(schema.categories)
        yield from (shapes.is_valid(schema, len(self)) for shapes in self._shapes)
        yield from (tally.is_valid(len(self)) for tally in self.tallies)
