"""Comparisons of amounts and of ratings."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from minrisk import MinriskError, MinriskWarning, compare, count_by_group
from minrisk import rate as estimate

pytestmark = pytest.mark.filterwarnings("ignore:The split of trials")

STARS = [0.1, 0.05, 0.1, 0.25, 0.5]
EVENTS = {"events": "revenue", "exposure": "visits"}


def revenue(random, visitors, sigma=1.5):
    return (random.random(visitors) < 0.02) * random.lognormal(3.5, sigma, visitors)


@pytest.mark.parametrize("visitors", [(3000, 3000), (5400, 600)])
def test_equal_revenues_seldom_have_a_winner(visitors):
    random = np.random.default_rng(0)
    tests = (compare(amounts=[revenue(random, n) for n in visitors]) for _ in range(500))
    assert np.mean([found.settled() for found in tests]) <= 0.05


@pytest.mark.parametrize("raters", [(20, 20), (180, 20), (60, 60, 60)])
def test_equal_ratings_seldom_have_a_winner(raters):
    counts = np.random.default_rng(0).multinomial(raters, STARS, (3000, len(raters)))
    assert compare(rating_counts=counts).settled().mean() <= 0.05


@pytest.mark.parametrize("shift", [0, -0.5])
def test_amounts_match_the_bayesian_bootstrap(shift):
    random = np.random.default_rng(1)
    amounts = [scale * revenue(random, 8000, 0.7) + shift for scale in (1, 1.15)]
    draws = np.empty((2, 20_000))
    for row, each in zip(draws, amounts, strict=True):
        values, repeats = np.unique(each, return_counts=True)
        row[:] = random.dirichlet(repeats, len(row)) @ values
    found = compare(amounts=amounts)
    assert found.p_best[1] == pytest.approx((draws[1] > draws[0]).mean(), abs=0.015)
    assert_allclose(found.expected_loss, (draws.max(axis=0) - draws).mean(axis=1), atol=0.004)
    gaps = np.quantile(draws[1] - draws[0], [0.025, 0.975])
    assert_allclose(np.array(found.difference_interval())[:, 1], gaps, atol=0.01)


def test_ratings_match_draws_from_their_dirichlets():
    random, counts = np.random.default_rng(0), np.array([[9, 2, 5, 14, 30], [2, 6, 9, 25, 18]])
    draws = np.array([random.dirichlet(row + 1, 100_000) @ np.arange(1, 6) for row in counts])
    found = compare(rating_counts=counts, lowest=True)
    assert found.p_best[0] == pytest.approx((draws[0] < draws[1]).mean(), abs=0.005)
    assert_allclose(found.expected_loss, (draws - draws.min(axis=0)).mean(axis=1), atol=0.002)
    lifts = np.quantile(draws[1] / draws[0] - 1, [0.025, 0.975])
    assert_allclose(np.array(found.lift_interval())[:, 1], lifts, atol=0.005)


def test_trials_to_settle_a_mean_is_about_the_fewest_that_would():
    counts = np.array([[30, 20, 50, 100, 200], [25, 18, 47, 100, 210]])
    times = 1 + compare(rating_counts=counts).trials_to_settle() / 400
    after = [compare(rating_counts=np.round(counts * times * k)).settled() for k in (0.9, 1.1)]
    assert after == [False, True]


def test_one_lucky_visitor_settles_nothing():
    usual = revenue(np.random.default_rng(0), 10_000)
    for few in [5000, 0], [0] * 30, []:
        assert not compare(amounts={"old": usual, "new": few}).settled()


def test_losses_have_no_lift(minrisk):
    Path("p.csv").write_text("arm,profit\n" + "A,-3\nA,1\nB,4\nB,-1\n" * 50)
    words = "compare", "p.csv", "--by", "arm", "--amount", "profit"
    figures = minrisk(*words, "--json").json
    assert (figures["best"], figures["settled"], figures["variants"][1]["lift"]) == (
        "B",
        True,
        None,
    )
    assert figures["variants"][1]["difference"] == pytest.approx(2.5, rel=0.02)
    assert "nan" not in minrisk(*words).out


def test_a_file_of_amounts_gives_the_figures_of_the_lists(minrisk):
    random = np.random.default_rng(0)
    amounts = {name: revenue(random, 2000).round(2) for name in ("old", "new")}
    pl.DataFrame(amounts).unpivot(variable_name="page").write_csv("visits.csv")
    figures = minrisk("compare", "visits.csv", "--by", "page", "--amount", "value", "--json").json
    assert set(figures) == set(minrisk("compare", "1/9", "2/9", "--json").json)
    for got, wanted in zip(
        figures["variants"], compare(amounts=amounts).to_dict()["variants"], strict=True
    ):
        for key in "name", "trials", "successes", "total", "mean", "interval", "p_best":
            assert got[key] == pytest.approx(wanted[key])


@pytest.mark.parametrize(
    ("cells", "trials", "message"),
    [(["5", None, "$7", ""], 4, "Took 2 blanks"), (["5", None, "7", "0"], 3, "Left out 1 row")],
)
def test_a_blank_amount_is_0_only_where_no_0_is_written(cells, trials, message):
    with pytest.warns(MinriskWarning, match=message):
        counts = count_by_group({"paid": cells}, amount="paid")
    assert counts.to_frame().rows() == [("all", 2, trials, 12)]


def test_revenue_given_as_events_is_no_surer_than_as_amounts():
    amounts = revenue(np.random.default_rng(0), 4000).round()
    table = {"page": ["a", "b"] * 2000, "revenue": amounts, "visits": np.ones(4000)}
    events = compare(count_by_group(table, "page", **EVENTS))
    wanted = compare(count_by_group(table, "page", amount="revenue"))
    assert abs(events.p_best[0] - 0.5) <= abs(wanted.p_best[0] - 0.5)
    assert not events.settled()


@pytest.mark.parametrize(("rows", "rate"), [(6, 20), (40, 0.2), (3000, 0.003)])
def test_independent_events_keep_their_answer(rows, rate):
    random, widened = np.random.default_rng(0), 0
    for _ in range(40):
        visits = random.lognormal(0, 1, rows)
        table = {"revenue": random.poisson(rate * visits), "visits": visits}
        widened += "units" in estimate(count_by_group(table, **EVENTS)).to_frame().columns
    assert widened <= 5


@pytest.mark.parametrize("sign", [1, -1])
def test_the_interval_of_a_heavy_tailed_mean_holds_it(sign):
    random, truth = np.random.default_rng(0), sign * 0.03 * np.exp(2)
    amounts = sign * (random.random((600, 2000)) < 0.03) * random.lognormal(0, 2, (600, 2000))
    pairs = amounts.reshape(-1, 2, 2000)
    low, high = np.stack([compare(amounts=pair).posterior.interval() for pair in pairs], axis=1)
    assert ((low < truth) & (truth < high)).mean() >= 0.9


def test_grades_in_words(minrisk):
    Path("r.csv").write_text("arm,view\nA,Poor\nA,good\nB,good\nB,GOOD\nB,\n")
    words = "compare", "r.csv", "--by", "arm", "--rating", "view"
    assert "with --grades" in minrisk(*words).err
    assert (
        "row 2, column 'view': 'Poor' is not one" in minrisk(*words, "--grades", "ok", "good").err
    )
    words += "--grades", "poor", "fair", "good"
    first, second = minrisk(*words, "--prior", "1,2,1", "--json").json["variants"]
    assert (first["rating_counts"], second["posterior"]) == ([1, 0, 1], [1, 2, 3])
    assert second["mean"] == pytest.approx(14 / 6)


def test_grades_in_numbers_score_themselves():
    table = {"stars": [4.5, 2, 4.5]}
    assert count_by_group(table, rating="stars").grades.tolist() == [2, 4.5]
    counts = count_by_group(table, rating="stars", grades=[0, 2, "4.50"])
    assert (counts.grades.tolist(), counts.rating_counts.tolist()) == ([0, 2, 4.5], [[0, 1, 2]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: compare(amounts=[[0, 0], [0]]), "All the amounts are the same"),
        (lambda: compare(amounts=[1, 2]), "a list for each variant"),
        (lambda: compare(amounts=[[1], [np.nan]]), r"amounts\[1\]\[0\] is NaN"),
        (lambda: compare(amounts=[[1], [2]], successes=1), "Give either"),
        (lambda: compare(rating_counts=[[1, 2], [3, 4]], grades=[1, 2, 3]), "must be 2 numbers"),
        (lambda: count_by_group({"x": [5, 5]}, rating="x"), "--grades 1 2 3 4 5"),
        (lambda: count_by_group({"x": [9.99]}, events="x", exposure="x"), "row 0: .* --amount"),
        (lambda: count_by_group({"x": range(200)}, rating="x"), "as amounts"),
        (lambda: count_by_group({"x": [1, 1e300]}, amount="x"), "row 1: the amount is 1e"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(MinriskError, match=message):
        call()
