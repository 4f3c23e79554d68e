"""Figures of decided rows, against scikit-learn and SciPy."""

from functools import reduce
from operator import add

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as peer

from minrisk import Loss
from minrisk.decision.metrics import Mean, Metrics, Segments, Share, Weights
from minrisk.decision.policy import Policy
from minrisk.decision.ranking import Ranking

pytestmark = pytest.mark.filterwarnings("error")

RANDOM = np.random.default_rng(0)
P = RANDOM.dirichlet([0.7] * 3, 900)
Y = (RANDOM.random((900, 1)) > P.cumsum(axis=1)).sum(axis=1)
W = RANDOM.lognormal(size=900)
MATRIX = np.array([[0, 1, 1, 0.6], [4, 0, 1, 0.6], [1, 2, 0, 0.6]])
POLICY = Policy(Loss(MATRIX), range(3))
CHOSEN = (P @ MATRIX).argmin(axis=1)
PIECES = np.split(np.arange(900), [1, 250, 600])


def metrics_of(rows):
    return Metrics.of(POLICY.costs, POLICY.choose(P[rows], {}), Y[rows], Weights.of(W[rows]))


def values(shares):
    return [share.value for share in shares]


def test_pieces_add_up_to_the_peers_weighted_figures():
    found = reduce(add, map(metrics_of, PIECES))
    precision, recall, *_ = peer.precision_recall_fscore_support(
        Y, CHOSEN, labels=range(3), average=None, sample_weight=W
    )
    assert found.rows == 900
    assert values(found.precisions) == pytest.approx(precision)
    assert values(found.recalls) == pytest.approx(recall)
    assert values(found.action_shares) == pytest.approx(np.bincount(CHOSEN, W) / W.sum())
    assert found.log_loss.value == pytest.approx(peer.log_loss(Y, P, sample_weight=W))
    assert found.cost.value == pytest.approx(np.average(MATRIX[Y, CHOSEN], weights=W))
    assert found.stated_cost.value == pytest.approx(np.average((P @ MATRIX).min(1), weights=W))
    assert found.error.value == pytest.approx(np.average((CHOSEN != Y) & (CHOSEN < 3), weights=W))
    assert found.stated_shares == pytest.approx(np.average(P, axis=0, weights=W))


def test_rows_with_no_label_give_only_what_needs_none():
    found = Metrics.of(POLICY.costs, POLICY.choose(P, {}), None)
    assert values(found.action_shares) == pytest.approx(np.bincount(CHOSEN) / 900)
    assert found.stated_cost.value == pytest.approx((P @ MATRIX).min(axis=1).mean())
    unknown = [*found.cost.estimate, *found.error.estimate, *values(found.precisions)]
    assert np.isnan(unknown).all()


def test_a_share_has_a_beta_interval_whatever_the_scale_of_its_weights():
    expected = 0.15, *stats.beta(1 + 3, 1 + 17).interval(0.95)
    assert Share.of(3, np.array([20, 20])).estimate == pytest.approx(expected)
    assert Share.of(300, np.array([2_000, 200_000])).estimate == pytest.approx(expected)


@pytest.mark.parametrize(("hits", "trials"), [(3, 20), (40, 300), (900, 1_000)])
def test_a_ratio_has_the_interval_of_draws_from_both_posteriors(hits, trials):
    random = np.random.default_rng(0)
    draws = random.beta(1 + hits, 1 + trials - hits, 100_000) / random.beta(61, 41, 100_000)
    found = Share(hits / trials, trials).over(Share(0.6, 100))
    assert found[1:] == pytest.approx(np.quantile(draws, [0.025, 0.975]), rel=0.04)


def test_copies_in_a_group_do_not_narrow_an_interval_but_counts_do():
    x, groups = W[:200], np.repeat(np.arange(200), 9)
    grouped = Mean.of(x[groups], Weights.of(np.ones(1_800), groups)).estimate
    assert grouped.high == pytest.approx(x.mean() + 1.959964 * stats.sem(x))
    counted = Mean.of(x, Weights.of(np.full(200, 9.0), counts=True)).estimate
    assert counted.high == pytest.approx(x.mean() + 1.959964 * stats.sem(x[groups], ddof=0))


def test_segments_add_and_a_tiny_one_is_no_reference():
    segments = (P[:, 0] > 0.3).astype(int)
    segments[np.flatnonzero(CHOSEN == 0)[:3]] = 2
    pieces = [
        Segments.of("abc".__getitem__, segments[r], POLICY.costs, POLICY.choose(P[r], {}), Y[r])
        for r in PIECES
    ]
    found = reduce(add, pieces).to_list(POLICY.costs)
    assert [each["rows"] for each in found] == np.bincount(segments).tolist()
    shares = np.array([np.mean(CHOSEN[segments == k] == 0) for k in range(3)])
    ratios = [each["by_action"][0]["impact_ratio"] for each in found]
    assert ratios == pytest.approx(shares / shares[1])


@pytest.mark.parametrize("p", [P[:, 0], P[:, 0].round(1), P[:, 0] ** 40, 1 - P[:, 1] ** 9])
def test_the_auc_is_exact_with_ties_and_extremes(p):
    found = reduce(add, (Ranking.of(p[r], Y[r] == 0, W[r], 3) for r in PIECES))
    assert found.auc == pytest.approx(peer.roc_auc_score(Y == 0, p, sample_weight=W), abs=1e-12)


def test_a_ranking_past_its_room_stays_small_close_and_the_same_in_any_order(monkeypatch):
    monkeypatch.setattr("minrisk.decision.ranking._LEVELS", 900)
    pieces = [Ranking.of(P[r, 0], Y[r] == 0, W[r], 3) for r in PIECES]
    forward, backward = reduce(add, pieces), reduce(add, pieces[::-1])
    assert 150 < len(forward.levels) <= 300
    assert forward.levels.tolist() == backward.levels.tolist()
    expected = peer.roc_auc_score(Y == 0, P[:, 0], sample_weight=W)
    assert forward.auc == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize(("name", "rows"), [("(missing)", 60), ("(other)", 60), ("few", 25)])
def test_blank_cells_and_few_rows_are_no_reference(name, rows):
    segments = np.zeros(900, int)
    segments[np.flatnonzero(CHOSEN == 0)[:rows]] = 1
    found = Segments.of(["many", name].__getitem__, segments, POLICY.costs, POLICY.choose(P, {}), Y)
    assert found.impact_ratios()[0][0].value == 1 < found.impact_ratios()[1][0].value


def test_a_cost_interval_goes_below_zero_only_with_gains():
    costs, weights = np.r_[100.0, np.zeros(99)], Weights.of(np.ones(100))
    assert Mean.of_costs(costs, weights).estimate.low == 0
    assert (Mean.of_costs(costs, weights) + Mean.of_costs(-costs / 9, weights)).estimate.low < 0


def test_the_mean_of_a_single_group_varies_as_its_rows_do():
    values = np.arange(50.0)
    one_group = Mean.of(values, Weights.of(np.ones(50), np.full(50, 7))).estimate
    assert one_group.high - one_group.value == pytest.approx(1.96 * values.std() / 50**0.5, 1e-3)
