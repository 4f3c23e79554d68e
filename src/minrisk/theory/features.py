"""Classes over a vector of discrete features: their likelihoods, and every outcome's mass."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from minrisk.arrays import Floats
from minrisk.errors import MinriskError, hint, listed, quoted
from minrisk.theory.joint import Joint, Outcome
from minrisk.theory.univariate import Univariate

MOST_CELLS = 1 << 21  # distinct outcomes × classes: 20 unlike binary features, in about a second
MOST_REACH = 1 << 16  # of one feature from its median; each value has a place in a dictionary
MOST_WEIGHTS = 100  # in a surface, which has a square matrix of them too
_NEGLIGIBLE = 1e-30  # the probability at which an endless tail of counts is cut off
# Log ratios this close are equal. Sums of a thousand features, in any order, agree as closely.
TIE = 1e-10


class Factor(NamedTuple):
    """Some features that are independent of the rest, given the class."""

    names: tuple[Any, ...]
    tables: list[Mapping[Outcome, float]]  # one for each class

    @property
    def outcomes(self) -> list[Outcome]:
        return list(dict.fromkeys(outcome for table in self.tables for outcome in table))

    def likelihoods(self, outcomes: Iterable[Outcome]) -> Floats:
        """The likelihoods, as [outcome, class]."""
        rows = [[table[outcome] for table in self.tables] for outcome in outcomes]
        return np.reshape(rows, (-1, len(self.tables)))

    def marginal(self, names: Sequence[Any]) -> "Factor":
        """The factor with every feature that is not among `names` summed out."""
        kept = [k for k, name in enumerate(self.names) if name in names]
        if len(kept) == len(self.names):
            return self
        tables: list[Mapping[Outcome, float]] = []
        for table in self.tables:
            sums = _Table()
            for outcome, p in table.items():
                sums[tuple(outcome[k] for k in kept)] += p
            tables.append(sums)
        return Factor(tuple(self.names[k] for k in kept), tables)


class Pooled(NamedTuple):
    """The outcomes, with those that have the same likelihood ratios taken together."""

    evidence: Floats  # [pool, class]: log-likelihoods, up to a constant for each pool
    masses: Floats  # [pool, class]


class Features:
    """Some classes' distributions over the same discrete features."""

    def __init__(self, factors: Iterable[Factor], size: int) -> None:
        self.factors, self.size = list(factors), size
        self.names = [name for factor in self.factors for name in factor.names]
        self.dimension = len(self.names)

    def only(self, positions: Iterable[int]) -> "Features":
        kept = list(positions)
        factors = (Factor(names, [tables[i] for i in kept]) for names, tables in self.factors)
        return Features(factors, len(kept))

    def marginal(self, kept: Iterable[int]) -> "Features":
        names = [self.names[k] for k in kept]
        factors = (f.marginal(names) for f in self.factors if not set(f.names).isdisjoint(names))
        return Features(factors, self.size)

    def log_densities(self, x: NDArray[Any]) -> Floats:
        """The log-likelihoods, as [point, class]."""
        logs, start = np.zeros((len(x), self.size)), 0
        for factor in self.factors:
            stop = start + len(factor.names)
            logs += np.log(factor.likelihoods(map(tuple, x[:, start:stop])))
            start = stop
        return logs

    def evidence(self, x: NDArray[Any]) -> tuple[Floats, float]:
        """Log-likelihoods, and how far off each may be."""
        return self.log_densities(x), TIE

    def by_position(self, x: Any) -> NDArray[Any]:
        """Observations with the features along their last axis, and None for one left out."""
        if not hasattr(x, "columns") and not hasattr(x, "keys"):
            return np.asarray(x, dtype=object)
        given = list(x.columns if hasattr(x, "columns") else x.keys())
        for name in given:
            if name not in self.names:
                raise MinriskError(f"There is no feature {quoted(name)}. {hint(name, self.names)}")
        columns = [np.asarray(x[n] if n in given else None, dtype=object) for n in self.names]
        return np.stack(np.broadcast_arrays(*columns), axis=-1)

    def outcomes(self, most: int) -> list[list[Any]]:
        """Every combination of values, or none if there are more than `most`."""
        values = [factor.outcomes for factor in self.factors]
        if np.prod([float(len(each)) for each in values]) > most:
            return []
        return [[value for part in parts for value in part] for parts in product(*values)]

    @cached_property
    def pooled(self) -> Pooled | None:
        """The pools, or None where there are too many. 1,000 alike features make only 1,001."""
        pools = Pooled(np.zeros((1, self.size)), np.ones((1, self.size)))
        for table in self._likelihoods:
            if pools.masses.size * len(table) > MOST_CELLS:
                return None
            evidence = (pools.evidence[:, None] + np.log(table)).reshape(-1, self.size)
            pools = _pool(evidence, (pools.masses[:, None] * table).reshape(-1, self.size))
        return pools

    def sampled_evidence(
        self, among: Iterable[int], size: int, generator: np.random.Generator
    ) -> Iterator[tuple[Floats, Floats | float]]:
        """The evidence `among` some classes, at outcomes drawn from each class in turn."""
        kept = list(among)
        for truth in range(self.size):
            logs = np.zeros((size, len(kept)))
            for table in self._likelihoods:
                drawn = generator.choice(
                    len(table), size, p=table[:, truth] / table[:, truth].sum()
                )
                logs += np.log(table[:, kept]).take(drawn, axis=0)
            yield logs, TIE

    @cached_property
    def _likelihoods(self) -> list[Floats]:
        return [factor.likelihoods(factor.outcomes) for factor in self.factors]

    def log_ratio(self, first: int, second: int) -> tuple[Floats, Floats, float] | None:
        """As for Gaussians, where it is linear: the features are independent, and each 0 or 1."""
        if not 0 < self.dimension <= MOST_WEIGHTS:
            return None
        if any(set(factor.outcomes) != {(0,), (1,)} for factor in self.factors):
            return None
        logs = np.log([factor.likelihoods([(0,), (1,)]) for factor in self.factors])
        off, on = (logs[..., second] - logs[..., first]).T
        if not np.isfinite(on - off).all():
            return None
        return np.zeros((self.dimension, self.dimension)), on - off, float(off.sum())


def _pool(evidence: Floats, masses: Floats) -> Pooled:
    possible = np.isfinite(evidence).any(axis=1)
    evidence, masses = evidence[possible], masses[possible]
    evidence -= evidence.max(axis=1, keepdims=True)
    keys = np.round(evidence / (TIE / 10))
    order = np.lexsort(keys.T)
    keys = keys[order]
    starts = np.flatnonzero(np.r_[True, (keys[1:] != keys[:-1]).any(axis=1)])
    return Pooled(evidence[order[starts]], np.add.reduceat(masses[order], starts))


class _Table(dict[Outcome, float]):
    """Probabilities by outcome, of which any other has 0."""

    def __missing__(self, outcome: Outcome) -> float:
        return 0.0


class _Counts(_Table):
    """The values that a SciPy distribution takes in earnest. It is asked about any other."""

    def __init__(self, what: str, distribution: Univariate) -> None:
        self._distribution = distribution

        values, reach = distribution.listed_values, 16
        while not values.size:
            near: Floats = distribution.median + np.arange(-reach, reach + 1, dtype=np.float64)
            chances = np.exp(distribution.log_density(near))
            # The sum rules out a second peak beyond the ends of the stretch.
            if chances[[0, -1]].max() < _NEGLIGIBLE and chances.sum() > 1 - 1e-6:
                values = near[chances > _NEGLIGIBLE]
            elif (reach := 2 * reach) > MOST_REACH:
                raise MinriskError(f"{what} reaches more than {MOST_REACH:,} from its median.")
        outcomes = [(int(value) if value.is_integer() else value,) for value in values.tolist()]
        super().__init__(zip(outcomes, np.exp(distribution.log_density(values)), strict=True))

    def __missing__(self, outcome: Outcome) -> float:
        if not isinstance(outcome[0], int | float | np.number):
            return 0.0
        return float(np.exp(self._distribution.log_density(np.array(outcome, dtype=float)))[0])


def has_features(given: Any) -> bool:
    """Whether a class is given by its features. A tuple of numbers is a mistake of another kind."""
    if isinstance(given, list | tuple):
        return not all(isinstance(each, int | float) for each in given)
    return isinstance(given, Joint | Mapping)


def features(distributions: Mapping[Any, Any]) -> Features:
    """From each class's `Joint`, or its independent features in a list or by name."""
    (first, layout), *others = ((c, _tables(c, given)) for c, given in distributions.items())
    for name, tables in others:
        if tables.keys() != layout.keys():
            ours, theirs = ([n for names in each for n in names] for each in (layout, tables))
            raise MinriskError(
                f"Every class needs the same features, given in the same way, but {quoted(first)} "
                f"has {listed(ours)} and {quoted(name)} has {listed(theirs)}."
            )
    factors = (Factor(n, [layout[n], *(tables[n] for _, tables in others)]) for n in layout)
    return Features(factors, len(distributions))


def _tables(name: Any, given: Any) -> dict[tuple[Any, ...], _Table]:
    if isinstance(given, Joint):
        return {given.variables: _joint_table(given)}
    if not has_features(given):
        raise MinriskError("If one class has a vector of discrete features, every class must.")
    if not given:
        raise MinriskError(f"The class {quoted(name)} has no features. Give it at least one.")
    if not isinstance(given, Mapping):
        given = {f"x{k}": each for k, each in enumerate(given, 1)}
    return {(feature,): _feature_table(name, feature, each) for feature, each in given.items()}


def _joint_table(joint: Joint) -> _Table:
    single = len(joint.variables) == 1
    return _Table({(key,) if single else key: p for key, p in joint.to_dict().items()})


def _feature_table(name: Any, feature: Any, given: Any) -> _Table:
    what = f"The feature {quoted(feature)} of {quoted(name)}"
    if isinstance(given, Mapping):
        try:
            return _joint_table(Joint(given, str(feature)))
        except MinriskError as error:
            raise MinriskError(f"{what} is no distribution. {error}") from None
    if isinstance(given, int | float) or not (counts := Univariate(name, given)).discrete:
        raise MinriskError(
            f"{what} must be a discrete distribution, such as bernoulli(0.8) or poisson(3), or a "
            "probability for each of its values."
        )
    return _Counts(what, counts)
