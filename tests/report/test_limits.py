"""The `evaluate` page keeps limits, budgets and caps, against the command and its rows."""

import numpy as np
import polars as pl
import pytest

from minrisk.table.evaluate.page import charts
from tests.report.helpers import NAIVE, cost_entry, live_figures, write_rows

REVIEW = "--action", "review", 0.4
NAMED = "--cost a grant 0 --cost a decline 1 --cost b decline 0 --cost b grant".split()


@pytest.mark.parametrize(
    ("flags", "action", "exact"),
    [
        (("--limit", "review", "5%", *REVIEW, "--cost", "b", "a"), "a", True),
        (("--limit", "decline", "20%", *NAMED), "grant", True),
        (("--limit", "review", 20, "--limit", "b", 60, *REVIEW, "--cost", "b", "a"), "a", False),
        (("--spend", "decline", 0.1, "--budget", 6.05, *NAMED), "grant", False),
    ],
)
def test_a_changed_cost_keeps_the_limits(minrisk, report, flags, action, exact):
    write_rows([0.7, 0.3])
    page = report(*NAIVE, *flags, 3)
    cost_entry(page, "b", action).fill("9")
    expected, shown = minrisk(*NAIVE, *flags, 9, "--json").json, live_figures(page)
    gaps = np.subtract(shown["confusion"], expected["confusion"])
    assert abs(gaps).max() <= (0 if exact else 2)
    assert (gaps.sum(axis=0)[1:] <= 0).all(), "no limited action gets more rows"
    assert shown["error"] == pytest.approx(expected["error"], abs=1e-12 if exact else 0.01)
    assert ("Exact" in page.inner_text("#basis")) == exact


def test_a_changed_cost_keeps_the_cap(report):
    write_rows([0.7, 0.3])
    page = report(*NAIVE, "--folds", 2, "--max-error", "b", "20%")
    assert page.inner_text("h1").startswith("The cap held")
    cost_entry(page, "a", "b").fill("50")
    missed, found = live_figures(page)["confusion"][1]
    assert 0.05 < missed / (missed + found) <= 0.2


@pytest.mark.parametrize(
    ("shares", "limit"),
    [([0.7, 0.3], "review"), ([0.7, 0.3], "b"), ([0.7, 0.3], "a"), ([0.4, 0.3, 0.3], "review")],
)
@pytest.mark.slow
def test_no_threshold_passes_a_limit(minrisk, monkeypatch, shares, limit):
    """Each action has a cost that no other has, so the chart's costs tell its actions."""
    write_rows(shares)
    seen, draw = [], charts.threshold_chart
    monkeypatch.setattr(charts, "threshold_chart", lambda *all: seen.extend(all) or draw(*all))
    costs = "--cost b a 5 --cost a a 0.01 --cost a b 1.02 --cost b b 0.02 --action review 0.45"
    flags = *costs.split(), "--limit", limit, "10%", "--predictions", "out.csv"
    assert minrisk(*NAIVE, *flags, "--report", "page.html").status == 0
    assert (pl.read_csv("out.csv")["decision"] == limit).sum() == 40
    chances, above, below = seen[:3]
    own = {"review": [0.45], "a": [5, 0.01], "b": [1.02, 0.02]}[limit]
    taken = [np.isin(np.where(chances >= cut, above, below), own).sum() for cut in [*chances, 2]]
    assert max(taken) == 40
