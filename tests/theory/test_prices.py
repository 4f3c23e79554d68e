"""Minimax and Neyman–Pearson, against closed forms and a linear programme over every outcome."""

import math
from contextlib import nullcontext

import mpmath as mp
import numpy as np
import pytest
from scipy import optimize, stats
from scipy.stats import multivariate_normal, norm

from minrisk import Loss, MinriskError, MinriskWarning, Problem
from tests.theory.exact import close

FISH = {"salmon": norm(0, 1), "sea bass": norm(2, 1)}
CALLS = {"calm": stats.poisson(3), "busy": stats.poisson(8)}


@pytest.mark.parametrize(
    ("distance", "size"), [(2, 0.05), (2, 0.4), (0.01, 0.05), (25, 0.01), (6, 1e-12), (2, 1e-100)]
)
def test_the_most_powerful_test_of_a_mean(distance, size):
    answer = Problem([norm(), norm(distance)], [0.9, 0.1]).solve(max_error={0: size})
    z = norm.isf(size)
    assert (answer.boundaries, answer.mixture) == (close([z]), [])
    assert answer.confusion == close(
        [[1 - size, size], [norm.cdf(z - distance), norm.sf(z - distance)]]
    )
    assert answer.threshold == close(math.exp(distance**2 / 2 - distance * z))


@pytest.mark.parametrize(
    ("null", "other", "boundaries", "power"),
    [
        (norm(0, 1), norm(0, 3), norm.ppf([0.025, 0.975]), 2 * norm.cdf(norm.ppf(0.025) / 3)),
        (stats.expon(), stats.expon(scale=4), [math.log(20)], 0.05**0.25),
        # In these the likelihood ratio is flat where the boundary falls.
        (stats.laplace(0), stats.laplace(1), [math.log(10)], 0.05 * math.e),
        (stats.uniform(0), stats.uniform(0.5), [0.95], 0.55),
        (norm(), norm(), [norm.isf(0.05)], 0.05),
    ],
)
def test_the_most_powerful_test_in_other_families(null, other, boundaries, power):
    answer = Problem([null, other]).solve(max_error={0: 0.05})
    assert (answer.boundaries, answer.mixture) == (close(boundaries), [])
    assert answer.confusion[:, 1] == close([0.05, power])


@pytest.mark.parametrize("priors", [[1, 0], [0, 1]])
def test_the_most_powerful_test_needs_no_priors(priors):
    answer = Problem(FISH, priors).solve(max_error={"salmon": 0.05})
    assert answer.boundaries == close([norm.isf(0.05)])


def test_between_counts_the_test_draws_lots():
    problem, (calm, busy) = Problem(CALLS), CALLS.values()
    answer = problem.solve(max_error={"calm": 0.05})
    chance = (0.05 - calm.sf(6)) / calm.pmf(6)
    assert (answer.boundaries, answer.chances[:, 1]) == ([5.5, 6.5], close([0, chance, 1]))
    assert answer.confusion[:, 1] == close([0.05, busy.sf(6) + chance * busy.pmf(6)])
    assert answer.threshold == close(calm.pmf(6) / busy.pmf(6))
    assert [part.boundaries for _, part in answer.mixture] == [[6.5], [5.5]]
    with pytest.warns(MinriskWarning, match="draws lots at 1 observation"):
        found = problem.decide([5, 6, 7], max_error={"calm": 0.05})
    assert found.chances[:, 1] == close([0, chance, 1])


def test_a_size_that_a_count_gives_exactly_needs_no_lots():
    answer = Problem([stats.binom(4, 0.5), stats.binom(4, 0.9)]).solve(max_error={0: 5 / 16})
    assert (answer.boundaries, answer.mixture) == ([2.5], [])


def test_with_costs_a_cap_is_a_price_and_a_loose_one_changes_nothing():
    problem = Problem(FISH, [0.3, 0.7], {"sea bass": {"salmon": 10}})
    answer = problem.solve(max_error={"salmon": 0.05})
    priced = problem.with_cost("salmon", "sea bass", 1 + answer.prices["salmon"])
    assert answer.boundaries == close([norm.isf(0.05)]) == priced.solve().boundaries
    loose = problem.solve(max_error={"salmon": 0.9})
    assert (loose.boundaries, loose.prices) == (close(problem.solve().boundaries), {"salmon": 0})


def test_caps_on_both_classes_leave_the_middle_to_a_review():
    problem = Problem(FISH, loss=Loss(actions={"review": 0.4}))
    answer = problem.solve(max_error={"salmon": 0.01, "sea bass": 0.02})
    assert answer.decisions == ["salmon", "review", "sea bass"]
    assert answer.boundaries == close([2 + norm.ppf(0.02), norm.isf(0.01)])


def test_of_two_caps_one_may_have_room_to_spare():
    answer = Problem(FISH).solve(max_error={"salmon": 0.05, "sea bass": 0.5})
    assert (answer.boundaries, answer.prices["sea bass"]) == (close([norm.isf(0.05)]), 0)


@pytest.mark.parametrize("cost", [1, 10, 1e6])
def test_minimax_makes_the_risks_equal(cost):
    answer = Problem(FISH, loss=[[0, 1], [cost, 0]]).solve("minimax")
    t = float(mp.findroot(lambda t: mp.log(mp.ncdf(-t) / mp.ncdf(t - 2) / cost), 0))
    assert (answer.boundaries, answer.class_risks) == (close([t]), close([norm.sf(t)] * 2))
    assert answer.risk == close(norm.sf(t))
    assert answer.priors[0] / answer.priors[1] == close(cost * math.exp(2 * t - 2))


def test_minimax_between_exponentials_is_the_golden_ratio():
    answer = Problem([stats.expon(), stats.expon(scale=2)]).solve("minimax")
    golden = (1 + math.sqrt(5)) / 2
    assert (answer.boundaries, answer.risk) == (close([2 * math.log(golden)]), close(2 - golden))


def test_minimax_where_one_class_is_always_the_dearer():
    answer = Problem(FISH, loss=[[5, 6], [1, 0]]).solve("minimax")
    assert (answer.decisions, answer.priors, answer.risk) == (["salmon"], [1, 0], 5)


def test_minimax_among_three():
    answer = Problem([norm(-2), norm(0), norm(2)]).solve("minimax")
    t = float(mp.findroot(lambda t: 2 * mp.ncdf(-t) - mp.ncdf(t - 2), 1))
    assert (answer.boundaries, answer.class_risks) == (close([-t, t]), close([2 * norm.sf(t)] * 3))


def test_minimax_among_three_of_which_one_is_safe():
    answer = Problem([norm(0), norm(1), norm(60)]).solve("minimax")
    assert (answer.boundaries[0], answer.priors) == (close(0.5), close([0.5, 0.5, 0]))
    assert answer.class_risks[2] < 1e-20


def test_gaussians_in_the_plane():
    shared = [[1.1, 0.3], [0.3, 1.9]]
    problem = Problem([multivariate_normal(mean, shared) for mean in ([0, 0], [3, 3])])
    distance = math.sqrt(10.8)
    assert problem.solve("minimax").risk == close(norm.sf(distance / 2))
    assert problem.solve(max_error={0: 0.01}).confusion[1, 1] == close(
        norm.sf(norm.isf(0.01) - distance)
    )
    # The squared radius is exponential, so the power is a root of the size.
    wider = Problem([multivariate_normal([0, 0], size) for size in (1, 4)])
    assert wider.solve(max_error={0: 0.05}).confusion[:, 1] == close([0.05, 0.05**0.25])


def least_by_linear_programme(masses, loss, priors, caps):
    """Over every randomised rule: a chance for each outcome and action. None if no rule fits."""
    (classes, outcomes), actions = masses.shape, loss.shape[1]
    wrong = np.pad(1 - np.eye(classes), [(0, 0), (0, actions - classes)])
    risks, errors = ((masses[..., None] * m[:, None]).reshape(classes, -1) for m in (loss, wrong))
    whole = np.kron(np.eye(outcomes), np.ones(actions))
    if caps:
        return optimize.linprog(
            priors @ risks, errors[list(caps)], list(caps.values()), whole, np.ones(outcomes)
        ).fun
    return optimize.linprog(
        np.append(np.zeros(outcomes * actions), 1),
        np.column_stack([risks, -np.ones(classes)]),
        np.zeros(classes),
        np.pad(whole, [(0, 0), (0, 1)]),
        np.ones(outcomes),
        [(0, 1)] * (outcomes * actions) + [(None, None)],
    ).fun


@pytest.mark.filterwarnings("ignore::minrisk.MinriskWarning")
@pytest.mark.parametrize("seed", range(24))
def test_no_randomised_rule_does_better(seed):
    random = np.random.default_rng(seed)
    classes = 2 + seed % 3
    masses = random.multinomial(20, random.dirichlet(np.ones(5), classes)) / 20
    loss = random.integers(-2, 9, (classes, classes + seed % 2)).astype(float)
    priors = random.dirichlet(np.ones(classes))
    counts = [stats.rv_discrete(values=(range(5), row)) for row in masses]
    on_a_line = seed % 4 < 2
    problem = Problem(counts if on_a_line else [[each] for each in counts], priors, loss)
    seen = np.flatnonzero(masses.any(axis=0))
    for rule, caps in ("minimax", {}), ("risk", {1: 0.1}), ("risk", {0: 0.2, 1: 0.3}):
        least = least_by_linear_programme(masses, loss, priors, caps)
        with pytest.raises(MinriskError, match="No rule") if least is None else nullcontext():
            answer = problem.solve(rule, max_error=caps)
        if least is not None:
            assert (answer.risk if caps else max(answer.class_risks)) == pytest.approx(
                least, abs=1e-8
            )
            found = problem.decide(seen if on_a_line else seen[:, None], rule, max_error=caps)
            assert masses[:, seen] @ found.chances == pytest.approx(answer.confusion, abs=1e-12)
            for i, cap in caps.items():
                assert np.delete(answer.confusion[i, :classes], i).sum() < cap + 1e-9


def test_minimax_says_that_it_does_not_use_priors():
    with pytest.warns(MinriskWarning, match="unknown priors"):
        assert Problem(FISH, [0.9, 0.1]).solve("minimax").boundaries == [1]


def test_the_roc_curve_of_two_gaussians():
    false, true = Problem(FISH).roc_curve()
    assert true[1:-1] == close(norm.sf(norm.isf(false[1:-1]) - 2))
    assert np.trapezoid(true, false) == pytest.approx(norm.cdf(math.sqrt(2)), abs=2e-4)


def test_the_roc_curve_of_counts_is_its_corners():
    coins = stats.binom(3, 0.3), stats.binom(3, 0.6)
    assert np.array(Problem(coins).roc_curve()) == close([c.sf([3, 2, 1, 0, -1]) for c in coins])


THREE = [multivariate_normal([k, 0]) for k in range(3)]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Problem(FISH).solve("minmax"), "Did you mean 'minimax'"),
        (lambda: Problem(FISH).solve(max_error=0.05), "must map each class"),
        (lambda: Problem(FISH).solve(max_error={"salmn": 0.05}), "Did you mean 'salmon'"),
        (lambda: Problem(FISH).solve(max_error={"salmon": 5}), "is '5'. Give a share"),
        (lambda: Problem(FISH).solve(max_error={"salmon": 0}), "above 0"),
        (lambda: Problem(FISH.values()).solve(max_error={0: 0.1, "0": 0.2}), "name one class"),
        (lambda: Problem(FISH).solve("minimax", max_error={"salmon": 0.1}), "the rule 'risk'"),
        (lambda: Problem(FISH).solve(max_error=dict.fromkeys(FISH, 0.05)), "No rule keeps"),
        (lambda: Problem(THREE).solve("minimax"), "three or more multivariate Gaussians"),
        (lambda: Problem(map(norm, range(11))).solve("minimax"), "at most 10 classes"),
        (lambda: Problem(THREE).roc_curve(), "two classes, not 3"),
    ],
)
def test_what_has_no_answer_is_refused_with_its_cause(attempt, message):
    with pytest.raises(MinriskError, match=message):
        attempt()
