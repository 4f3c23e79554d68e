"""Budgets, against the linear program's bound."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

from minrisk.decision import knapsack
from minrisk.decision.knapsack import buy, spent_on


def bound(costs, spends, capacities, budget):
    bins, rows = costs.shape
    each_bin = sparse.kron(sparse.eye(bins), np.ones((1, rows)))
    return linprog(
        costs.ravel(),
        A_ub=sparse.vstack([each_bin, spends.reshape(1, -1)]),
        b_ub=[*capacities, budget],
        A_eq=sparse.hstack([sparse.eye(rows)] * bins),
        b_eq=np.ones(rows),
    )


def drawn(seed, rows=None):
    """Some problems are full of ties, some have no free action, and most have limits."""
    random = np.random.default_rng(seed)
    bins, rows = random.integers(2, 6), rows or random.integers(1, 200)
    costs, spends = random.normal(0, 10, (bins, rows)), random.lognormal(0, 1, (bins, rows))
    if seed % 3 == 0:
        costs, spends = (costs / 8).round(), spends.round()
    if seed % 4 == 0:
        spends = spends[:, :1].repeat(rows, axis=1)
    if seed % 5:
        spends[0] = 0
    capacities = np.where(random.random(bins) < 0.5, random.integers(0, rows // 2 + 1, bins), rows)
    capacities[0] = rows
    return costs, spends, capacities, random.random() * spends.mean() * rows / 2


def check(costs, spends, capacities, budget):
    found, best = buy(costs, spends, capacities, budget), bound(costs, spends, capacities, budget)
    assert (found is None) == (best.status == 2)
    if found is not None:
        assert spent_on(spends, found.bins).sum() <= budget + 1e-9
        assert (np.bincount(found.bins, minlength=len(costs)) <= capacities).all()
        assert -1e-6 <= spent_on(costs, found.bins).sum() - best.fun <= np.ptp(costs, axis=0).max()
    return found


@pytest.mark.parametrize("seeds", np.split(np.arange(120), 4))
def test_a_budget_is_kept_within_one_row_of_the_bound(seeds):
    for seed in seeds:
        check(*drawn(seed))


@pytest.mark.slow
def test_the_head_start_from_a_sample_changes_nothing(monkeypatch):
    monkeypatch.setattr(knapsack, "_FEW_ROWS", 500)
    monkeypatch.setattr(knapsack, "_THINNING", 3)
    for seed in range(12):
        check(*drawn(seed, rows=1_200))


@pytest.mark.parametrize("seed", [1, 2, 7, 11])
def test_the_price_is_what_more_money_would_earn(seed):
    costs, spends, capacities, budget = drawn(seed, rows=150)
    more = bound(costs, spends, capacities, budget + 1e-4).fun
    earned = (bound(costs, spends, capacities, budget).fun - more) / 1e-4
    assert buy(costs, spends, capacities, budget).money == pytest.approx(earned, abs=1e-4)


def test_rounding_does_not_cost_the_last_row():
    costs, spends = np.array([[0.0] * 5, [-1.0] * 5]), np.array([[0.0] * 5, [0.1] * 5])
    assert buy(costs, spends, np.array([5, 5]), 0.3).bins.sum() == 3


def test_what_the_best_row_cannot_use_goes_to_others():
    costs, spends = np.array([[0.0] * 3, [-900, -4, -3]]), np.array([[0.0] * 3, [100, 5, 5]])
    assert buy(costs, spends, np.array([3, 3]), 10).bins.tolist() == [0, 1, 1]
