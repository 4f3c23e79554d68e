"""What a journal asks of a model of two classes, beyond its cost. One class is the positive."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from minrisk.additive import Additive
from minrisk.arrays import Floats, Ints
from minrisk.decision.logit import Logit, Prior
from minrisk.decision.metrics import (
    LEAST_PROBABILITY,
    UNKNOWN,
    Z_95,
    Estimate,
    Mean,
    Share,
    Weights,
)
from minrisk.decision.ranking import Ranking

THRESHOLDS = np.arange(1, 100) / 100  # of a decision curve

_FREE, _FIXED = 1e-12, 1e12  # a parameter's prior precision, for a total weight of 1


@dataclass(frozen=True, eq=False)
class ClinicalSums(Additive):
    """Means over rows of two classes, whose intervals go by any groups."""

    brier: Mean
    residual: Mean  # of the second class, less its probability
    first_recall: Mean
    second_recall: Mean
    first_precision: Mean
    second_precision: Mean

    @classmethod
    def of(cls, probabilities: Floats, labels: Ints, verdicts: Ints, weights: Weights) -> Self:
        residuals, right = labels - probabilities[:, 1], 1.0 * (verdicts == labels)
        parts = labels == 0, labels == 1, verdicts == 0, verdicts == 1
        shares = (Mean.of(right, weights.scaled(1.0 * part)) for part in parts)
        return cls(Mean.of_costs(residuals**2, weights), Mean.of(residuals, weights), *shares)


def _variance(mean: Mean) -> float:
    value, _, high = mean.estimate
    return ((high - value) / Z_95) ** 2


def _over_groups(share: Share, mean: Mean) -> Estimate:
    """The share's Beta interval, from fewer trials where the rows of a group agree."""
    if mean.totals.shape[1] > 1 and share.trials:
        spread, groups = share.value * (1 - share.value), np.count_nonzero(mean.totals[0])
        worth = spread / _variance(mean) if min(spread, _variance(mean)) > 1e-12 else groups
        share = share._replace(trials=min(share.trials, float(worth)))
    return share.estimate


class Clinical(NamedTuple):
    """The first four are of the decisions as made, and the rest of the probabilities."""

    sensitivity: Estimate
    specificity: Estimate
    positive_predictive_value: Estimate
    negative_predictive_value: Estimate
    brier_score: Estimate
    calibration_slope: Estimate
    calibration_intercept: Estimate

    @classmethod
    def of(
        cls,
        sums: ClinicalSums,
        recalls: list[Share],
        precisions: list[Share],
        ranking: Ranking,
        positive: int,
    ) -> Self:
        """The shares are by class, and the `ranking` is that of the `positive` one."""
        rates = [*map(_over_groups, recalls, (sums.first_recall, sums.second_recall))]
        values = [*map(_over_groups, precisions, (sums.first_precision, sums.second_precision))]
        rows = sum(share.trials for share in recalls)
        brier = sums.brier.estimate
        if _variance(sums.residual) > 0:  # as many independent rows as would be as sure
            rows = min(rows, (brier.value - sums.residual.value**2) / _variance(sums.residual))
        k, line = positive, calibration_line(ranking, rows)
        return cls(rates[k], rates[1 - k], values[k], values[1 - k], brier, *line)


def calibration_line(ranking: Ranking, rows: float) -> tuple[Estimate, Estimate]:
    """The slope of the true log odds on the stated ones, and the intercept with a slope of 1.

    Their Wald intervals are those of so many independent `rows`. The slope is unknown where the
    probabilities are all alike, or part the classes perfectly.
    """
    if not ranking.defined or rows <= 0:
        return UNKNOWN, UNKNOWN
    labels, levels = np.nonzero(ranking.weights)
    weights = ranking.weights[labels, levels] / ranking.weights.sum()
    stated = ranking.probabilities[levels].clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    log_odds = np.log(stated / (1 - stated))
    logit = Logit(labels, weights, np.zeros(2))
    logit.add_features([np.array([np.zeros(len(labels)), log_odds])], 1)

    def fitted(free: list[int], start: float) -> Estimate:
        """The last of the `free` parameters, among the two intercepts and the slope."""
        precision = np.diag(np.where(np.isin(range(3), free), _FREE, _FIXED))
        mean = np.array([0, 0, start])
        logit.fit(Prior(precision, mean), mean, tolerance=1e-10, least=-1e3)
        information = (logit.hessian(np.arange(1)) + precision)[np.ix_(free, free)]
        margin = Z_95 * float(np.sqrt(np.linalg.inv(information)[-1, -1] / rows))
        value = float(logit.parameters[free[-1]])
        return Estimate(value, value - margin, value + margin)

    others, hits = log_odds[labels == 0], log_odds[labels == 1]
    overlap = others.max() > hits.min() and hits.max() > others.min()
    return fitted([1, 2], 0.0) if overlap else UNKNOWN, fitted([1], 1.0)


def net_benefits(ranking: Ranking, thresholds: Floats = THRESHOLDS) -> tuple[Floats, Floats]:
    """By threshold: the net benefit of treating rows of at least that probability, and of all.

    That is the share of true positives, less that of false ones times the threshold's odds.
    """
    reached = ranking.reached() / ranking.weights.sum()
    treated = len(ranking.levels) - np.searchsorted(ranking.probabilities, thresholds)
    odds = thresholds / (1 - thresholds)
    false, true = reached[:, treated]
    return true - false * odds, reached[1, -1] - reached[0, -1] * odds
