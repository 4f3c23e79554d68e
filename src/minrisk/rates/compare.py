"""Which of several variants has the best rate, and how sure that is."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from minrisk.errors import MinriskError, hint, listed, quoted, warn
from minrisk.plain import plain as for_json
from minrisk.rates import checks
from minrisk.rates.beta import Beta
from minrisk.rates.comparing import diagnostics, leads
from minrisk.rates.comparing.best import chances_and_losses
from minrisk.rates.comparing.difference import difference_interval
from minrisk.rates.comparing.lift import log_ratio_interval
from minrisk.rates.comparing.verdict import Judge
from minrisk.rates.counts import Amounts, Counts, gathered
from minrisk.rates.dirichlet import Dirichlet
from minrisk.rates.distribution import Values
from minrisk.rates.gamma import Gamma
from minrisk.rates.numerics.arrays import Floats, plain
from minrisk.rates.text import notebook, records
from minrisk.rates.text.wording import comparison_text

if TYPE_CHECKING:
    import polars as pl

MOST_VARIANTS = 2_000


class Comparison:
    """What `compare` found. Arrays have the variants on their last axis.

    With amounts or ratings, read "mean" for "rate".

    Attributes:
        names: the variants' names, or their positions if they were given none.
        baseline: the name of the variant that lift and difference are measured against.
        posterior: the variants' rates, as a `Beta` or a `Gamma`, or their means, as a `Mean`.
        p_best: the chance that each variant has the best rate.
        expected_loss: how far each variant's rate is expected to fall short of the best one.
        expected_cost: the expected loss times the value: money a trial, or a unit of exposure.
        segments: a comparison inside each segment, if the counts have segments.
        warnings: what deserved a look.
    """

    def __init__(
        self,
        counts: Counts,
        prior: Any,
        baseline: Any,
        value: float,
        lowest: bool,
        sequential: bool,
    ) -> None:
        self._prior, self._updated = counts._updated(prior)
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
        self.expected_cost = self.expected_loss * value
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
        self._worked_out: dict[float, records.Columns] = {}

    def __repr__(self) -> str:
        chances = np.array2string(self.p_best, precision=4, separator=", ", suppress_small=True)
        return f"Comparison(names={self.names}, p_best={chances})"

    @property
    def best(self) -> Any:
        """The name of the variant to choose: the one with the least expected loss."""
        names = np.fromiter(self.names, dtype=object)
        return names[self.expected_loss.argmin(axis=-1)]

    @property
    def p_beats_baseline(self) -> Floats:
        """The chance that each variant's rate is better than the baseline's, whose own is NaN."""
        own = np.arange(len(self.names))
        pairs = self.posterior[..., np.column_stack([own, np.full_like(own, self._baseline)])]
        chances, _ = chances_and_losses(pairs, self._judge.lowest)
        return np.where(own == self._baseline, np.nan, chances[..., 0])

    @property
    def difference(self) -> Floats:
        """Each variant's mean rate less the baseline's."""
        mean: Floats = self.posterior.mean
        return mean - mean[..., self._baseline, None]

    def difference_interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """The equal-tailed (low, high) of each variant's rate less the baseline's.

        In a sequential comparison it is wider: the chance `level` is that it holds at every look.
        """
        tail = (1 - checks.level("level", level)) / 2
        if not self._judge.sequential:
            return difference_interval(self.posterior, self._baseline, tail)
        is_baseline = np.arange(len(self.names)) == self._baseline
        low, high = leads.bounds(self._judge.neutral, is_baseline, tail, sequential=True)
        widest = self.posterior.ppf(1) - self.posterior.ppf(0)
        return np.maximum(low, -widest), np.minimum(high, widest)

    @property
    def lift(self) -> Floats:
        """Each variant's mean rate over the baseline's, less 1. It is NaN unless both exceed 0."""
        mean = np.where(self.posterior.mean > 0, self.posterior.mean, np.nan)
        return mean / mean[..., self._baseline, None] - 1

    def lift_interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """The equal-tailed (low, high) of each variant's rate over the baseline's, less 1."""
        rates, tail = self.posterior, (1 - checks.level("level", level)) / 2
        if (
            rates.family == "mean"
        ):  # a ratio is measured from 0, wherever the outcome's range starts
            rates = Gamma._matching(np.where(rates.mean > 0, rates.mean, 1), rates.variance)
        with np.errstate(over="ignore"):
            ends = np.expm1(log_ratio_interval(rates, self._baseline, tail))
        low, high = np.where(np.isnan(self.lift), np.nan, ends)
        return low, high

    def settled(self, level: float = 0.95, *, tolerance: float | None = None) -> Values:
        """Whether the choice is safe to make. It never is where `lead_from_prior`.

        With a `tolerance`, it is once `best` is expected to cost less than that. Without one, it is
        once its chance of being the best reaches `level`; with amounts or ratings, once equal
        variants would show such a lead with a chance of at most 1 - `level`.

        A sequential comparison keeps that last promise over any number of looks. Its `tolerance`
        is how much better a rival may still be.
        """
        return plain(self._judge.settled(*self._goal(level, tolerance)))

    def lead_from_prior(self, level: float = 0.95, *, tolerance: float | None = None) -> Values:
        """Whether `best` owes its lead to the prior that the variants share, not to the counts."""
        return plain(self._judge.lead_from_prior(*self._goal(level, tolerance)))

    def trials_to_settle(self, level: float = 0.95, *, tolerance: float | None = None) -> Values:
        """How many more trials of each variant would make it `settled`, if the means hold.

        They will not quite hold, so that many settle it about half the time: `plan` gives a surer
        number. For events it is the further exposure. It is infinite where no amount would do, as
        when the means are tied and there is no tolerance.
        """
        return plain(self._judge.trials_to_settle(*self._goal(level, tolerance)))

    def to_dict(self, level: float = 0.95, *, tolerance: float | None = None) -> dict[str, Any]:
        """What `minrisk compare --json` prints, with None for a figure that is not finite."""
        variants, sizes = records.by_group(self._columns(level)), self._counts._sums[1]
        split = None
        if self._shares is not None:
            p_value = diagnostics.split_p_value(sizes, self._shares)
            split = {"shares": self._shares.tolist(), "p_value": p_value}
        figures = self._counts._setting(self._prior) | {
            "level": level,
            "lowest": self._judge.lowest,
            "value": None if self._value == 1 else self._value,
            "tolerance": tolerance,
            "sequential": self._judge.sequential,
            "baseline": self.baseline,
            "best": self.best,
            "settled": self.settled(level, tolerance=tolerance),
            "lead_from_prior": self.lead_from_prior(level, tolerance=tolerance),
            "trials_to_settle": self.trials_to_settle(level, tolerance=tolerance),
            "split": split,
            "variants": variants,
            "segments": [
                {"name": name, "baseline": part.baseline, "best": part.best}
                | {"variants": records.by_group(part._columns(level))}
                for name, part in self.segments.items()
            ],
            "warnings": self.warnings,
        }
        return {key: for_json(value) for key, value in figures.items()}

    def to_frame(self, level: float = 0.95) -> pl.DataFrame:
        """A Polars frame with a row for each variant, then for each in each `segment`."""
        import polars as pl

        whole = records.frame(self._columns(level))
        if not self._counts.segments:
            return whole
        parts = {None: whole} | {name: part.to_frame(level) for name, part in self.segments.items()}
        return pl.concat(
            part.select(pl.lit(name, pl.String).alias("segment"), pl.all())
            for name, part in parts.items()
        )

    def save_report(
        self, path: str | os.PathLike[str], level: float = 0.95, *, tolerance: float | None = None
    ) -> None:
        """Write an HTML page with the verdict and its charts, which works offline."""
        from minrisk.report.rates import save_comparison

        figures = self.to_dict(level, tolerance=tolerance)
        save_comparison(path, self.posterior, figures, comparison_text(figures))

    def _repr_html_(self) -> str:
        from minrisk.report.rates import notebook_html

        places, lift = notebook.first_places(self.p_best.shape), self.lift
        rows = [
            [
                self.names[at[-1]],
                *notebook.estimate(self.posterior[at]),
                f"{self.p_best[at]:.2%}",
                notebook.brief(self.expected_loss[at], self.posterior.family),
                "baseline" if at[-1] == self._baseline else f"{lift[at]:+.1%}",
            ]
            for at in places
        ]
        header = ["variant", *notebook.ESTIMATE, "P(best)", "expected loss", "lift"]
        title = ""
        if self.p_best.ndim == 1:
            title = f"{self.best} has the least expected loss"
            title += ", but its lead comes from the prior" * self.lead_from_prior()
        table = notebook.numbered(header, rows, [at[:-1] for at in places])
        return notebook_html(title, *table, self.p_best.size, self.warnings)

    def _goal(self, level: float, tolerance: float | None) -> tuple[float, float | None]:
        """The level, and the tolerance as a rate."""
        if tolerance is not None:
            tolerance = checks.single("tolerance", checks.positives("tolerance", tolerance))
        return checks.level("level", level), tolerance and tolerance / self._value

    def _columns(self, level: float) -> records.Columns:
        if self.p_best.ndim > 1 or np.shape(self._counts._sums[1]) != self.p_best.shape:
            raise MinriskError(
                "A table or a page holds one comparison, with each variant's counts."
            )
        if (level := checks.level("level", level)) not in self._worked_out:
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
                "lift_interval": self.lift_interval(level),
                "p_beats_baseline": self.p_beats_baseline,
                "difference": self.difference,
                "difference_interval": self.difference_interval(level),
            }
        return self._worked_out[level]

    def _diagnosed(self, split: Any, baseline: Any) -> Iterator[str]:
        """The warnings about one experiment. An array of them gets none."""
        counts, sizes = self._counts, self._counts._sums[1]
        if split is not None and counts.family == "gamma":
            raise MinriskError("A split is of trials, so events in an exposure take none.")
        if self.p_best.ndim > 1 or np.shape(sizes) != self.p_best.shape:
            if split is not None:
                raise MinriskError("A split is checked for one comparison at a time.")
            return
        if counts.family != "gamma":
            self._shares = diagnostics.intended_shares(split, counts)
            yield from diagnostics.broken_split(self.names, sizes, self._shares, split is not None)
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
    value: float = 1.0,
    lowest: bool = False,
    amounts: Iterable[ArrayLike] | Mapping[Any, ArrayLike] | None = None,
    rating_counts: ArrayLike | None = None,
    grades: ArrayLike | None = None,
    sequential: bool = False,
    split: ArrayLike | Mapping[Any, float] | None = None,
) -> Comparison:
    """Compare variants by their `successes` in `trials`, or by their `events` in an `exposure`.

    The variants lie along the last axis, and any axes before it hold separate comparisons.

    Args:
        counts: what `count_by_group` found in a table, in place of the numbers.
        prior: the uniform one, or for events Jeffreys's, unless another is given.
        names: a name for each variant.
        baseline: the variant that lift and difference are measured against, if not the first.
        value: what one success is worth, or what one event costs.
        lowest: whether the best rate is the lowest, as with defects.
        amounts: for each variant, every trial's amount, such as each visitor's revenue. The keys
            of a mapping name the variants.
        rating_counts: for each variant, how often it got each grade.
        grades: what each grade scores, if not 1, 2, ...
        sequential: whether the verdict must hold however often the comparison is repeated as
            counts come in.
        split: each variant's intended share of the trials, in order or by name, if not even.

    >>> ab = compare(successes=[120, 140], trials=[1000, 1000], names=["old", "new"])
    >>> ab.best, ab.p_best.round(4).tolist()
    ('new', [0.0921, 0.9079])
    """
    counts = gathered(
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
    value = checks.single("value", checks.positives("value", value))
    found = Comparison(counts, prior, baseline, value, bool(lowest), bool(sequential))
    for message in found._diagnosed(split, baseline):
        found.warnings.append(message)
        warn(message)
    return found


def _names(names: list[Any], variants: int) -> list[Any]:
    if not 2 <= variants <= MOST_VARIANTS:
        raise MinriskError(f"A comparison takes 2 to {MOST_VARIANTS:,} variants, not {variants:,}.")
    if len(names) not in (0, variants):
        raise MinriskError(f"There are {variants:,} variants, but names has {len(names):,}.")
    return list(names or range(variants))
