"""Which of several variants has the best rate, and how sure that is."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from minrisk.arrays import Floats
from minrisk.errors import MinriskError, hint, listed, quoted, warn
from minrisk.plain import plain
from minrisk.rates import checks, figures, spelling
from minrisk.rates.beta import Beta
from minrisk.rates.comparing import diagnostics, leads
from minrisk.rates.comparing.best import chances_and_losses
from minrisk.rates.comparing.lift import log_ratio_interval
from minrisk.rates.comparing.verdict import Judge
from minrisk.rates.counts import Amounts, Counts, as_counts
from minrisk.rates.dirichlet import Dirichlet
from minrisk.rates.distribution import Values
from minrisk.rates.gamma import Gamma
from minrisk.rates.numerics.arrays import unwrap
from minrisk.rates.wording import comparison_summary
from minrisk.result import Result
from minrisk.summary import Chart, Summary

if TYPE_CHECKING:
    import polars as pl

MOST_VARIANTS = 2_000


class Comparison(Result):
    """What `compare` found. Arrays have the variants on their last axis.

    With amounts or ratings, read "mean" for "rate".

    Attributes
    ----------
    names : list
        The variants' names, or their positions if they were given none.
    baseline : name
        The variant that lift and difference are measured against.
    posterior : Beta, Gamma or Mean
        The variants' rates.
    p_best : array
        The chance that each variant has the best rate.
    expected_loss, expected_cost : array
        How far each rate is expected to fall short of the best one, and that times the value.
    segments : dict
        A comparison inside each segment, if the counts have segments.
    warnings : list of str
        What deserved a look.
    """

    def __init__(
        self,
        counts: Counts,
        prior: Any,
        baseline: Any,
        value: float | None,
        lowest: bool,
        sequential: bool,
    ) -> None:
        self._prior, self._updated = counts._posterior(prior)
        self.posterior: Any = counts._means(self._updated)
        self.names = _names(counts.names, np.atleast_1d(self.posterior.mean).shape[-1])
        if baseline is not None and baseline not in self.names:
            raise MinriskError(
                f"The baseline {quoted(baseline)} is no variant. {hint(baseline, self.names)}"
            )
        self._baseline = 0 if baseline is None else self.names.index(baseline)
        self.baseline = self.names[self._baseline]
        self._counts, self._value = replace(counts, names=self.names), value
        # A prior for each variant stands for earlier counts. One that all share is no evidence.
        shared = prior is None or np.shape(prior._parameters[0])[-1:] in ((), (1,))
        self._judge = Judge(self.posterior, counts if shared else None, lowest, sequential)
        self.p_best, self.expected_loss = self._judge.p_best, self._judge.losses
        self.expected_cost = self.expected_loss * (value or 1)
        self.segments = {
            name: Comparison(
                part,
                prior if shared else None,
                self.baseline if self.baseline in part.names else None,
                value,
                lowest,
                sequential,
            )
            for name, part in counts.segments.items()
            if len(part.names) > 1 and (not isinstance(part, Amounts) or part._vary)
        }
        self.warnings = list(counts.warnings)
        self._shares: Floats | None = None
        self._worked_out: dict[float, figures.Columns] = {}

    @property
    def best(self) -> Any:
        """The name of the variant to choose: the one with the least expected loss."""
        names = np.fromiter(self.names, dtype=object)
        return names[self.expected_loss.argmin(axis=-1)]

    @property
    def p_beats_baseline(self) -> Floats:
        """The chance that each variant's rate is better than the baseline's, whose own is NaN."""
        own = np.arange(len(self.names))
        pairs = leads.pairs(self.posterior, own, self._baseline)
        chances, _ = chances_and_losses(pairs, self._judge.lowest)
        return np.where(own == self._baseline, np.nan, chances[..., 0])

    @property
    def difference(self) -> Floats:
        """Each variant's mean rate less the baseline's."""
        mean: Floats = self.posterior.mean
        return mean - mean[..., self._baseline, None]

    def difference_interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """The (low, high) of each variant's rate less the baseline's.

        It leaves out 0 just where the two alone would be `settled`. In a sequential comparison,
        the chance `level` is that it holds at every look.
        """
        return self._judge.difference_interval(self._baseline, checks.level("level", level))

    @property
    def lift(self) -> Floats:
        """Each variant's mean rate over the baseline's, less 1. It is NaN unless both exceed 0."""
        mean = np.where(self.posterior.mean > 0, self.posterior.mean, np.nan)
        return mean / mean[..., self._baseline, None] - 1

    def lift_interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """The (low, high) of each variant's rate over the baseline's, less 1."""
        return self._lift_interval(level, self.difference_interval(level))

    def settled(self, level: float = 0.95, *, tolerance: float | None = None) -> Values:
        """Whether the choice is safe to make. It never is where `lead_from_prior`.

        It is once the interval of `best` against every rival leaves out 0. Equal variants get a
        winner with a chance of at most 1 - `level`: at one look or, if sequential, over all looks.

        With a `tolerance`, it is once `best` is expected to cost less than that or, if sequential,
        once no rival can still be better by that much.
        """
        return unwrap(self._judge.settled(*self._goal(level, tolerance)))

    def lead_from_prior(self, level: float = 0.95, *, tolerance: float | None = None) -> Values:
        """Whether `best` owes its lead to the prior that the variants share, not to the counts."""
        return unwrap(self._judge.lead_from_prior(*self._goal(level, tolerance)))

    def trials_to_settle(self, level: float = 0.95, *, tolerance: float | None = None) -> Values:
        """How many more trials of each variant would make it `settled`, if the means hold.

        They will not quite hold, so that many settle it about half the time: `plan` gives a surer
        number. For events it is the further exposure. It is infinite where no amount would do, as
        when the means are tied and there is no tolerance.
        """
        return unwrap(self._judge.trials_to_settle(*self._goal(level, tolerance)))

    def to_dict(self, level: float = 0.95, *, tolerance: float | None = None) -> dict[str, Any]:
        """What `minrisk compare --json` prints, with None for a figure that is not finite."""
        variants, sizes = figures.by_group(self._columns(level)), diagnostics.assigned(self._counts)
        beaten, split = self._judge.beaten(level), None
        if self._shares is not None:
            p_value = diagnostics.split_p_value(sizes, self._shares)
            split = {"shares": self._shares.tolist(), "p_value": p_value}
        found = self._counts._setting(self._prior) | {
            "level": level,
            "lowest": self._judge.lowest,
            "value": self._value,
            "tolerance": tolerance,
            "sequential": self._judge.sequential,
            "baseline": self.baseline,
            "best": self.best,
            "settled": self.settled(level, tolerance=tolerance),
            "lead_from_prior": self.lead_from_prior(level, tolerance=tolerance),
            "trials_to_settle": self.trials_to_settle(level, tolerance=tolerance),
            "unbeaten": [self.names[i] for i in np.sort(self._judge.rivals[~beaten])],
            "split": split,
            "variants": variants,
            "segments": [
                {"name": name, "baseline": part.baseline, "best": part.best}
                | {"variants": figures.by_group(part._columns(level))}
                for name, part in self.segments.items()
            ],
            "warnings": self.warnings,
        }
        return {key: plain(value) for key, value in found.items()}

    def to_frame(self, level: float = 0.95) -> pl.DataFrame:
        """A Polars frame with a row for each variant, then for each in each `segment`."""
        import polars as pl

        whole = figures.frame(self._columns(level))
        if not self._counts.segments:
            return whole
        parts = {None: whole} | {name: part.to_frame(level) for name, part in self.segments.items()}
        named = (
            part.select(pl.lit(name, pl.String).alias("segment"), pl.all())
            for name, part in parts.items()
        )
        return pl.concat(named, how="diagonal")

    def summary(self, level: float = 0.95, *, tolerance: float | None = None) -> Summary:
        """What `minrisk compare` prints. An array of comparisons gets a row for each."""
        if self._is_single:
            return comparison_summary(self.to_dict(level, tolerance=tolerance))
        best, chances = np.asarray(self.best), self.p_best
        settled = np.asarray(self.settled(level, tolerance=tolerance))

        def cells(at: tuple[int, ...]) -> list[str]:
            chance = chances[at][self.names.index(best[at])]
            return [str(best[at]), spelling.chance(chance), "yes" if settled[at] else "no"]

        return Summary(spelling.array_table(("leader", "P(best)", "settled"), best.shape, cells))

    def charts(self, level: float = 0.95) -> list[Chart]:
        """The charts of its page, each a title, a Matplotlib figure and a note."""
        from minrisk.rates.charts import comparison_charts

        setting = self._counts._setting(self._prior) | {"level": level, "baseline": self.baseline}
        return comparison_charts(self.posterior, setting, self._columns(level), self._judge.lowest)

    def to_html(self, level: float = 0.95, *, tolerance: float | None = None) -> str:
        """The page that `save_report` writes."""
        from minrisk.report.page import summary_page

        summary = comparison_summary(self.to_dict(level, tolerance=tolerance))
        summary.parts.insert(0, summary.parts.pop())  # a terminal ends with the verdict
        return summary_page(summary, lambda: self.charts(level))

    def save_report(
        self, path: str | os.PathLike[str], level: float = 0.95, *, tolerance: float | None = None
    ) -> None:
        """Write an HTML page with the verdict and its charts, which works offline."""
        from minrisk.report.page import save_page

        save_page(path, self.to_html(level, tolerance=tolerance))

    @property
    def _is_single(self) -> bool:
        """Whether this is one comparison, with each variant's counts."""
        return self.p_best.ndim == 1 and np.shape(self._counts._sums[1]) == self.p_best.shape

    def _lift_interval(self, level: float, gaps: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
        """The posterior's interval, but with no end on another side of 0 than the difference's."""
        rates, mean = self.posterior, np.where(self.posterior.mean > 0, self.posterior.mean, 1)
        if rates.family == "mean":  # a ratio is measured from 0, wherever the range starts
            rates = Gamma._matching(mean, rates.variance)
        with np.errstate(over="ignore"):
            ends = np.expm1(log_ratio_interval(rates, self._baseline, (1 - level) / 2))
        scaled = np.maximum(np.array(gaps) / mean[..., self._baseline, None], -1)
        ends = np.where(np.sign(ends) == np.sign(scaled), ends, scaled)
        low, high = np.where(np.isnan(self.lift), np.nan, ends)
        return low, high

    def _goal(self, level: float, tolerance: float | None) -> tuple[float, float | None]:
        """The level, and the tolerance as a rate."""
        if tolerance is not None:
            tolerance = checks.single("tolerance", tolerance, checks.positives)
        return checks.level("level", level), tolerance and tolerance / (self._value or 1)

    def _columns(self, level: float) -> figures.Columns:
        if not self._is_single:
            raise MinriskError(
                "A table or a page holds one comparison, with each variant's counts."
            )
        if (level := checks.level("level", level)) not in self._worked_out:
            gaps = self.difference_interval(level)
            self._worked_out[level] = {
                "name": self.names,
                **self._counts._columns(),
                "posterior": self._updated._parameters,
                "mean": self.posterior.mean,
                "interval": self.posterior.interval(level),
                "p_best": self.p_best,
                "expected_loss": self.expected_loss,
                "expected_cost": self.expected_cost,
                "lift": self.lift,
                "lift_interval": self._lift_interval(level, gaps),
                "p_beats_baseline": self.p_beats_baseline,
                "difference": self.difference,
                "difference_interval": gaps,
                **self._counts._spread_columns(),
            }
        return self._worked_out[level]

    def _diagnose(self, split: Any, baseline: Any) -> Iterator[str]:
        """The warnings about one experiment. An array of them gets none."""
        counts = self._counts
        if split is not None and counts.family == "gamma":
            raise MinriskError("A split is of trials, so events in an exposure take none.")
        if not self._is_single:
            if split is not None:
                raise MinriskError("A split is checked for one comparison at a time.")
            return
        if counts.family != "gamma":
            self._shares = diagnostics.intended_shares(split, counts)
            yield from diagnostics.broken_split(counts, self._shares, split is not None)
        if baseline is None:
            yield from diagnostics.unused_control(self.names)
        if idle := [name for name in counts.segments if name not in self.segments]:
            yield f"There is nothing to compare within {listed(idle)}: one variant, or one amount."
        if self.segments:
            compared = replace(counts, segments={n: counts.segments[n] for n in self.segments})
            leader = self.names.index(self.best)
            yield from diagnostics.disagreement(compared, leader, self._judge.lowest)


def compare(
    counts: Counts | None = None,
    *,
    successes: ArrayLike | None = None,
    trials: ArrayLike | None = None,
    events: ArrayLike | None = None,
    exposure: ArrayLike | None = None,
    prior: Beta | Gamma | Dirichlet | None = None,
    names: Iterable[Any] | None = None,
    baseline: Any = None,
    value: float | None = None,
    lowest: bool = False,
    amounts: Iterable[ArrayLike] | Mapping[Any, ArrayLike] | None = None,
    rating_counts: ArrayLike | None = None,
    grades: ArrayLike | None = None,
    sequential: bool = False,
    split: ArrayLike | Mapping[Any, float] | None = None,
) -> Comparison:
    """Compare variants by their `successes` in `trials`, or by their `events` in an `exposure`.

    The variants lie along the last axis, and any axes before it hold separate comparisons.

    Parameters
    ----------
    counts : Counts, optional
        What `count_by_group` found in a table, in place of the numbers. Only such counts can allow
        for the spread of days or users.
    prior : Beta, Gamma or Dirichlet, optional
        The uniform one, or for events Jeffreys's, unless another is given.
    names : iterable, optional
        A name for each variant.
    baseline : name, optional
        The variant that lift and difference are measured against, if not the first.
    value : float, optional
        What one success is worth, or what one event costs.
    lowest : bool
        Whether the best rate is the lowest, as with defects.
    amounts : iterable or mapping, optional
        For each variant, every trial's amount, such as each visitor's revenue.
    rating_counts, grades : array, optional
        How often each variant got each grade, and what each grade scores, if not 1, 2, ...
    sequential : bool
        Whether the verdict must hold however often the comparison is repeated as counts come in.
    split : array or mapping, optional
        Each variant's intended share of the trials or units, if not even.

    Examples
    --------
    >>> ab = compare(successes=[120, 140], trials=[1000, 1000], names=["old", "new"])
    >>> ab.best, ab.p_best.round(4).tolist()
    ('new', [0.0921, 0.9079])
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
        amounts=amounts,
    )
    if value is not None:
        value = checks.single("value", value, checks.positives)
    found = Comparison(counts, prior, baseline, value, bool(lowest), bool(sequential))
    for message in found._diagnose(split, baseline):
        found.warnings.append(message)
        warn(message)
    return found


def _names(names: list[Any], variants: int) -> list[Any]:
    if not 2 <= variants <= MOST_VARIANTS:
        raise MinriskError(f"A comparison takes 2 to {MOST_VARIANTS:,} variants, not {variants:,}.")
    if len(names) not in (0, variants):
        raise MinriskError(f"There are {variants:,} variants, but names has {len(names):,}.")
    return list(names or range(variants))
