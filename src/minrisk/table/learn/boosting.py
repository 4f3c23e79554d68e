"""Gradient boosting, with each tree for all classes, stopped on held-out rows."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple, replace
from math import log2
from typing import TypeVar

import numpy as np

from minrisk.arrays import Floats, transposed
from minrisk.compiled import cores, start_in_threads
from minrisk.table.features.rows import Sample
from minrisk.table.learn.booster import Booster, Rows
from minrisk.table.learn.holdout import tested_shares
from minrisk.table.learn.interactions import Column
from minrisk.table.learn.tree_grower import trees_of
from minrisk.table.model.axes import Axis
from minrisk.table.model.counts.cells import Cells
from minrisk.table.model.evidence import class_shares
from minrisk.table.model.forms.ensemble import bin_matrix
from minrisk.table.model.hyperparameters import Boosting, Pace
from minrisk.table.model.terms.boosted import BoostedTrees
from minrisk.table.model.trees import MOST_BINS

A = TypeVar("A", bound=Axis)

# A round's trees grow side by side, each on its own draw of the rows, and are averaged. A fixed
# number, so that the model does not depend on the machine's cores.
_TREES_A_ROUND = 2


def tree_axes(sample: Sample, columns: Sequence[Column], boosting: Boosting) -> list[Axis]:
    """The axis on which trees read each column."""
    return [tree_axis(kind.plan, sample, feature, boosting.bins) for kind, feature in columns]


def tree_axis(
    plan: Callable[[Sample, int, int], A],
    sample: Sample,
    feature: int,
    bins: int,
    most: int = MOST_BINS,
) -> A:
    """A feature's axis in about so many bins, or in fewer if it would have over the `most`."""
    while len(axis := plan(sample, feature, bins)) > most:  # ties get further bins
        bins = bins * 3 // 4
    return axis


def pace_for(rows: int, shortest: Pace, longest: Pace) -> Pace:
    """The pace for so many rows. Each doubling of them is one step between the two."""
    sizes, *fields = zip(astuple(shortest), astuple(longest), strict=True)
    depth, *shares = (float(np.interp(log2(rows), np.log2(sizes), ends)) for ends in fields)
    return Pace(rows, round(depth), *shares)


def boost(
    axes: Sequence[Axis],
    samples: tuple[Sample, Sample],
    start: tuple[Floats, Floats],
    boosting: Boosting,
    progress: Callable[[float], None],
) -> tuple[BoostedTrees, Floats] | None:
    """Trees that improve on the scores [class, row] at the `start`, and the test rows' new scores.

    Both pairs are of the training rows and then the test rows. None if no tree helps.
    """
    train, test = samples
    bins = transposed(np.hstack([bin_matrix(each.rows, axes) for each in samples]))
    labels, weights = np.r_[train.labels, test.labels], np.r_[train.weights, test.weights]
    rows = Rows.of(bins, labels, weights, train.classes, len(train.labels))
    scores = np.array([_outputs(np.hstack(start))] * _TREES_A_ROUND)
    pace = pace_for(rows.trained, boosting.shortest, boosting.longest)
    boosting = replace(boosting, max_values=boosting.max_values // _TREES_A_ROUND)
    boosters = [Booster(axes, rows, own, pace, boosting, seed) for seed, own in enumerate(scores)]
    with ThreadPoolExecutor(cores()) as pool:
        each = pool.map if cores() > 1 else map
        while all([*each(Booster.advance, boosters)]):
            scores[:] = sum(scores) / len(scores)
            progress(min(boosters[0].done, 1))
    if term := _mean_of(boosters, axes, train.classes):
        return term, _by_class(boosters[0].best_scores, train.classes) + start[1][0]
    return None


def start_cross_fit(
    axes: Sequence[Axis], sample: Sample, boosting: Boosting
) -> Callable[[], tuple[BoostedTrees, Floats] | None]:
    """Start boosting from the class shares, once without each fold, in other threads.

    What is returned waits for the mean of the folds' trees, and gives each row's evidence
    [class, row] by those that had not seen it. It gives None if no tree helps.
    """
    bins, boosters = transposed(bin_matrix(sample.rows, axes)), []
    prior = _outputs(np.log(class_shares(sample.totals[:, None])))
    pace = pace_for(len(bins), boosting.shortest, boosting.longest)
    folds = [*tested_shares(sample, boosting.folds)]
    for seed, tested in enumerate(folds):
        train, test = np.flatnonzero(tested < 1), np.flatnonzero(tested)
        order, shares = np.r_[train, test], np.r_[1 - tested[train], tested[test]]
        picked = bins.take(order, axis=0), sample.labels[order], sample.weights[order] * shares
        rows = Rows.of(*picked, sample.classes, len(train))
        boosters.append(Booster(axes, rows, prior.repeat(len(order), axis=1), pace, boosting, seed))
    grown = start_in_threads(lambda each: each.advance(boosting.max_iter + 1), boosters)

    def finish() -> tuple[BoostedTrees, Floats] | None:
        grown()
        evidence = np.zeros((len(prior), len(bins)))
        for tested, booster in zip(folds, boosters, strict=True):
            evidence[:, tested > 0] += tested[tested > 0] * (booster.best_scores - prior)
        trees = _mean_of(boosters, axes, sample.classes)
        return (trees, _by_class(evidence, sample.classes)) if trees else None

    return finish


def _mean_of(
    boosters: Sequence[Booster], axes: Sequence[Axis], classes: int
) -> BoostedTrees | None:
    """The mean of the boosters' trees, as far as they helped."""
    grown = [each.best_nodes() for each in boosters]
    if not any(len(nodes) for nodes, _, _ in grown):
        return None
    nodes, masks, sums = map(np.concatenate, zip(*grown, strict=True))
    trees, leaves = trees_of(nodes, masks)
    values = _by_class(sums[leaves, 0].T / len(boosters), classes)
    cover = np.ceil(sums[leaves, 1].sum(axis=1) + 1)
    return BoostedTrees(Cells(np.zeros((classes, 0))), tuple(axes), tuple(trees), values, cover)


def _outputs(scores: Floats) -> Floats:
    """The scores that trees add to. Of two classes, only the second has one."""
    outputs: Floats = (scores[int(len(scores) == 2) :] - scores[0]).astype(np.float32)
    return outputs


def _by_class(outputs: Floats, classes: int) -> Floats:
    return np.vstack([np.zeros((classes - len(outputs), outputs.shape[1])), outputs])
