"""Gradient boosting, with one tree a round for all classes, stopped on held-out rows."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple
from itertools import islice, pairwise
from math import log2
from typing import Any, TypeVar

import numpy as np

from minrisk.arrays import Floats, Ints, transposed
from minrisk.compiled import cores
from minrisk.decision.logit import log_softmax
from minrisk.table.features.rows import Sample
from minrisk.table.learn.interactions import Column
from minrisk.table.learn.tree_grower import Grower
from minrisk.table.model.axes import Axis
from minrisk.table.model.counts.cells import Cells
from minrisk.table.model.forms.ensemble import bin_matrix
from minrisk.table.model.hyperparameters import Boosting, Pace
from minrisk.table.model.terms.boosted import BoostedTrees
from minrisk.table.model.trees import MOST_BINS, Tree

A = TypeVar("A", bound=Axis)

_ROWS_AT_ONCE = 2**16  # a block's scores and derivatives then stay in a core's cache


def tree_axes(sample: Sample, columns: Sequence[Column]) -> list[Axis]:
    """For each column, nearly the finest axis that a tree can read."""
    return [tree_axis(kind.plan, sample, feature, MOST_BINS - 2) for kind, feature in columns]


def tree_axis(plan: Callable[[Sample, int, int], A], sample: Sample, feature: int, bins: int) -> A:
    """A feature's axis in about so many bins, or in fewer if a tree could not read it."""
    while len(axis := plan(sample, feature, bins)) > MOST_BINS:  # ties get further bins
        bins = bins * 3 // 4
    return axis


def pace_for(rows: int, shortest: Pace, longest: Pace) -> tuple[int, float, float]:
    """The depth, learning rate and share of rows drawn. Each doubling of the rows is one step."""
    sizes, *paces = zip(astuple(shortest), astuple(longest), strict=True)
    depth, rate, share = (float(np.interp(log2(rows), np.log2(sizes), ends)) for ends in paces)
    return round(depth), rate, share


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
    (train, test), scores = samples, start[1].copy()
    bins = bin_matrix(test.rows, axes)
    losses, rounds, size = [test.log_loss(log_softmax(scores))], [], 0
    best, best_scores = 0, scores
    for tree, values, cover in islice(_rounds(axes, train, start[0], boosting), boosting.max_iter):
        scores = scores + values.take(tree.place(bins), axis=1)
        losses.append(test.log_loss(log_softmax(scores)))
        rounds.append((tree, values, cover))
        if losses[-1] < losses[best]:
            best, best_scores = len(rounds), scores
        size += values.size
        progress(min(max(len(rounds) / boosting.max_iter, size / boosting.max_values), 1))
        earlier = min(losses[: -boosting.n_iter_no_change], default=np.inf)
        if size >= boosting.max_values or losses[best] > earlier * (1 - boosting.tol):
            break
    if not best:
        return None
    trees, by_tree, covers = zip(*rounds[:best], strict=True)
    nothing = Cells(np.zeros((train.classes, 0)))
    term = BoostedTrees(nothing, tuple(axes), trees, np.hstack(by_tree), np.concatenate(covers))
    return term, best_scores


def _rounds(
    axes: Sequence[Axis], train: Sample, scores: Floats, boosting: Boosting
) -> Iterator[tuple[Tree, Floats, Floats]]:
    """Ever more trees, each with its leaves' values [class, leaf] and their cover."""
    rows = len(train.labels)
    depth, rate, share = pace_for(rows, boosting.shortest, boosting.longest)
    l2 = boosting.l2_regularization
    edges = np.linspace(0, rows, -(-rows // _ROWS_AT_ONCE) + 1).astype(int).tolist()
    blocks = [_Block(axes, train, scores, start, end) for start, end in pairwise(edges)]
    outputs = blocks[0].outputs
    grower = Grower(axes, outputs, depth, l2, boosting.min_hessian_to_split)
    with ThreadPoolExecutor(cores()) as pool:
        each = pool.map if blocks[1:] else map
        while True:
            bins, derivatives = zip(*each(_Block.draw, blocks, [share] * len(blocks)), strict=True)
            tree = grower.grow(np.concatenate(bins), np.concatenate(derivatives))
            sums = np.sum([*each(_Block.leaf_sums, blocks, [tree] * len(blocks))], axis=0)
            values = np.zeros((train.classes, tree.leaves))
            values[-outputs:] = rate * sums[:outputs] / (sums[outputs:] + l2)
            for block in blocks:
                block.step = values[-outputs:].astype(np.float32)
            yield tree, values, np.ceil(sums[outputs:].sum(axis=0) + 1)


class _Block:
    """Some training rows, which one thread works on. Of two classes, only the second is scored."""

    def __init__(
        self, axes: Sequence[Axis], train: Sample, scores: Floats, start: int, end: int
    ) -> None:
        rows, first = train.take(np.arange(start, end)), int(train.classes == 2)
        self.outputs = train.classes - first
        self._bins = bin_matrix(rows.rows, axes)
        self._by_row = transposed(self._bins)
        self._truth = rows.labels == np.arange(first, train.classes)[:, None]
        self._weights = rows.weights.astype(np.float32)
        self._scores = (scores[first:, start:end] - scores[0, start:end]).astype(np.float32)
        self._derivatives = np.empty((2 * self.outputs, end - start), np.float32)
        self._random = np.random.default_rng(start)
        self._leaves: Ints = np.zeros(end - start, np.int32)
        self.step = np.zeros((self.outputs, 1), np.float32)  # the last tree's values

    def draw(self, share: float) -> tuple[Ints, Floats]:
        """Take the step, and draw rows for the next tree: their bins, gradients and hessians.

        A row that is already sure and right is seldom drawn, and then stands for many.
        """
        self._scores += self.step.take(self._leaves, axis=1)
        shares = self._probabilities()
        gradients, hessians = np.split(self._derivatives, 2)
        np.multiply(self._truth - shares, self._weights, out=gradients)
        np.multiply(shares * (1 - shares), self._weights, out=hessians)
        sizes = np.sqrt((gradients**2).sum(axis=0)) + hessians.sum(axis=0)
        chances = np.minimum(sizes * (share / max(sizes.mean(), 1e-20)), 1)
        rows = np.flatnonzero(self._random.random(len(chances), np.float32) < chances)
        derivatives = self._derivatives.take(rows, axis=1) / chances[rows]
        return self._by_row.take(rows, axis=0), np.ascontiguousarray(derivatives.T)

    def _probabilities(self) -> Any:
        if self.outputs == 1:
            return 0.5 + 0.5 * np.tanh(0.5 * self._scores)
        odds = np.exp(self._scores - self._scores.max(axis=0))
        return odds / odds.sum(axis=0)

    def leaf_sums(self, tree: Tree) -> Floats:
        """The gradients and hessians of all the rows, summed by leaf."""
        self._leaves = tree.place(self._bins)
        leaves = self._leaves.astype(np.intp)
        return np.array(
            [np.bincount(leaves, each, tree.leaves) for each in self._derivatives], float
        )
