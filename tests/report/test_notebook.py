import numpy as np
import polars as pl
from lxml import html
from scipy import stats

from minrisk import BayesClassifier, Beta, Gamma, compare
from tests.report.helpers import HOSTILE


def rows(value):
    tree = html.fromstring(value._repr_html_())
    return [[cell.text for cell in row] for row in tree.iter("tr")]


def test_a_fitted_model():
    table = pl.DataFrame({HOSTILE[0]: np.arange(40.0) ** 1.5, HOSTILE[2]: list("uv") * 20})
    labels = [HOSTILE[1]] * 30 + [HOSTILE[3]] * 10
    loss = {HOSTILE[3]: {HOSTILE[1]: 5}}
    shown = rows(BayesClassifier("naive", loss=loss).fit(table, labels))
    assert [HOSTILE[1], "30", "75.0%"] in shown
    assert [HOSTILE[3], HOSTILE[1], "5"] in shown
    assert [row[:2] for row in shown[-2:]] == [[HOSTILE[0], "number"], [HOSTILE[2], "category"]]


def test_a_posterior():
    low, high = stats.beta(119, 12).interval(0.95)
    assert rows(Beta(1, 1).update(successes=118, trials=129)) == [
        ["distribution", "mean", "95% interval"],
        ["Beta(119, 12)", "90.84%", f"{low:.2%} to {high:.2%}"],
    ]


def test_a_large_array_is_cut_short():
    rates = Gamma(np.arange(1, 3_001).reshape(-1, 3), 2)
    shown = rows(rates)
    assert shown[5][:3] == ["1, 1", "Gamma(5, 2)", "2.5"]
    assert (len(shown), "and 2,980 more" in rates._repr_html_()) == (21, True)


def test_an_improper_prior_has_no_figures():
    assert "says nothing until it is updated" in Gamma.jeffreys()._repr_html_()


def test_a_comparison():
    found = compare(successes=[120, 140], trials=[1000, 1000], names=HOSTILE[:2])
    _, old, new, _, against = rows(found)
    assert [old[0], old[4], new[0], new[4]] == [HOSTILE[0], "9.21%", HOSTILE[1], "90.79%"]
    assert against[3].startswith(f"{141 / 121 - 1:+.1%}")


def test_several_comparisons_are_numbered():
    shown = rows(compare(successes=[[1, 2], [9, 1]], trials=10, names="AB"))
    assert [[*row[:2], row[3]] for row in shown[1:]] == [["0", "B", "no"], ["1", "A", "yes"]]
