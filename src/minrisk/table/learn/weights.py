"""How far to trust each piece of evidence: stacking, by a logistic fit with no negative weight."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from minrisk.arrays import Floats, Ints
from minrisk.table.features.rows import Sample
from minrisk.table.model.evidence import class_shares, log_softmax

_INTERCEPT_L2 = 0.1  # only pins down the constant that could be added to all the intercepts
_NEVER = -1e4  # a log prior whose probability is exactly 0, without the NaN of infinities
_MOST_STEPS = 50  # Newton's method settles in under ten
_SETTLED = 2e-5  # of the loss: after a step that gains so little, the next would gain its square
_CELLS_AT_ONCE = 2**18  # 2 MB of evidence, which stays in the cache while the Hessian is summed


class Penalty(NamedTuple):
    """A weight w costs ½·l2·w² + l1·w."""

    l2: float
    l1: float = 0.0


def weighable(sample: Sample) -> NDArray[np.bool_]:
    """The classes that still have a row when one is left out."""
    return np.bincount(sample.labels, sample.weights / sample.own, sample.classes) > 1.001


class Stacker:
    """Minimises a sample's log loss under `score = log prior + intercept + Σ weight × evidence`.

    Evidence can be added in rounds, and each fit starts from the last.
    """

    def __init__(self, sample: Sample) -> None:
        # The sample's own class shares serve as the prior, so that drawing more of a rare class
        # does not move the intercepts.
        usable = weighable(sample)
        weights = sample.weights * usable[sample.labels] / sample.design_effect
        self._sample = replace(sample, weights=weights)
        self._log_prior = np.where(usable, np.log(class_shares(sample.totals)), _NEVER)[:, None]
        self._truth = (sample.labels == np.arange(sample.classes)[:, None]) * self._sample.weights
        self._evidence = np.zeros((0, *self._truth[1:].shape))  # each class's against the first's
        self._penalties = [Penalty(_INTERCEPT_L2)] * sample.classes
        self._values = np.zeros(sample.classes)  # the intercepts, then the weights
        self._plain_loss = self._fitted_loss = self._loss(self._values)

    @property
    def gain(self) -> float:
        """The log loss that the evidence saves, less its penalties."""
        return self._plain_loss - self._fitted_loss

    @property
    def residuals(self) -> Floats:
        """[class, row]: the weight that each row has in each class, less what the fit expects."""
        residuals: Floats = self._residuals
        return residuals

    @property
    def intercepts(self) -> Floats:
        return self._values[: self._sample.classes]

    @property
    def weights(self) -> Floats:
        return self._values[self._sample.classes :]

    def score_test(self, evidence: Floats) -> float:
        """A score test: about twice the log loss that more evidence would save; 0 if none."""
        slope = np.vdot(self._residuals, evidence)
        if slope <= 0:
            return 0.0
        centred = evidence - np.einsum("ki,ki->i", self._probabilities, evidence)
        return float(slope**2 / (np.vdot(centred * centred, self._expected) + 1))

    def add(
        self, evidence: Iterable[Floats], penalties: Sequence[Penalty], start: Sequence[float] = ()
    ) -> None:
        """Take in more evidence, each an array [class, row], and fit all the weights again."""
        if not penalties:
            return
        # Grown in place and filled as the evidence comes, since it is most of a fit's memory.
        known, *shape = self._evidence.shape
        self._evidence.resize((known + len(penalties), *shape), refcheck=False)
        for place, each in enumerate(evidence, known):
            np.subtract(each[1:], each[0], out=self._evidence[place])
        self._penalties += penalties
        self._values = np.r_[self._values, start or np.zeros(len(penalties))]
        l2, l1 = np.array(self._penalties).T
        loss = self._loss(self._values)
        for _ in range(_MOST_STEPS):
            slopes = np.tensordot(self._evidence, self._residuals[1:], 2)
            gradient = l2 * self._values + l1 - np.r_[self._residuals.sum(axis=1), slopes]
            step = self._newton_step(gradient, l2)
            gain = -gradient @ step
            size, before = 1.0, loss
            while (loss := self._loss(self._values + size * step)) > before - 1e-4 * size * gain:
                if size < 1e-6:
                    break
                size /= 2
            self._values = self._values + size * step
            if gain < _SETTLED * loss:
                break
        self._fitted_loss = loss

    def _loss(self, values: Floats) -> float:
        """The penalised loss at `values`. Leaves the probabilities there, for the next step."""
        intercepts, weights = np.split(values, [self._sample.classes])
        scores = np.repeat(self._log_prior + intercepts[:, None], self._truth.shape[1], axis=1)
        scores[1:] += np.tensordot(weights, self._evidence, 1)
        logs = log_softmax(scores)
        self._probabilities = np.exp(logs)
        self._expected = self._probabilities * self._sample.weights
        self._residuals = self._truth - self._expected
        l2, l1 = np.array(self._penalties).T
        return float((l2 * values / 2 + l1) @ values - np.vdot(self._truth, logs))

    def _newton_step(self, gradient: Floats, l2: Floats) -> Floats:
        """The step to the least of the quadratic model, among weights that stay at 0 or more."""
        classes = self._sample.classes
        movable = np.flatnonzero((self.weights > 0) | (gradient[classes:] < 0))
        moving = np.r_[:classes, classes + movable]
        hessian = self._curvature(movable) + np.diag(l2[moving])
        now = self._values[moving]
        step = np.zeros(len(gradient))
        step[moving] = (
            _constrained_minimum(hessian, hessian @ now - gradient[moving], classes) - now
        )
        return step

    def _curvature(self, movable: Ints) -> Floats:
        """The log loss's Hessian in the intercepts and the `movable` weights."""
        classes, rows = self._truth.shape
        among, across = np.zeros((len(movable), len(movable))), np.zeros((len(movable), classes))
        stride = max(_CELLS_AT_ONCE // (classes * len(movable) + 1), 16)
        for start in range(0, rows, stride):
            some = slice(start, start + stride)
            evidence, shares = self._evidence[movable, :, some], self._probabilities[:, some]
            expected = self._expected[:, some]
            mean = np.einsum("tki,ki->ti", evidence, shares[1:])
            across -= mean @ expected.T
            across[:, 1:] += np.einsum("tki,ki->tk", evidence, expected[1:])
            # Taking off this much of the mean makes up for the first class, which is left out.
            evidence -= (mean / (1 + np.sqrt(shares[0])))[:, None]
            evidence *= np.sqrt(expected[1:])
            flat = evidence.reshape(len(movable), expected[1:].size)
            among += flat @ flat.T
        own = np.diag(self._expected.sum(axis=1)) - self._expected @ self._probabilities.T
        return np.block([[own, across.T], [across, among]])


def _constrained_minimum(hessian: Floats, pull: Floats, free: int) -> Floats:
    """The x that minimises ½·xᵀ·hessian·x − pullᵀ·x, with all but the `free` first at 0 or more.

    With hessian = RᵀR that is least squares, in which the free entries can zero the first rows.
    """
    from scipy.linalg import cholesky, solve_triangular
    from scipy.optimize import nnls

    root = cholesky(hessian)
    target = solve_triangular(root, pull, trans="T")
    bounded = target[free:]
    if len(bounded):
        bounded = nnls(root[free:, free:], bounded, maxiter=_MOST_STEPS * len(bounded))[0]
    first = solve_triangular(root[:free, :free], target[:free] - root[:free, free:] @ bounded)
    return np.concatenate([first, bounded], dtype=float)
