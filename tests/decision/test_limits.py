"""Limits on a batch, against a linear program."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

from minrisk import Loss, MinriskError
from minrisk.decision.policy import Policy
from minrisk.decision.prices import Price
from minrisk.decision.transport import assign

LOSS = Loss({"bad": {"good": 5}}, actions={"review": 0.3, "call": 0.45})


def within_limits(policy, batch):
    """The choices of rows that are a whole batch, and how each limit fared."""
    actions, usage = policy.limits.allocate([policy.options(batch)])
    return policy.allotted(batch, actions), usage


def optimum(costs, capacities):
    bins, rows = costs.shape
    return linprog(
        costs.ravel(),
        A_ub=sparse.kron(sparse.eye(bins), np.ones((1, rows))),
        b_ub=capacities,
        A_eq=sparse.kron(np.ones((1, bins)), sparse.eye(rows)),
        b_eq=np.ones(rows),
    ).fun


def problem(seed, rows):
    rng = np.random.default_rng(seed)
    bins = rng.integers(2, 7)
    if seed % 3 == 0:
        costs = rng.integers(-2, 3, (bins, rows)) / 10
    else:
        kinds = 6 if seed % 3 == 1 else rows
        chances = rng.dirichlet(np.ones(3), kinds)[rng.integers(kinds, size=rows)]
        costs = rng.normal(size=(bins, 3)) @ chances.T
    capacities = rng.multinomial(rows + rng.choice([0, 1, rows // 3]), rng.dirichlet(np.ones(bins)))
    capacities[0] += rows * (seed % 2)
    return costs, capacities


@pytest.mark.parametrize(
    ("seed", "rows"), [*enumerate([1, 2, 7, 40, 150] * 12), (61, 5000), (62, 5000)]
)
@pytest.mark.slow  # it takes minutes with the oldest SciPy
def test_the_assignment_is_the_linear_programs_optimum(seed, rows):
    costs, capacities = problem(seed, rows)
    bins, _ = assign(costs, capacities)
    assert (np.bincount(bins, minlength=len(costs)) <= capacities).all()
    assert costs[bins, range(rows)].sum() == pytest.approx(optimum(costs, capacities), abs=1e-9)


@pytest.mark.parametrize("seed", range(12))
def test_a_price_is_what_one_more_row_would_save(seed):
    costs, capacities = problem(seed, 40)
    saved = [
        optimum(costs, capacities) - optimum(costs, capacities + one) for one in np.eye(len(costs))
    ]
    assert assign(costs, capacities).prices == pytest.approx(saved, abs=1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_many_rows_cost_what_their_prices_prove_to_be_the_least(seed):
    costs, capacities = problem(seed, 70_000)
    bins, prices = assign(costs, capacities)
    bound = (costs + prices[:, None]).min(axis=0).sum() - prices @ capacities
    assert (np.bincount(bins, minlength=len(costs)) <= capacities).all()
    assert costs[bins, range(len(bins))].sum() == pytest.approx(bound, rel=1e-12)


def chances(rows=100):
    bad = np.random.default_rng(0).integers(0, 11, rows) / 20
    return np.c_[bad, 1 - bad]


def test_a_policy_keeps_a_share_and_a_number():
    policy = Policy(LOSS, ["bad", "good"], limits={"review": 0.29, "call": 7})
    choices, usage = within_limits(policy, policy.choose(chances(), {}))
    assert [each[:3] for each in usage] == [("review", 29, 29), ("call", 7, 7)]
    assert np.bincount(choices.chosen)[2:].tolist() == [29, 7]
    assert choices.risk.sum() == pytest.approx(optimum(choices.risks.T, [100, 100, 29, 7]))


def test_a_price_moves_the_choice_but_not_the_risk():
    prices = [Price("review", False, 0.05, 0.2), Price("bad", True, 0.1, 10.0)]
    choices = Policy(LOSS, ["bad", "good"], prices=prices).choose(np.array([[0.05, 0.95]]), {})
    assert choices.priced[0] == pytest.approx([0.95, 0.75, 0.5, 0.45])
    assert choices.chosen.tolist() == [3]
    assert choices.risks[0] == pytest.approx([0.95, 0.25, 0.3, 0.45])


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"reveiw": 5}, "Did you mean 'review'"),
        ({"review": 5.0}, "as an int"),
        ({"review": -1}, "from 0 to 1"),
        ({"review": True}, "from 0 to 1"),
        ({"review": float("nan")}, "from 0 to 1"),
        (0.05, "must map each action"),
        ({"bad": 1, "good": 2, "review": 3, "call": 0.5}, "allow only 56 of the 100 rows"),
    ],
)
def test_bad_limits_are_refused(limits, message):
    def decide():
        policy = Policy(LOSS, ["bad", "good"], limits=limits)
        within_limits(policy, policy.choose(chances(), {}))

    with pytest.raises(MinriskError, match=message):
        decide()
