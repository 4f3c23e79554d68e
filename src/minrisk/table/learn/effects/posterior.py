"""The posterior of the effects on the log odds: an average, and a sum of single effects.

A single effect is one rule, of unknown shape and size, and is averaged over all that it may be
(Wang, Sarkar, Carbonetto and Stephens 2020). Another is added while the data favour the last.

The classes' probabilities without regard to the action are held fixed, and each action is measured
from its propensity. An error in either of those then has no first-order bearing on the effects
(Nie and Wager 2021; for log odds, Gao and Hastie 2021).
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, logsumexp, ndtri

from minrisk.arrays import Floats, ratio
from minrisk.decision.logit import Logit, Prior, log_softmax
from minrisk.decision.metrics import Mean
from minrisk.table.learn.effects.log import Log
from minrisk.table.learn.effects.rules import Rules
from minrisk.table.model.hyperparameters import DEFAULTS

_PRIOR = DEFAULTS.effects
_FIXED = 1e8  # the precision that holds a coefficient in place
_FARTHEST = 30.0  # in log odds
_MOST_STEPS = 30


class SingleEffect(NamedTuple):
    evidence: float  # the logarithm of its Bayes factor against none
    tables: Floats  # its posterior mean [direction, cell, cell]
    values: Floats  # and that [direction, row]


class Posterior:
    """A direction is an arm and a class, whose log odds under that arm an effect raises.

    `loadings` [direction, arm, class] say what that does to the scores. `level` [class, row] is
    what all the arms share, beside the `baseline` log probabilities.
    """

    def __init__(self, log: Log, baseline: Floats) -> None:
        self._log, self._baseline, self._marginal = log, baseline, baseline
        arms, classes = len(log.propensities), len(baseline)
        # Of two arms or classes, to raise one is to lower the other.
        pairs = list(product(range(arms == 2, arms), range(classes == 2, classes)))
        self._arms, self._classes = np.transpose(pairs)
        self._each = np.arange(len(log.arms))
        # These weights make the actions follow the estimated propensities, if others were given.
        self.weights = log.weights.values * log.propensities[log.arms, self._each] / log.chances
        shares = np.average(log.propensities, axis=1, weights=self.weights)
        self.loadings = np.array(
            [np.outer(np.eye(arms)[a] - shares[a], np.eye(classes)[k]) for a, k in pairs]
        )
        self.level, self.average = np.zeros(baseline.shape), np.zeros(len(pairs))
        self.effects: list[SingleEffect] = []
        self._move()
        self.weights = self.weights / self._dispersion()

    def fit(self, rules: Rules) -> None:
        """Find the average and the single effects, or none if no effect is the likelier."""
        scores, informations = (each.sum(axis=1) for each in self.derivatives())
        variances = np.array(_PRIOR.sizes(informations.max()))[:, None] ** 2
        of_average = logsumexp(_log_bayes_factors(scores, informations, variances))
        of_average -= np.log(len(scores) * len(variances))
        self._fit_average()
        for _ in range(_PRIOR.max_sweeps):
            before = self._values
            for place in range(_PRIOR.max_effects):
                self._refit(rules, variances, place)
                if self.effects[place].evidence < _PRIOR.least_evidence:
                    del self.effects[place + 1 :]
                    break
            self._move()
            self._fit_average()
            if np.sqrt(np.mean((self._values - before) ** 2)) < _PRIOR.tolerance:
                break
        of_rules = self.effects[0].evidence
        if logsumexp([of_average, of_average + of_rules, of_rules], b=_PRIOR.kinds) < 0:
            self.average, self.effects = 0 * self.average, []
            self._move()

    def derivatives(self, without: Floats | None = None) -> tuple[Floats, Floats]:
        """Each row's score and information [direction, row], as if `without` some values."""
        own, classes = self._own, self._classes
        residuals = (self._log.labels == np.arange(len(own))[:, None]) - own
        if without is not None:
            shift = np.eye(len(own))[:, classes] @ (self._contrasts * without)
            residuals += own * (shift - (own * shift).sum(axis=0))
        weighted = self.weights * self._contrasts
        variances = (own * (1 - own))[classes]
        return weighted * residuals[classes], weighted * self._contrasts * variances

    def _dispersion(self) -> float:
        """The weight that is worth one observation, given the rows' weights and groups."""
        weights = self._log.weights._replace(values=self.weights)
        scores, informations = self.derivatives()
        means = (Mean.of(line / self.weights, weights).estimate for line in scores)
        errors = np.array([each.high - each.value for each in means]) / ndtri(0.975)
        robust = errors @ errors * self.weights.sum() ** 2 / informations.sum()
        return float(max(robust, (weights.values / weights.counts).min()))

    def _move(self) -> None:
        """Set the `probabilities` [arm, class, row] whose mean over the arms is the marginal."""
        propensities = self._log.propensities
        start = np.repeat(self.average[:, None], len(self._each), axis=1)
        self._values = sum((each.values for each in self.effects), start)
        scores = self._baseline[:, None] + np.tensordot(self.loadings.T, self._values, 1)
        for _ in range(_MOST_STEPS):
            self.probabilities = np.exp(log_softmax(scores + self.level[:, None])).swapaxes(0, 1)
            mixed = np.einsum("ai,aki->ki", propensities, self.probabilities)
            self.level += (step := self._marginal - np.log(mixed))
            if abs(step).max() < _PRIOR.tolerance:
                break
        self._own = self.probabilities[self._log.arms, :, self._each].T
        spread = propensities[:, None] * self.probabilities * (1 - self.probabilities)
        centres = ratio(spread[self._arms, self._classes], spread.sum(axis=0)[self._classes])
        self._contrasts = (self._log.arms == self._arms[:, None]) - centres

    def _fit_average(self) -> None:
        classes, count = len(self._own), len(self.average)
        model = Logit(self._log.labels, self.weights, np.zeros(classes))
        model.add_features([np.log(self._own.clip(1e-300))], 1)
        features = map(np.outer, np.eye(classes)[self._classes], self._contrasts)
        model.add_features(features, count)
        precision = np.diag(np.r_[np.ones(classes), _FIXED, np.ones(count)])
        start = np.r_[np.zeros(classes), 1, np.zeros(count)]
        mean = start - np.r_[np.zeros(classes + 1), self.average]
        model.fit(Prior(precision, mean), start, 1e-6, -_FARTHEST)
        self.average = self.average + model.coefficients[1:]
        self._marginal = log_softmax(self._marginal + model.intercepts[:, None])
        self._move()

    def _refit(self, rules: Rules, variances: Floats, place: int) -> None:
        """Fit one single effect, or a new last one, beside the others."""
        for _ in range(_MOST_STEPS):
            none = SingleEffect(0, np.zeros(1), np.zeros(self._values.shape))
            old = self.effects[place] if place < len(self.effects) else none
            new = _single_effect(rules, variances, *self.derivatives(old.values))
            # The likelihood is near its quadratic model for only so far.
            step = _PRIOR.max_step / max(abs(new.values - old.values).max(), _PRIOR.max_step)
            tables, values = (a + step * (b - a) for a, b in zip(old[1:], new[1:], strict=True))
            self.effects[place : place + 1] = [SingleEffect(new.evidence, tables, values)]
            self._move()
            if step == 1:
                break


def _single_effect(
    rules: Rules, variances: Floats, scores: Floats, informations: Floats
) -> SingleEffect:
    """The posterior mean over all the directions, and over there being no such effect."""
    sums = zip(map(rules.sums, scores), map(rules.sums, informations), strict=True)
    directions = (_in_direction(rules, variances, *each) for each in sums)
    found, tables = map(np.array, zip(*directions, strict=True))
    evidence = float(logsumexp(found) - np.log(len(found)))
    tables *= (np.exp(found - logsumexp(found)) * expit(evidence - logit(_PRIOR.kinds[0])))[
        :, None, None
    ]
    return SingleEffect(evidence, tables, np.array([*map(rules.values, tables)]))


def _in_direction(
    rules: Rules, variances: Floats, scores: Floats, informations: Floats
) -> tuple[float, Floats]:
    """The log Bayes factor and the mean table [cell, cell], from those derivatives' `sums`.

    Each rule is measured from its mean, which the average effect has.
    """
    shapes, (first, second) = rules.shapes, np.nonzero(rules.priors)
    total, means = informations[0, 0], informations[0] / informations[0, 0]
    scores = scores - scores[0, 0] / total * informations
    own = (shapes @ scores @ shapes.T)[first, second]
    spread = (shapes**2 @ informations @ shapes.T**2)[first, second]
    spread = (spread - (shapes @ informations @ shapes.T)[first, second] ** 2 / total).clip(0)
    odds = _log_bayes_factors(own, spread, variances) + np.log(rules.priors[first, second])

    centred, group_odds, group_means = informations - total * np.outer(means, means), [], []
    for group, prior in rules.groups:
        spreads, turn = np.linalg.eigh(group @ centred @ group.T)
        basis, spreads = turn.T @ group, spreads.clip(0)
        factors = _log_bayes_factors(basis @ scores[0], spreads, variances)
        group_odds += [*factors.sum(axis=1) + np.log(prior)]
        group_means += [*(basis @ scores[0] / (spreads + 1 / variances)) @ basis]

    whole = logsumexp(np.r_[odds.ravel(), group_odds])
    sizes = np.zeros(rules.priors.shape)
    sizes[first, second] = (np.exp(odds - whole) * own / (spread + 1 / variances)).sum(axis=0)
    table = shapes.T @ sizes @ shapes
    table[:, 0] += np.exp(np.array(group_odds) - whole) @ group_means
    table[0, 0] -= (table * informations).sum() / total
    return float(whole - np.log(len(variances))), table


def _log_bayes_factors(scores: Floats, informations: Floats, variances: Floats) -> Floats:
    """[size, coefficient]: a normal prior of each size against 0, by Wakefield's approximation."""
    growth = 1 + variances * informations
    factors: Floats = (variances * scores**2 / growth - np.log(growth)) / 2
    return factors
