"""Fitting components by expectation-maximisation, from a start by k-means."""

import warnings

import numpy as np
from scipy.special import softmax
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from minrisk.arrays import Floats, Ints
from minrisk.table.features.rows import Features, Labelled
from minrisk.table.mixture.components import Components
from minrisk.table.model.axes import LevelAxis, tally_levels

_DENSITY_SIZES = (1, 4, 16)  # one broad view and two finer ones; more sizes rank no better
_DENSITY_ROUNDS = 3  # a density gains nearly all in the first few
_DENSITY_POOLING, _DENSITY_RIDGE = 1.0, 0.01  # a broken correlation must still stand out
_FEWEST_MEMBERS = 5  # or a few outliers would get a component, and so count as usual
# Clusters are drawn towards one round shape. Free to take any, they follow ties and zeros.
_CLUSTER_POOLING, _CLUSTER_RIDGE = 10.0, 0.3  # the ridge is a share of the variance within them
_CLUSTER_ROUNDS = 12
_CLUSTER_STARTS = 10
_MOST_CHOSEN = 12  # clusters, where no number is given: as many as a reader can tell apart
_CHOOSING_ROWS = 2_000  # with many more, any small bump would earn a cluster
_START_LEVELS = 32  # the commonest of each category, as flags for k-means
_SETTLED = 1e-3  # the mean change in a row's shares


def coordinates(rows: Features) -> Floats:
    """Standardised numbers and flags for levels, as k-means needs them."""
    present = np.ma.masked_invalid(rows.numbers)
    columns = [((present - present.mean(axis=0)) / present.std(axis=0)).filled(0)]
    whole = Labelled(rows, np.zeros(len(rows), np.int32), np.ones(len(rows)), 1)
    for feature in range(len(rows.categories)):
        axis = LevelAxis(feature, tally_levels(whole, feature).commonest(_START_LEVELS))
        columns.append(np.eye(len(axis))[axis.place(rows)])
    return np.hstack(columns, dtype=np.float32)


def densities(rows: Features) -> tuple[Components, ...]:
    """Mixtures of several sizes. The mean of their log densities is steadier than any one."""
    points, found = coordinates(rows), []
    for size in _DENSITY_SIZES:
        shares = _flags(_k_means(points, min(size, max(len(rows) // _FEWEST_MEMBERS, 1)), 1))
        sizes = shares.sum(axis=1)
        shares = shares[sizes >= min(_FEWEST_MEMBERS, sizes.max())]
        found.append(_run_em(rows, shares, _DENSITY_POOLING, _DENSITY_RIDGE, _DENSITY_ROUNDS))
    return tuple(found)


def clusters(rows: Features, size: int, starts: int = _CLUSTER_STARTS) -> Components:
    """So many components, or fewer if the rows do not differ enough; the largest first.

    The starts are judged by k-means' own measure. The likeliest mixture of a real table tends to
    follow its ties, and matches known classes much less well.
    """
    points = coordinates(rows)
    labels = _k_means(points, size, starts)
    shares, numbers = _flags(labels), points[:, : rows.numbers.shape[1]]
    within = numbers - (shares @ numbers / shares.sum(axis=1, keepdims=True))[labels]
    varying = max(int(numbers.any(axis=0).sum()), 1)
    ridge = max(_CLUSTER_RIDGE * float(np.square(within).sum()) / len(rows) / varying, 1e-4)
    fitted = _run_em(rows, shares, _CLUSTER_POOLING, ridge, _CLUSTER_ROUNDS)
    shares = softmax(fitted.log_joint(rows), axis=0)
    members = Components.of(rows, shares, _CLUSTER_POOLING, ridge).log_joint(rows).argmax(axis=0)
    largest_first = np.argsort(-np.bincount(members, minlength=len(shares)), kind="stable")
    return Components.of(rows, shares[largest_first], _CLUSTER_POOLING, ridge)


def best_size(rows: Features) -> int:
    """By the integrated completed likelihood: BIC, with a penalty for clusters that overlap."""
    few = rows.take(np.random.default_rng(0).permutation(len(rows))[:_CHOOSING_ROWS])
    scores = []
    for size in range(1, min(_MOST_CHOSEN, max(len(few) // _FEWEST_MEMBERS, 1)) + 1):
        fitted = clusters(few, size, starts=3)
        free = 1 + few.numbers.shape[1] + sum(len(tally.keys) - 1 for tally in fitted.tallies)
        penalty = size * free * np.log(len(few)) / 2
        scores.append(fitted.completed_log_likelihoods(few).sum() - penalty)
    return int(np.argmax(scores)) + 1


def _k_means(points: Floats, size: int, starts: int) -> Ints:
    """Each point's cluster, whatever the order of the points."""
    distinct, places, copies = np.unique(points, axis=0, return_inverse=True, return_counts=True)
    # Threads would sum in an order that varies from run to run.
    with threadpool_limits(1, "openmp"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # of points that all but coincide
        k_means = KMeans(min(size, len(distinct)), n_init=starts, random_state=0)
        labels = k_means.fit_predict(distinct, sample_weight=copies)
    return np.unique(labels, return_inverse=True)[1][places.ravel()]


def _flags(labels: Ints) -> Floats:
    return np.asarray(labels == np.arange(labels.max() + 1)[:, None], dtype=float)


def _run_em(
    rows: Features, shares: Floats, pooling: float, ridge: float, rounds: int
) -> Components:
    components = Components.of(rows, shares, pooling, ridge)
    for _ in range(rounds):
        shares, before = softmax(components.log_joint(rows), axis=0), shares
        if abs(shares - before).sum() < _SETTLED * len(rows):
            break
        components = Components.of(rows, shares, pooling, ridge)
    return components
