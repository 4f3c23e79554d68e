"""Bringing the scores of each fold's estimator to one scale, so that one curve calibrates all.

A `decision_function` has any scale. That of a heavily penalised fit's probabilities grows with its
rows, and their mean differs more between folds than they do between rows.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.decision import posterior
from minrisk.decision.calibration import spread_of
from minrisk.table.estimators.inner import Inner

_NARROW = 1.0  # log odds that vary more are set by the rows, and not by a penalty
_ROWS = 2_000


class Scale(NamedTuple):
    """Of an estimator's scores on the rows that it learned from."""

    means: Floats  # by class
    spread: float

    @classmethod
    def of(cls, inner: Inner, X: Any, rows: Ints, always: bool = False) -> Self | None:
        """None where it gives probabilities that can be taken as they come, unless `always`."""
        scores = inner.scores(inner.select(X, np.random.default_rng(0).permutation(rows)[:_ROWS]))
        spread = spread_of(scores)
        if inner.has_probabilities and not (always or 0 < spread < _NARROW):
            return None
        return cls(inner.among_all(scores.mean(axis=0, keepdims=True))[0], spread or 1.0)


def read(inner: Inner, X: Any, own: Scale | None, final: Scale | None) -> Floats:
    """Probabilities [row, class] to calibrate, moved from the estimator's `own` scale.

    They go to that of the `final` estimator. Mere scores become log odds of deviation 1.
    """
    if own is None or final is None or (own is final and inner.has_probabilities):
        return inner.probabilities(X)
    scores = (inner.scores(X) - own.means[inner.known]) / own.spread
    if inner.has_probabilities:
        scores = scores * final.spread + final.means[inner.known]
    return inner.among_all(posterior(scores, 1))
