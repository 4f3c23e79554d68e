import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.stats import norm

from minrisk import Loss, MinriskError, Problem
from minrisk.decision import RULES, choose
from tests.theory.exact import close

FISH = {"salmon": norm(0, 1), "sea bass": norm(2, 1)}
SLACK = 1e-11

places = st.integers(-30, 30).map(lambda k: k / 10)
widths = st.integers(2, 30).map(lambda k: k / 10)
KINDS = [
    st.builds(norm, places, widths),
    st.builds(stats.laplace, places, widths)
    | st.builds(stats.cauchy, places, widths)
    | st.builds(stats.uniform, places, widths)
    | st.builds(stats.gamma, widths, places),
    st.builds(stats.poisson, widths)
    | st.builds(stats.binom, st.just(9), widths.map(lambda w: w / 3)),
]


@st.composite
def problems(draw, further=(0, 1), sizes=(2, 3)):
    """Distributions, priors and a loss, with ties, zero priors and gains among them."""
    size = draw(st.sampled_from(sizes))
    width = size + draw(st.sampled_from(further))
    classes = draw(st.lists(draw(st.sampled_from(KINDS)), min_size=size, max_size=size))
    weights = draw(st.lists(st.integers(0, 9), min_size=size, max_size=size).filter(any))
    row = st.lists(st.integers(-3, 9), min_size=width, max_size=width)
    loss = draw(st.lists(row, min_size=size, max_size=size))
    return classes, np.divide(weights, sum(weights)), np.array(loss, dtype=float)


@pytest.mark.slow
@given(problems(), st.data())
def test_no_rule_beats_risk_on_risk(parts, data):
    problem = Problem(*parts)
    least = problem.solve("risk")
    assert least.confusion.sum(axis=1) == pytest.approx(1, abs=1e-12)
    rivals = [problem.solve(rule) for rule in ("map", "ml")]
    pair = data.draw(st.lists(st.sampled_from(problem.actions), min_size=2, max_size=2))
    rivals.append(problem.evaluate([data.draw(places)], pair))
    rivals += [problem.evaluate(np.add(least.boundaries, d), least.decisions) for d in (-0.01, 0.6)]
    assert least.risk <= min(rival.risk for rival in rivals) + SLACK


@given(problems(further=[0]), places)
def test_no_rule_beats_map_on_error(parts, boundary):
    problem = Problem(*parts)
    rivals = [problem.solve("risk"), problem.solve("ml"), problem.evaluate([boundary], [0, 1])]
    least = problem.solve("map").error_probability
    assert least <= min(rival.error_probability for rival in rivals) + SLACK


@given(problems(), st.floats(0.1, 50))
def test_a_dearer_miss_never_shrinks_that_classs_region(parts, extra):
    classes, priors, loss = parts
    dearer = loss.copy()
    dearer[0, 1:] += extra
    before, after = (Problem(classes, priors, costs).solve() for costs in (loss, dearer))
    # Only classes that occur count: where none of them reaches, any action will do.
    assert (priors * (after.confusion[:, 0] - before.confusion[:, 0]) >= -SLACK).all()


@given(problems(), st.sampled_from(RULES))
def test_deciding_a_point_agrees_with_its_region(parts, rule):
    classes, priors, loss = parts
    problem = Problem(classes, priors, loss)
    answer = problem.solve(rule)
    x = classes[priors.argmax()].ppf([0.013, 0.21, 0.503, 0.77, 0.991])
    by_region = np.take(answer.decisions, np.searchsorted(answer.boundaries, x))
    assert problem.decide(x, rule).decision.tolist() == by_region.tolist()


@pytest.mark.parametrize("rule", RULES)
def test_each_rule_means_here_what_it_means_for_tables(rule):
    classes = [norm(0, 1), stats.t(3, 1), stats.gamma(2)]
    problem = Problem(classes, [0.7, 0.2, 0.1], [[0, 1, 2, 0.5], [4, 0, 1, 0.5], [3, 9, -1, 0.5]])
    found = problem.decide(np.linspace(-5, 5, 200), rule)
    expected = choose(rule, found.likelihoods, found.posterior, found.risks)
    assert found.decision.tolist() == expected.tolist()


def test_deciding_shows_the_posterior_and_every_risk():
    loss = Loss({"sea bass": {"salmon": 10}}, actions={"inspect": 0.3})
    problem = Problem(FISH, {"salmon": 0.75}, loss)
    one = problem.decide(1)
    assert (one.decision, one.risk) == ("inspect", pytest.approx(0.3))
    assert one.posterior == close([0.75, 0.25])
    assert one.likelihoods == close([norm.pdf(1)] * 2)
    assert one.risks == close([2.5, 0.75, 0.3])
    assert problem.decide(1, "map").risk == pytest.approx(2.5)
    grid = problem.decide([[-9, 1, 9]])
    assert grid.decision.tolist() == [["salmon", "inspect", "sea bass"]]
    assert (grid.risk.shape, grid.posterior.shape, grid.risks.shape) == (
        (1, 3),
        (1, 3, 2),
        (1, 3, 3),
    )


def test_deciding_where_every_density_underflows():
    far = Problem(FISH).decide([-1e30, 300, 1e30])
    assert far.decision.tolist() == ["salmon", "sea bass", "sea bass"]
    assert far.posterior[1, 0] == close(math.exp(-598))


def test_deciding_at_an_infinite_density():
    assert Problem([stats.uniform(), stats.beta(0.5, 1)]).decide(0).posterior.tolist() == [0, 1]


@pytest.mark.parametrize(("rule", "threshold"), [("risk", 2.5), ("map", 0.25), ("ml", 1)])
def test_the_likelihood_ratio_at_the_boundary_is_the_threshold(rule, threshold):
    answer = Problem(FISH, [0.8, 0.2], [[0, 1], [10, 0]]).solve(rule)
    (boundary,) = answer.boundaries
    assert answer.threshold == close(threshold) == norm.pdf(boundary) / norm.pdf(boundary - 2)


def test_there_is_no_threshold_where_one_action_is_never_worse():
    answer = Problem(FISH, loss=[[0, 0], [1, 0]]).solve()
    assert (answer.threshold, answer.never_chosen) == (None, ["salmon"])


def test_a_boundary_of_ones_own_puts_the_lower_class_on_the_left():
    problem = Problem(dict(reversed(FISH.items())))
    answer = problem.evaluate(0.5)
    assert answer.decisions == ["salmon", "sea bass"]
    assert answer.error_probability == close((norm.sf(0.5) + norm.cdf(-1.5)) / 2)
    flipped = problem.evaluate([0.5], ["sea bass", "salmon"])
    assert flipped.error_probability == close(1 - answer.error_probability)


def test_a_count_on_a_boundary_belongs_to_its_left():
    answer = Problem([stats.poisson(1), stats.poisson(4)]).evaluate(0)
    assert answer.confusion[:, 0] == close(np.exp([-1, -4]))


def test_the_bhattacharyya_bound_on_a_line():
    answer = Problem([norm(0, 1e-200), norm(2e-200, 2e-200)]).solve()
    assert answer.bhattacharyya_distance == close(1 / 5 + math.log(5 / 4) / 2)
    assert answer.error_probability < answer.bhattacharyya_bound


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Problem([norm()]), "from 2 to 100 classes, not 1"),
        (lambda: Problem(norm()), "not 1"),
        (lambda: Problem([norm()] * 101), "not 101"),
        (lambda: Problem({"a": norm(), "b": (0, 1)}), "'b' must be one of SciPy's"),
        (lambda: Problem([norm(), stats.gamma]), "with its parameters"),
        (lambda: Problem([norm(), norm(0, -1)]), "'1' has a parameter out of its range"),
        (lambda: Problem([norm(), norm(math.nan)]), "out of its range"),
        (lambda: Problem([norm(0, 1e-15), norm(0, 1e300)]), "times another's"),
        (lambda: Problem([norm(), norm([0, 1])]), "single numbers"),
        (lambda: Problem([norm(), stats.poisson(1)]), "all continuous or all discrete"),
        (lambda: Problem([stats.poisson(1, loc=0.5)] * 2), "must be whole"),
        (lambda: Problem(FISH, [0.5, 0.6]), "add up to 1.1"),
        (lambda: Problem(FISH, loss={"salmon": {"seabass": 2}}), "Did you mean 'sea bass'"),
        (lambda: Problem(FISH, loss=[[0, "weight"], [1, 0]]), "names the column 'weight'"),
        (lambda: Problem(FISH).solve("mle"), "Did you mean 'ml'"),
        (lambda: Problem(FISH).decide([1, math.nan]), "finite number, not 'nan'"),
        (lambda: Problem(FISH).decide("big"), "finite number, not 'big'"),
        (lambda: Problem([stats.expon()] * 2).decide(-1), "no posterior at x = -1"),
        (lambda: Problem([stats.poisson(1)] * 2).decide(0.5), "no posterior at x = 0.5"),
        (lambda: Problem(FISH).evaluate([1, 0]), "must ascend"),
        (lambda: Problem(FISH).evaluate([0, 1]), "With 2 boundaries, give 3 decisions"),
        (lambda: Problem(FISH).evaluate(0, ["salmon", "cod"]), "no action 'cod'"),
    ],
)
def test_bad_input_is_named(attempt, message):
    with pytest.raises(MinriskError, match=message):
        attempt()
