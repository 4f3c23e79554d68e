"""What the charts plot, against direct computation."""

from io import BytesIO

import numpy as np
import pytest
from scipy import integrate, stats

from minrisk import Beta, Gamma, MinriskError, Problem, report

RANDOM = np.random.default_rng(0)
P = RANDOM.beta(0.7, 1.5, 3_000)
Y = RANDOM.random(3_000) < P


def line(figure, position=0):
    return figure.axes[0].lines[position].get_data()


def test_the_threshold_chart_is_the_cost_of_each_threshold():
    weights = 1 + 2.0 * Y
    figure = report.threshold_chart(P, ~Y, 5 * Y, cutoff=1 / 6, weights=weights)
    log_odds, costs = line(figure)
    for threshold, cost in zip(stats.logistic.cdf(log_odds), costs, strict=True):
        direct = np.average(np.where(threshold <= P, ~Y, 5 * Y), weights=weights)
        assert cost == pytest.approx(direct)
    assert line(figure, -1)[0] == pytest.approx([np.log(1 / 5)])


def test_reliability_is_the_mean_in_each_bin_with_the_interval_of_any_other_share():
    figure = report.reliability_chart(P, Y)
    means, _, bins = stats.binned_statistic(P, [P, Y], bins=10)
    assert np.array(line(figure, 1)) == pytest.approx(means)
    posterior = stats.beta(1 + Y[bins == 1].sum(), 1 + (~Y[bins == 1]).sum())
    bar = figure.axes[0].collections[0].get_segments()[0][:, 1]
    assert bar == pytest.approx(posterior.interval(0.95), rel=1e-4)


def test_reliability_never_plots_a_lone_row():
    stated, incurred = line(report.reliability_chart([1] * 20 + [100], [0] * 20 + [42]), 1)
    assert (stated, incurred) == (pytest.approx([120 / 21]), pytest.approx([2]))


def test_rejection_sets_the_least_confident_aside():
    confidence, wrong = np.maximum(P, 1 - P), (P > 0.5) != Y
    shares, errors = line(report.rejection_chart(confidence, wrong))
    ranked = wrong[np.argsort(confidence)]
    assert errors == pytest.approx([ranked[round(3_000 * s) :].mean() for s in shares])


def test_rejection_cannot_choose_among_equally_confident_rows():
    _, errors = line(report.rejection_chart([0.7] * 4, [1, 0, 0, 0]))
    assert errors == pytest.approx(0.25)


def test_score_histograms_count_certain_rows_too():
    figure = report.score_chart({"no": [0, 0, 0.5], "yes": [1]})
    no, yes = (patch.get_data().values for patch in figure.axes[0].patches)
    assert (no[0], no[len(no) // 2], no.sum(), yes[-1]) == (2, 1, 3, 1)


def test_evidence_is_labelled_with_its_factor_on_the_odds():
    axes = report.evidence_chart(["u", "v"], {"bad": np.log([0.1, 5])}).axes[0]
    ticks = dict(
        zip([t.get_text() for t in axes.get_xticklabels()], axes.get_xticks(), strict=True)
    )
    assert (ticks["×1"], ticks["×1/10"]) == (0, pytest.approx(np.log(0.1)))
    assert [label.get_text() for label in axes.get_yticklabels()] == ["v", "u"]


@pytest.mark.parametrize(
    ("posterior", "expected"),
    [
        (
            Beta(2, 8).update(successes=7, trials=20),
            [stats.beta(9, 21), stats.beta(2, 8), stats.beta(8, 14)],
        ),
        (
            Gamma(2, 1).update(events=9, exposure=3),
            [stats.gamma(11, 0, 1 / 4), stats.gamma(2), stats.gamma(10, 0, 1 / 3)],
        ),
    ],
)
def test_posterior_prior_and_likelihood(posterior, expected):
    figure = report.posterior_chart(posterior, level=0.8)
    for position, distribution in enumerate(expected):
        x, heights = line(figure, position)
        assert heights == pytest.approx(distribution.pdf(x))
    shaded = figure.axes[0].collections[0].get_paths()[0].vertices[:, 0]
    assert (shaded.min(), shaded.max()) == pytest.approx(expected[0].interval(0.8))


def test_predictive_bars():
    bars = report.predictive_chart(Beta(3, 2).predictive(10)).axes[0].patches
    assert [b.get_height() for b in bars] == pytest.approx(stats.betabinom(10, 3, 2).pmf(range(11)))


def test_intervals_beside_raw_rates():
    posterior = Beta(2, 2).update(successes=[1, 30], trials=[1, 96])
    figure = report.interval_chart(posterior, raw=[1, 30 / 96])
    assert line(figure, 0)[0] == pytest.approx([0.6, 0.32])
    assert line(figure, 1)[0] == pytest.approx([1, 30 / 96])


def test_the_shaded_area_is_the_error():
    problem = Problem({"a": stats.norm(0, 1), "b": stats.norm(1, 2)}, priors=[0.6, 0.4])
    outlines = [c.get_paths()[0].vertices for c in report.region_chart(problem).axes[0].collections]
    area = sum(abs(integrate.trapezoid(y, x)) for x, y in map(np.transpose, outlines))
    assert area == pytest.approx(problem.solve().error_probability, abs=1e-3)


def test_the_boundary_in_a_plane():
    a, b = (stats.multivariate_normal(mean, np.eye(2)) for mean in ([0, 0], [2, 1]))
    figure = report.region_chart(Problem({"a": a, "b": b}, loss={"b": {"a": 3}}))
    edge = figure.axes[0].collections[1].get_paths()[0].vertices
    assert a.pdf(edge) / b.pdf(edge) == pytest.approx(np.full(len(edge), 3), rel=1e-3)


def test_the_boundary_moves_with_the_cost_and_the_problem_stays():
    problem = Problem({"a": stats.norm(0, 1), "b": stats.norm(2, 1)})
    bars = report.boundary_chart(problem, "b", "a", [1, 4]).axes[0].patches
    assert [bar.get_x() for bar in bars[1::2]] == pytest.approx([1, 1 - np.log(4) / 2])
    assert problem.solve().boundaries == [1]


def test_names_are_never_formulas_when_a_user_saves_a_chart():
    names = ["$x^$", "_hidden"]
    figure = report.evidence_chart(names, dict.fromkeys(names, (0, 1)))
    figure.savefig(BytesIO(), format="png")
    assert [text.get_text() for text in figure.legends[0].get_texts()] == names


@pytest.mark.parametrize(
    ("draw", "problem"),
    [
        (lambda: report.bar_chart(["a"], [1, 2]), "Expected 1 values, but got 2"),
        (lambda: report.rejection_chart([], []), "confidence must be a list of finite numbers"),
        (lambda: report.reliability_chart([0.5], [True], [0]), "not all 0"),
        (lambda: report.posterior_chart(Beta([1, 2], 1), names=["a"]), "names has 1"),
    ],
)
def test_bad_arguments(draw, problem):
    with pytest.raises(MinriskError, match=problem):
        draw()
