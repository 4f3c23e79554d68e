"""How far to trust each piece of evidence: stacking, by a logistic fit with no negative weight."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from minrisk.arrays import Floats
from minrisk.decision.logit import Logit, Prior
from minrisk.table.features.rows import Sample
from minrisk.table.model.evidence import class_shares
from minrisk.table.model.hyperparameters import Penalty

_INTERCEPT_L2 = 0.1  # only pins down the constant that could be added to all the intercepts
_NEVER = -1e4  # a log prior whose probability is exactly 0, without the NaN of infinities
_TOLERANCE, _ROUGH_TOLERANCE = 2e-5, 3e-3


def stackable_classes(sample: Sample) -> NDArray[np.bool_]:
    """The classes that still have a row when one is left out."""
    return np.bincount(sample.labels, sample.weights / sample.own, sample.classes) > 1.001


class Stacker(Logit):
    """A logit whose features are evidence, and whose coefficients are the terms' weights.

    `gain` is the log loss that the evidence saves, less its penalties.
    """

    def __init__(self, sample: Sample) -> None:
        # The sample's own class shares serve as the prior, so that drawing more of a rare class
        # does not move the intercepts.
        usable = stackable_classes(sample)
        super().__init__(
            sample.labels,
            sample.weights * usable[sample.labels] / sample.design_effect,
            np.where(usable, np.log(class_shares(sample.totals)), _NEVER),
        )
        self._penalties = [Penalty(_INTERCEPT_L2)] * sample.classes
        self._plain_loss, self.gain = self.log_loss, 0.0
        self.strictness = 1.0  # times each weight's l2

    @property
    def unexplained(self) -> float:
        """The share of the log loss that the evidence leaves."""
        return self.log_loss / self._plain_loss

    def add(
        self,
        evidence: Iterable[Floats],
        penalties: Sequence[Penalty],
        start: Sequence[float] = (),
        roughly: bool = False,
    ) -> None:
        """Take in more evidence, each an array [class, row], and fit all the weights again.

        To fit them `roughly` is enough where more evidence will follow.
        """
        if roughly and not penalties:
            return
        self.add_features(evidence, len(penalties))
        self._penalties += penalties
        l2, l1 = np.array([(each.l2, each.l1) for each in self._penalties]).T
        l2[len(self.intercepts) :] *= self.strictness
        parameters = np.r_[self.parameters, start or np.zeros(len(penalties))]
        tolerance = _ROUGH_TOLERANCE if roughly else _TOLERANCE
        self.gain = self._plain_loss - self.fit(Prior(np.diag(l2), l1=l1), parameters, tolerance)
