"""Rounds of gradient boosting for classes, in one compiled loop that needs no interpreter."""

from collections.abc import Sequence
from math import log
from typing import Any, NamedTuple, Self

import numpy as np

from minrisk.arrays import Floats, Ints
from minrisk.compiled import inner, kernel
from minrisk.table.features.kernels import random_bits
from minrisk.table.learn.tree_grower import (
    AXIS,
    FIRST,
    QUANTA,
    Grower,
    empty_nodes,
    goes_right,
    grow,
    pack,
)
from minrisk.table.model.axes import Axis
from minrisk.table.model.hyperparameters import Boosting, Pace

_ROUNDS, _BEST = range(2)  # how many trees have been grown, and how many of them did best
_ZERO, _ONE = np.float32(0), np.float32(1)
_TINY = np.float32(1e-6)


class Rows(NamedTuple):
    """Rows to boost on. Trees learn from the `trained` first, and are tested on the others."""

    bins: Ints  # [row, axis]
    labels: Ints  # counted from the first class that is an output
    weights: Floats
    trained: int

    @classmethod
    def of(cls, bins: Ints, labels: Ints, weights: Floats, classes: int, trained: int) -> Self:
        outputs: Any = (labels - (classes == 2)).astype(np.int32), weights.astype(np.float32)
        return cls(bins, outputs[0], outputs[1], trained)


class Booster:
    """Grows trees until the tested rows stop gaining. Each moves the `scores` [output, row]."""

    def __init__(
        self,
        axes: Sequence[Axis],
        rows: Rows,
        scores: Floats,
        pace: Pace,
        boosting: Boosting,
        seed: int,
    ) -> None:
        (outputs, size), trained = scores.shape, rows.trained
        tested = max(round(pace.column_share * len(axes)), min(len(axes), boosting.min_columns))
        self._most_nodes, each = 2 * boosting.max_values // max(outputs, 2), 2 << pace.max_depth
        room = min(self._most_nodes, boosting.max_iter * each) + each
        self._nodes, self._masks = empty_nodes(room)
        self._sums = np.zeros((room, 2, outputs))  # the gradients become the values
        self._ends = np.zeros(boosting.max_iter + 1, np.int64)  # of the nodes of so many trees
        self._state = np.zeros(2, np.int64)
        self.best_scores = np.empty((outputs, size - trained), np.float32)
        self._arguments: tuple[Any, ...] = (
            *rows[:3],
            scores,
            self.best_scores,
            np.empty((2, outputs, size), np.float32),
            np.empty((2, size), np.float32),
            np.empty(size, np.uint32),
            np.zeros(boosting.max_iter + 1),
            seed,
            float(pace.learning_rate),
            float(pace.subsample),
            float(boosting.l2_regularization),
            float(boosting.min_hessian_to_split),
            boosting.n_iter_no_change,
            float(boosting.tol),
            *Grower.of(axes, trained, outputs, pace.max_depth, tested),
        )

    @property
    def done(self) -> float:
        """The share of the most trees or nodes that have been grown."""
        rounds = self._state[_ROUNDS]
        return float(max(rounds / (len(self._ends) - 1), self._ends[rounds] / self._most_nodes))

    def advance(self, rounds: int = 1) -> bool:
        """Grow so many further trees. False if it stopped before that."""
        grown = self._nodes, self._masks, self._sums, self._ends, self._state
        return _advance(rounds, self._most_nodes, *grown, *self._arguments)

    def best_nodes(self) -> tuple[Ints, Ints, Floats]:
        """The trees that helped: nodes, masks, and values and hessians [node, 2, output]."""
        end = self._ends[self._state[_BEST]]
        return self._nodes[:end], self._masks[:end], self._sums[:end]


@kernel
def _advance(
    rounds: int,
    most_nodes: int,
    nodes: Ints,
    masks: Ints,
    sums: Floats,
    ends: Ints,
    state: Ints,
    bins: Ints,
    labels: Ints,
    weights: Floats,
    scores: Floats,
    best_scores: Floats,
    derivatives: Floats,
    scratch: Floats,
    leaves: Ints,
    losses: Floats,
    seed: int,
    rate: float,
    share: float,
    l2: float,
    min_hessian: float,
    patience: int,
    tol: float,
    shapes: Ints,
    chosen: Ints,
    starts: Ints,
    rows: Ints,
    cells: Ints,
    packed: Ints,
    histograms: Ints,
    stack: Ints,
    order: Ints,
    gains: Floats,
) -> bool:
    trained = len(cells)
    for _ in range(rounds):
        done, first = state[_ROUNDS], ends[state[_ROUNDS]]
        loss = _derive(derivatives, scratch, scores, labels, weights, trained)
        if done == 0 or loss < losses[done - 1]:
            state[_BEST], losses[done] = done, loss
            for k in range(len(scores)):
                for i in range(best_scores.shape[1]):
                    best_scores[k, i] = scores[k, trained + i]
        else:
            losses[done] = losses[done - 1]  # the least so far
        is_idle = done >= patience and losses[done] > losses[done - patience] * (1 - tol)
        if is_idle or done + 1 == len(ends) or first >= most_nodes:
            return False
        key = random_bits(seed, done)
        for a in range(cells.shape[1]):
            other = a + random_bits(key, -1 - a) % (len(chosen) - a)
            chosen[a], chosen[other] = chosen[other], chosen[a]
        drawn, scale, noise = _draw(rows, packed, derivatives, scratch[0], trained, share, l2, key)
        size = grow(
            nodes[first:],
            masks[first:],
            bins,
            drawn,
            scale * noise,
            scale * l2,
            scale * min_hessian,
            shapes,
            chosen,
            starts,
            rows,
            cells,
            packed,
            histograms,
            stack,
            order,
            gains,
        )
        _place(leaves, bins, nodes[first:], masks[first:], size)
        _step(scores, sums[first : first + size], leaves, derivatives, trained, rate, l2)
        state[_ROUNDS], ends[done + 1] = done + 1, first + size
    return True


@inner
def _exp(x: np.float32) -> np.float32:
    """Of a number up to 0, in arithmetic that the compiler does for many rows at once."""
    x = (x if x > np.float32(-30) else np.float32(-30)) * np.float32(1 / 64)
    y = _ONE + x * (
        _ONE + x * (np.float32(1 / 2) + x * (np.float32(1 / 6) + x * np.float32(1 / 24)))
    )
    for _ in range(6):
        y *= y
    return y


@inner
def _derive(
    derivatives: Floats,
    scratch: Floats,
    scores: Floats,
    labels: Ints,
    weights: Floats,
    trained: int,
) -> float:
    """Write the gradients and hessians [2, output, row]. Returns the untrained rows' log loss."""
    outputs, size = scores.shape
    gradients, hessians, top, total = derivatives[0], derivatives[1], scratch[0], scratch[1]
    first = _ZERO if outputs == 1 else np.float32(-1e30)  # the score of a class that is no output
    for i in range(size):
        top[i] = first
    for k in range(outputs):
        for i in range(size):
            top[i] = scores[k, i] if scores[k, i] > top[i] else top[i]
    for i in range(size):
        total[i] = _exp(first - top[i])
    for k in range(outputs):
        for i in range(size):
            hessians[k, i] = _exp(scores[k, i] - top[i])
            total[i] += hessians[k, i]
    loss = 0.0
    for i in range(trained, size):
        score = scores[labels[i], i] if labels[i] >= 0 else first
        loss += weights[i] * (log(total[i]) + top[i] - score)
    for k in range(outputs):
        for i in range(trained):
            share = hessians[k, i] / total[i]
            gradients[k, i] = weights[i] * ((_ONE if labels[i] == k else _ZERO) - share)
            hessians[k, i] = weights[i] * share * (_ONE - share)
    return loss


@inner
def _draw(
    rows: Ints,
    packed: Ints,
    derivatives: Floats,
    sizes: Floats,
    trained: int,
    share: float,
    l2: float,
    key: int,
) -> tuple[int, float, float]:
    """Draw about a share of the rows. Returns their number, the quanta in a unit, and the noise.

    A row that is already sure and right is seldom drawn, and then stands for many.
    """
    gradients, hessians, total = derivatives[0], derivatives[1], 1e-20
    for i in range(trained):
        sizes[i] = 0
    for k in range(len(packed)):
        for i in range(trained):
            sizes[i] += abs(gradients[k, i]) + hessians[k, i]
    for i in range(trained):
        total += sizes[i]
    sure, drawn = total / (share * trained), 0  # the size of a row that is always drawn
    for i in range(trained):
        rows[0, np.uint64(drawn)] = i
        drawn += random_bits(key, i) * (sure / 2**31) < sizes[i]
    scale, squares, sum_hessians = QUANTA / (total + trained * sure), 0.0, l2
    for k in range(len(packed)):
        for place in range(drawn):
            i = rows[0, place]
            stands_for = sure / sizes[i] if sure > sizes[i] else 1.0
            g, h = gradients[k, i] * stands_for, hessians[k, i] * stands_for
            packed[k, place] = pack(int(scale * g), int(scale * h))
            squares, sum_hessians = squares + g * g, sum_hessians + h
    return drawn, scale, squares / sum_hessians


@inner
def _place(leaves: Ints, bins: Ints, nodes: Ints, masks: Ints, size: int) -> None:
    """Each row's last node. All take as many steps, so the processor works on several at once."""
    deepest, depth = 0, 0
    for node in range(size):
        deepest |= nodes[node, 0]
    while deepest >> depth > 1:
        depth += 1
    for i in range(len(leaves)):
        at = np.uint64(0)
        for _ in range(depth):
            at = nodes[at, FIRST] + goes_right(masks, at, bins[i, nodes[at, AXIS]])
        leaves[i] = at


@inner
def _step(
    scores: Floats,
    sums: Floats,
    leaves: Ints,
    derivatives: Floats,
    trained: int,
    rate: float,
    l2: float,
) -> None:
    """Give each leaf Newton's step for all its trained rows, and move every row's score by it."""
    for k in range(len(scores)):
        for i in range(trained):
            sums[leaves[i], 0, k] += derivatives[0, k, i]
            sums[leaves[i], 1, k] += derivatives[1, k, i]
        for node in range(len(sums)):
            sums[node, 0, k] *= rate / (sums[node, 1, k] + l2)
        for i in range(len(leaves)):
            scores[k, i] += sums[leaves[i], 0, k]
