"""One rate or many groups' rates, with their intervals, predictions and ranking."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from minrisk.errors import MinriskError
from minrisk.rates import checks, figures
from minrisk.rates.beta import Beta
from minrisk.rates.counts import Amounts, Counts, as_counts
from minrisk.rates.dirichlet import Dirichlet
from minrisk.rates.distribution import Distribution
from minrisk.rates.gamma import Gamma
from minrisk.rates.numerics.arrays import ranks
from minrisk.rates.spelling import amount
from minrisk.rates.wording import GROUPS_SHOWN, estimate_summary
from minrisk.result import Result
from minrisk.summary import Chart, Summary

if TYPE_CHECKING:
    import polars as pl


class Estimate(Result):
    """What `rate` found. Arrays have a value for each group, or for each of the `top` in order.

    Attributes
    ----------
    names : list
        The groups' names, or their positions if they were given none.
    mean, interval : array, and (low, high)
        Each group's estimated rate or mean rating, and its interval at the level asked for.
    warnings : list of str
        What deserved a look in the table that was counted.
    """

    def __init__(
        self, rates: Distribution, setting: figures.Figures, columns: figures.Columns, raw: Any
    ) -> None:
        self._rates, self._setting, self._columns, self._raw = rates, setting, columns, raw
        self.names: list[Any] = columns["name"]
        self.mean, self.interval = columns["mean"], columns["interval"]
        self.warnings: list[str] = setting["warnings"]

    def to_dict(self, first: int | None = None) -> dict[str, Any]:
        """The figures of `minrisk rate --json`, with every group or only the `first` few."""
        shown = figures.take(self._columns, np.arange(len(self.names))[:first])
        return self._setting | {"groups": figures.by_group(shown)}

    def to_frame(self) -> pl.DataFrame:
        """A Polars frame with a row for each group, as `minrisk rate -o` writes it."""
        return figures.frame(self._columns)

    def summary(self) -> Summary:
        """What `minrisk rate` prints."""
        extremes = figures.take(self._columns, [self.mean.argmax(), self.mean.argmin()])
        return estimate_summary(self.to_dict(GROUPS_SHOWN), *figures.by_group(extremes))

    def charts(self) -> list[Chart]:
        """The charts of its page, each a title, a Matplotlib figure and a note."""
        from minrisk.rates.charts import estimate_charts

        return estimate_charts(self._rates, self._setting, self._columns, self._raw)


def rate(
    counts: Counts | None = None,
    *,
    successes: ArrayLike | None = None,
    trials: ArrayLike | None = None,
    events: ArrayLike | None = None,
    exposure: ArrayLike | None = None,
    rating_counts: ArrayLike | None = None,
    grades: ArrayLike | None = None,
    prior: Beta | Gamma | Dirichlet | None = None,
    names: Iterable[Any] | None = None,
    shrink: bool = False,
    top: int | None = None,
    level: float = 0.95,
    hdi: bool = False,
    threshold: float | None = None,
    next: float | None = None,
) -> Estimate:
    """Estimate one rate, or each group's, from counts that are given as to `compare`.

    Parameters
    ----------
    prior : Beta, Gamma or Dirichlet, optional
        The uniform one, or for events Jeffreys's, unless another is given.
    names : iterable, optional
        A name for each group.
    shrink : bool
        Whether to learn the prior from the groups, and rank them. The intervals, chances and
        predictions then allow for the prior having been learned.
    top : int, optional
        Keep only this many groups, those with the highest means, from the best down.
    level, hdi : float, bool
        The intervals' level, and whether to add the shortest region of that level.
    threshold : float, optional
        Add the chances of a rate below and above this.
    next : float, optional
        Predict the count in this many more trials, or this much more exposure.

    Examples
    --------
    >>> shops = rate(successes=[1, 30, 90], trials=[1, 100, 120], names="abc", shrink=True, top=2)
    >>> shops.names, shops.mean.round(2).tolist()
    (['c', 'a'], [0.74, 0.64])
    """
    counts = as_counts(
        counts,
        names,
        successes=successes,
        trials=trials,
        events=events,
        exposure=exposure,
        rating_counts=rating_counts,
        grades=grades,
    )
    counts, level = _as_named_list(counts), checks.level("level", level)
    setting: figures.Figures = {"level": level}
    posterior: Any
    if shrink:
        from minrisk.rates.pooling import Pooling  # it loads SciPy, which one rate can spare

        if prior is not None:
            raise MinriskError("Shrinking learns the prior from the groups, so give none.")
        shrunk = Pooling(counts)
        prior, posterior, setting["pooled"] = shrunk.prior, shrunk.posterior, shrunk.pooled
        rates, mean, interval = shrunk._averaged, shrunk.mean, shrunk.interval(level)
    else:
        prior, posterior = counts._posterior(prior)
        rates = counts._means(posterior)
        mean, interval = rates.mean, rates.interval(level)
    if mean.shape != (len(counts.names),):
        raise MinriskError("The prior must be one for all the groups, or one for each.")
    weight = posterior.prior_weight
    columns = {"name": counts.names, **counts._columns(), "posterior": posterior._parameters}
    columns |= {"mean": mean, "interval": interval}
    columns |= {"prior_weight": weight, "data_weight": 1 - weight}
    if shrink or top is not None:
        columns["rank"] = ranks(mean)
    columns |= counts._spread_columns()
    raw = counts._observed
    if top is not None:
        number = checks.counts("top", top)
        checks.require("top", number, number > 0, "1 or more")
        setting["top"] = top = int(checks.single("top", number))
        # Pooled groups tie, but not in what they may be.
        best = np.lexsort((-rates.mean, -mean))[:top]
        columns, rates, raw = figures.take(columns, best), rates[best], raw[best]
    if hdi:
        pieces = zip(*(zip(*ends, strict=True) for ends in rates.hdi(level)), strict=True)
        columns["hdi"] = [[[float(a), float(b)] for a, b in own if a <= b] for own in pieces]
    if threshold is not None:
        setting["threshold"] = threshold = _check_threshold(threshold, rates)
        columns |= {"p_below": rates.cdf(threshold), "p_above": rates.sf(threshold)}
    if next is not None:
        setting["next"] = next = checks.single("next", next)
        columns |= {"next_mean": columns["mean"] * next} | _prediction(rates, next, level)
    setting |= {"group_count": len(counts.names), "warnings": list(counts.warnings)}
    return Estimate(rates, counts._setting(prior) | setting, columns, raw)


def _as_named_list(counts: Counts) -> Counts:
    """The counts as one list of named groups."""
    if isinstance(counts, Amounts):
        raise MinriskError("Amounts have no rate. Give them to compare.")
    lone = {name: x[None] for name, x in vars(counts).items() if getattr(x, "shape", None) == ()}
    counts = replace(counts, **lone)
    shape = counts._sums[1].shape
    if len(shape) > 1 or not shape[0]:
        raise MinriskError("Give one group's counts, or one list of groups.")
    if len(counts.names) not in (0, shape[0]):
        raise MinriskError(f"There is 1 group, but names has {len(counts.names):,}.")
    return replace(counts, names=counts.names or list(range(shape[0])))


def _check_threshold(threshold: Any, rates: Distribution) -> float:
    value = checks.single("threshold", threshold)
    if not rates[0].ppf(0) <= value <= rates[0].ppf(1):
        noun = "mean rating" if rates.family == "mean" else "rate"
        raise MinriskError(f"--threshold is {amount(value)}, which no {noun} can be.")
    return value


def _prediction(rates: Distribution, size: float, level: float) -> figures.Columns:
    try:
        if isinstance(rates, Gamma):
            # So far past the highest likely rate's Poisson that the rest is below 1e-12.
            expected = max(0.0, float(rates.ppf(1 - 1e-13).max()) * size)
            chances = rates.predictive(int(min(1e15, expected + 8 * expected**0.5 + 12)), size)
        elif isinstance(rates, Beta):
            chances = rates.predictive(size)  # type: ignore[arg-type]  # it checks for a whole one
        else:
            raise MinriskError("there must be successes or events to predict, not ratings.")
    except MinriskError as error:
        raise MinriskError(f"For --next, {error}") from None
    below, tail = chances.cumsum(axis=-1), (1 - level) / 2
    ends = (below < tail).sum(axis=-1), (below[:, :-1] < 1 - tail).sum(axis=-1)
    return {"next_interval": ends, "predictive": chances}
