"""How a classifier is scored: on held-out rows, each row decided at the least expected cost."""

from typing import NamedTuple

import numpy as np

FOLDS = 5


class Score(NamedTuple):
    cost: float
    log_loss: float
    stated: float  # the cost that the model's own probabilities led it to expect


def usual_loss(y):
    """Every error costs 1, and 5 when the true class is the rarest."""
    rows = np.bincount(y)
    loss = 1 - np.eye(len(rows))
    loss[rows.argmin()] *= 5
    return loss


def cross_validate(learner, X, y, loss):
    """`learner(train, y, test)` gives the test rows' probabilities."""
    folds = np.empty(len(y), dtype=int)
    folds[np.random.default_rng(0).permutation(len(y))] = np.arange(len(y)) % FOLDS
    probabilities = np.empty((len(y), len(loss)))
    for fold in range(FOLDS):
        test = folds == fold
        probabilities[test] = learner(X[~test], y[~test], X[test])
    return score(probabilities, y, loss)


def score(probabilities, y, loss):
    risks, truth = probabilities @ loss, probabilities[np.arange(len(y)), y]
    return Score(
        loss[y, risks.argmin(axis=1)].mean(),
        -np.log(np.maximum(truth, 1e-15)).mean(),
        risks.min(axis=1).mean(),
    )


def ratio(ours, theirs):
    """The geometric mean over tables. Adding 0.01 keeps a nearly solved table from ruling it."""
    return np.exp(np.log((ours + 0.01) / (theirs + 0.01)).mean())
