import warnings

import numpy as np
import polars as pl
import pytest

from minrisk import BayesClassifier, Loss, MinriskWarning
from tests.table.data import blobs, mixed

X, Y = mixed()


@pytest.mark.parametrize("priors", [None, [0.1, 0.2, 0.7]])
def test_reasons_add_up_to_the_log_odds_that_decide_reports(model, priors):
    clf = BayesClassifier(model, Loss({"c": {"a": 5}}, {"review": 0.2}), priors).fit(X, Y)
    for row, explained in zip(clf.decide(X).iter_rows(named=True), clf.explain(X), strict=True):
        log_odds = np.log(row[f"p_{explained.towards}"] / row[f"p_{explained.against}"])
        total = explained.prior + sum(reason.log_odds for reason in explained.reasons)
        assert total == pytest.approx(log_odds, abs=1e-9)
        assert explained.log_odds == pytest.approx(log_odds, abs=1e-9)
        assert explained.decision == row["decision"]


def test_a_reason_is_in_the_table_s_words():
    X = pl.DataFrame({"status": ["<0"] * 10 + ["none"] * 10})
    y = ["bad"] * 7 + ["good"] * 10 + ["bad"] * 3
    [reason] = BayesClassifier("naive").fit(X, y).explain(X[:1])[0].reasons
    assert reason.text == "status is <0: 2.0× towards bad"  # (7 + 1) / (3 + 1)


def test_the_column_that_matters_gets_the_credit(model):
    X, y = blobs(2000, apart=0)
    X[:, 2] += 3 * y
    explained = BayesClassifier(model).fit(X, y).explain(np.array([[0, 0, 4.0, 0]]))[0]
    assert explained.reasons[0].columns == ("x2",)
    assert explained.reasons[0].log_odds > 0.6 * explained.log_odds


def test_a_text_names_its_telling_words():
    texts = [f"please see note {i} {'refund' if i % 2 else 'thanks'}" for i in range(60)]
    clf = BayesClassifier().fit(texts, ["calm", "cross"] * 30)
    assert clf.explain(["see refund"])[0].reasons[0].text.startswith('x0 has "refund"')


def test_a_decision_flips_at_the_stated_cost():
    cells, actions = {"b": {"a": 3}, "c": {"a": 5}}, {"review": 0.3}
    clf = BayesClassifier("naive", Loss(cells, actions)).fit(X.drop("note"), Y)
    flips = [(i, e, flip) for i, e in enumerate(clf.explain(X[:25])) for flip in e.flips]
    assert {flip.true is None for *_, flip in flips} == {True, False}
    for i, explained, flip in flips:
        for share, expected in ((0.999, explained.decision), (1.001, flip.to)):
            cost = flip.cost + share * (flip.at - flip.cost)
            if flip.true is None:
                loss = Loss(cells, {flip.action: cost})
            else:
                loss = Loss(
                    cells | {flip.true: cells.get(flip.true, {}) | {flip.action: cost}}, actions
                )
            assert clf.decide(X[i], loss=loss)["decision"][0] == expected


def test_fresh_rows_like_the_training_rows_raise_no_warning(model):
    clf = BayesClassifier(model).fit(X, Y)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for seed in range(1, 6):
            assert len(clf.decide(mixed(500, seed)[0])) == 500


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (X.with_columns(colour=pl.lit("rot")), "400 of 400 rows, the column 'colour' has a level"),
        (X[:20].with_columns(pl.col("mass") * 1000), "'mass' is far outside the range"),
        (pl.concat([X, X[:1].with_columns(mass=1e6)]), "In 1 of 401 rows, the column 'mass'"),
        (X.filter(Y == "c"), "class mix seems to have moved: 'c'"),
    ],
)
def test_drift_is_named(model, rows, message):
    with pytest.warns(MinriskWarning) as caught:
        BayesClassifier(model).fit(X, Y).decide(rows)
    assert any(message in str(warning.message) for warning in caught)


def test_priors_are_estimated_from_unlabelled_rows(model):
    X, y = blobs(24_000, apart=0.5)
    clf = BayesClassifier(model).fit(X[:4000], y[:4000])
    fresh = X[4000:][(y[4000:] == 0) | (np.arange(20_000) % 9 == 0)]
    assert clf.decide(fresh, priors="estimate")["p_1"].mean() == pytest.approx(0.1, abs=0.025)
