"""Groups' totals, of four kinds: trials, events, ratings and amounts.

Each kind knows its own prior and posterior, so that `rate` and `compare` need not.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from minrisk.arrays import Floats
from minrisk.errors import MinriskError, quoted
from minrisk.rates import checks, figures
from minrisk.rates.beta import Beta
from minrisk.rates.dirichlet import Dirichlet
from minrisk.rates.distribution import Distribution
from minrisk.rates.gamma import Gamma
from minrisk.rates.mean import Mean
from minrisk.rates.spread import Rows, Spread

if TYPE_CHECKING:
    import polars as pl

_NEUTRAL_TRIALS = 2  # the weight of the uniform Beta, so that only its centre changes
_USUAL_TAIL = 0.025


@dataclass(frozen=True, eq=False, kw_only=True)
class Counts(ABC):
    """What `count_by_group` found, to give to `rate`, `compare` or `shrink`.

    Attributes
    ----------
    names : list
        The groups' names, in the order in which they first came up.
    counted : mapping
        Which columns were read, and which outcomes were taken for what.
    segments : mapping
        The counts inside each value of `within`.
    warnings : tuple of str
        What deserved a look.
    """

    family: ClassVar[str]
    _ADDED: ClassVar[tuple[str, ...]]  # the fields that are sums over the trials

    names: list[Any] = field(default_factory=list)
    counted: Mapping[str, Any] = field(default_factory=dict)
    segments: Mapping[str, Counts] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    _spread: Spread | None = None  # None where the trials are independent

    def to_frame(self) -> pl.DataFrame:
        """A Polars frame with a row for each group."""
        return figures.frame({"name": self.names} | self._columns())

    @property
    @abstractmethod
    def _sums(self) -> tuple[Floats, Floats]:
        """Each group's total, and its trials or exposure."""

    @property
    def _observed(self) -> Floats:
        """Each group's raw rate or mean, which is NaN if it has no trials."""
        with np.errstate(invalid="ignore"):
            return np.asarray(np.divide(*self._sums))

    @property
    @abstractmethod
    def _variance(self) -> Floats:
        """The variance of one trial of each group, or of one unit of exposure."""

    def _discount(self, tail: float | None = None, more: Any = 0) -> Any:
        """How many of each group's trials are worth one independent trial.

        For a test at `tail`, each group's spread is only as sure as its own units make it, after
        `more` trials. For an estimate, the groups' units count together.
        """
        if (spread := self._spread) is None:
            return 1.0
        if tail is None:
            return spread.discount(_USUAL_TAIL, spread.freedom.sum())
        growth = 1 + more / np.maximum(self._sums[1], checks.SMALLEST)
        return spread.discount(tail, (spread.freedom + 1) * growth - 1)

    def _effective(self, discount: Any = None) -> Self:
        """The counts of independent trials that would tell as much."""
        if self._spread is None:
            return self
        discount = self._discount() if discount is None else discount
        sums = {name: (getattr(self, name).T / discount).T for name in self._ADDED}
        return replace(self, _spread=None, **sums)

    def _posterior(self, prior: Any) -> tuple[Any, Any]:
        """As `_updated`, but allowing for the spread."""
        if prior is not None or self._spread is None:
            return self._effective()._updated(prior)
        # The default prior is discounted too, lest it pull the estimate away from the counts.
        prior, posterior = self._updated(None)
        return prior, posterior._temper(self._discount())

    def _spread_columns(self) -> figures.Columns:
        if self._spread is None:
            return {}
        return {"units": _whole(self._spread.units), "design_effect": self._spread.design_effect}

    @abstractmethod
    def _columns(self) -> figures.Columns:
        """The totals, under their JSON keys."""

    @abstractmethod
    def _updated(self, prior: Any) -> tuple[Any, Any]:
        """The prior, which is the default for None, and the posterior."""

    def _means(self, posterior: Any) -> Distribution:
        """What a posterior says of each group's rate or mean."""
        means: Distribution = posterior
        return means

    @abstractmethod
    def _neutral(self) -> Distribution:
        """The means under a weak prior centred on all groups together, which favours none."""

    def _setting(self, prior: Any) -> dict[str, Any]:
        """The figures that hold for every group."""
        parameters = prior and [np.asarray(part).tolist() for part in prior._parameters]
        return {"family": self.family, "counted": dict(self.counted), "prior": parameters}


@dataclass(frozen=True, eq=False)
class Trials(Counts):
    """Each group's `successes` in `trials`."""

    family = "beta"
    _ADDED = "successes", "trials"

    successes: Floats
    trials: Floats

    @property
    def _sums(self) -> tuple[Floats, Floats]:
        return self.successes, self.trials

    @property
    def _variance(self) -> Floats:
        return self._observed * (1 - self._observed)

    def _columns(self) -> figures.Columns:
        return {"successes": _whole(self.successes), "trials": _whole(self.trials)}

    def _updated(self, prior: Any) -> tuple[Beta, Beta]:
        prior = _check_prior(prior, Beta.uniform())
        return prior, prior._plus(*self._sums)

    def _neutral(self) -> Beta:
        outcomes = _total(self.successes) + 0.5, _total(self.trials - self.successes) + 0.5
        a, b = (_NEUTRAL_TRIALS * part / sum(outcomes) for part in outcomes)
        return Beta._of((a, b), *self._sums)


@dataclass(frozen=True, eq=False)
class Events(Counts):
    """Each group's `events` in an `exposure`."""

    family = "gamma"
    _ADDED = "events", "exposure"

    events: Floats
    exposure: Floats

    @property
    def _sums(self) -> tuple[Floats, Floats]:
        return self.events, self.exposure

    @property
    def _variance(self) -> Floats:
        return self._observed

    def _columns(self) -> figures.Columns:
        return {"events": _whole(self.events), "exposure": self.exposure}

    def _updated(self, prior: Any) -> tuple[Gamma, Gamma]:
        prior = _check_prior(prior, Gamma.jeffreys())
        if self.names and not np.any(prior.rate) and not self.exposure.all():
            name = self.names[np.argwhere(np.atleast_1d(self.exposure) == 0)[0, -1]]
            raise MinriskError(
                f"{quoted(name)} has no exposure. Remove it, or give the prior a mean "
                "(--prior-mean)."
            )
        return prior, prior._after(*self._sums)

    def _neutral(self) -> Gamma:
        exposure = np.maximum(_total(self.exposure), checks.SMALLEST)
        # Half an event, as in Jeffreys's prior, but with the exposure that it would take.
        return Gamma._of((0.5, 0.5 * exposure / (_total(self.events) + 0.5)), *self._sums)


@dataclass(frozen=True, eq=False)
class Ratings(Counts):
    """Each group's `rating_counts`: how often it got each of the `grades`."""

    family = "dirichlet"
    _ADDED = ("rating_counts",)

    rating_counts: Floats
    grades: Floats

    @property
    def _sums(self) -> tuple[Floats, Floats]:
        return self.rating_counts @ self.grades, self.rating_counts.sum(axis=-1)

    @property
    def _variance(self) -> Floats:
        return self.rating_counts @ self.grades**2 / self._sums[1] - self._observed**2

    def _columns(self) -> figures.Columns:
        return {"trials": _whole(self._sums[1]), "rating_counts": _whole(self.rating_counts)}

    def _updated(self, prior: Any) -> tuple[Dirichlet, Dirichlet]:
        prior = _check_prior(prior, Dirichlet.uniform(len(self.grades)))
        if (categories := prior.alpha.shape[-1]) != len(self.grades):
            raise MinriskError(
                f"The prior has {categories:,} parameters, but there are {len(self.grades):,} "
                "grades. Give one for each."
            )
        return prior, prior._plus(self.rating_counts)

    def _means(self, posterior: Dirichlet) -> Mean:
        return posterior.average(self.grades)

    def _neutral(self) -> Mean:
        pooled = self.rating_counts.sum(axis=-2, keepdims=True) + 0.5
        prior = _NEUTRAL_TRIALS * pooled / _total(pooled)
        return self._means(Dirichlet._of(prior, self.rating_counts))

    def _setting(self, prior: Any) -> dict[str, Any]:
        return super()._setting(prior) | {"grades": self.grades.tolist()}


@dataclass(frozen=True, eq=False)
class Amounts(Counts):
    """Each group's `total` of an amount over its `trials`.

    `successes` are the trials whose amount was not 0, `squares` is the sum of the amounts' squares,
    and `floor` is 0 or else the lowest amount. A row's trials are taken to share its amount evenly.
    """

    family = "amount"
    _ADDED = "successes", "trials", "total", "squares"

    successes: Floats
    trials: Floats
    total: Floats
    squares: Floats
    floor: float
    _unseen: Floats  # as `Rows.unseen` gives it

    @classmethod
    def _of(cls, rows: Rows) -> Self:
        amounts = rows.total / rows.size
        added = rows.size * (amounts != 0), rows.size, rows.total, amounts * rows.total
        successes, trials, total, squares = map(rows.sum, added)
        return cls(successes, trials, total, squares, amounts.min(initial=0), rows.unseen())

    @property
    def _sums(self) -> tuple[Floats, Floats]:
        return self.total, self.trials

    @property
    def _variance(self) -> Floats:
        return self.squares / self.trials - self._observed**2

    @property
    def _vary(self) -> bool:
        """Whether the amounts show a spread, beyond what their squares' rounding could hide."""
        if "trials" in self.counted and self._spread and self._spread.units.min() < 2:
            return False
        return bool(self.total.sum() ** 2 < (1 - 1e-12) * self.squares.sum() * self.trials.sum())

    def _columns(self) -> figures.Columns:
        counts = {"successes": _whole(self.successes), "trials": _whole(self.trials)}
        return counts | {"total": self.total}

    def _updated(self, prior: Any) -> tuple[None, Mean]:
        if prior is not None:
            raise MinriskError("Amounts take no prior: theirs comes from all the groups together.")
        return None, self._neutral()

    def _neutral(self) -> Mean:
        """The Bayesian bootstrap's moments, which assume no shape for the amounts.

        The prior is as much of the pooled trials as holds one amount that is not 0, so that a
        group with no buyer yet is not taken to be sure of having none.
        """
        if not self._vary:
            raise MinriskError(
                "All the amounts are the same, or a variant has only one total of them, so nothing "
                "shows how much they vary."
            )
        trials, total, squares = (
            sums + sums.sum() / self.successes.sum()
            for sums in (self.trials, self.total, self.squares)
        )
        mean = total / trials
        spread = np.maximum(squares / trials - mean**2, np.finfo(float).eps * mean**2)
        return Mean(mean, spread / (trials + 1), self.trials, self.floor, np.inf, self._unseen)


def as_counts(counts: Counts | None, names: Iterable[Any] | None = None, **given: Any) -> Counts:
    """The counts that a public function was given, whole or as its keyword arguments."""
    kinds = {_READERS[keyword] for keyword, value in given.items() if value is not None}
    if len(kinds) + (counts is not None) != 1 or not isinstance(counts, Counts | None):
        more = "".join(f", or {word}" for word in ("rating_counts", "amounts") if word in given)
        raise MinriskError(
            f"Give either successes and trials, or events and exposure{more}, "
            "or what count_by_group found."
        )
    found = counts or kinds.pop()(given)
    return found if names is None else replace(found, names=_check_names(names, found))


def _check_names(names: Iterable[Any], counts: Counts) -> list[Any]:
    names, groups = list(names), np.shape(counts._sums[1])[-1:]
    if groups and groups[0] not in (1, len(names)):  # a lone count stands for every group's
        raise MinriskError(f"There are {groups[0]:,} groups, but names has {len(names):,}.")
    for name, uses in Counter(names).most_common(1):
        if uses > 1:
            raise MinriskError(f"Two variants are named {quoted(name)}. Give each its own name.")
    return names


def _trials(given: Mapping[str, Any]) -> Trials:
    return Trials(*checks.successes_in_trials(given["successes"], given["trials"]))


def _events(given: Mapping[str, Any]) -> Events:
    return Events(*checks.events_in_exposure(given["events"], given["exposure"]))


def _ratings(given: Mapping[str, Any]) -> Ratings:
    table = np.atleast_2d(checks.counts("rating_counts", given["rating_counts"]))
    return Ratings(table, checks.scores("grades", given["grades"], table.shape[-1]))


def _amounts(given: Mapping[str, Any]) -> Amounts:
    lists = given["amounts"]
    named = isinstance(lists, Mapping)
    rows = lists.items() if named else enumerate(lists if np.iterable(lists) else [lists])
    each = [checks.amounts(f"amounts[{key!r}]", values) for key, values in rows]
    if not each or any(values.ndim != 1 for values in each):
        raise MinriskError("amounts must hold a list for each variant, with an amount a trial.")
    values, repeats = zip(*(np.unique(x, return_counts=True) for x in each), strict=True)
    group = np.repeat(np.arange(len(each)), list(map(len, values)))
    sizes = np.ones(len(group)), np.concatenate(repeats).astype(float)
    counts = Amounts._of(Rows(len(each), group, np.concatenate(values), *sizes))
    return replace(counts, names=list(lists) if named else [])


_READERS = {
    "successes": _trials,
    "trials": _trials,
    "events": _events,
    "exposure": _events,
    "rating_counts": _ratings,
    "grades": _ratings,
    "amounts": _amounts,
}


def _check_prior(prior: Any, default: Beta | Gamma | Dirichlet) -> Any:
    if prior is not None and not isinstance(prior, type(default)):
        raise MinriskError(
            f"The prior is {quoted(prior)}, but successes and trials take a Beta, "
            "events and exposure take a Gamma, and ratings take a Dirichlet."
        )
    return default if prior is None else prior


def _total(values: Floats) -> Floats:
    return np.asarray(values.sum(axis=-1, keepdims=True))


def _whole(values: Floats) -> Any:
    return np.asarray(values).astype(np.int64)
