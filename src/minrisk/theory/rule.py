"""A decision rule that stays exact far out in the tails, and knows when it cannot tell."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp

from minrisk.arrays import Floats, Positions
from minrisk.decision import choose, posterior

ROUNDING = 4 * float(np.finfo(float).eps)  # what a few operations lose, relative to their terms
_NEAR_UNDERFLOW = 1e-280


class Verdict(NamedTuple):
    """What a rule makes of each of some points."""

    actions: Positions
    excess: Floats  # [point, action]: log of the action's regret over the least; NaN if unknown
    noise: Floats  # [point, 1]: the excess up to which an action ties with the best


class Rule:
    """The choice of least risk under some priors and a loss, over the classes that can sway it."""

    def __init__(self, priors: ArrayLike, loss: ArrayLike) -> None:
        weights, costs = np.asarray(priors, dtype=float), np.asarray(loss, dtype=float)
        regrets = costs - costs.min(axis=1, keepdims=True)
        self.classes = np.flatnonzero((weights > 0) & regrets.any(axis=1))
        self.priors: Floats = weights[self.classes]
        self.regrets: Floats = regrets[self.classes]

    @classmethod
    def from_weighted_loss(cls, loss: Floats) -> "Rule":
        """From a loss whose rows have been multiplied by their priors, however unlike in size."""
        sizes = np.ptp(loss, axis=1)
        return cls(sizes / (sizes.sum() or 1), loss / np.where(sizes, sizes, 1)[:, None])

    @property
    def threshold(self) -> float | None:
        """Of two classes, the likelihood ratio above which the first beats the second."""
        if self.contest(0, 1) != (0, 1):
            return None
        first, second = self.stakes(0, 1)
        return float(second / first)

    def stakes(self, action: int, other: int) -> Floats:
        """For each class, its prior times the difference between two actions' costs."""
        return self.priors * np.abs(self.regrets[:, action] - self.regrets[:, other])

    def verdict(self, log_likelihoods: Floats, noise: Floats | float = 0.0) -> Verdict:
        """Decide each row, given how far off each log-likelihood may be. Ties go to the earlier."""
        with np.errstate(all="ignore"):
            probabilities = posterior(log_likelihoods, self.priors)
            log_regrets = self._log_regrets(log_likelihoods, probabilities)
            least = log_regrets.min(axis=1, keepdims=True)
            excess = np.where(log_regrets == least, 0.0, log_regrets - least)
            inherited = np.where(probabilities > 0, probabilities * noise, 0.0)
        tie = inherited.sum(axis=1, keepdims=True)
        tie += ROUNDING * (1 + np.abs(np.where(np.isfinite(least), least, 0.0)))
        actions = choose("risk", log_likelihoods, probabilities, np.maximum(excess, tie))
        return Verdict(actions, excess, tie)

    def _log_regrets(self, log_likelihoods: Floats, probabilities: Floats) -> Floats:
        regrets = (self.regrets.T @ probabilities.T).T  # by columns, which reduce far faster
        logs: Floats = np.log(regrets)
        # Where the likeliest class is indifferent, classes whose posterior underflows decide.
        faint = (regrets < _NEAR_UNDERFLOW).sum(axis=1) > 1
        if faint.any():
            joint = log_likelihoods[faint] + np.log(self.priors)
            joint -= joint.max(axis=1, keepdims=True)
            for action, column in enumerate(self.regrets.T):
                logs[faint, action] = logsumexp(joint + np.log(column), axis=1)
        return logs

    def contest(self, action: int, other: int) -> tuple[int, int] | None:
        """The class that speaks for each of two actions, if no third class has a say."""
        saving = self.regrets[:, other] - self.regrets[:, action]
        if (saving > 0).sum() == (saving < 0).sum() == 1:
            return int(saving.argmax()), int(saving.argmin())
        return None


def errors(classes: int, actions: int) -> Floats:
    """[class, action]: 1 for deciding a wrong class. A further action is no error."""
    return np.pad(1 - np.eye(classes), [(0, 0), (0, actions - classes)])
